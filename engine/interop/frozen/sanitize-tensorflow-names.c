/* Renames nodes to valid TensorFlow node names. */
#include "engine/interop/frozen/passes.h"

#include "engine/core/name-set.h"

/* TensorFlow accepts ASCII letters, digits and ".", and after the first character also "_", "/" and "-". */
static char *
sanitize_name (const char *name)
{
  GString *sanitized = g_string_new (NULL);

  for (const char *c = name; *c != '\0'; c = g_utf8_next_char (c))
    if (g_ascii_isalnum (*c) || *c == '.' || (sanitized->len > 0 && (*c == '/' || *c == '-')))
      g_string_append_c (sanitized, *c);
    else if (g_utf8_get_char (c) > 127)
      g_string_append_printf (sanitized, "u%04x", g_utf8_get_char (c));
    else if (sanitized->len > 0)
      g_string_append_c (sanitized, '_');
  if (sanitized->len == 0)
    g_string_append (sanitized, "node");
  return g_string_free (sanitized, FALSE);
}

static const char *
reserve_sanitized_name (TwNameSet *names, const char *name)
{
  g_autofree char *sanitized = sanitize_name (name);

  return tw_name_set_add_unique (names, sanitized);
}

typedef struct
{
  TwNameSet *names;
  GHashTable *signature_names; /* input or output node → its reserved name */
} Renaming;

static void
rename_node (TwGraphRewriter *rewriter)
{
  const Renaming *const renaming = rewriter->data;
  const TwNode *const node = rewriter->node;
  const char *const reserved_name = g_hash_table_lookup (renaming->signature_names, node);
  TwNode renamed = *node;

  renamed.name =
      (char *) (reserved_name != NULL ? reserved_name : reserve_sanitized_name (renaming->names, node->name));
  rewriter->node = &renamed;
  tw_graph_rewriter_copy (rewriter);
  rewriter->node = node;
}

static void
reserve_signature_name (const Renaming *renaming, const TwSignatureTensor *tensor, GPtrArray *warnings)
{
  const char *const name = reserve_sanitized_name (renaming->names, tensor->name);

  g_hash_table_insert (renaming->signature_names, (gpointer) tensor->output.node, (gpointer) name);
  if (!g_str_equal (name, tensor->name))
    g_ptr_array_add (
        warnings,
        g_strdup_printf (_ ("TensorFlow does not allow the name “%s”, so it is written as “%s”."), tensor->name, name));
}

bool
tw_frozen_sanitize_tensorflow_names (TwFrozenGraph **frozen, GPtrArray *warnings, GError **error)
{
  g_autoptr (TwNameSet) names = tw_name_set_new (TW_NAMES_CASE_SENSITIVE);
  g_autoptr (GHashTable) signature_names = g_hash_table_new (NULL, NULL);
  const Renaming renaming = { names, signature_names };
  g_auto (TwBuilder) builder = { .graph = (*frozen)->graph };

  for (guint i = 0; i < (*frozen)->inputs->len; i++)
    reserve_signature_name (&renaming, &g_array_index ((*frozen)->inputs, TwSignatureTensor, i), warnings);
  for (guint i = 0; i < (*frozen)->outputs->len; i++)
    {
      TwSignatureTensor *const tensor = &g_array_index ((*frozen)->outputs, TwSignatureTensor, i);

      if (tensor->output.index != 0 || !g_str_equal (tensor->output.node->name, tensor->name)
          || g_hash_table_contains (signature_names, tensor->output.node))
        tensor->output = tw_build (&builder, "Identity", TW_INPUTS (tensor->output));
      if (!tw_builder_finish (&builder, error))
        return false;
      reserve_signature_name (&renaming, tensor, warnings);
    }
  tw_frozen_graph_update_nodes (*frozen);
  return tw_frozen_apply_pass (frozen, rename_node, &renaming, error);
}
