/* Selects and measures the preview of each diagram node. */
#include "ui/render/node-preview.h"

#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/network.h"

#define BODY_WIDTH (TW_DIAGRAM_NODE_WIDTH - 2 * TW_DIAGRAM_NODE_PADDING)
constexpr int TILE_GAP = 3;

/* Up to this many feature maps are shown in one column; more use two columns, up to MAX_MAPS. */
constexpr int ONE_COLUMN_MAPS = 6;
constexpr int MAX_MAPS = 16;
constexpr int MAX_FILTERS = 10;
constexpr int ONE_COLUMN_TILE_WIDTH = 47;

constexpr int NUMBER_WIDTH = 38;
constexpr double NUMBER_HEIGHT = 18.5;
constexpr int MAX_NUMBER_ROWS = 16;
constexpr int MAX_NUMBER_COLUMNS = 6;
constexpr int UNKNOWN_ROWS = 4; /* reserved for a value whose shape is known only at run time */

constexpr int QUEUE_ROWS = 6;

bool
tw_diagram_node_has_port_labels (const TwDiagramNode *diagram_node)
{
  return diagram_node->kind != TW_DIAGRAM_NODE_GROUP
         && (diagram_node->inputs->len > 1 || diagram_node->outputs->len > 1);
}

bool
tw_diagram_node_shows_elements (const TwDiagramNode *diagram_node)
{
  return diagram_node->heatmap != NULL && diagram_node->grid.count > 0
         && (diagram_node->preview != TW_PREVIEW_BARS
             || diagram_node->grid.end - diagram_node->grid.first <= TW_MAX_BARS);
}

TwTensorGridLayout
tw_diagram_node_get_layout (const TwDiagramNode *diagram_node)
{
  const TwShape *const static_shape = &tw_output_get_info (diagram_node->forward_output)->shape;
  const bool has_batch = static_shape->rank == 4 && (static_shape->dims[0] == TW_UNKNOWN || static_shape->dims[0] == 1);

  if (diagram_node->is_batch)
    return static_shape->rank == 2 ? TW_LAYOUT_ROWS : TW_LAYOUT_SAMPLES;
  return tw_output_get_info (diagram_node->forward_output)->resource != NULL || (static_shape->rank == 4 && !has_batch)
             ? TW_LAYOUT_FILTERS
             : TW_LAYOUT_SAMPLES;
}

TwTiling
tw_diagram_node_get_tiling (const TwDiagramNode *diagram_node)
{
  TwTiling tiling = diagram_node->tiling;

  tiling.first_tile.x += diagram_node->box.x;
  tiling.first_tile.y += diagram_node->box.y;
  return tiling;
}

/* Returns a single column of tiles at the origin. */
static TwTiling
make_column_tiling (int64_t count, double width, double height)
{
  return (TwTiling) { count, 1, { 0, 0, width, height }, { width + TILE_GAP, height + TILE_GAP } };
}

static void
measure_feature_maps (TwDiagramNode *diagram_node)
{
  const TwTensorGrid *const grid = &diagram_node->grid;
  const int64_t count = diagram_node->preview == TW_PREVIEW_IMAGE
                            ? 1
                            : MIN (grid->count, diagram_node->colormap == TW_COLORMAP_WEIGHTS ? MAX_FILTERS : MAX_MAPS);
  const double aspect = CLAMP ((double) grid->rows / (double) grid->columns, 0.1, 4);
  const int columns = count > ONE_COLUMN_MAPS || (count > 2 && diagram_node->colormap == TW_COLORMAP_WEIGHTS) ? 2 : 1;
  double width = count > 2 ? ONE_COLUMN_TILE_WIDTH : BODY_WIDTH;

  if (columns == 2)
    width = (BODY_WIDTH - TILE_GAP) / 2.0;
  if (count > 1 && aspect > 1)
    width /= aspect;
  diagram_node->tiling = make_column_tiling (count, width, width * aspect);
  diagram_node->tiling.columns = columns;
}

/* A short vector is shown as a column. */
static void
transpose_short_vector (TwTensorGrid *grid)
{
  if (grid->count == 1 && grid->rows == 1 && grid->columns <= MAX_NUMBER_ROWS)
    *grid = (TwTensorGrid) { 1, grid->columns, 1, grid->first, grid->end, grid->plane_stride, grid->column_stride, 1 };
}

