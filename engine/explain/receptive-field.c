/* Computes the receptive field of an element.
 *
 * The run is traversed backward, so a tensor's box is complete before it is propagated through the step that
 * produced it. A step propagates a box by explaining its elements: all of them if there are few, and otherwise those
 * that determine the bounds. */
#include "engine/explain/receptive-field.h"

#include "engine/graph/explanation.h"
#include "engine/ops/sliding-window.h"

/* A box with at most this many terms in total is explained element by element. */
constexpr int MAX_EXHAUSTIVE_TERMS = 1024;

struct TwReceptiveField
{
  GHashTable *regions; /* a node's TwValueInfo → TwIndexBox */
};

/* The boxes that one step finds for its inputs. */
typedef struct
{
  const TwOpContext *context;
  int output;
  TwIndexBox **input_boxes;
  TwReceptiveField *field;
  bool rearranges; /* the op moves elements to other indices */
} BackwardStep;

const TwIndexBox *
tw_receptive_field_get (const TwReceptiveField *field, TwOutput output)
{
  return output.node != NULL && output.index != TW_EFFECT
             ? g_hash_table_lookup (field->regions, tw_output_get_info (output))
             : NULL;
}

bool
tw_index_box_contains (const TwIndexBox *region, int64_t index)
{
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (&region->shape, index, coordinates);
  for (int axis = 0; axis < region->shape.rank; axis++)
    if (coordinates[axis] < region->first[axis] || coordinates[axis] > region->last[axis])
      return false;
  return true;
}

static TwIndexBox *
add_region (TwReceptiveField *field, TwOutput output, const TwShape *shape)
{
  TwIndexBox *region = (TwIndexBox *) tw_receptive_field_get (field, output);

  if (region == NULL)
    {
      region = g_new0 (TwIndexBox, 1);
      region->shape = *shape;
      for (int axis = 0; axis < shape->rank; axis++)
        region->first[axis] = INT64_MAX;
      g_hash_table_insert (field->regions, (gpointer) tw_output_get_info (output), region);
    }
  return region;
}

static void
extend_box (TwIndexBox *region, const int64_t *coordinates)
{
  for (int axis = 0; axis < region->shape.rank; axis++)
    {
      region->first[axis] = MIN (region->first[axis], coordinates[axis]);
      region->last[axis] = MAX (region->last[axis], coordinates[axis]);
    }
}

static void
include_input_element (BackwardStep *backward_step, int input, const int64_t *coordinates)
{
  if (backward_step->input_boxes[input] == NULL)
    backward_step->input_boxes[input] = add_region (backward_step->field, backward_step->context->node->inputs[input],
                                                    &backward_step->context->in[input].shape);
  extend_box (backward_step->input_boxes[input], coordinates);
}

/* Returns the element's number of terms. */
static int64_t
visit_element (BackwardStep *backward_step, const int64_t *coordinates)
{
  const TwOpContext *const context = backward_step->context;
  const TwShape *const shape = &context->out[backward_step->output].shape;
  g_auto (TwExplanation) explanation = {};

  tw_explain (context, backward_step->output, tw_shape_ravel (shape, coordinates), &explanation);
  for (guint i = 0; i < explanation.terms->len; i++)
    {
      const TwTerm *const term = &g_array_index (explanation.terms, TwTerm, i);

      backward_step->rearranges |=
          explanation.combine == TW_COMBINE_COPY
          && (term->n_factors == 0 || !tw_shape_equal (&context->in[term->factors[0].input].shape, shape));
      for (int k = 0; k < term->n_factors; k++)
        {
          int64_t source[TW_MAX_RANK];

          tw_shape_unravel (&context->in[term->factors[k].input].shape, term->factors[k].index, source);
          include_input_element (backward_step, term->factors[k].input, source);
        }
    }
  return explanation.terms->len;
}

/* Advances coordinates through box in row-major order. With corners_only, it visits only the corners. */
static bool
advance_coordinates (const TwIndexBox *box, int64_t *coordinates, bool corners_only)
{
  for (int axis = box->shape.rank - 1; axis >= 0; axis--)
    {
      if (coordinates[axis] < box->last[axis])
        {
          coordinates[axis] = corners_only ? box->last[axis] : coordinates[axis] + 1;
          return true;
        }
      coordinates[axis] = box->first[axis];
    }
  return false;
}

static void
visit_lines (BackwardStep *backward_step, const TwIndexBox *box, int64_t *coordinates)
{
  for (int axis = 0; axis < box->shape.rank; axis++)
    {
      const int64_t saved_coordinate = coordinates[axis];

      for (coordinates[axis] = box->first[axis]; coordinates[axis] <= box->last[axis]; coordinates[axis]++)
        visit_element (backward_step, coordinates);
      coordinates[axis] = saved_coordinate;
    }
}

/* The corners suffice for ops that preserve adjacency. With padding or concatenation, all corners can miss an input. */
static void
search_box (BackwardStep *backward_step, const TwIndexBox *box)
{
  TwIndexBox cursor = *box;
  int64_t middle[TW_MAX_RANK] = {};
  int64_t element_count = 1;

  for (int axis = 0; axis < box->shape.rank; axis++)
    {
      element_count *= box->last[axis] - box->first[axis] + 1;
      middle[axis] = (box->first[axis] + box->last[axis]) / 2;
    }

  const int64_t term_count = visit_element (backward_step, cursor.first);
  const bool is_large = element_count > MAX_EXHAUSTIVE_TERMS / MAX (term_count, 1);
  while (advance_coordinates (box, cursor.first, is_large))
    visit_element (backward_step, cursor.first);
  if (is_large && backward_step->rearranges)
    {
      visit_lines (backward_step, box, cursor.first);
      visit_lines (backward_step, box, cursor.last);
      visit_lines (backward_step, box, middle);
    }
}

