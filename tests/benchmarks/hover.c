/* Benchmarks the main-loop cost of hovering over an element: its receptive field, and building and drawing its
 * figure. */
#include "engine/explain/receptive-field.h"
#include "tests/support/traced-run.h"
#include "ui/render/explanation/figure.h"

#include <time.h>

/* Measures the CPU time for the last element of every layer. */
static void
measure_hover (const char *example)
{
  g_autoptr (TwModel) model = open_model (example);
  g_autoptr (TwSnapshot) snapshot = run_traced (model);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, TW_FIGURE_WIDTH, TW_FIGURE_HEIGHT);
  const TwPainter painter = { cairo_create (image), tw_theme_get (false) };
  const double item_count = snapshot->lowering->items->len;
  double max_field_ms = 0;
  double total_figure_ms = 0;

  tw_paint_text (&painter, example, 0, 0, (TwTextStyle) { 12 }); /* loads the fonts */
  for (guint i = 0; i < snapshot->lowering->items->len; i++)
    {
      const TwOutput output = tw_lowering_get_nth_item (snapshot->lowering, i)->result;
      const TwElementRef element = { output, tw_explain_find_value (snapshot, output)->size - 1 };
      const clock_t start = clock ();
      G_GNUC_UNUSED g_autoptr (TwReceptiveField) field = tw_receptive_field_new (snapshot, element);
      const clock_t middle = clock ();
      g_autoptr (TwExplanationFigure) figure = tw_figure_new (snapshot, element);

      tw_paint_figure (&painter, figure, (TwRect) { 0, 0, TW_FIGURE_WIDTH, TW_FIGURE_HEIGHT });
      max_field_ms = MAX (max_field_ms, 1000.0 * (double) (middle - start) / CLOCKS_PER_SEC);
      total_figure_ms += 1000.0 * (double) (clock () - middle) / CLOCKS_PER_SEC;
    }
  g_print ("%s: slowest field %.2f ms, mean figure %.1f ms\n", example, max_field_ms, total_figure_ms / item_count);
  cairo_destroy (painter.cr);
  cairo_surface_destroy (image);
}

int
main (void)
{
  measure_hover ("lenet");
  measure_hover ("resnet");
  return 0;
}
