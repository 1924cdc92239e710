/* Adding an item and setting its properties. */
#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-literal.h"
#include "engine/editing/edit-helpers.h"
#include "engine/lowering/layer.h"

#include <string.h>

static bool
is_literal (const json_t *value, GError **error)
{
  g_autoptr (TwTensor) tensor = tw_tensor_from_json (value, TW_DTYPE_UNKNOWN, error);

  return tensor != NULL;
}

static bool
set_attr (TwItem *item, const char *name, const json_t *value, GError **error)
{
  const TwAttrSpec *const spec = tw_attrs_find (tw_item_type_find (item->type).attrs, name);

  if (spec == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no attribute “%s”."), item->name, name);

  /* Only this attribute is validated: the others may be temporarily invalid. */
  g_autoptr (json_t) raw_attrs = json_pack ("{so*}", name, json_deep_copy (value));
  g_autoptr (json_t) resolved_attrs = tw_attrs_resolve (TW_ATTRS (*spec), raw_attrs, item->name, error);
  if (resolved_attrs == NULL || (value != NULL && spec->kind == TW_ATTR_TENSOR && !is_literal (value, error)))
    return false;

  if (spec->kind == TW_ATTR_TENSOR)
    tw_tensor_replace (&item->constant, NULL);
  if (value == NULL)
    json_object_del (item->attrs, name);
  json_object_update (item->attrs, raw_attrs);
  return true;
}

/* A new op should work as soon as it is connected, so attributes without a default are copied from its example. */
static void
set_initial_attrs (TwItem *item, const TwOp *op)
{
  g_autoptr (json_t) example = tw_keywords_parse (op->example, NULL);

  for (const TwAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    if (spec->kind == TW_ATTR_TENSOR)
      json_object_set_new (item->attrs, spec->name, json_real (1));
    else if (spec->default_value == NULL && !spec->optional && tw_attr_is_set (example, spec->name))
      json_object_set (item->attrs, spec->name, json_object_get (example, spec->name));
}

/* The prefix of a layer's generated name, without the number. NULL for an op. */
static char *
get_name_stem (const TwItem *item)
{
  const TwLayer *const layer = tw_layer_find (item->type);

  if (layer == NULL || layer->stem_attr == NULL)
    return layer != NULL ? g_strdup (layer->stem) : NULL;

  const char *const choice = json_string_value (json_object_get (item->attrs, layer->stem_attr));
  return g_ascii_strdown (choice != NULL ? choice : layer->stem, -1);
}

static char *
generate_path (const TwDocument *document, const char *scope, const TwItem *item)
{
  g_autoptr (GHashTable) names = tw_names_new (document, scope);
  g_autofree char *stem = get_name_stem (item);
  g_autofree char *name =
      stem != NULL ? tw_names_reserve_numbered (names, stem) : tw_names_reserve_unique (names, item->type);

  return tw_path_join (scope, name);
}

static TwItem *
make_item (const TwDocument *document, const TwAddItemOptions *options, GError **error)
{
  const char *const scope = options->scope != NULL ? options->scope : "";
  const TwItemType type = tw_item_type_find (options->type);
  g_autoptr (TwItem) item = tw_item_new (type.op != NULL ? type.op->name : options->type, type.title);
  const char *name = NULL;
  json_t *value = NULL;

  if (type.op == NULL && type.layer == NULL)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND, _ ("Unknown op “%s”."), options->type);
      return NULL;
    }
  if (!tw_require_capacity (document, scope, 1, error))
    return NULL;
  if (type.op != NULL)
    set_initial_attrs (item, type.op);
  json_object_foreach ((json_t *) options->attrs, name, value)
    if (!set_attr (item, name, value, error))
      return NULL;
  g_free (item->name);
  item->name = generate_path (document, scope, item);
  item->position = tw_position_clamp (options->position);
  return g_steal_pointer (&item);
}

static bool
connect_after (TwDocument *draft, TwEdge after, const TwItem *item, GError **error)
{
  const TwItem *const source = tw_require_item (draft, after.source, error);
  const TwLayer *const layer = tw_layer_find (item->type);

  if (source == NULL)
    return false;
  if (layer != NULL && layer->uses_control_inputs && !tw_item_is_note (source))
    return tw_draft_add_control (draft, source->id, item->id, error);
  return tw_item_count_inputs (item) == 0 || !tw_item_has_output (source)
         || tw_draft_connect (draft, after, item->id, 0, error);
}

