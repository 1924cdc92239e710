/* Thousands of seeded random edits: lowering never crashes, serialization round-trips, and undo restores the
 * original. */
#include "engine/core/keyword-arguments.h"
#include "engine/document/graph-json.h"
#include "engine/document/undo-history.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/layer.h"
#include "tests/support/documents.h"

#include <string.h>

constexpr int N_KINDS = 20;

static int
random_int (GRand *rng, size_t count)
{
  return g_rand_int_range (rng, 0, (int) count);
}

static json_t *
make_random_value (GRand *rng, const TwAttrSpec *spec)
{
  g_auto (GStrv) values =
      g_strsplit ("0 1 2 -1 1000000 0.5 true false null [] [0] [2,3] [-1,2] [1,2,2,1] [[1.0,2],[3,4]] "
                  "[-1,-1,-1,3] float64 int32 string bool complex64 [\"float32\"] [[2]]",
                  " ", -1);
  const char *const *const candidates =
      spec != NULL && spec->choices != NULL ? spec->choices : (const char *const *) values;

  return tw_keywords_parse_value (candidates[random_int (rng, g_strv_length ((char **) candidates))]);
}

static TwDocument *
change_attr (GRand *rng, const TwDocument *document, const TwItem *item, GError **error)
{
  const TwAttrSpec *const specs = tw_item_type_find (item->type).attrs;
  size_t count = 0;

  while (specs != NULL && specs[count].name != NULL)
    count++;

  const TwAttrSpec *const spec = count > 0 ? &specs[random_int (rng, count)] : NULL;
  g_autoptr (json_t) value = random_int (rng, 8) > 0 ? make_random_value (rng, spec) : NULL;
  return tw_edit_set_attr (document, item->id, spec != NULL ? spec->name : "none", value, error);
}

static const TwItem *
get_random_item (GRand *rng, const TwDocument *document)
{
  return tw_document_get_nth_item (document, random_int (rng, document->items->len));
}

/* Connects all of the new item's ports, so that shape inference runs on it. */
static TwDocument *
add_connected_item (GRand *rng, const TwDocument *document, TwAddItemOptions options, GError **error)
{
  const TwOp *const *const ops = tw_ops_list ();
  const TwLayer *const *const layers = tw_layers_list ();
  TwId id = 0;

  options.type = random_int (rng, 2) ? ops[random_int (rng, g_strv_length ((char **) ops))]->name
                                     : layers[random_int (rng, g_strv_length ((char **) layers))]->name;

  TwDocument *added = tw_edit_add (document, &options, &id, error);
  for (int i = 1; added != NULL && i < tw_item_count_inputs (tw_document_get_item (added, id)); i++)
    {
      TwDocument *connected = tw_edit_connect (added, (TwEdge) { get_random_item (rng, document)->id }, id, i, NULL);

      if (connected != NULL)
        apply_edit (&added, connected);
    }
  return added;
}

static TwDocument *
apply_path_edit (int kind, GRand *rng, const TwDocument *document, const TwItem *item, GError **error)
{
  g_autofree char *scope = random_int (rng, 2) ? tw_path_get_scope (item->name) : g_strdup ("");
  g_auto (GStrv) children = tw_scope_list_children (document, scope);
  const int count = (int) g_strv_length (children);
  const char *const paths[] = { children[random_int (rng, count)], children[random_int (rng, count + 1)], NULL };
  const TwPosition positions[] = { { true, g_rand_double (rng) * 900, -3 }, { random_int (rng, 2), 124, 0.1 } };
  g_autofree char *text = tw_edit_copy_to_text (document, paths, NULL);

  switch (kind)
    {
    case 0:
      return move_nodes (document, paths, positions);
    case 1:
      return count > 4 ? tw_edit_delete (document, paths, random_int (rng, 3), error)
                       : tw_edit_clear_positions (document, scope);
    case 2:
      return tw_edit_set_bypassed (document, paths, random_int (rng, 2), error);
    case 3:
      return tw_edit_rename (document, paths[0], TW_NAMES ("init", "Conv1", "kernel", "层", "a/b")[random_int (rng, 5)],
                             error);
    case 4:
      return tw_edit_group (document, paths, NULL, error);
    case 5:
      return tw_edit_ungroup (document, paths[0], NULL, error);
    case 6:
      return tw_edit_paste (document, text, scope, positions[0], NULL, error);
    default:
      return tw_edit_paste (document, text, "", positions[1], NULL, error);
    }
}

