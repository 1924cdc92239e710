/* Document edits in terms of the diagram in view and its selection. Each is one undo step. A scope is laid out
 * automatically until the user moves or connects a node in it; from then on, each of its nodes has a stored position.
 */
#pragma once

#include "ui/model/editor.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"
#include "ui/model/view-state.h"

typedef struct
{
  const char *type;    /* a layer or op name */
  const json_t *attrs; /* may be NULL */

  bool has_point;
  TwPoint point; /* the center of the new node's header, in diagram coordinates */

  /* If neither is set, the node is connected after the selected node, if any. */
  TwEdge after;
  TwEdge before; /* an item and its input index; an edge that ends there is rerouted through the new node */
} TwAddRequest;

#define TW_TYPE_DIAGRAM_EDITOR (tw_diagram_editor_get_type ())
G_DECLARE_FINAL_TYPE (TwDiagramEditor, tw_diagram_editor, TW, DIAGRAM_EDITOR, GObject)

[[nodiscard]] TwDiagramEditor *tw_diagram_editor_new (TwNotifier *notifier, TwEditor *editor, TwSessionProxy *session,
                                                      TwViewState *view);

/* Selects the new node, so that the next one connects after it. */
void tw_diagram_editor_add_node (TwDiagramEditor *self, const TwAddRequest *request);

/* The selected paths, without a layer's ops and nodes from outside the scope. Free with g_strfreev(). */
[[nodiscard]] char **tw_diagram_editor_list_editable (const TwDiagramEditor *self);
bool tw_diagram_editor_has_editable (const TwDiagramEditor *self);
TwRect tw_diagram_editor_get_selection_bounds (const TwDiagramEditor *self);
void tw_diagram_editor_select_all (TwDiagramEditor *self);

/* With reconnect, predecessors are connected to successors. */
void tw_diagram_editor_delete_selected (TwDiagramEditor *self, bool reconnect);
void tw_diagram_editor_set_bypassed (TwDiagramEditor *self, bool bypassed);
void tw_diagram_editor_set_fetched (TwDiagramEditor *self, bool fetched);
bool tw_diagram_editor_rename_active (TwDiagramEditor *self, const char *name, GError **error);
void tw_diagram_editor_group_selected (TwDiagramEditor *self);

/* Splits the active group into its nodes, or the active layer into its ops. */
void tw_diagram_editor_ungroup_active (TwDiagramEditor *self);

/* Adds a control edge if either port is a control port. replaced, which may be NULL, is removed in the same step. */
void tw_diagram_editor_connect_ports (TwDiagramEditor *self, TwPortHit from, TwPortHit to,
                                      const TwDiagramEdge *replaced);
void tw_diagram_editor_remove_edge (TwDiagramEditor *self, const TwDiagramEdge *edge);

/* Connects each selected node to the one selected after it. */
void tw_diagram_editor_connect_selected (TwDiagramEditor *self, bool by_control_edges);

/* Removes the edges among the selected nodes or, for a single node, its incoming edges. */
void tw_diagram_editor_disconnect_selected (TwDiagramEditor *self);

/* Stores the positions after a drag. If crossed is not NULL, inserts the one selected node into that edge. */
void tw_diagram_editor_commit_positions (TwDiagramEditor *self, const TwDiagramEdge *crossed);
void tw_diagram_editor_move_selected (TwDiagramEditor *self, TwPoint offset);
void tw_diagram_editor_reset_layout (TwDiagramEditor *self);

/* Returns graph.json text, valid until the next copy, or NULL after reporting an error. Within one process, pasting
 * that text also restores the weights. */
[[nodiscard]] const char *tw_diagram_editor_copy_selected (TwDiagramEditor *self);

/* Positions the nodes' top left corner at point, or below it to avoid overlap. text may be NULL. */
void tw_diagram_editor_paste_text (TwDiagramEditor *self, const char *text, TwPoint point);
void tw_diagram_editor_duplicate_selected (TwDiagramEditor *self);

/* The item and input index that edge ends at. No item for a control edge, or inside a layer. */
TwEdge tw_diagram_edge_get_target (const TwDiagramEdge *edge);

/* Whether the node has an unconnected input and output, so that dropping it on an edge inserts it. */
bool tw_diagram_node_can_be_inserted (const TwDiagramNode *diagram_node);

/* Whether any node of the scope has a stored position. */
bool tw_diagram_has_manual_layout (const TwDiagram *diagram);

/* Returns a revision that stores the current position of each node of the scope. */
[[nodiscard]] TwDocument *tw_diagram_store_positions (const TwDiagram *diagram);

/* Whether an edge leads from a node in paths to one that is not. */
bool tw_diagram_has_outgoing_edge (const TwDiagram *diagram, GHashTable *paths);

/* Returns rect, moved down until it overlaps no node. */
TwRect tw_diagram_find_free_rect (const TwDiagram *diagram, TwRect rect);

/* Shifts nodes to the right until none overlaps rect. Moves only the diagram's boxes, not the stored positions. */
void tw_diagram_shift_nodes_from_rect (TwDiagram *diagram, TwRect rect, const TwDiagramNode *except);
