/* The light and dark color themes of all custom drawing. */
#include "ui/render/theme.h"

#include <math.h>

#define GRAYSCALE { 0x000000, 0x2b2b2b, 0x555555, 0x808080, 0xaaaaaa, 0xd5d5d5, 0xffffff }

static const TwTheme light_theme = {
  .canvas = 0xf2f3f5,
  .dots = 0xd4d7dc,
  .page = 0xffffff,
  .node = 0xffffff,
  .border = 0xd9dbdf,
  .empty = 0xf0f1f3,
  .text = 0x2a2c30,
  .dim_text = 0x686c74,
  .edge = 0x9ea3ab,
  .accent = 0x3584e4,
  .pin = 0xe66100,
  .error = 0xd41f2b,
  .warning = 0xb0700a,
  .note = 0xfdf5c4,
  .not_finite = 0xe014d2,
  .gpu = 0x7a4fb8,
  .phases = { 0x3584e4, 0xf08a24, 0x2ec27e },
  .colormaps = {
      [TW_COLORMAP_ACTIVATIONS] = { 0xa8182b, 0xde6a4e, 0xf9c3a8, 0xf6f6f6, 0xb0d4e8, 0x529bcb, 0x1a5aa3 },
      [TW_COLORMAP_WEIGHTS] = { 0x87500c, 0xc59645, 0xeddba9, 0xf6f6f4, 0xaedfd7, 0x48a79c, 0x05665e },
      [TW_COLORMAP_GRADIENTS] = { 0x722a85, 0xa47db6, 0xdcc6e0, 0xf6f6f6, 0xc0e6b9, 0x66b56b, 0x1c7639 },
      [TW_COLORMAP_IMAGE] = GRAYSCALE,
  },
};

/* Zero is dark and large magnitudes are bright, so that a map of zeros blends into the background, as in the light
 * theme. */
static const TwTheme dark_theme = {
  .is_dark = true,
  .canvas = 0x1c1d20,
  .dots = 0x35373c,
  .page = 0x1e1e1e,
  .node = 0x2e3034,
  .border = 0x46494f,
  .empty = 0x383a3f,
  .text = 0xf2f3f5,
  .dim_text = 0xa9adb5,
  .edge = 0x70757e,
  .accent = 0x62a0ea,
  .pin = 0xffa348,
  .error = 0xff7b63,
  .warning = 0xf5c211,
  .note = 0x4d4722,
  .not_finite = 0xff4df0,
  .gpu = 0xb99af0,
  .phases = { 0x62a0ea, 0xffa348, 0x57e389 },
  .colormaps = {
      [TW_COLORMAP_ACTIVATIONS] = { 0xffa08a, 0xe0503f, 0x80302d, 0x1b1c1f, 0x23527f, 0x3c92dd, 0xa5dcff },
      [TW_COLORMAP_WEIGHTS] = { 0xf7d58a, 0xbf8a30, 0x684c20, 0x1b1c1f, 0x18544f, 0x27a094, 0x8fecdd },
      [TW_COLORMAP_GRADIENTS] = { 0xe8b5f7, 0xab62c6, 0x5b376b, 0x1b1c1f, 0x285a30, 0x4aa854, 0xb0f0a5 },
      [TW_COLORMAP_IMAGE] = GRAYSCALE,
  },
};

const TwTheme *
tw_theme_get (bool is_dark)
{
  return is_dark ? &dark_theme : &light_theme;
}

TwColor
tw_color_mix (TwColor a, TwColor b, double amount)
{
  TwColor mixed = 0;

  for (int shift = 0; shift <= 16; shift += 8)
    {
      const double component = (a >> shift & 0xff) * (1 - amount) + (b >> shift & 0xff) * amount;

      mixed |= (TwColor) lround (component) << shift;
    }
  return mixed;
}

TwColor
tw_color_get_contrasting_text (TwColor background)
{
  const double luma = 0.299 * (background >> 16) + 0.587 * (background >> 8 & 0xff) + 0.114 * (background & 0xff);

  return luma > 135 ? 0x1a1b1e : 0xffffff;
}
