/* The edit operations of the visual editor. Each leaves its input revision unchanged and returns a new one, or NULL
 * with a user-facing error. An edit rejects only what would be a malformed document: an invalid graph is allowed,
 * and lowering reports its errors. Paths are explained in name-scope.h. */
#pragma once

#include "engine/document/name-scope.h"

/* Edges (edit-edges.c). An item's inputs are indexed across its ports, and a list port has one or more of them. */

/* As an input index: the first unconnected input, or else a new one at the end of the list port. */
constexpr int TW_FIRST_FREE_INPUT = -1;

/* Replaces the input's existing edge. If the item has a list port, an input equal to the input count appends to the
 * list. */
[[nodiscard]] TwDocument *tw_edit_connect (const TwDocument *document, TwEdge from, TwId to, int input, GError **error);
/* In a list port, the following inputs shift down. */
[[nodiscard]] TwDocument *tw_edit_disconnect (const TwDocument *document, TwId id, int input, GError **error);
/* Splices the existing item id into the edge that ends at the given input of item before. */
[[nodiscard]] TwDocument *tw_edit_insert (const TwDocument *document, TwId id, TwId before, int input, GError **error);
[[nodiscard]] TwDocument *tw_edit_add_control (const TwDocument *document, TwId source_id, TwId target_id,
                                               GError **error);
[[nodiscard]] TwDocument *tw_edit_remove_control (const TwDocument *document, TwId source_id, TwId target_id,
                                                  GError **error);

/* Items (edit-items.c). */

typedef struct
{
  const char *type;    /* a layer name or an op name */
  const char *scope;   /* NULL is the root scope */
  const json_t *attrs; /* may be NULL; an op's required attributes default to those of its example */
  TwPosition position;

  TwEdge after; /* source for the first input, if the item has one and the source has an output */
  TwId before;  /* or else the consumer: the item is spliced into the edge that ends at the given input */
  int input;
} TwAddItemOptions;

/* The item gets a unique name: conv1, conv2 for a layer, and Add, Add_1 for an op. added may be NULL. */
[[nodiscard]] TwDocument *tw_edit_add (const TwDocument *document, const TwAddItemOptions *options, TwId *added,
                                       GError **error);

/* A NULL value restores the default. A generated name tracks the attributes: relu1 becomes sigmoid1. */
[[nodiscard]] TwDocument *tw_edit_set_attr (const TwDocument *document, TwId id, const char *name, const json_t *value,
                                            GError **error);
/* NULL or "" clears the device. */
[[nodiscard]] TwDocument *tw_edit_set_device (const TwDocument *document, TwId id, const char *device, GError **error);
/* A literal, or NULL for no feed. */
[[nodiscard]] TwDocument *tw_edit_set_feed (const TwDocument *document, TwId id, const json_t *feed, GError **error);
[[nodiscard]] TwDocument *tw_edit_set_fetched (const TwDocument *document, TwId id, bool fetched, GError **error);
TwDocument *tw_edit_set_title (const TwDocument *document, const char *title);

/* Nodes and groups (edit-nodes.c). All paths of one call must be in the same scope. */

/* Resets the children of scope to the automatic layout. */
TwDocument *tw_edit_clear_positions (const TwDocument *document, const char *scope);
/* With reconnect, the consumers of a deleted item are connected to the source of its first input. */
[[nodiscard]] TwDocument *tw_edit_delete (const TwDocument *document, const char *const *paths, bool reconnect,
                                          GError **error);
/* Applies to the items under paths that have an input and an output. */
[[nodiscard]] TwDocument *tw_edit_set_bypassed (const TwDocument *document, const char *const *paths, bool bypassed,
                                                GError **error);
/* name is the last component of the new path. Leading and trailing whitespace is stripped. */
[[nodiscard]] TwDocument *tw_edit_rename (const TwDocument *document, const char *path, const char *name,
                                          GError **error);
/* Makes all items under path visible ("" is the entire document): see TwItemVisibility. */
TwDocument *tw_edit_show_all (const TwDocument *document, const char *path);
/* Creates a group with a generated name, such as group1. Stores its path in *group unless group is NULL. */
[[nodiscard]] TwDocument *tw_edit_group (const TwDocument *document, const char *const *paths, char **group,
                                         GError **error);
/* Moves a group's children to the parent scope. Stores their new paths in *paths unless paths is NULL. */
[[nodiscard]] TwDocument *tw_edit_ungroup (const TwDocument *document, const char *path, char ***paths, GError **error);

/* Replaces a layer with a group of its ops (ungroup-layer.c). Every op and variable retains its name, and the op
 * that produces the layer's output inherits the layer's id. */
[[nodiscard]] TwDocument *tw_edit_ungroup_layer (const TwDocument *document, TwId id, GError **error);

/* Applies to the imported layers under paths, whose weights are initially frozen, and to the weights of ops, where a
 * constant becomes a variable (make-trainable.c). "" is the entire document. Training needs batches, so a fixed
 * batch size is made dynamic. */
TwDocument *tw_edit_set_trainable (const TwDocument *document, const char *const *paths, bool trainable);
/* Makes an imported network's weights trainable, unless some already are, and makes its batch size dynamic. Any
 * other document is returned unchanged. */
TwDocument *tw_edit_prepare_training (const TwDocument *document);

/* Prepares an import for image input (dynamic-batch.c): replaces the end of its input pipeline with a placeholder,
 * makes a fixed batch size above 1 dynamic, and flattens final 1×1 feature maps into logits. */
TwDocument *tw_edit_adapt_to_images (const TwDocument *document);

/* The clipboard (clipboard.c). Only the edges between copied items are preserved. */

typedef struct
{
  char **paths;    /* of the pasted nodes and groups */
  GHashTable *ids; /* full path of the original item → id of its copy, as GUINT_TO_POINTER() */
} TwPasteResult;

/* g_auto (TwPasteResult) result = {}; */
void tw_paste_result_clear (TwPasteResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwPasteResult, tw_paste_result_clear)

/* Serializes the selection as graph.json text. Free with g_free(). */
[[nodiscard]] char *tw_edit_copy_to_text (const TwDocument *document, const char *const *paths, GError **error);
/* If top_left is set, the pasted selection is moved there. result may be NULL. */
[[nodiscard]] TwDocument *tw_edit_paste (const TwDocument *document, const char *text, const char *scope,
                                         TwPosition top_left, TwPasteResult *result, GError **error);
