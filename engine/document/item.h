/* TwItem: one node of a document, either a layer or a single op, with its attributes and edges. It is not validated.
 * Revisions share items, so modify one only through tw_document_edit_item(). */
#pragma once

#include "engine/graph/op.h"
#include "tensorwalk/values.h"

/* Stable across all edits, including renaming. 0 means no item. */
typedef unsigned int TwId;

typedef struct
{
  TwId source; /* 0 if the input is unconnected */
  int output;
} TwEdge;

/* The top left corner of a node or group, in the coordinates of its scope. */
typedef struct
{
  bool is_set; /* if false, the automatic layout computes the position */
  double x, y;
} TwPosition;

/* The role that an op had in the layer that it was ungrouped from. Lowering preserves it: see the arrays of
 * TwLowering. */
typedef enum
{
  TW_ROLE_NONE,
  TW_ROLE_WEIGHTS,
  TW_ROLE_INITIALIZER,
  TW_ROLE_SWITCH,
  TW_ROLE_UPDATE,
} TwRole;

/* An import retains every node of the file, but displays only the network. */
typedef enum
{
  TW_VISIBILITY_VISIBLE,
  TW_VISIBILITY_FOLDED, /* a weight or constant, drawn inside its consumer: see folded-inputs.h */
  TW_VISIBILITY_HIDDEN, /* not drawn, run only on request, and its errors do not block other items */
} TwItemVisibility;

typedef struct
{
  TwId id;
  char *name;         /* full path: "classifier/dense1" is in the group "classifier" */
  char *type;         /* a layer name (lowercase) or an op name */
  json_t *attrs;      /* unresolved: no defaults, and possibly unknown keys */
  TwTensor *constant; /* a Const's value, when it is too large to be an attribute */
  GArray *inputs;     /* of TwEdge */
  GArray *controls;   /* of TwId: the control dependencies */
  char *device;       /* or NULL */
  bool bypassed;      /* forwards its first input unchanged */
  bool fetched;       /* selected as a fetch for runs started from the UI */
  json_t *feed;       /* the literal fed to it in runs started from the UI, or NULL */
  TwRole role;
  TwItemVisibility visibility;
  TwPosition position;
  json_t *unknown; /* keys of a later release, preserved on save */
} TwItem;

[[nodiscard]] TwItem *tw_item_new (const char *type, const char *name);
/* The copy shares no mutable state with item. */
[[nodiscard]] TwItem *tw_item_copy (const TwItem *item);
TwItem *tw_item_ref (const TwItem *item);
void tw_item_unref (TwItem *item);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwItem, tw_item_unref)

/* Returns an unconnected edge if input is out of range. */
TwEdge tw_item_get_input (const TwItem *item, int input);
void tw_item_set_input (TwItem *item, int input, TwEdge edge);

/* The item's dependencies: the sources of its data edges, then of its control edges. 0 for an unconnected input. */
int tw_item_count_sources (const TwItem *item);
TwId tw_item_get_source (const TwItem *item, int index);

bool tw_item_is_note (const TwItem *item);

/* Sets a Const's value. A small value is stored as an attribute, so that it is readable in the file. */
void tw_item_set_constant (TwItem *item, const TwTensor *value);
