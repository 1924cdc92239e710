/* Monkey test steps on the canvas. */
#include "engine/core/keyword-arguments.h"
#include "engine/editing/edit.h"
#include "engine/lowering/layer.h"
#include "tests/ui/random/monkey.h"
#include "ui/model/workspace.h"

/* Sizes are either small or large enough to be rejected: those in between would make the test too slow. */
const char *
pick_random_text (const Monkey *monkey)
{
  return pick_random_string (monkey, TW_NAMES ("", "0", "1", "1", "2", "2", "3", "5", "-1", "0.5", "1e30", "nan",
                                               "2000000000", "true", "false", "[]", "[0]", "[2,3]", "[-1,2]",
                                               "[1,2,2,1]", "[[1.0,2],[3,4]]", "[-1,-1,-1,3]", "float64", "int32",
                                               "string", "bool", "complex64", "conv1", "Conv2", "init", "input",
                                               "kernel", "a/b", "层", "<b>&", "%s%n", "0,:,:,1", "::2", "/gpu:7"));
}

/* Returns NULL if the scope in view is empty. */
static TwDiagramNode *
pick_random_node (const Monkey *monkey)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (monkey->workspace));

  return diagram->nodes->len > 0 ? tw_diagram_get_node (diagram, get_random_index (monkey, diagram->nodes->len)) : NULL;
}

void
select_nodes (Monkey *monkey)
{
  const TwDiagramNode *const diagram_node = pick_random_node (monkey);

  if (diagram_node == NULL)
    return;

  g_autofree char *path = g_strdup (diagram_node->path);
  const bool extends_selection = has_chance_one_in (monkey, 3);
  log_step (monkey, "%s %s", extends_selection ? "toggle" : "select", path);
  if (extends_selection)
    tw_view_state_toggle_selected (tw_workspace_get_view_state (monkey->workspace), path);
  else
    tw_view_state_select_paths (tw_workspace_get_view_state (monkey->workspace), TW_NAMES (path));
}

void
add_node (Monkey *monkey)
{
  const TwOp *const *const ops = tw_ops_list ();
  const TwLayer *const *const layers = tw_layers_list ();
  const TwAddRequest request = {
    has_chance_one_in (monkey, 3) ? ops[get_random_index (monkey, g_strv_length ((char **) ops))]->name
                                  : layers[get_random_index (monkey, g_strv_length ((char **) layers))]->name,
    .has_point = has_chance_one_in (monkey, 4),
    .point = { get_random_index (monkey, 900), get_random_index (monkey, 400) },
  };

  log_step (monkey, "add %s", request.type);
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (monkey->workspace), &request);
}

static int
pick_random_port (const Monkey *monkey, const GArray *ports)
{
  return ports->len == 0 || has_chance_one_in (monkey, 8) ? TW_CONTROL_PORT
                                                          : (int) get_random_index (monkey, ports->len);
}

void
connect_nodes (Monkey *monkey)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (monkey->workspace));
  TwDiagramNode *const from = pick_random_node (monkey);
  TwDiagramNode *const to = pick_random_node (monkey);

  if (from == NULL || to == NULL || diagram->is_layer)
    return;

  const TwPortHit source = { from, false, pick_random_port (monkey, from->outputs) };
  const TwPortHit target = { to, true, pick_random_port (monkey, to->inputs) };
  const TwDiagramEdge *const edge =
      diagram->edges->len > 0 && has_chance_one_in (monkey, 4)
          ? &g_array_index (diagram->edges, TwDiagramEdge, get_random_index (monkey, diagram->edges->len))
          : NULL;
  if (edge != NULL)
    {
      log_step (monkey, "disconnect the edge from %s to %s", edge->from->path, edge->to->path);
      tw_diagram_editor_remove_edge (tw_workspace_get_diagram_editor (monkey->workspace), edge);
      return;
    }
  log_step (monkey, "connect port %d of %s to port %d of %s", source.port, from->path, target.port, to->path);
  tw_diagram_editor_connect_ports (tw_workspace_get_diagram_editor (monkey->workspace), source, target, NULL);
}

/* Changes an attribute or the feed. */
void
change_attribute (Monkey *monkey)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (monkey->workspace));
  const TwDiagramNode *const diagram_node = pick_random_node (monkey);
  const TwAttrSpec *const specs = diagram_node != NULL ? tw_item_type_find (diagram_node->item->type).attrs : NULL;
  GError *error = NULL;
  size_t spec_count = 0;

  if (diagram_node == NULL)
    return;
  while (specs != NULL && specs[spec_count].name != NULL)
    spec_count++;

  const TwAttrSpec *const spec =
      spec_count > 0 && !has_chance_one_in (monkey, 6) ? &specs[get_random_index (monkey, spec_count)] : NULL;
  const char *const text =
      spec != NULL && spec->choices != NULL ? pick_random_string (monkey, spec->choices) : pick_random_text (monkey);
  g_autoptr (json_t) value = text[0] != '\0' ? tw_keywords_parse_value (text) : NULL;

  log_step (monkey, "set %s of %s to “%s”", spec != NULL ? spec->name : "the feed", diagram_node->item->name, text);
  tw_editor_apply_edit (tw_workspace_get_editor (monkey->workspace), "Change",
                        has_chance_one_in (monkey, 2) ? "typing" : NULL,
                        spec != NULL ? tw_edit_set_attr (document, diagram_node->item->id, spec->name, value, &error)
                                     : tw_edit_set_feed (document, diagram_node->item->id, value, &error),
                        &error);
}

void
rename_node (Monkey *monkey)
{
  const char *const name = pick_random_text (monkey);

  if (tw_view_state_get_selection (tw_workspace_get_view_state (monkey->workspace))->len != 1
      || !tw_diagram_editor_has_editable (tw_workspace_get_diagram_editor (monkey->workspace)))
    return;
  log_step (monkey, "rename %s to “%s”",
            tw_view_state_get_active_node (tw_workspace_get_view_state (monkey->workspace))->path, name);
  tw_diagram_editor_rename_active (tw_workspace_get_diagram_editor (monkey->workspace), name, NULL);
}

void
pin_element (Monkey *monkey)
{
  const TwDiagramNode *const diagram_node = pick_random_node (monkey);

  if (diagram_node == NULL || diagram_node->heatmap == NULL || diagram_node->heatmap->tensor->size == 0)
    return;

  g_autofree char *path = g_strdup (diagram_node->path);
  const TwElementRef element = { diagram_node->output, get_random_index (monkey, diagram_node->heatmap->tensor->size) };
  const bool is_hover = has_chance_one_in (monkey, 4);
  log_step (monkey, "%s element %" G_GINT64_FORMAT " of %s", is_hover ? "hover over" : "pin", element.index, path);
  if (is_hover)
    tw_view_state_hover_element (tw_workspace_get_view_state (monkey->workspace), element);
  else
    {
      tw_view_state_select_paths (tw_workspace_get_view_state (monkey->workspace), TW_NAMES (path));
      tw_view_state_pin_element (tw_workspace_get_view_state (monkey->workspace), element);
    }
}
