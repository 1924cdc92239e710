/* The names and data layouts of an imported file's tensors. */
#include "engine/lowering/imported-tensor.h"

#include "engine/ops/data-movement.h"

static const char *const layout_names[] = { "file", "maps", "filters" };
static const int file_axes[][4] = { [TW_DATA_LAYOUT_NHWC] = { 0, 2, 3, 1 }, [TW_DATA_LAYOUT_HWIO] = { 2, 3, 1, 0 } };

int
tw_data_layout_get_file_axis (TwDataLayout layout, int internal_axis)
{
  return layout == TW_DATA_LAYOUT_NATIVE ? internal_axis : file_axes[layout][internal_axis];
}

int
tw_data_layout_get_internal_axis (TwDataLayout layout, int file_axis)
{
  for (int axis = 0; layout != TW_DATA_LAYOUT_NATIVE && axis < 4; axis++)
    if (file_axes[layout][axis] == file_axis)
      return axis;
  return file_axis;
}

TwShape
tw_data_layout_shape_to_internal (TwDataLayout layout, const TwShape *shape)
{
  TwShape internal = *shape;

  for (int axis = 0; axis < shape->rank; axis++)
    internal.dims[axis] = shape->dims[tw_data_layout_get_file_axis (layout, axis)];
  return internal;
}

TwShape
tw_data_layout_shape_to_file (TwDataLayout layout, const TwShape *internal)
{
  TwShape shape = *internal;

  for (int axis = 0; axis < internal->rank; axis++)
    shape.dims[tw_data_layout_get_file_axis (layout, axis)] = internal->dims[axis];
  return shape;
}

static TwTensor *
transpose_tensor (TwDataLayout layout, const TwTensor *tensor, int (*get_source_axis) (TwDataLayout layout, int axis),
                  GError **error)
{
  if (layout == TW_DATA_LAYOUT_NATIVE)
    return tw_tensor_ref (tensor);

  TwCopyContext copy_context = { .output_shape = tensor->shape };
  for (int axis = 0; axis < 4; axis++)
    {
      copy_context.output_shape.dims[axis] = tensor->shape.dims[get_source_axis (layout, axis)];
      copy_context.strides[axis] =
          tensor->size > 0 ? tw_copy_context_get_stride (&tensor->shape, get_source_axis (layout, axis)) : 0;
    }

  TwTensor *transposed = tw_tensor_new (tensor->dtype, copy_context.output_shape, error);
  for (int64_t index = 0; transposed != NULL && index < transposed->size;)
    {
      const TwSourceRange row = tw_copy_context_find_strided_source (&copy_context, index);

      tw_copy_context_copy_row (transposed, index, tensor, row);
      index += row.length;
    }
  return transposed;
}

TwTensor *
tw_data_layout_to_internal (TwDataLayout layout, const TwTensor *tensor, GError **error)
{
  return transpose_tensor (layout, tensor, tw_data_layout_get_file_axis, error);
}

TwTensor *
tw_data_layout_to_file (TwDataLayout layout, const TwTensor *internal, GError **error)
{
  return transpose_tensor (layout, internal, tw_data_layout_get_internal_axis, error);
}

TwOutput
tw_build_to_file_layout (TwBuilder *builder, TwOutput internal, TwDataLayout layout)
{
  int64_t axes[4];

  if (layout == TW_DATA_LAYOUT_NATIVE)
    return internal;
  for (int axis = 0; axis < 4; axis++)
    axes[axis] = tw_data_layout_get_internal_axis (layout, axis);
  return tw_build_named (builder, "file_order", "Transpose",
                         TW_INPUTS (internal, tw_build_int_vector (builder, "file_axes", 4, axes)), NULL);
}

static void
clear_imported_tensor (gpointer tensor)
{
  tw_tensor_unref (((TwImportedTensor *) tensor)->constant);
}

GArray *
tw_imported_tensors_new (void)
{
  GArray *tensors = g_array_new (FALSE, FALSE, sizeof (TwImportedTensor));

  g_array_set_clear_func (tensors, clear_imported_tensor);
  return tensors;
}

const TwImportedTensor *
tw_lowering_find_imported_tensor (const TwLowering *lowering, const char *name)
{
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const GArray *const tensors = tw_lowering_get_nth_item (lowering, i)->imported_tensors;

      for (guint k = 0; tensors != NULL && k < tensors->len; k++)
        if (g_strcmp0 (g_array_index (tensors, TwImportedTensor, k).name, name) == 0)
          return &g_array_index (tensors, TwImportedTensor, k);
    }
  return NULL;
}

TwDataLayout
tw_lowering_get_data_layout (const TwLowering *lowering, const char *name)
{
  const TwImportedTensor *const tensor = tw_lowering_find_imported_tensor (lowering, name);

  return tensor != NULL ? tensor->layout : TW_DATA_LAYOUT_NATIVE;
}

static const char *
get_output_name (const TwItem *item, int output)
{
  const json_t *const outputs = json_object_get (item->attrs, "outputs");

  return json_string_value (json_object_get (json_array_get (outputs, output), "name"));
}

void
tw_item_set_imported_tensor (TwItem *item, const TwImportedTensor *tensor)
{
  json_object_set_new (item->attrs, "outputs",
                       json_pack ("[{ss* ss}]", "name", tensor->name, "order", layout_names[tensor->layout]));
}

GArray *
tw_imported_tensors_new_for_op (const TwItem *item, TwOutput output)
{
  const json_t *const entry = json_array_get (json_object_get (item->attrs, "outputs"), 0);
  const TwValueInfo *const info = tw_output_get_info (output);
  TwImportedTensor tensor = { get_output_name (item, 0), output, .is_constant_folded = info->value != NULL };
  GArray *tensors = tw_imported_tensors_new ();

  for (TwDataLayout layout = TW_DATA_LAYOUT_NHWC; info->shape.rank == 4 && layout <= TW_DATA_LAYOUT_HWIO; layout++)
    if (g_strcmp0 (json_string_value (json_object_get (entry, "order")), layout_names[layout]) == 0)
      tensor.layout = layout;
  return g_array_append_val (tensors, tensor);
}

const TwItem *
tw_document_find_producer (const TwDocument *document, const char *name)
{
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      for (int output = 0; output < tw_attr_length (item->attrs, "outputs"); output++)
        if (g_strcmp0 (get_output_name (item, output), name) == 0)
          return item;
    }
  return NULL;
}

const char *
tw_item_get_value_name (const TwItem *item)
{
  const char *const name = get_output_name (item, 0);

  return name != NULL ? name : item->name;
}

TwTensor *
tw_imported_tensor_convert_feed (const TwImportedTensor *tensor, const TwTensor *value, GError **error)
{
  if (tensor->is_constant_folded)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("Its value is known before any run, and is constant-folded into the nodes that use it."));
      return NULL;
    }

  const TwShape expected = tw_data_layout_shape_to_file (tensor->layout, &tw_output_get_info (tensor->output)->shape);
  if (tw_shape_merge (&expected, &value->shape, NULL))
    return tw_data_layout_to_internal (tensor->layout, value, error);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has the shape %s, but it was fed a value of shape %s."),
           tensor->name, tw_shape_format (&expected).text, tw_shape_format (&value->shape).text);
  return NULL;
}
