/* Builds a document's items and edges from the nodes of a GraphDef. */
#include "engine/interop/tensorflow/graphdef.h"

#include "engine/core/name-set.h"
#include "engine/document/name-scope.h"
#include "engine/graph/graph.h"
#include "engine/interop/tensorflow/function-inliner.h"
#include "engine/interop/tensorflow/graphdef-node.h"
#include "engine/interop/tensorflow/nchw-to-nhwc.h"
#include "engine/lowering/unsupported-op.h"

#include <string.h>

/* Handles with this shared_name are not shared. */
#define ANONYMOUS_SHARED_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

typedef struct
{
  const Tf__GraphDef *graph;
  TwDocument *document;
  GHashTable *by_name;        /* a node name in the file → its TwItem */
  GHashTable *by_shared_name; /* → the first TwItem of a variable or a queue */
  json_t *all_attrs;          /* indexed by node */
} Import;

/* A slash separates scopes, and TensorFlow allows empty scope names. These are replaced by "_". */
static char *
normalize_empty_scopes (const char *name)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1);
  g_autoptr (GString) normalized = g_string_new (NULL);

  for (const char *c = valid;; c++)
    {
      if ((*c == '/' || *c == '\0') && (c == valid || c[-1] == '/'))
        g_string_append_c (normalized, '_');
      if (*c == '\0')
        return g_strdup (normalized->str);
      g_string_append_c (normalized, *c);
    }
}

/* Variable or queue nodes with the same shared_name denote one resource. Returns the first such item, or NULL. */
static const TwItem *
find_shared (Import *import, const TwItem *item, const json_t *attrs)
{
  const char *const name = json_string_value (json_object_get (attrs, "shared_name"));
  const char *const container = json_string_value (json_object_get (attrs, "container"));

  if (name == NULL || name[0] == '\0' || g_str_equal (name, ANONYMOUS_SHARED_NAME) || tw_op_find (item->type) == NULL)
    return NULL;

  g_autofree char *key = g_strjoin (" ", item->type, container != NULL ? container : "", name, NULL);
  const TwItem *const first = g_hash_table_lookup (import->by_shared_name, key);
  if (first == NULL)
    g_hash_table_insert (import->by_shared_name, g_steal_pointer (&key), (gpointer) item);
  return first;
}

static bool
add_node (Import *import, const Tf__NodeDef *node, GError **error)
{
  const int producer = import->graph->versions != NULL ? import->graph->versions->producer : 0;
  g_autofree char *name = normalize_empty_scopes (node->name);
  g_autoptr (json_t) attrs = tw_graphdef_read_attrs (node, error);
  TwItem *item = attrs != NULL ? tw_graphdef_read_node (node, name, attrs, producer, error) : NULL;

  if (item == NULL)
    {
      g_prefix_error (error, "%s: ", name);
      tw_error_set_node (error, name);
      return false;
    }

  const TwItem *const shared = find_shared (import, item, attrs);
  if (shared != NULL)
    {
      tw_item_unref (item);
      item = tw_item_new ("RefIdentity", name);
      tw_item_set_input (item, 0, (TwEdge) { shared->id });
    }
  item->device = node->device[0] != '\0' ? g_utf8_make_valid (node->device, -1) : NULL;
  tw_document_add_item (import->document, item);
  json_array_append (import->all_attrs, attrs);
  return g_hash_table_insert (import->by_name, node->name, item)
         || tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Two nodes are called %s. Rename one of them."), name);
}

/* An input is "node" for its first output, "node:1" for another one, or "^node" for a control edge. */
static TwItem *
find_source (const Import *import, const char *input, int *output)
{
  const char *const colon = strrchr (input, ':');
  guint64 number = 0;

  *output = input[0] == '^' ? TW_EFFECT : 0;
  if (*output == TW_EFFECT)
    return g_hash_table_lookup (import->by_name, input + 1);
  if (colon == NULL || !g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXINT, &number, NULL))
    return g_hash_table_lookup (import->by_name, input);

  g_autofree char *name = g_strndup (input, colon - input);
  *output = (int) number;
  return g_hash_table_lookup (import->by_name, name);
}

