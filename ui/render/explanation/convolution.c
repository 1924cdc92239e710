/* The convolution figure: window × kernel = products, one partial-sum map per input channel, and the bias. A kernel
 * gradient uses the same figure, with samples instead of channels. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>

constexpr int PARTIAL_COLUMNS = 3;
constexpr int PARTIALS_PER_PAGE = 6;
constexpr int PARTIALS_WIDTH = 126;
constexpr int MIN_MAP_WIDTH = 76;

enum
{
  INPUT,
  WINDOW,
  KERNEL,
  PRODUCTS,
  PARTIALS,
  OUTPUT,
  N_PANELS,
};

static void
write_convolution (TwDerivation *derivation)
{
  derivation->description = _ ("The kernel covers a window of the input, this element’s receptive field. Each value is "
                               "multiplied by its weight, and the products are summed.");
  tw_figure_write_products (derivation, tw_trace_count_slices (derivation->trace));
}

static TwGridElement
get_product (const void *data, int64_t row, int64_t column, double *value)
{
  const TwPatchPair *const slice = data;
  const TwElementValue input = tw_patch_get (&slice->input, row, column);

  if (input.tensor == NULL)
    return TW_GRID_PADDING;
  *value = tw_element_value_get (input) * tw_element_value_get (tw_patch_get (&slice->weights, row, column));
  return TW_GRID_VALUE;
}

/* A partial-sum map is not stored: each element is computed as one slice's sum with the window at that position. */
typedef struct
{
  TwPatchPair slice; /* at the top left of the output */
  TwPoint stride;
  int64_t columns, last_revealed_index;
} PartialSumMap;

static TwGridElement
get_partial (const void *data, int64_t row, int64_t column, double *value)
{
  const PartialSumMap *const partial = data;
  TwPatchPair shifted = partial->slice;

  shifted.input.y.origin += row * (int64_t) partial->stride.y;
  shifted.input.x.origin += column * (int64_t) partial->stride.x;
  *value = tw_patch_pair_sum (&shifted);
  return row * partial->columns + column <= partial->last_revealed_index ? TW_GRID_VALUE : TW_GRID_EMPTY;
}

static void
paint_partial (TwExplanationFigure *figure, TwRect tile, const TwPatchPair *slice, const TwColorScale *scale)
{
  const TwPatch output_patch = tw_figure_locate_element (figure->trace->computed);
  const TwPatchPair first = tw_trace_move_slice (figure->trace, slice, 0, 0);
  const TwPatchPair next = tw_trace_move_slice (figure->trace, slice, 1, 1);
  const PartialSumMap partial = {
    first,
    { (double) (next.input.x.origin - first.input.x.origin), (double) (next.input.y.origin - first.input.y.origin) },
    output_patch.x.size,
    figure->is_sliding ? output_patch.y.origin * output_patch.x.size + output_patch.x.origin : INT64_MAX,
  };
  const TwGrid grid = { output_patch.y.size, output_patch.x.size, get_partial, &partial, *scale };
  const TwPoint marker = { tile.x + tile.width * ((double) output_patch.x.origin + 0.5) / (double) grid.columns,
                           tile.y + tile.height * ((double) output_patch.y.origin + 0.5) / (double) grid.rows };

  tw_figure_paint_grid (figure, tile, &grid, NULL);
  tw_paint_outline (figure->painter, tw_rect_inflate ((TwRect) { marker.x, marker.y }, 2.5), 0,
                    figure->painter->theme->pin, 1.25);
}

static void
paint_pager (TwExplanationFigure *figure, TwRect panel, int64_t first)
{
  const bool is_convolution = figure->trace->kind == TW_TRACE_CONVOLUTION;
  const int64_t last = MIN (first + PARTIALS_PER_PAGE, figure->n_slices) - 1;

  if (figure->n_slices <= PARTIALS_PER_PAGE)
    {
      tw_figure_paint_caption (figure, panel, is_convolution ? _ ("a map from each channel") : _ ("each sample"));
      return;
    }
  tw_figure_paint_caption (figure, (TwRect) { panel.x + 22, panel.y, panel.width - 44 },
                           tw_derivation_printf (&figure->derivation,
                                                 is_convolution ? _ ("channels %lld–%lld") : _ ("samples %lld–%lld"),
                                                 (long long) first, (long long) last));
  for (int side = 0; side <= 1; side++)
    {
      const TwRect button = { panel.x + side * (panel.width - 14), panel.y - TW_CAPTION_HEIGHT, 14, 15 };

      tw_figure_paint_chip (figure, button, (TwTextSpan) { side ? "›" : "‹" }, figure->painter->theme->empty);
      tw_figure_add_slice_region (figure, button, (side ? last + 1 : first - 1 + figure->n_slices) % figure->n_slices);
    }
}