TwDocument *
tw_edit_add (const TwDocument *document, const TwAddItemOptions *options, TwId *added, GError **error)
{
  TwItem *item = make_item (document, options, error);

  if (item == NULL)
    return NULL;

  g_autoptr (TwDocument) draft = tw_document_copy (document);
  const TwId id = tw_document_add_item (draft, item);
  if (options->after.source != 0 && !connect_after (draft, options->after, item, error))
    return NULL;
  if (options->before != 0 && !tw_draft_insert (draft, id, options->before, options->input, error))
    return NULL;
  if (added != NULL)
    *added = id;
  return g_steal_pointer (&draft);
}

static bool
is_numbered (const char *name, const char *stem)
{
  return g_str_has_prefix (name, stem)
         && g_ascii_string_to_unsigned (name + strlen (stem), 10, 1, G_MAXUINT, NULL, NULL);
}

/* relu2 becomes sigmoid2, or gets another number if that name is in use. A user-defined name is unchanged. */
static void
update_generated_name (TwDocument *draft, const TwItem *before, const TwItem *after)
{
  g_autofree char *old_stem = get_name_stem (before);
  g_autofree char *new_stem = get_name_stem (after);
  const char *const leaf = tw_path_get_leaf (before->name);

  if (g_strcmp0 (old_stem, new_stem) == 0 || !is_numbered (leaf, old_stem))
    return;

  g_autofree char *scope = tw_path_get_scope (before->name);
  g_autoptr (GHashTable) names = tw_names_new (draft, scope);
  g_autofree char *preferred_name = g_strconcat (new_stem, leaf + strlen (old_stem), NULL);
  g_autofree char *name = tw_names_reserve (names, preferred_name) ? g_steal_pointer (&preferred_name)
                                                                   : tw_names_reserve_numbered (names, new_stem);
  g_autofree char *path = tw_path_join (scope, name);
  tw_draft_rename_path (draft, before->name, path);
}

/* Stores a copy of document in *draft, and returns the mutable item id in it. */
static TwItem *
begin_edit (const TwDocument *document, TwId id, TwDocument **draft, GError **error)
{
  if (tw_require_item (document, id, error) == NULL)
    return NULL;
  *draft = tw_document_copy (document);
  return tw_document_edit_item (*draft, id);
}

TwDocument *
tw_edit_set_attr (const TwDocument *document, TwId id, const char *name, const json_t *value, GError **error)
{
  g_autoptr (TwDocument) draft = NULL;
  TwItem *const item = begin_edit (document, id, &draft, error);

  if (item == NULL || !set_attr (item, name, value, error))
    return NULL;
  update_generated_name (draft, tw_document_get_item (document, id), item);
  return g_steal_pointer (&draft);
}

TwDocument *
tw_edit_set_device (const TwDocument *document, TwId id, const char *device, GError **error)
{
  TwDocument *draft = NULL;
  TwItem *const item = begin_edit (document, id, &draft, error);

  if (item != NULL)
    {
      g_free (item->device);
      item->device = device != NULL && device[0] != '\0' ? g_utf8_make_valid (device, -1) : NULL;
    }
  return draft;
}

TwDocument *
tw_edit_set_feed (const TwDocument *document, TwId id, const json_t *feed, GError **error)
{
  TwDocument *draft = NULL;
  TwItem *const item = feed == NULL || is_literal (feed, error) ? begin_edit (document, id, &draft, error) : NULL;

  if (item != NULL)
    {
      json_decref (item->feed);
      item->feed = json_deep_copy (feed);
    }
  return draft;
}

TwDocument *
tw_edit_set_fetched (const TwDocument *document, TwId id, bool fetched, GError **error)
{
  TwDocument *draft = NULL;
  TwItem *const item = begin_edit (document, id, &draft, error);

  if (item != NULL)
    item->fetched = fetched;
  return draft;
}

TwDocument *
tw_edit_set_title (const TwDocument *document, const char *title)
{
  TwDocument *draft = tw_document_copy (document);

  g_free (draft->title);
  draft->title = g_strdup (title);
  return draft;
}