/* If a port accepts several types and the node specifies none, the conventional type is assumed. */
static TwDType
infer_input_dtype (const TwItem *item, const json_t *attrs, int input)
{
  const TwOp *const op = tw_op_find (item->type);
  const int n_inputs = (int) item->inputs->len;

  if (op == NULL || (n_inputs != tw_op_count_ports (op) && !tw_op_has_list_port (op)))
    return TW_DTYPE_UNKNOWN;

  const TwTypeSet types = tw_op_get_input_port (op, input, n_inputs)->types;
  if (types == 0)
    {
      const char *const name = tw_attr_is_set (attrs, "SrcT") ? "SrcT" : "T";

      return op->types == TW_BOOLS ? TW_BOOL : tw_attr_dtype (attrs, name);
    }
  if (types == TW_BOOLS)
    return TW_BOOL;
  return tw_dtype_in (TW_INT32, types) && !tw_dtype_in (TW_FLOAT32, types) ? TW_INT32 : TW_DTYPE_UNKNOWN;
}

/* A GraphDef does not declare a node's output types, but consumers declare their input types. */
static void
record_output_types (const Import *import, const TwItem *item, const json_t *attrs)
{
  for (int i = 0; i < (int) item->inputs->len; i++)
    {
      const TwEdge edge = tw_item_get_input (item, i);
      TwItem *const source = import->document->items->pdata[edge.source - 1];

      if (tw_item_is_unsupported (source))
        tw_unsupported_op_set_output_type (source, edge.output, infer_input_dtype (item, attrs, i));
    }
}

static bool
add_edges (const Import *import, const Tf__NodeDef *node, TwItem *item, GError **error)
{
  /* A document cannot represent the back edge of a loop. */
  const size_t n_inputs = g_str_has_suffix (node->op, "NextIteration") ? 0 : node->n_input;

  for (size_t i = 0; i < n_inputs; i++)
    {
      int output = 0;
      const TwItem *const source = find_source (import, node->input[i], &output);

      if (source == NULL)
        {
          g_autofree char *input = g_utf8_make_valid (node->input[i], -1);

          return tw_fail (error, TW_ERROR_DATA_LOSS,
                          _ ("%s uses “%s”, which is not in the file. The file may be truncated."), item->name, input);
        }
      if (output == TW_EFFECT)
        g_array_append_val (item->controls, source->id);
      else
        tw_item_set_input (item, (int) item->inputs->len, (TwEdge) { source->id, output });
    }
  return true;
}

/* Name normalization and NCHW conversion may have produced duplicate names. A saved document's edges refer to items
 * by name. */
static void
make_names_unique (TwDocument *draft)
{
  g_autoptr (TwNameSet) reserved_names = tw_name_set_new (TW_NAMES_IGNORE_CASE);
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GPtrArray) duplicates = g_ptr_array_new ();

  for (guint i = 0; i < draft->items->len; i++)
    {
      TwItem *const item = draft->items->pdata[i];

      if (g_hash_table_contains (seen, item->name))
        g_ptr_array_add (duplicates, item);
      else
        g_hash_table_add (seen, item->name);
    }
  for (guint i = 0; duplicates->len > 0 && i < draft->items->len; i++)
    tw_name_set_add_unique (reserved_names, tw_document_get_nth_item (draft, i)->name);
  for (guint i = 0; i < duplicates->len; i++)
    {
      TwItem *const item = duplicates->pdata[i];
      g_autofree char *old = item->name;

      item->name = g_strdup (tw_name_set_add_unique (reserved_names, old));
    }
}

/* Nodes may be in any order, so edges are added after all items exist. */
static TwDocument *
import_graph (const Tf__GraphDef *graph, GError **error)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (GHashTable) by_shared_name = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (json_t) all_attrs = json_array ();
  Import import = { graph, document, by_name, by_shared_name, all_attrs };

  for (size_t i = 0; i < graph->n_node; i++)
    if (!add_node (&import, graph->node[i], error))
      return NULL;
  for (size_t i = 0; i < graph->n_node; i++)
    {
      if (!add_edges (&import, graph->node[i], document->items->pdata[i], error))
        return NULL;
      record_output_types (&import, document->items->pdata[i], json_array_get (all_attrs, i));
    }
  if (!tw_scope_check_nesting (document, error))
    return NULL;
  tw_graphdef_convert_nchw_to_nhwc (document);
  make_names_unique (document);
  return g_steal_pointer (&document);
}

TwDocument *
tw_graphdef_import (const Tf__GraphDef *graph, const char *main_call, GError **error)
{
  g_autoptr (TwInlinedGraphDef) inlined = tw_inlined_graph_def_new (graph, main_call, error);

  return inlined != NULL ? import_graph (&inlined->graph, error) : NULL;
}

const TwItem *
tw_graphdef_find_item (const TwDocument *document, const char *tensor)
{
  g_autofree char *node = g_strndup (tensor, strcspn (tensor, ":"));
  g_autofree char *name = normalize_empty_scopes (node);

  return tw_document_find_item (document, name);
}
