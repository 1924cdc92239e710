/* Serializes the tensors of a lesson's scenes. A small tensor is a literal in graph.json. A large one is {"stored":
 * MEMBER}, an archive member named by its content hash, so scenes with equal weights share it. Callable from any
 * thread. */
#pragma once

#include "engine/core/tensor-literal.h"
#include "engine/document/document.h"

/* members is a table from tw_member_table_new(); writing may add a member. */
[[nodiscard]] json_t *tw_scene_tensor_write (const TwTensor *tensor, GHashTable *members, GError **error);
[[nodiscard]] TwTensor *tw_scene_tensor_read (const json_t *json, GHashTable *members, GError **error);

/* The same for a table of variables, as an object with their names for keys. */
[[nodiscard]] json_t *tw_scene_variables_write (GHashTable *variables, GHashTable *members, GError **error);
[[nodiscard]] GHashTable *tw_scene_variables_read (const json_t *json, GHashTable *members, GError **error);

/* Removes the scene tensor members that no scene references. */
void tw_scene_tensors_prune (const TwDocument *document, GHashTable *members);
