/* The light and dark color themes of all custom drawing. */
#pragma once

#include <stdint.h>

/* 0xRRGGBB */
typedef uint32_t TwColor;

/* Each kind of value has a distinct colormap, so that its kind is recognizable. */
typedef enum
{
  TW_COLORMAP_ACTIVATIONS,
  TW_COLORMAP_WEIGHTS,
  TW_COLORMAP_GRADIENTS,
  TW_COLORMAP_IMAGE, /* black to white; the others are centered on zero */
  TW_N_COLORMAPS,
} TwColormap;

constexpr int TW_COLORMAP_STOPS = 7;

typedef struct
{
  bool is_dark;
  TwColor canvas, dots, page;
  TwColor node, border, empty;
  TwColor text, dim_text;
  TwColor edge, accent, pin, error, warning, note;
  TwColor not_finite;
  TwColor gpu;       /* GPU badges, and copies between devices */
  TwColor phases[3]; /* indexed by TwPhase */
  TwColor colormaps[TW_N_COLORMAPS][TW_COLORMAP_STOPS];
} TwTheme;

const TwTheme *tw_theme_get (bool dark);

/* Interpolates linearly from a at amount 0 to b at amount 1. */
TwColor tw_color_mix (TwColor a, TwColor b, double amount);
/* Returns near-black or white, whichever has more contrast on background. */
TwColor tw_color_get_contrasting_text (TwColor background);