static void
measure_value (TwDiagramNode *diagram_node)
{
  TwTensorGrid *const grid = &diagram_node->grid;
  const bool is_vector =
      diagram_node->shape.rank == 1
      || (diagram_node->shape.rank == 2 && (diagram_node->is_batch || grid->columns > MAX_NUMBER_COLUMNS))
      || diagram_node->preview == TW_PREVIEW_BARS;

  if (is_vector)
    transpose_short_vector (grid);
  if (diagram_node->preview == TW_PREVIEW_BARS)
    diagram_node->tiling =
        make_column_tiling (1, BODY_WIDTH, (double) MIN (grid->end - grid->first, TW_MAX_BARS) * NUMBER_HEIGHT);
  else if (grid->count == 0)
    diagram_node->tiling = make_column_tiling (
        1, BODY_WIDTH, (tw_shape_size (&diagram_node->shape) == 0 ? 1 : UNKNOWN_ROWS) * NUMBER_HEIGHT);
  else if (grid->count * grid->rows <= MAX_NUMBER_ROWS && grid->columns <= MAX_NUMBER_COLUMNS
           && (grid->count <= 2 || grid->rows == 1))
    {
      diagram_node->preview = TW_PREVIEW_NUMBERS;
      diagram_node->tiling = make_column_tiling (grid->count, MAX (BODY_WIDTH, (double) grid->columns * NUMBER_WIDTH),
                                                 (double) grid->rows * NUMBER_HEIGHT);
    }
  else
    measure_feature_maps (diagram_node);
  if (grid->count == 0)
    diagram_node->preview = TW_PREVIEW_NUMBERS;
}

/* The difference of two outputs is not a prediction, and has no top class. */
static bool
shows_differences (const TwDiagram *diagram)
{
  return diagram->snapshot != NULL && diagram->snapshot->debug_state != NULL
         && diagram->snapshot->debug_state->debug_config->display_mode == TW_SHOW_DIFFERENCE;
}

/* An imported model's output often passes through one or more Identity nodes. */
static bool
is_class_output (const TwDiagram *diagram, TwOutput output)
{
  TwOutput class_output = diagram->class_output;

  while (class_output.node != NULL && !tw_output_equal (class_output, output)
         && tw_node_is (class_output.node, "Identity"))
    class_output = class_output.node->inputs[0];
  return tw_output_equal (class_output, output);
}

static TwPreviewKind
select_preview_kind (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM && tw_item_is_note (diagram_node->item))
    return TW_PREVIEW_NOTE;
  if (diagram_node->output.node == NULL || diagram_node->output.index == TW_EFFECT)
    return TW_PREVIEW_NONE;
  if (tw_output_get_info (diagram_node->output)->dtype == TW_RESOURCE)
    return TW_PREVIEW_QUEUE;
  if (diagram_node->colormap == TW_COLORMAP_IMAGE && diagram_node->shape.rank == 4)
    return TW_PREVIEW_IMAGE;
  if (diagram_node->shape.rank == 2 && (diagram_node->shape.dims[0] <= 1 || diagram_node->is_batch)
      && diagram_node->shape.dims[1] > 1 && diagram_node->kind != TW_DIAGRAM_NODE_OP
      && is_class_output (diagram, diagram_node->output) && !shows_differences (diagram))
    return TW_PREVIEW_BARS;
  return TW_PREVIEW_FEATURE_MAPS;
}

const char *
tw_diagram_node_get_note (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const char *const text = json_string_value (
      json_object_get (tw_document_get_item (diagram->document, diagram_node->item->id)->attrs, "text"));

  return text != NULL && text[0] != '\0' ? text : _ ("Write this note in the side pane.");
}

static void
measure_note (const TwDiagram *diagram, TwDiagramNode *diagram_node)
{
  const TwPoint size =
      tw_measure_text (tw_diagram_node_get_note (diagram, diagram_node),
                       (TwTextStyle) { TW_NOTE_TEXT_SIZE, .width = TW_NOTE_WIDTH - 24, .lines = TW_NOTE_LINES });

  diagram_node->box.width = TW_NOTE_WIDTH;
  diagram_node->box.height = size.y + 24;
}

void
tw_diagram_node_update_preview (const TwDiagram *diagram, TwDiagramNode *diagram_node)
{
  const double top = TW_DIAGRAM_NODE_HEADER_HEIGHT
                     + (tw_diagram_node_has_port_labels (diagram_node)
                            ? TW_PORT_ROW_HEIGHT * MAX (diagram_node->inputs->len, diagram_node->outputs->len) + 2
                            : 0);

  diagram_node->preview = select_preview_kind (diagram, diagram_node);
  diagram_node->tiling = make_column_tiling (0, BODY_WIDTH, 0);
  if (diagram_node->preview == TW_PREVIEW_QUEUE)
    {
      const int64_t capacity = tw_attr_int (diagram_node->output.node->attrs, "capacity");

      diagram_node->tiling =
          make_column_tiling (capacity > 0 ? MIN (capacity, QUEUE_ROWS) : QUEUE_ROWS, BODY_WIDTH, NUMBER_HEIGHT);
    }
  else if (diagram_node->preview != TW_PREVIEW_NONE && diagram_node->preview != TW_PREVIEW_NOTE)
    {
      diagram_node->grid =
          tw_tensor_grid_from_shape (&diagram_node->shape, tw_diagram_node_get_layout (diagram_node), diagram->sample);
      measure_value (diagram_node);
    }

  const TwRect body = tw_tiling_get_bounds (&diagram_node->tiling);
  const bool has_summary_line =
      diagram_node->preview == TW_PREVIEW_BARS
      || (diagram_node->preview == TW_PREVIEW_FEATURE_MAPS && diagram_node->grid.count > diagram_node->tiling.count);
  diagram_node->box.width = MAX (TW_DIAGRAM_NODE_WIDTH, body.width + 2 * TW_DIAGRAM_NODE_PADDING);
  diagram_node->box.height =
      top + body.height + (has_summary_line ? TW_PORT_ROW_HEIGHT + 4 : 0) + TW_DIAGRAM_NODE_FOOTER_HEIGHT;
  diagram_node->tiling.first_tile.x = (diagram_node->box.width - body.width) / 2;
  diagram_node->tiling.first_tile.y = top;
  if (diagram_node->preview == TW_PREVIEW_NOTE)
    measure_note (diagram, diagram_node);
}

