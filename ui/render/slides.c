/* Draws slides, and exports a pass as a PDF. */
#include "ui/render/slides.h"

#include "ui/render/explanation/figure.h"
#include "ui/render/image-export.h"

constexpr int MARGIN = 36;
constexpr int TEXT_TOP = 68;
constexpr int FIGURE_HEIGHT = 230;
constexpr int MAX_ZOOM = 2;
constexpr double MIN_READABLE_ZOOM = 0.6;
constexpr int MAX_PAGES = 1000;

TwRect
tw_paint_slide (const TwPainter *painter, const TwSlide *slide)
{
  const TwTheme *const theme = painter->theme;
  const TwPoint size = TW_SLIDE_SIZE;
  const double width = size.x - 2 * MARGIN;
  g_autofree char *page_label = g_strdup_printf ("%d / %d", slide->number, slide->count);

  tw_paint_box (painter, (TwRect) { 0, 0, size.x, size.y }, 0, theme->page);
  tw_paint_text (painter, slide->title, MARGIN, MARGIN,
                 (TwTextStyle) { 15, theme->dim_text, .bold = true, .width = width - 120 });
  tw_paint_text (painter, page_label, size.x - MARGIN, MARGIN, (TwTextStyle) { 15, theme->dim_text, TW_ALIGN_END });

  const double top = TEXT_TOP
                     + tw_paint_text (painter, slide->text, MARGIN, TEXT_TOP,
                                      (TwTextStyle) { 21, theme->text, .width = width, .lines = 6 })
                           .y;
  const double bottom = size.y - MARGIN / 2.0 - (slide->has_figure ? FIGURE_HEIGHT : 0);
  const TwRect area = { MARGIN, top, width, MAX (bottom - top - 8, 1) };
  const bool has_visible_rect = slide->visible_rect.width > 0;
  const TwViewport viewport =
      tw_viewport_fit (has_visible_rect ? slide->visible_rect : tw_diagram_get_bounds (slide->diagram), area,
                       has_visible_rect ? G_MAXDOUBLE : MAX_ZOOM);

  cairo_save (painter->cr);
  cairo_rectangle (painter->cr, 0, area.y, size.x, area.height);
  cairo_clip (painter->cr);
  tw_painter_apply_viewport (painter, &viewport);
  tw_paint_diagram (painter, slide->diagram, &slide->highlights);
  cairo_restore (painter->cr);
  return (TwRect) { MARGIN, bottom, width, FIGURE_HEIGHT };
}

/* Each variable update is a separate step. */
bool
tw_steps_are_grouped (const TwDiagram *diagram, const TwSnapshot *snapshot, int position, int other_position)
{
  const TwStepInfo a = snapshot->step_infos[position];
  const TwStepInfo b = snapshot->step_infos[other_position];

  if (tw_node_is_copy (snapshot->steps[position]) || tw_node_is_copy (snapshot->steps[other_position]))
    return position == other_position; /* a copy between devices is always a separate step */
  return a.phase == b.phase && (a.phase != TW_PHASE_UPDATE || a.node == b.node)
         && tw_diagram_find_by_step (diagram, snapshot, position)
                == tw_diagram_find_by_step (diagram, snapshot, other_position);
}

GArray *
tw_pass_list_page_positions (const TwDiagram *diagram, const TwSnapshot *snapshot, GError **error)
{
  g_autoptr (GArray) positions = g_array_new (FALSE, FALSE, sizeof (int));

  for (int end = 1; end <= snapshot->n_steps; end++)
    if (tw_diagram_find_by_step (diagram, snapshot, end - 1) != NULL
        && (end == snapshot->n_steps || !tw_steps_are_grouped (diagram, snapshot, end - 1, end)))
      g_array_append_val (positions, end);
  if (positions->len == 0)
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("The run has no steps in this scope."));
  else if (positions->len > MAX_PAGES)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
             _ ("The run has %u steps in this scope, and the limit is %d pages. Put its nodes into groups."),
             positions->len, MAX_PAGES);
  else
    return g_steal_pointer (&positions);
  return NULL;
}

/* Returns the step that snapshot describes: the one just executed, or the one that failed or blocked. */
static int
find_step (const TwSnapshot *snapshot)
{
  const bool is_halted = snapshot->status == TW_RUN_FAILED || snapshot->status == TW_RUN_BLOCKED;

  return CLAMP (snapshot->position - !is_halted, 0, snapshot->n_steps - 1);
}

