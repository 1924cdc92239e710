/* An item: a layer or a single op in a document. */
#include "engine/document/item.h"

#include "engine/core/tensor-literal.h"

constexpr int MAX_INLINE_ELEMENTS = 256;

TwItem *
tw_item_new (const char *type, const char *name)
{
  TwItem *item = g_atomic_rc_box_new0 (TwItem);

  item->name = g_strdup (name);
  item->type = g_strdup (type);
  item->attrs = json_object ();
  item->inputs = g_array_new (FALSE, TRUE, sizeof (TwEdge));
  item->controls = g_array_new (FALSE, TRUE, sizeof (TwId));
  item->unknown = json_object ();
  return item;
}

TwItem *
tw_item_copy (const TwItem *item)
{
  TwItem *copy = tw_item_new (item->type, item->name);

  copy->id = item->id;
  json_object_update (copy->attrs, item->attrs);
  tw_tensor_replace (&copy->constant, item->constant);
  g_array_append_vals (copy->inputs, item->inputs->data, item->inputs->len);
  g_array_append_vals (copy->controls, item->controls->data, item->controls->len);
  copy->device = g_strdup (item->device);
  copy->bypassed = item->bypassed;
  copy->fetched = item->fetched;
  copy->feed = json_incref (item->feed);
  copy->role = item->role;
  copy->visibility = item->visibility;
  copy->position = item->position;
  json_object_update (copy->unknown, item->unknown);
  return copy;
}

TwItem *
tw_item_ref (const TwItem *item)
{
  return g_atomic_rc_box_acquire ((TwItem *) item);
}

static void
item_clear (TwItem *item)
{
  g_free (item->name);
  g_free (item->type);
  json_decref (item->attrs);
  tw_tensor_unref (item->constant);
  g_array_unref (item->inputs);
  g_array_unref (item->controls);
  g_free (item->device);
  json_decref (item->feed);
  json_decref (item->unknown);
}

void
tw_item_unref (TwItem *item)
{
  g_atomic_rc_box_release_full (item, (GDestroyNotify) item_clear);
}

TwEdge
tw_item_get_input (const TwItem *item, int input)
{
  return input < (int) item->inputs->len ? g_array_index (item->inputs, TwEdge, input) : (TwEdge) {};
}

void
tw_item_set_input (TwItem *item, int input, TwEdge edge)
{
  g_array_set_size (item->inputs, MAX ((int) item->inputs->len, input + 1));
  g_array_index (item->inputs, TwEdge, input) = edge;
  while (item->inputs->len > 0 && tw_item_get_input (item, (int) item->inputs->len - 1).source == 0)
    g_array_set_size (item->inputs, item->inputs->len - 1);
}

int
tw_item_count_sources (const TwItem *item)
{
  return (int) (item->inputs->len + item->controls->len);
}

TwId
tw_item_get_source (const TwItem *item, int index)
{
  const int n_inputs = (int) item->inputs->len;

  return index < n_inputs ? tw_item_get_input (item, index).source
                          : g_array_index (item->controls, TwId, index - n_inputs);
}

bool
tw_item_is_note (const TwItem *item)
{
  return g_str_equal (item->type, "note");
}

void
tw_item_set_constant (TwItem *item, const TwTensor *value)
{
  const bool is_small = value->size <= MAX_INLINE_ELEMENTS;

  json_object_del (item->attrs, "value");
  tw_tensor_replace (&item->constant, is_small ? NULL : value);
  if (is_small)
    json_object_set_new (item->attrs, "value", tw_tensor_to_json (value));
}
