/* The pooling figure: the window, and its maximum or mean. */
#include "ui/render/explanation/figure-private.h"

static void
write_pool (TwDerivation *derivation)
{
  derivation->description =
      derivation->trace->explanation.combine == TW_COMBINE_MAX
          ? _ ("Only the maximum of the window is kept, so the feature map is downsampled but keeps "
               "its strongest activations.")
          : _ ("The values in the window are averaged, so the feature map is downsampled and smoothed.");
  tw_figure_write_terms (derivation);
}

static void
paint_pool (TwExplanationFigure *figure, TwRect area)
{
  const TwPatch window = tw_trace_get_window (figure->trace);
  const TwGrid grid = tw_figure_make_patch_grid (figure, &window);
  const double height = area.height - TW_CAPTION_HEIGHT;
  const bool is_max = figure->trace->explanation.combine == TW_COMBINE_MAX;
  const TwElementValue argmax_operand = is_max ? tw_figure_get_dominant_operand (figure) : (TwElementValue) {};
  const double widths[] = { tw_figure_measure_map (&window, height), tw_figure_measure_window (&window, height),
                            tw_figure_measure_subject (figure, height) };
  TwRect panels[G_N_ELEMENTS (widths)];

  tw_figure_layout_panels (tw_figure_paint_description (figure, area), widths, G_N_ELEMENTS (widths), panels);
  tw_figure_paint_map (figure, panels[0], &window, NULL);
  tw_figure_paint_grid (figure, panels[1], &grid,
                        tw_derivation_printf (&figure->derivation, _ ("%lld×%lld window"), (long long) grid.rows,
                                              (long long) grid.columns));
  tw_figure_outline_operand (figure, panels[1], &window, argmax_operand, figure->painter->theme->pin);
  tw_figure_add_patch_region (figure, panels[1], &window, TW_HIT_OPERAND);
  tw_figure_paint_subject (figure, panels[2]);
  tw_figure_paint_operator (figure, panels[1], "→");
  tw_figure_paint_operator (figure, panels[2], "→");
}

const TwFigureVTable tw_figure_pool = { write_pool, paint_pool };
