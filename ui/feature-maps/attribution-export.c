/* Exports the Attribution and Top Activations views. */
#include "ui/feature-maps/attribution-export.h"

#include "ui/feature-maps/attribution-pane.h"
#include "ui/files/export-image.h"
#include "ui/render/attribution-paint.h"
#include "ui/render/image-export.h"

#include <string.h>

constexpr int TABLE_COLUMN_COUNT = 6;
constexpr double PAGE_WIDTH = 1100;
constexpr double PAGE_HEIGHT = 330;
constexpr double PAGE_MARGIN = 24;
constexpr double HEADING_HEIGHT = 28;

typedef struct
{
  TwAnalysisJob *analysis;
  int64_t channel_index; /* for top activations */
  char *title;           /* the class name, or the heading of the top activations */
} AnalysisFigure;

static TwTensor *
tabulate_top_activations (const TwChannelStatistics *channel, GError **error)
{
  TwTensor *table = tw_tensor_new (TW_FLOAT64, TW_SHAPE (channel->n_patches, TABLE_COLUMN_COUNT), error);

  for (size_t rank = 0; table != NULL && rank < (size_t) channel->n_patches; rank++)
    {
      const TwTopActivation *const patch = &channel->patches[rank];
      const double row[TABLE_COLUMN_COUNT] = { (double) patch->sample, patch->value,         (double) patch->top,
                                               (double) patch->left,   (double) patch->rows, (double) patch->columns };

      memcpy ((double *) table->data + rank * TABLE_COLUMN_COUNT, row, sizeof row);
    }
  return table;
}

TwTensor *
tw_attribution_export_values (const TwWorkspace *workspace, GError **error)
{
  const TwAnalysisJob *const analysis = tw_attribution_pane_get_shown_analysis (workspace);

  if (analysis->statistics != NULL)
    return tabulate_top_activations (
        &analysis->statistics->channels[tw_attribution_pane_get_channel_index (workspace, analysis)], error);
  return tw_tensor_ref (analysis->attribution->cam != NULL ? analysis->attribution->cam
                                                           : analysis->attribution->saliency);
}

static void
free_figure (gpointer data)
{
  AnalysisFigure *figure = data;

  tw_analysis_job_unref (figure->analysis);
  g_free (figure->title);
  g_free (figure);
}

static void
draw_figure (const TwPainter *painter, gconstpointer data)
{
  const AnalysisFigure *const figure = data;
  const TwAnalysisJob *const analysis = figure->analysis;
  const TwRect area = { PAGE_MARGIN, PAGE_MARGIN, PAGE_WIDTH - 2 * PAGE_MARGIN, PAGE_HEIGHT - 2 * PAGE_MARGIN };

  if (analysis->statistics == NULL)
    {
      tw_paint_attribution (painter, area, analysis->attribution, analysis->image, figure->title);
      return;
    }
  tw_paint_text (painter, figure->title, area.x, area.y + 8,
                 (TwTextStyle) { 16, painter->theme->text, .bold = true, .width = area.width });
  tw_paint_top_patches (painter, (TwRect) { area.x, area.y + HEADING_HEIGHT, area.width, area.height - HEADING_HEIGHT },
                        &analysis->statistics->channels[figure->channel_index], -1);
}

static bool
write_figure (const TwImageExportJob *job, GError **error)
{
  return tw_export_drawing (job->path, (TwPoint) { PAGE_WIDTH, PAGE_HEIGHT }, draw_figure, job->data, error);
}

void
tw_attribution_export_image (TwWorkspace *workspace, const char *path, const char *success_message)
{
  AnalysisFigure figure = { tw_analysis_job_ref (tw_attribution_pane_get_shown_analysis (workspace)) };

  if (figure.analysis->statistics != NULL)
    {
      figure.channel_index = tw_attribution_pane_get_channel_index (workspace, figure.analysis);
      figure.title = g_strdup_printf (_ ("Top activations of %s, map %lld"),
                                      tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->title,
                                      (long long) figure.channel_index);
    }
  else
    figure.title = tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (workspace)),
                                               figure.analysis->attribution->class_index);
  tw_files_start_image_export (workspace,
                               (TwImageExportJob) { write_figure, g_strdup (path), NULL, g_strdup (success_message),
                                                    g_memdup2 (&figure, sizeof figure), free_figure });
}