static char *
describe_step (const TwSnapshot *snapshot, const TwDiagramNode *diagram_node)
{
  const TwStepInfo step_info = snapshot->step_infos[find_step (snapshot)];

  if (snapshot->error != NULL)
    return g_utf8_make_valid (snapshot->error->message, -1);
  if (snapshot->status == TW_RUN_BLOCKED || diagram_node == NULL)
    return g_strdup_printf (_ ("%s is waiting"), step_info.node->name);
  if (step_info.phase == TW_PHASE_UPDATE)
    return g_strdup_printf (_ ("Update of %s"), step_info.node->name);
  if (step_info.phase == TW_PHASE_BACKWARD)
    return g_strdup_printf (_ ("Backward through %s"), diagram_node->path);
  return g_strdup_printf ("%s · %s", diagram_node->path, diagram_node->subtitle);
}

/* Selects a large element of the step's output for the explanation figure. */
static TwElementRef
select_element (const TwSnapshot *snapshot, const TwDiagramNode *diagram_node)
{
  const TwStepInfo step_info = snapshot->step_infos[find_step (snapshot)];
  const bool is_update = step_info.phase == TW_PHASE_UPDATE;
  const TwOutput output = is_update ? tw_node_output (step_info.node, 0) : diagram_node->output;
  const TwTensor *const value = output.index != TW_EFFECT ? tw_explain_find_value (snapshot, output) : NULL;

  if (value == NULL || value->size == 0 || diagram_node->preview == TW_PREVIEW_QUEUE)
    return (TwElementRef) {};

  const bool is_shown = !is_update && diagram_node->grid.count > 0 && diagram_node->grid.end <= value->size;
  const TwElementRef element = { output,
                                 tw_trace_select_default_element (value, is_shown ? diagram_node->grid.first : 0,
                                                                  is_shown ? diagram_node->grid.end : value->size) };
  g_autoptr (TwValueTrace) trace = is_update ? tw_trace_new (snapshot, element) : NULL;
  return trace != NULL ? tw_trace_find_update (trace).element : element;
}

/* If the diagram is too wide to be readable, returns the region around diagram_node. */
static TwRect
compute_visible_rect (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const TwRect bounds = tw_diagram_get_bounds (diagram);
  const double width = (TW_SLIDE_SIZE.x - 2 * MARGIN) / MIN_READABLE_ZOOM;

  if (diagram_node == NULL || bounds.width <= width)
    return (TwRect) {};
  return (
      TwRect) { CLAMP (tw_rect_get_center (diagram_node->box).x - width / 2, bounds.x, bounds.x + bounds.width - width),
                bounds.y, width, bounds.height };
}

typedef struct
{
  TwDiagram *diagram;
  const GPtrArray *snapshots;
} PassExportJob;

static void
draw_step (const TwPainter *painter, const PassExportJob *job, guint page)
{
  const TwSnapshot *const snapshot = job->snapshots->pdata[page];
  const TwDiagramNode *const diagram_node = tw_diagram_find_by_step (job->diagram, snapshot, find_step (snapshot));
  g_autoptr (GHashTable) selected = g_hash_table_new (g_str_hash, g_str_equal);

  tw_diagram_apply_snapshot (job->diagram, snapshot);
  if (diagram_node != NULL)
    g_hash_table_add (selected, diagram_node->path);

  const TwElementRef element = diagram_node != NULL ? select_element (snapshot, diagram_node) : (TwElementRef) {};
  g_autoptr (TwExplanationFigure) explanation_figure =
      element.output.node != NULL ? tw_figure_new (snapshot, element) : NULL;
  g_autofree char *text = describe_step (snapshot, diagram_node);
  const TwSlide slide = { job->diagram->document->title,
                          text,
                          (int) page + 1,
                          (int) job->snapshots->len,
                          job->diagram,
                          { selected, .pinned = element },
                          compute_visible_rect (job->diagram, diagram_node),
                          true };
  const TwRect figure_area = tw_paint_slide (painter, &slide);

  if (explanation_figure != NULL)
    tw_paint_figure (painter, explanation_figure, figure_area);
}

static void
draw_pass (const TwPainter *painter, gconstpointer data)
{
  const PassExportJob *const job = data;

  for (guint page = 0; page < job->snapshots->len; page++)
    {
      draw_step (painter, job, page);
      cairo_show_page (painter->cr);
    }
}

bool
tw_export_pass (const char *path, TwDiagram *diagram, const GPtrArray *snapshots, GError **error)
{
  return tw_export_drawing (path, TW_SLIDE_SIZE, draw_pass, &(PassExportJob) { diagram, snapshots }, error);
}
