/* The search items for node types and for existing nodes. */
#include "ui/model/search-providers.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/layer.h"
#include "ui/model/mo-reader.h"

/* Penalties added to the ranks of search-item.c: a prefix match on a layer's title outranks an exact match on an op's
 * name, but not on its title. */
constexpr int LAYER_PENALTY = -10;
constexpr int GRADIENT_PENALTY = 25;
constexpr int INNER_OP_PENALTY = 45;

typedef struct
{
  GPtrArray *search_items;
  GPtrArray *catalogs;
  const char *color;
} SearchItemBuilder;

/* The names of the layers in other libraries. */
static const struct
{
  const char *layer, *name;
} synonyms[] = {
  { "batch-norm", "batch normalization" },
  { "dense", "fc" },
  { "dense", "fully connected" },
  { "dense", "linear" },
  { "gradient-descent", "sgd" },
  { "squared-error", "mse" },
  { "transposed-convolution", "deconvolution" },
};

/* Functions of the Activation layer that have rows of their own. */
static const char *const presets[] = { "Relu", "Sigmoid" };

static void
add_heading (SearchItemBuilder *builder, const char *title, const char *color)
{
  g_ptr_array_add (builder->search_items, tw_search_item_new (title, NULL));
  builder->color = color;
}

static TwSearchItem *
add_item (SearchItemBuilder *builder, const char *type, const char *english_title, const char *english_summary)
{
  TwSearchItem *search_item = tw_search_item_new (_ (english_title), type);

  search_item->tip = _ (english_summary);
  search_item->color = builder->color;
  tw_search_item_add_title (search_item, english_title);
  for (guint i = 0; i < builder->catalogs->len; i++)
    {
      const char *const title = tw_catalog_translate (builder->catalogs->pdata[i], english_title);

      if (title != NULL)
        tw_search_item_add_title (search_item, title);
    }
  g_ptr_array_add (builder->search_items, search_item);
  return search_item;
}

static void
add_preset (SearchItemBuilder *builder, const TwLayer *layer, const TwOp *function)
{
  TwSearchItem *const search_item = add_item (builder, layer->name, function->title, function->summary);

  search_item->detail = g_strdup (_ ("layer"));
  search_item->attrs = json_pack ("{ss}", layer->stem_attr, function->name);
  search_item->rank_penalty = LAYER_PENALTY;
}

static void
add_layer (SearchItemBuilder *builder, const TwLayer *layer)
{
  for (size_t i = 0; g_str_equal (layer->name, "activation") && i < G_N_ELEMENTS (presets); i++)
    add_preset (builder, layer, tw_op_find (presets[i]));

  TwSearchItem *const search_item = add_item (builder, layer->name, layer->title, layer->summary);

  /* The op Add broadcasts, so it serves both W·x + b and a shortcut. The layer requires equal shapes. */
  search_item->rank_penalty = g_str_equal (layer->name, "add") ? 1 : LAYER_PENALTY;
  search_item->detail = layer->section < TW_SECTION_VALUES ? g_strdup (_ ("layer")) : NULL;
  tw_search_item_add_name (search_item, layer->stem);
  for (size_t i = 0; i < G_N_ELEMENTS (synonyms); i++)
    if (g_str_equal (synonyms[i].layer, layer->name))
      tw_search_item_add_name (search_item, synonyms[i].name);
}

static void
add_section (SearchItemBuilder *builder, TwPaletteSection section)
{
  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    if ((*layer)->section == section)
      add_layer (builder, *layer);
}

static void
add_ops (SearchItemBuilder *builder, TwCategory category, bool with_inputs)
{
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    if ((*op)->category == category && (tw_op_count_ports (*op) > 0) == with_inputs)
      {
        TwSearchItem *const search_item = add_item (builder, (*op)->name, (*op)->title, (*op)->summary);

        search_item->detail = g_strdup ((*op)->name);
        search_item->rank_penalty = category == TW_CATEGORY_GRADIENT ? GRADIENT_PENALTY : 0;
        tw_search_item_add_name (search_item, (*op)->name);
        for (const char *const *alias = (*op)->aliases; alias != NULL && *alias != NULL; alias++)
          tw_search_item_add_name (search_item, *alias);
      }
}

