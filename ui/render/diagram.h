/* A diagram is one scope of a document as nodes and edges: the root, the contents of a group, or the ops of a layer.
 * It is built from a lowering, and then updated with successive snapshots. It is not thread-safe. */
#pragma once

#include "engine/debugger/snapshot.h"
#include "engine/lessons/view-options.h"
#include "ui/render/heatmap.h"

typedef enum
{
  TW_DIAGRAM_NODE_ITEM,
  TW_DIAGRAM_NODE_GROUP,
  TW_DIAGRAM_NODE_OP,       /* part of a layer */
  TW_DIAGRAM_NODE_EXTERNAL, /* a proxy for an item of another scope that is the source of an edge */
} TwDiagramNodeKind;

/* What the body of a node shows. */
typedef enum
{
  TW_PREVIEW_NONE,
  TW_PREVIEW_IMAGE,
  TW_PREVIEW_FEATURE_MAPS,
  TW_PREVIEW_NUMBERS,
  TW_PREVIEW_BARS,
  TW_PREVIEW_QUEUE,
  TW_PREVIEW_NOTE,
} TwPreviewKind;

typedef enum
{
  TW_DIAGRAM_NODE_IDLE,
  TW_DIAGRAM_NODE_PRUNED, /* the run's fetches do not depend on it */
  TW_DIAGRAM_NODE_NEXT,
  TW_DIAGRAM_NODE_WAITING,
  TW_DIAGRAM_NODE_FAILED,
  TW_DIAGRAM_NODE_DONE,
} TwDiagramNodeState;

/* A port always belongs to an item, even if it is drawn on a group's node. */
typedef struct
{
  TwId item;
  int index;
  const char *name; /* NULL on a group */
  bool is_connected;
} TwDiagramPort;

/* The port index at which control edges start and end. */
constexpr int TW_CONTROL_PORT = -1;

typedef struct TwDiagramNode TwDiagramNode;
struct TwDiagramNode
{
  TwDiagramNodeKind kind;
  char *path;
  const char *title; /* the last component of path */
  char *subtitle;
  const TwItem *item;      /* for a group, the item whose value is shown */
  TwOutput output;         /* the tensor shown; its node is NULL if the item was not built */
  TwOutput forward_output; /* equals output, except while output is this tensor's gradient */
  bool can_open;
  const GError *problem; /* the item's error, or one inside the group */
  bool is_unbuilt;
  GArray *inputs, *outputs;                     /* of TwDiagramPort */
  bool has_control_inputs, has_control_outputs; /* control edges end or start at this node */

  /* Appearance: see node-preview.h and diagram-layout.h. */
  TwRect box;
  TwPreviewKind preview;
  TwShape shape; /* of the previewed tensor, as far as it is known */
  TwColormap colormap;
  bool is_kernel; /* of a convolution in this scope */
  TwTensorGrid grid;
  TwTiling tiling;                                    /* relative to the origin of box */
  TwDiagramNode *scale_group_head, *scale_group_next; /* a linked list of the nodes that share one color scale */

  /* From the snapshot. */
  TwDiagramNodeState state;
  TwHeatmap *heatmap; /* NULL until there is a value */
  const TwQueueView *queue;
  const TwDevice *devices[2]; /* the assigned devices, if the run uses a GPU; a layer may use two */
  bool is_fed;
  bool is_batch;              /* the first axis is the batch of a training step, of which one sample is shown */
  bool has_gradient;          /* the backward pass has reached this node */
  int pending_step_counts[3]; /* this node's remaining steps, indexed by TwPhase */
};

typedef struct
{
  TwDiagramNode *from, *to;
  int from_port, to_port;
  TwId source, target;     /* the items at the endpoints; 0 inside a layer */
  bool is_skip_connection; /* a longer path connects the same nodes, as in a residual block */
} TwDiagramEdge;

typedef struct
{
  TwLowering *lowering;
  TwDocument *document; /* may differ from the lowering's document in node positions */
  char *scope;
  bool is_layer; /* the scope is a layer, and therefore read-only */
  GPtrArray *nodes;
  GArray *edges;
  TwOutput input;        /* the network's input, if it has one */
  TwOutput class_output; /* the tensor that is shown as class bars, if there is one */

  TwSnapshot *snapshot;
  int64_t sample; /* the index within the batch */
  TwColorScaleMode scale_mode;
  GHashTable *locked_scales; /* path → TwColorScale, to lock scales at their first values; NULL for scales that track
                                the values */

  /* private */
  int64_t shown_sample;
  GHashTable *nodes_by_path;
  GHashTable *nodes_by_graph_node;
} TwDiagram;

/* scope is the path of a node that can be opened, or "". The diagram is empty if there is no such scope. */
[[nodiscard]] TwDiagram *tw_diagram_new (const TwLowering *lowering, const TwDocument *document, const char *scope);
void tw_diagram_free (TwDiagram *diagram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDiagram, tw_diagram_free)

static inline TwDiagramNode *
tw_diagram_get_node (const TwDiagram *diagram, guint index)
{
  return diagram->nodes->pdata[index];
}

static inline bool
tw_diagram_node_shows_gradient (const TwDiagramNode *diagram_node)
{
  return !tw_output_equal (diagram_node->output, diagram_node->forward_output);
}

/* Returns NULL if the node is not in this scope. */
TwDiagramNode *tw_diagram_find_node (const TwDiagram *diagram, const char *path);
TwDiagramNode *tw_diagram_find_by_graph_node (const TwDiagram *diagram, const TwNode *node);
/* Returns the node that the run's step at position belongs to. */
TwDiagramNode *tw_diagram_find_by_step (const TwDiagram *diagram, const TwSnapshot *snapshot, int position);

/* Values (diagram-values.c). */

/* Applies the values of snapshot to the nodes. Returns whether a node was resized for its value. */
bool tw_diagram_apply_snapshot (TwDiagram *diagram, const TwSnapshot *snapshot);
/* Reuses the values of old_diagram on the nodes that are still compatible, until a snapshot of the new lowering
 * arrives. */
void tw_diagram_inherit_values (TwDiagram *diagram, TwDiagram *old_diagram);
TwColorScale tw_diagram_get_scale (const TwDiagram *diagram, const TwDiagramNode *diagram_node);