/* Each tile is labeled with its contribution to the explained element. */
static void
paint_partials (TwExplanationFigure *figure, TwRect panel)
{
  const TwTheme *const theme = figure->painter->theme;
  const int64_t first = figure->slice - figure->slice % PARTIALS_PER_PAGE;
  const int count = (int) MIN (PARTIALS_PER_PAGE, figure->n_slices - first);
  const int rows = figure->n_slices > PARTIAL_COLUMNS ? 2 : 1;
  const double step = panel.width / (double) MIN (figure->n_slices, PARTIAL_COLUMNS);
  const double side = floor (MIN (step - 4, panel.height / rows - 16));
  const double top = round (panel.y + (panel.height - rows * (side + 16)) / 2);
  const TwPatch output = tw_figure_locate_element (figure->trace->computed);
  const TwColorScale scale = tw_figure_make_patch_grid (figure, &output).scale;

  paint_pager (figure, (TwRect) { panel.x, top, panel.width }, first);
  for (int i = 0; i < count; i++)
    {
      const int row = i / PARTIAL_COLUMNS;
      const TwRect tile = { round (panel.x + (i % PARTIAL_COLUMNS + 0.5) * step - side / 2), top + row * (side + 16),
                            side, side };
      const TwPatchPair slice = tw_trace_get_slice (figure->trace, first + i);
      const double sum = tw_patch_pair_sum (&slice);
      const bool is_selected = first + i == figure->slice;
      TwGrid products = { slice.input.y.count, slice.input.x.count, get_product, &slice };

      if (figure->trace->kind == TW_TRACE_CONVOLUTION)
        paint_partial (figure, tile, &slice, &scale);
      else
        {
          products.scale = tw_grid_compute_scale (&products, TW_COLORMAP_GRADIENTS);
          tw_figure_paint_grid (figure, tile, &products, NULL);
        }
      if (is_selected)
        tw_paint_outline (figure->painter, tile, 0, theme->accent, 2);
      tw_figure_paint_label (
          figure,
          tw_derivation_printf (&figure->derivation, "%s%s", sum < 0 ? "" : "+", tw_format_number (sum, 3).text),
          (TwRect) { tw_rect_get_center (tile).x - step / 2, tile.y + side + 1, step, 14 },
          (TwTextStyle) { 10.5, is_selected ? theme->accent : theme->text, TW_ALIGN_CENTER, is_selected });
      tw_figure_add_slice_region (figure, tile, first + i);
    }
}

/* Width is allocated first to the number grids, then to the input and output maps, and last to the description. */
static void
layout_panels (TwExplanationFigure *figure, TwRect area, const TwPatchPair *slice, TwRect *panels)
{
  const double height = area.height - TW_CAPTION_HEIGHT;
  const double columns = (double) slice->input.x.count;
  const double rows = (double) slice->input.y.count;
  const double partials_width = figure->n_slices > 1 ? PARTIALS_WIDTH : 0;
  const double available_width =
      area.width - (partials_width > 0 ? partials_width + TW_PANEL_GAP : 0) - 2 * TW_PANEL_GAP;
  const bool has_numbers = 3 * columns * (TW_NUMBER_WIDTH - 1) <= available_width && height / rows >= 13;
  const double cell_size = MIN (CLAMP (height / rows, TW_NUMBER_WIDTH, 46), available_width / 3 / columns);
  const double grid_width = has_numbers ? MAX (columns * cell_size, 64)
                                        : MIN (height * CLAMP (columns / rows, 0.6, 1.5), available_width / 3);
  const double remaining_width = available_width - 3 * grid_width;
  const double input_width = tw_figure_measure_map (&slice->input, height);
  const double output_width = tw_figure_measure_subject (figure, height);
  const bool has_both_maps = remaining_width >= 2 * (MIN_MAP_WIDTH + TW_PANEL_GAP);
  const double map_width = has_both_maps ? remaining_width / 2 - TW_PANEL_GAP : remaining_width - TW_PANEL_GAP;
  const double widths[N_PANELS] = {
    has_both_maps ? MIN (input_width, map_width) : 0,
    grid_width,
    grid_width,
    grid_width,
    partials_width,
    map_width >= MIN_MAP_WIDTH ? MIN (output_width, map_width) : 0,
  };

  if (remaining_width - input_width - output_width >= TW_DESCRIPTION_WIDTH + 3 * TW_PANEL_GAP)
    area = tw_figure_paint_description (figure, area);
  tw_figure_layout_panels (area, widths, N_PANELS, panels);
  for (int i = WINDOW; has_numbers && i <= PRODUCTS; i++)
    {
      const double used_height = MIN (height, rows * 44);

      panels[i].y += round ((height - used_height) / 2);
      panels[i].height = used_height;
    }
}