/* Maps the output indices first to last to the input range that their windows cover, and sets *taps to the window
 * taps that overlap the input. Returns false if they cover only padding. */
static bool
map_to_input_range (const TwWindowAxis *axis, int64_t *first, int64_t *last, TwValidTapRange *taps)
{
  int64_t low = INT64_MAX;
  int64_t high = -1;

  *taps = (TwValidTapRange) { .first = INT64_MAX };

  for (int64_t output_index = *first; output_index <= *last; output_index++)
    {
      const TwValidTapRange span = tw_window_axis_get_valid_taps (axis, output_index);

      if (span.first < span.end)
        {
          taps->first = MIN (taps->first, span.first);
          taps->end = MAX (taps->end, span.end);
          low = MIN (low, span.origin + span.first * axis->dilation);
          high = MAX (high, span.origin + (span.end - 1) * axis->dilation);
        }
    }
  *first = low;
  *last = high;
  return high >= 0;
}

/* One element of a convolution over many channels has thousands of terms, and the window geometry gives the same box
 * directly. */
static void
search_window (BackwardStep *backward_step, TwIndexBox box)
{
  const TwWindowGeometry window = tw_op_context_get_window (backward_step->context);
  const TwWindowKind kind =
      ((const TwWindowRule *) tw_op_get_rule (backward_step->context->node->op, TW_RULE_WINDOW))->kind;
  TwValidTapRange rows;
  TwValidTapRange columns;

  if (!map_to_input_range (&window.y, &box.first[1], &box.last[1], &rows)
      || !map_to_input_range (&window.x, &box.first[2], &box.last[2], &columns))
    return;
  if (kind != TW_WINDOW_POOL)
    {
      const TwShape *const shape = &backward_step->context->in[1].shape;
      const int64_t width = shape->dims[3];
      const bool is_standard_convolution = kind == TW_WINDOW_CONVOLUTION;

      include_input_element (backward_step, 1,
                             (const int64_t[TW_MAX_RANK]) { rows.first, columns.first,
                                                            is_standard_convolution ? 0 : box.first[3] / width,
                                                            is_standard_convolution ? box.first[3] : 0 });
      include_input_element (
          backward_step, 1,
          (const int64_t[TW_MAX_RANK]) { rows.end - 1, columns.end - 1,
                                         is_standard_convolution ? shape->dims[2] - 1 : box.last[3] / width,
                                         is_standard_convolution ? box.last[3] : width - 1 });
    }

  box.first[3] = tw_window_geometry_get_first_channel (&window, box.first[3]);
  box.last[3] =
      tw_window_geometry_get_first_channel (&window, box.last[3]) + tw_window_geometry_get_depth (&window) - 1;
  include_input_element (backward_step, 0, box.first);
  include_input_element (backward_step, 0, box.last);
}

static void
search_step (TwReceptiveField *field, const TwSnapshot *snapshot, const TwOpContext *context)
{
  const TwOp *const op = context->node->op;

  for (int output = 0; output < context->n_out; output++)
    {
      const TwIndexBox *const box = tw_receptive_field_get (field, tw_node_output (context->node, output));

      if (box == NULL || context->out[output].value == NULL
          || tw_run_spec_get_feed (snapshot->run_spec, tw_node_output (context->node, output)) != NULL)
        continue;

      g_autofree TwIndexBox **input_boxes = g_new0 (TwIndexBox *, context->n_in);
      BackwardStep backward_step = { context, output, input_boxes, field };
      if (tw_op_has_window (op)
          && ((const TwWindowRule *) tw_op_get_rule (op, TW_RULE_WINDOW))->pass == TW_PASS_FORWARD)
        search_window (&backward_step, *box);
      else
        search_box (&backward_step, box);
    }
}

TwReceptiveField *
tw_receptive_field_new (const TwSnapshot *snapshot, TwElementRef element)
{
  const TwTensor *const value = tw_explain_find_value (snapshot, element.output);
  int64_t coordinates[TW_MAX_RANK];

  if (value == NULL || element.index < 0 || element.index >= value->size
      || element.output.node->phase != TW_PHASE_FORWARD
      || tw_snapshot_get_record (snapshot, element.output.node) == NULL)
    return NULL;

  TwReceptiveField *field = g_new (TwReceptiveField, 1);
  field->regions = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  tw_shape_unravel (&value->shape, element.index, coordinates);
  extend_box (add_region (field, element.output, &value->shape), coordinates);
  for (int position = tw_snapshot_find_step (snapshot, element.output.node); position >= 0; position--)
    search_step (field, snapshot, &snapshot->records[position]->context);
  g_hash_table_remove (field->regions, tw_output_get_info (element.output));
  return field;
}

void
tw_receptive_field_free (TwReceptiveField *field)
{
  g_hash_table_unref (field->regions);
  g_free (field);
}
