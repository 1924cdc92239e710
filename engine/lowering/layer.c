/* Helpers for the expand functions of layers. */
#include "engine/lowering/layer.h"

const char *
tw_palette_section_get_title (TwPaletteSection section)
{
  static const char *const titles[] = {
    [TW_SECTION_LAYERS] = N_ ("Layers"),         [TW_SECTION_LOSSES] = N_ ("Losses"),
    [TW_SECTION_OPTIMIZERS] = N_ ("Optimizers"), [TW_SECTION_VALUES] = N_ ("Values"),
    [TW_SECTION_QUEUES] = N_ ("Queues"),
  };

  return section != TW_SECTION_NONE ? _ (titles[section]) : NULL;
}

const char *
tw_layer_context_get_source_name (const TwLayerContext *layer_context, int input)
{
  return tw_lowering_get_item (layer_context->lowering, tw_item_get_input (layer_context->item, input).source)
      ->item->name;
}

bool
tw_layer_context_require_floats (TwLayerContext *layer_context)
{
  const TwDType dtype = tw_output_get_info (layer_context->inputs.outputs[0])->dtype;

  if (!tw_dtype_in (dtype, TW_FLOATS))
    tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                     _ ("%s expects float values, but %s outputs %s. Insert a Cast between them."),
                     layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0),
                     tw_dtype_name (dtype));
  return tw_dtype_in (dtype, TW_FLOATS);
}

bool
tw_layer_context_require_images (TwLayerContext *layer_context, TwShape *shape)
{
  const TwValueInfo *const input = tw_output_get_info (layer_context->inputs.outputs[0]);

  *shape = input->shape;
  if (tw_dtype_in (input->dtype, TW_FLOATS) && shape->rank == 4 && shape->dims[3] != TW_UNKNOWN)
    return true;
  tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                   _ ("%s expects float images of shape (batch, height, width, channels), but %s outputs %s %s. "
                      "Connect it before any Flatten or Dense layer."),
                   layer_context->item->name, tw_layer_context_get_source_name (layer_context, 0),
                   tw_dtype_name (input->dtype), tw_shape_format (shape).text);
  return false;
}

TwOutput
tw_layer_context_add_variable (TwLayerContext *layer_context, const TwVariableSpec *spec)
{
  const TwOutput variable = tw_build_variable (layer_context->builder, spec);

  if (variable.node != NULL)
    g_ptr_array_add (layer_context->lowering->weights, (gpointer) variable.node);
  return variable;
}

TwOutput
tw_layer_context_add_weights (TwLayerContext *layer_context, const char *name, TwShape shape, TwInitializer initializer)
{
  const TwDType dtype = tw_output_get_info (layer_context->inputs.outputs[0])->dtype;

  return tw_layer_context_add_variable (layer_context, &(TwVariableSpec) { name, dtype, shape, true, initializer });
}

TwOutput
tw_layer_context_add_bias (TwLayerContext *layer_context, TwOutput value)
{
  if (value.node == NULL || !tw_attr_bool (layer_context->attrs, "bias"))
    return value;

  const TwShape shape = TW_SHAPE (tw_shape_dim (&tw_output_get_info (value)->shape, -1));
  const TwOutput bias = tw_layer_context_add_weights (layer_context, "bias", shape, tw_initialize_filled);
  return tw_build (layer_context->builder, "BiasAdd", TW_INPUTS (value, bias));
}