static void
paint_grids (TwExplanationFigure *figure, const TwRect *panels, const TwPatchPair *slice)
{
  const bool is_convolution = figure->trace->kind == TW_TRACE_CONVOLUTION;
  const bool is_padded =
      tw_patch_get (&slice->input, 0, 0).tensor == NULL
      || tw_patch_get (&slice->input, slice->input.y.count - 1, slice->input.x.count - 1).tensor == NULL;
  TwDerivation *const derivation = &figure->derivation;
  TwGrid window = tw_figure_make_patch_grid (figure, &slice->input);
  TwGrid kernel = tw_figure_make_patch_grid (figure, &slice->weights);
  TwGrid products = { window.rows, window.columns, get_product, slice, .padding_label = "0" };
  const char *window_caption =
      tw_derivation_printf (derivation, is_padded ? _ ("%lld×%lld window, with padding") : _ ("%lld×%lld window"),
                            (long long) window.rows, (long long) window.columns);

  if (is_convolution && figure->n_slices > 1)
    window_caption =
        tw_derivation_printf (derivation, is_padded ? _ ("channel %lld, with padding") : _ ("window on channel %lld"),
                              (long long) figure->slice);
  window.padding_label = "0";
  kernel.scale.colormap = is_convolution ? TW_COLORMAP_WEIGHTS : TW_COLORMAP_GRADIENTS;
  products.scale = tw_grid_compute_scale (&products, is_convolution ? TW_COLORMAP_ACTIVATIONS : TW_COLORMAP_GRADIENTS);
  tw_figure_paint_grid (figure, panels[WINDOW], &window, is_convolution ? window_caption : _ ("this weight’s inputs"));
  tw_figure_paint_grid (figure, panels[KERNEL], &kernel, is_convolution ? _ ("kernel") : _ ("upstream gradient"));
  tw_figure_paint_grid (figure, panels[PRODUCTS], &products, _ ("products"));
  tw_figure_paint_operator (figure, panels[KERNEL], "×");
  tw_figure_paint_operator (figure, panels[PRODUCTS], "=");
  tw_figure_add_patch_region (figure, panels[WINDOW], &slice->input, TW_HIT_OPERAND);
  tw_figure_add_patch_region (figure, panels[KERNEL], &slice->weights, TW_HIT_OPERAND);
}

void
tw_figure_paint_slices (TwExplanationFigure *figure, TwRect area)
{
  TwRect panels[N_PANELS];

  if (figure->n_slices == 0)
    {
      tw_figure_source.paint (figure, area); /* an empty input has no patches */
      return;
    }

  const TwPatchPair slice = tw_trace_get_slice (figure->trace, figure->slice);
  layout_panels (figure, area, &slice, panels);
  if (panels[INPUT].width > 0)
    {
      tw_figure_paint_map (figure, panels[INPUT], &slice.input, NULL);
      tw_figure_paint_operator (figure, panels[WINDOW], "→");
    }
  paint_grids (figure, panels, &slice);
  if (panels[PARTIALS].width > 0)
    {
      paint_partials (figure, panels[PARTIALS]);
      tw_figure_paint_operator (figure, panels[PARTIALS], "→");
    }
  if (panels[OUTPUT].width > 0)
    {
      tw_figure_paint_subject (figure, panels[OUTPUT]);
      tw_figure_paint_operator (figure, panels[OUTPUT], "→");
    }
}

const TwFigureVTable tw_figure_convolution = { write_convolution, tw_figure_paint_slices };
