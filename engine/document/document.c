/* Immutable, reference-counted document revisions. */
#include "engine/document/document.h"

#include "engine/document/lesson-scenes.h"

#include <string.h>

TwDocument *
tw_document_new (const char *title)
{
  TwDocument *document = g_atomic_rc_box_new (TwDocument);

  *document = (TwDocument) {
    .title = g_strdup (title),
    .items = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_item_unref),
    .next_id = 1,
    .groups = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .settings = json_object (),
  };
  return document;
}

TwDocument *
tw_document_copy (const TwDocument *document)
{
  TwDocument *copy = tw_document_new (document->title);
  GHashTableIter groups;
  gpointer scope = NULL;
  gpointer position = NULL;

  for (guint i = 0; i < document->items->len; i++)
    g_ptr_array_add (copy->items, tw_item_ref (tw_document_get_nth_item (document, i)));
  copy->next_id = document->next_id;
  g_hash_table_iter_init (&groups, document->groups);
  while (g_hash_table_iter_next (&groups, &scope, &position))
    tw_document_set_group_position (copy, scope, *(const TwPosition *) position);
  json_object_update (copy->settings, document->settings);
  return copy;
}

TwDocument *
tw_document_ref (const TwDocument *document)
{
  return g_atomic_rc_box_acquire ((TwDocument *) document);
}

static void
document_clear (TwDocument *document)
{
  g_free (document->title);
  g_ptr_array_unref (document->items);
  g_hash_table_unref (document->groups);
  json_decref (document->settings);
}

void
tw_document_unref (TwDocument *document)
{
  g_atomic_rc_box_release_full (document, (GDestroyNotify) document_clear);
}

/* Binary search: the index of the item with this id, or its insertion index. */
static guint
find_item_index (const TwDocument *document, TwId id)
{
  guint low = 0;
  guint high = document->items->len;

  while (low < high)
    {
      const guint middle = low + (high - low) / 2;

      if (tw_document_get_nth_item (document, middle)->id < id)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

const TwItem *
tw_document_get_item (const TwDocument *document, TwId id)
{
  const guint index = find_item_index (document, id);
  const TwItem *const item = index < document->items->len ? tw_document_get_nth_item (document, index) : NULL;

  return item != NULL && item->id == id ? item : NULL;
}

const TwItem *
tw_document_find_item (const TwDocument *document, const char *name)
{
  for (guint i = 0; i < document->items->len; i++)
    if (g_str_equal (tw_document_get_nth_item (document, i)->name, name))
      return tw_document_get_nth_item (document, i);
  return NULL;
}

static bool
arrays_equal (const GArray *a, const GArray *b, size_t element_size)
{
  return a->len == b->len && (a->len == 0 || memcmp (a->data, b->data, a->len * element_size) == 0);
}

static bool
items_are_equivalent (const TwItem *a, const TwItem *b)
{
  return a->id == b->id && g_str_equal (a->name, b->name) && g_str_equal (a->type, b->type)
         && (tw_item_is_note (a) || json_equal (a->attrs, b->attrs)) && a->constant == b->constant
         && arrays_equal (a->inputs, b->inputs, sizeof (TwEdge))
         && arrays_equal (a->controls, b->controls, sizeof (TwId)) && g_strcmp0 (a->device, b->device) == 0
         && a->bypassed == b->bypassed && a->fetched == b->fetched && a->feed == b->feed && a->role == b->role
         && a->visibility == b->visibility;
}

/* Omits the scenes, the recorded split and the learning rate, which is fed so that it can change during training. */
static json_t *
copy_graph_settings (json_t *settings)
{
  json_t *copy = json_copy (settings);
  json_t *training = json_copy (json_object_get (settings, "training"));

  json_object_del (copy, TW_SCENES_KEY);
  json_object_del (copy, TW_SPLIT_KEY);
  json_object_del (training, "rate");
  json_object_set_new (copy, "training", training != NULL ? training : json_object ());
  return copy;
}

bool
tw_document_has_same_graph (const TwDocument *a, const TwDocument *b)
{
  g_autoptr (json_t) a_settings = copy_graph_settings (a->settings);
  g_autoptr (json_t) b_settings = copy_graph_settings (b->settings);

  if (a->items->len != b->items->len || !json_equal (a_settings, b_settings))
    return false;
  for (guint i = 0; i < a->items->len; i++)
    if (a->items->pdata[i] != b->items->pdata[i] && !items_are_equivalent (a->items->pdata[i], b->items->pdata[i]))
      return false;
  return true;
}

char *
tw_document_get_class_name (const TwDocument *document, int64_t index)
{
  const char *const name = json_string_value (json_array_get (json_object_get (document->settings, "classes"), index));

  return name != NULL ? g_strdup (name) : g_strdup_printf ("%" G_GINT64_FORMAT, index);
}

TwId
tw_document_add_item (TwDocument *draft, TwItem *item)
{
  if (item->id == 0)
    item->id = draft->next_id;
  g_assert (tw_document_get_item (draft, item->id) == NULL);
  draft->next_id = MAX (draft->next_id, item->id + 1);
  g_ptr_array_insert (draft->items, (int) find_item_index (draft, item->id), item);
  return item->id;
}

TwItem *
tw_document_edit_item (TwDocument *draft, TwId id)
{
  g_assert (tw_document_get_item (draft, id) != NULL);

  gpointer *const slot = &draft->items->pdata[find_item_index (draft, id)];
  g_autoptr (TwItem) shared = *slot;
  *slot = tw_item_copy (shared);
  return *slot;
}

void
tw_document_remove_item (TwDocument *draft, TwId id)
{
  if (tw_document_get_item (draft, id) != NULL)
    g_ptr_array_remove_index (draft->items, find_item_index (draft, id));
}

void
tw_document_set_group_position (TwDocument *draft, const char *scope, TwPosition position)
{
  if (position.is_set)
    g_hash_table_insert (draft->groups, g_strdup (scope), g_memdup2 (&position, sizeof position));
  else
    g_hash_table_remove (draft->groups, scope);
}