TwColormap
tw_diagram_node_select_colormap (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  if (diagram_node->output.node == NULL || diagram_node->output.index == TW_EFFECT)
    return TW_COLORMAP_ACTIVATIONS;
  if (tw_output_equal (diagram_node->output, diagram->input))
    return TW_COLORMAP_IMAGE;
  if (diagram_node->output.node->phase == TW_PHASE_BACKWARD)
    return TW_COLORMAP_GRADIENTS;
  return diagram_node->is_kernel || tw_output_get_info (diagram_node->output)->resource != NULL
             ? TW_COLORMAP_WEIGHTS
             : TW_COLORMAP_ACTIVATIONS;
}

/* Whether the node's values have about the magnitude of its first input, so that both should share a color scale.
 * The mean of an entire feature map is much smaller. */
static bool
preserves_scale (const TwDiagramNode *diagram_node, const TwDiagramNode *source)
{
  const TwNode *const node = diagram_node->output.node;

  return node != NULL && node->n_inputs > 0 && tw_output_equal (node->inputs[0], source->output)
         && diagram_node->colormap == source->colormap
         && (diagram_node->shape.rank != 4 || diagram_node->shape.dims[1] != 1 || source->shape.dims[1] == 1)
         && tw_node_has_trait (node, TW_TRAIT_PRESERVES_SCALE);
}

/* A kernel uses the weights colormap even if it is a constant, as in Why This Value. */
static void
mark_kernels (const TwDiagram *diagram)
{
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      if (edge->to_port != TW_CONTROL_PORT && edge->to_port < (int) edge->to->inputs->len
          && g_strcmp0 (g_array_index (edge->to->inputs, TwDiagramPort, edge->to_port).name, "filter") == 0)
        edge->from->is_kernel = true;
    }
}

void
tw_diagram_init_previews (TwDiagram *diagram)
{
  mark_kernels (diagram);
  diagram->input = diagram->lowering->signature.input;
  diagram->class_output = diagram->input.node != NULL && diagram->lowering->signature.class_count > 0
                              ? diagram->lowering->signature.output
                              : TW_NO_OUTPUT;
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      diagram_node->scale_group_head = diagram_node;
      diagram_node->forward_output = diagram_node->output;
      diagram_node->colormap = tw_diagram_node_select_colormap (diagram, diagram_node);
      diagram_node->shape = diagram_node->output.node != NULL && diagram_node->output.index != TW_EFFECT
                                ? tw_output_get_info (diagram_node->output)->shape
                                : TW_SHAPE_UNKNOWN;
      tw_diagram_node_update_preview (diagram, diagram_node);
    }

  /* Edges are ordered by target node, so a source's scale_group_head is final before it is read. */
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      if (edge->to_port == 0 && edge->to->scale_group_head == edge->to && edge->to->scale_group_next == NULL
          && edge->from->scale_group_head != edge->to && preserves_scale (edge->to, edge->from))
        {
          edge->to->scale_group_head = edge->from->scale_group_head;
          edge->to->scale_group_next = edge->from->scale_group_next;
          edge->from->scale_group_next = edge->to;
        }
    }
}

char *
tw_diagram_node_describe_shape (const TwDiagramNode *diagram_node)
{
  if (diagram_node->output.node == NULL || diagram_node->output.index == TW_EFFECT)
    return g_strdup ("");

  const TwValueInfo *const info = tw_output_get_info (diagram_node->forward_output);
  const bool has_batch =
      diagram_node->is_batch
      || (info->shape.rank > 1 && info->shape.dims[0] == TW_UNKNOWN && diagram_node->shape.dims[0] <= 1)
      || (tw_item_has_imported_tensor (diagram_node->item) && diagram_node->kind != TW_DIAGRAM_NODE_OP
          && diagram_node->shape.rank > 1 && diagram_node->shape.dims[0] == 1 && info->resource == NULL);
  const TwShapeText sizes = tw_shape_format_label (&diagram_node->shape, has_batch ? 1 : 0);
  if (diagram_node->shape.rank == 0)
    return g_strdup (tw_dtype_name (info->dtype));

  const int64_t length = tw_shape_dim (&diagram_node->shape, -1);
  if (info->dtype == TW_FLOAT32 && diagram_node->shape.rank - has_batch == 1 && length != TW_UNKNOWN)
    return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s value", "%s values", length), sizes.text);
  if (info->dtype == TW_FLOAT32 && !g_str_equal (sizes.text, "?"))
    return g_strdup (sizes.text);
  return g_strdup_printf ("%s · %s", sizes.text, tw_dtype_name (info->dtype));
}