static void
add_category (SearchItemBuilder *builder, TwCategory category)
{
  static const char *const colors[TW_N_CATEGORIES] = {
    [TW_CATEGORY_VALUES] = "green",    [TW_CATEGORY_RANDOM] = "green", [TW_CATEGORY_STATE] = "green",
    [TW_CATEGORY_ACTIVATION] = "teal", [TW_CATEGORY_NETWORK] = "teal", [TW_CATEGORY_QUEUE] = "brown",
    [TW_CATEGORY_FLOW] = "brown",      [TW_CATEGORY_LOSS] = "red",     [TW_CATEGORY_OPTIMIZER] = "orange",
    [TW_CATEGORY_GRADIENT] = "grey",
  };
  /* The headings without "Ops" are used by the layer sections. */
  const char *const title = category == TW_CATEGORY_LOSS        ? _ ("Loss Ops")
                            : category == TW_CATEGORY_OPTIMIZER ? _ ("Optimizer Ops")
                                                                : tw_category_get_title (category);

  add_heading (builder, title, colors[category] != NULL ? colors[category] : "purple");
  if (category == TW_CATEGORY_VALUES)
    add_section (builder, TW_SECTION_VALUES);
  add_ops (builder, category, false);
  add_ops (builder, category, true);
  if (category == TW_CATEGORY_QUEUE)
    add_section (builder, TW_SECTION_QUEUES);
}

GPtrArray *
tw_search_items_list_types (void)
{
  g_autoptr (GPtrArray) catalogs = tw_catalogs_open ();
  SearchItemBuilder builder = { g_ptr_array_new_with_free_func (g_object_unref), catalogs };

  add_heading (&builder, tw_palette_section_get_title (TW_SECTION_LAYERS), "blue");
  add_section (&builder, TW_SECTION_LAYERS);
  add_heading (&builder, tw_palette_section_get_title (TW_SECTION_LOSSES), "red");
  add_section (&builder, TW_SECTION_LOSSES);
  add_heading (&builder, tw_palette_section_get_title (TW_SECTION_OPTIMIZERS), "orange");
  add_section (&builder, TW_SECTION_OPTIMIZERS);
  for (TwCategory category = 0; category < TW_N_CATEGORIES; category++)
    add_category (&builder, category);
  add_heading (&builder, _ ("Notes"), "yellow");
  add_section (&builder, TW_SECTION_NONE);
  return builder.search_items;
}

/* The value info is NULL if the edge's source has not been built, and so could be anything. */
static bool
accepts_input (const TwItemType *type, const TwValueInfo *info)
{
  const TwPort *const port = type->inputs;

  if (port == NULL || port->name == NULL)
    return false;
  if (info == NULL || (port->flags & TW_PORT_UNREAD))
    return true;
  if (type->layer != NULL)
    return tw_dtype_in (info->dtype, TW_FLOATS);
  if (port->flags & TW_PORT_HANDLE)
    return info->resource != NULL && (info->dtype == TW_RESOURCE) == (type->op->category == TW_CATEGORY_QUEUE);
  return tw_dtype_in (info->dtype, port->types != 0 ? port->types : type->op->types);
}

static bool
provides_input (const char *name, const TwItem *target, int input)
{
  g_autoptr (TwItem) item = tw_item_new (name, name);
  const TwOp *const op = tw_op_find (name);
  const TwOp *const consumer = tw_op_find (target->type);
  const TwPort *const port = tw_item_get_port (target, input);

  if (port == NULL || consumer == NULL || !(port->flags & TW_PORT_HANDLE))
    return tw_item_has_output (item);
  if (consumer->category == TW_CATEGORY_QUEUE)
    return op != NULL && op->category == TW_CATEGORY_QUEUE && tw_op_count_ports (op) == 0;
  return g_ascii_strcasecmp (name, "variable") == 0; /* the layer and the op */
}

