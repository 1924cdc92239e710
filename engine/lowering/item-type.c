/* Looking up an item's type in the layer and op registries. */
#include "engine/lowering/item-type.h"

#include "engine/lowering/layer.h"

TwItemType
tw_item_type_find (const char *type)
{
  const TwLayer *const layer = tw_layer_find (type);
  const TwOp *const op = tw_op_find (type);

  if (layer != NULL)
    return (TwItemType) { layer, NULL, _ (layer->title), _ (layer->summary), layer->inputs, layer->attrs };
  if (op != NULL)
    return (TwItemType) { NULL, op, _ (op->title), _ (op->summary), op->inputs, op->attrs };
  return (TwItemType) { .title = type, .summary = _ ("This version of Tensorwalk does not have this op.") };
}

const TwPort *
tw_item_get_ports (const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);
  const TwPort *const ports = type.layer != NULL && type.layer->get_ports != NULL ? type.layer->get_ports (item) : NULL;

  return ports != NULL ? ports : type.inputs;
}

int
tw_item_count_inputs (const TwItem *item)
{
  const TwOp ports = { .inputs = tw_item_get_ports (item) };

  return MAX (tw_op_count_ports (&ports), (int) item->inputs->len);
}

const TwPort *
tw_item_get_port (const TwItem *item, int input)
{
  const TwOp ports = { .inputs = tw_item_get_ports (item) };
  const int count = tw_op_has_list_port (&ports) ? tw_item_count_inputs (item) : tw_op_count_ports (&ports);

  return input >= 0 && input < count ? tw_op_get_input_port (&ports, input, count) : NULL;
}

bool
tw_item_has_output (const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);

  if (type.layer != NULL)
    return !type.layer->has_no_output;
  return type.op == NULL || type.op->outputs == NULL || type.op->outputs[0] != NULL;
}

char *
tw_item_describe (const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);

  if (type.layer != NULL && type.layer->describe != NULL)
    {
      g_autoptr (json_t) known_attrs = tw_attrs_select (type.attrs, item->attrs);
      g_autoptr (json_t) attrs = tw_attrs_resolve (type.attrs, known_attrs, item->name, NULL);

      if (attrs != NULL)
        return type.layer->describe (attrs);
    }
  return g_strdup (type.title);
}
