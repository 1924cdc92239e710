/* Maps checkpoint keys to variables. TensorFlow 1 uses the variable's name by default, and TensorFlow 2 a path such
 * as "layer_with_weights-0/kernel/.ATTRIBUTES/VARIABLE_VALUE". In both, the graph contains the saver's nodes, which
 * read each key and assign it to its variable. */
#include "engine/interop/tensorflow/restore-checkpoint.h"

#include "engine/core/tensor-elements.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/model/weight-file.h"

static const char *
get_text_at (const TwItem *constant, int index)
{
  const TwTensor *const tensor = constant->constant;

  if (tensor != NULL)
    return tensor->dtype == TW_STRING && index < tensor->size ? tw_tensor_get_string (tensor, index) : NULL;
  return json_string_value (
      json_array_get (json_object_get (json_object_get (constant->attrs, "value"), "values"), index));
}

static const TwItem *
trace_input (const TwDocument *document, const TwItem *item, int input, const char *type)
{
  const TwItem *const source =
      tw_document_get_item (document, tw_document_trace_source (document, tw_item_get_input (item, input)).source);

  return source != NULL && g_str_equal (source->type, type) ? source : NULL;
}

/* A graph may have several savers, each with a key for variable. The best is one that bundle has, and among those the
 * default saver's. key may be NULL. */
static int
rank_key (TwTensorBundle *bundle, const TwItem *variable, const char *key)
{
  if (key == NULL)
    return 0;
  if (!tw_tensor_bundle_contains (bundle, key))
    return 1;
  return g_str_equal (key, variable->name) ? 3 : 2;
}

/* Fills keys (variable's TwItem → checkpoint key) and originals (variable → the variable that it is initialized
 * from). */
static void
trace_assignments (const TwDocument *document, TwTensorBundle *bundle, GHashTable *keys, GHashTable *originals)
{
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);
      const TwItem *const variable =
          g_str_equal (item->type, "Assign") ? trace_input (document, item, 0, "Variable") : NULL;

      if (variable == NULL)
        continue;

      const TwItem *const restore = trace_input (document, item, 1, "RestoreV2");
      const TwItem *const names = restore != NULL ? trace_input (document, restore, 1, "Const") : NULL;
      const TwItem *const original = trace_input (document, item, 1, "Variable");
      const char *const key =
          names != NULL ? get_text_at (names, tw_document_trace_source (document, tw_item_get_input (item, 1)).output)
                        : NULL;
      if (key != NULL
          && rank_key (bundle, variable, key) > rank_key (bundle, variable, g_hash_table_lookup (keys, variable)))
        g_hash_table_insert (keys, (gpointer) variable, (gpointer) key);
      if (original != NULL)
        g_hash_table_insert (originals, (gpointer) variable, (gpointer) original);
    }
}

static GHashTable *
find_keys (const TwDocument *document, TwTensorBundle *bundle, bool is_tensorflow_2)
{
  GHashTable *keys = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) originals = g_hash_table_new (NULL, NULL);
  GHashTableIter iter;
  gpointer copy = NULL;
  gpointer original = NULL;

  trace_assignments (document, bundle, keys, originals);

  /* In Keras 3, the saver uses copies of the variables, and the layers use the originals. */
  g_hash_table_iter_init (&iter, originals);
  while (is_tensorflow_2 && g_hash_table_iter_next (&iter, &copy, &original))
    if (g_hash_table_lookup (keys, original) == NULL)
      g_hash_table_insert (keys, original, g_hash_table_lookup (keys, copy));
  return keys;
}

/* The set of the keys that a saver assigns to some variable. */
static GHashTable *
collect_claimed_keys (GHashTable *keys)
{
  g_autoptr (GList) values = g_hash_table_get_values (keys);
  GHashTable *claimed_keys = g_hash_table_new (g_str_hash, g_str_equal);

  for (const GList *link = values; link != NULL; link = link->next)
    if (link->data != NULL)
      g_hash_table_add (claimed_keys, link->data);
  return claimed_keys;
}

bool
tw_restore_variables (TwModel *model, TwTensorBundle *bundle, bool is_tensorflow_2, GError **error)
{
  g_autoptr (GHashTable) keys = find_keys (model->document, bundle, is_tensorflow_2);
  g_autoptr (GHashTable) claimed_keys = collect_claimed_keys (keys);
  g_autoptr (GPtrArray) missing_names = g_ptr_array_new ();

  for (guint i = 0; i < model->document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (model->document, i);
      const char *key = g_hash_table_lookup (keys, item);

      if (!g_str_equal (item->type, "Variable"))
        continue;
      /* The variable's name is the default key, unless a saver stores another variable under it. */
      if (!tw_tensor_bundle_contains (bundle, key) && !g_hash_table_contains (claimed_keys, item->name))
        key = item->name;
      if (tw_tensor_bundle_contains (bundle, key))
        {
          TwTensor *value = tw_tensor_bundle_read (bundle, key, error);

          if (value == NULL)
            return false;
          g_hash_table_insert (model->variables, g_strdup (item->name), value);
        }
      else if (item->visibility != TW_VISIBILITY_HIDDEN)
        g_ptr_array_add (missing_names, item->name);
    }
  if (missing_names->len > 0)
    {
      g_autofree char *names = tw_names_abridge (missing_names);

      g_ptr_array_add (model->warnings, g_strdup_printf (_ ("The checkpoint has no readable value for: %s."), names));
    }
  return true;
}