static TwDocument *
apply_random_edit (int kind, GRand *rng, const TwDocument *document, GError **error)
{
  const TwItem *const a = get_random_item (rng, document);
  const TwItem *const b = get_random_item (rng, document);
  g_autoptr (json_t) value = make_random_value (rng, NULL);

  switch (kind)
    {
    case 8:
      return tw_edit_connect (document, (TwEdge) { a->id, random_int (rng, 9) == 0 }, b->id, random_int (rng, 4) - 1,
                              error);
    case 9:
      return tw_edit_disconnect (document, a->id, random_int (rng, 3), error);
    case 10:
      return tw_edit_insert (document, a->id, b->id, 0, error);
    case 11:
      return b->controls->len > 0
                 ? tw_edit_remove_control (document, g_array_index (b->controls, TwId, 0), b->id, error)
                 : tw_edit_add_control (document, a->id, b->id, error);
    case 12:
      return random_int (rng, 2) ? tw_edit_set_feed (document, a->id, value, error)
                                 : tw_edit_set_fetched (document, a->id, true, error);
    case 13:
      return random_int (rng, 2) ? tw_edit_set_device (document, a->id, "/cpu:0", error)
                                 : tw_edit_set_title (document, a->name);
    case 14:
      return tw_edit_ungroup_layer (document, a->id, error);
    case 15:
      return add_connected_item (rng, document, (TwAddItemOptions) { .before = a->id }, error);
    case 16:
    case 17:
      return change_attr (rng, document, a, error);
    case 18:
    case 19:
      return add_connected_item (rng, document, (TwAddItemOptions) { .after = { a->id } }, error);
    default:
      return apply_path_edit (kind, rng, document, a, error);
    }
}

static void
check_revision (const TwDocument *document)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autofree char *text = serialize_document (document);
  g_autoptr (json_t) json = tw_json_parse (text, strlen (text), NULL);
  g_autoptr (TwDocument) reopened = tw_document_from_json (json, NULL, NULL);

  g_assert_nonnull (reopened);
  g_autofree char *reopened_text = serialize_document (reopened);
  g_assert_cmpstr (reopened_text, ==, text);
  g_assert_cmpint (tw_lowering_count_cost (lowering, "").parameter_count, >=, 0);

  /* An item's ops are in its name scope, so their names cannot collide with another item's. */
  for (int id = 0; id < (int) lowering->owners->len; id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);

      g_assert_true (tw_path_contains (tw_lowering_get_owner (lowering, node)->item->name, node->name));
    }
}

static void
edit_and_undo (const char *example, guint32 seed, int *accepted_counts)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (seed);
  g_autoptr (TwDocument) first = open_example (example);
  g_autofree char *before = serialize_document (first);
  g_autoptr (TwHistory) history = tw_history_new (first);

  for (int step = 0; step < 25; step++)
    {
      const int kind = random_int (rng, N_KINDS);
      g_autoptr (GError) error = NULL;
      g_autoptr (TwDocument) edited = apply_random_edit (kind, rng, tw_history_get_document (history), &error);

      g_assert_true ((edited == NULL) == (error != NULL));
      if (edited == NULL)
        continue;
      accepted_counts[kind]++;
      check_revision (edited);
      tw_history_push (history, edited, "Edit", NULL);
    }
  while (tw_history_get_undo_label (history) != NULL)
    tw_history_undo (history);

  g_autofree char *after = serialize_document (tw_history_get_document (history));
  g_assert_cmpstr (after, ==, before);
}

static void
test_random_edits (void)
{
  static const char *const examples[] = { "linear", "queue", "autoencoder", "deep-mnist" };
  int accepted_counts[N_KINDS] = {};

  for (guint32 seed = 0; seed < (g_test_thorough () ? 4000 : 200); seed++)
    edit_and_undo (examples[seed % G_N_ELEMENTS (examples)], seed, accepted_counts);
  for (int kind = 0; kind < N_KINDS; kind++)
    g_assert_cmpint (accepted_counts[kind], >, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/edit/random", test_random_edits);
  return g_test_run ();
}