static bool
is_compatible (const TwSearchItem *search_item, const TwLowering *lowering, const TwAddRequest *request)
{
  const TwLoweredItem *const source = tw_lowering_get_item (lowering, request->after.source);
  const TwLoweredItem *const target = tw_lowering_get_item (lowering, request->before.source);
  const TwItemType type = tw_item_type_find (search_item->target);

  if (source != NULL)
    return accepts_input (&type, request->after.output < source->n_outputs
                                     ? tw_output_get_info (tw_lowered_item_get_output (source, request->after.output))
                                     : NULL);
  return target == NULL || provides_input (search_item->target, target->item, request->before.output);
}

GPtrArray *
tw_search_items_list_compatible_types (const TwLowering *lowering, const TwAddRequest *request)
{
  g_autoptr (GPtrArray) all = tw_search_items_list_types ();
  GPtrArray *compatible = g_ptr_array_new_with_free_func (g_object_unref);
  TwSearchItem *heading = NULL; /* appended with the first item of its section */

  for (guint i = 0; i < all->len; i++)
    {
      TwSearchItem *const search_item = all->pdata[i];

      if (search_item->target == NULL)
        heading = search_item;
      else if (is_compatible (search_item, lowering, request))
        {
          if (heading != NULL)
            g_ptr_array_add (compatible, g_object_ref (g_steal_pointer (&heading)));
          g_ptr_array_add (compatible, g_object_ref (search_item));
        }
    }
  return compatible;
}

/* Returns false if the path has been listed already. */
static bool
add_node (GPtrArray *search_items, GHashTable *listed, const char *path, const char *kind, int rank_penalty)
{
  if (g_hash_table_contains (listed, path))
    return false;

  TwSearchItem *search_item = tw_search_item_new (path, path);
  search_item->detail = g_utf8_make_valid (kind, -1);
  search_item->rank_penalty = rank_penalty;
  tw_search_item_add_title (search_item, tw_path_get_leaf (path));
  tw_search_item_add_name (search_item, path);
  g_ptr_array_add (search_items, search_item);
  return g_hash_table_add (listed, search_item->target);
}

static void
add_inner_ops (GPtrArray *search_items, GHashTable *listed, const TwLowering *lowering, const TwLoweredItem *lowered)
{
  for (int id = lowered->first_node; id < lowered->first_node + lowered->n_nodes; id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);
      g_autofree char *scope = tw_path_get_scope (node->name);

      if (g_str_equal (scope, lowered->item->name))
        add_node (search_items, listed, node->name, _ (node->op->title), INNER_OP_PENALTY);
    }
}

GPtrArray *
tw_search_items_list_nodes (const TwEditor *editor)
{
  GPtrArray *search_items = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GHashTable) listed = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < tw_editor_get_document (editor)->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (tw_editor_get_document (editor), i);
      g_autofree char *scope = tw_path_get_scope (item->name);

      if (add_node (search_items, listed, item->name, tw_item_type_find (item->type).title, 0)
          && tw_item_has_imported_tensor (item))
        tw_search_item_add_name (search_items->pdata[search_items->len - 1], tw_item_get_value_name (item));
      while (scope[0] != '\0' && add_node (search_items, listed, scope, C_ ("kind of card", "Group"), 0))
        {
          g_autofree char *inner = scope;

          scope = tw_path_get_scope (inner);
        }
    }
  for (guint i = 0; i < tw_editor_get_lowering (editor)->items->len; i++)
    add_inner_ops (search_items, listed, tw_editor_get_lowering (editor),
                   tw_lowering_get_nth_item (tw_editor_get_lowering (editor), i));
  return search_items;
}
