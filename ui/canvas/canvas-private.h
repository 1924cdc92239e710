/* Private declarations shared by the canvas source files. */
#pragma once

#include "ui/canvas/canvas.h"
#include "ui/widgets/pan-zoom.h"

typedef enum
{
  TW_DRAG_NONE,
  TW_DRAG_RUBBER_BAND,
  TW_DRAG_NODES,
  TW_DRAG_EDGE,
} TwDragKind;

/* A drag in progress, in diagram coordinates. It is canceled if the diagram is replaced. */
typedef struct
{
  TwDragKind kind;
  bool has_moved;
  TwPoint from, to;
  TwPortHit anchor_port, snapped_port; /* the endpoints of the dragged edge */
  const TwDiagramEdge *detached_edge;  /* the edge that was detached from its input */
  const TwDiagramEdge *insertion_edge; /* the edge into which the dragged node would be inserted */
} TwDrag;

struct _TwCanvas
{
  GtkWidget parent;

  TwWorkspace *workspace;
  TwPanZoom pan_zoom;
  bool is_fit_forced;    /* fits all nodes, even below the readable zoom */
  TwRect visible_rect;   /* the region to keep in view; unset if its width is 0 */
  GHashTable *viewports; /* scope → TwViewport, for scopes that the user has panned or zoomed */
  char *scope;

  const TwDiagramNode *hovered;
  TwDrag drag;
  char *previous_selection; /* the path selected before the first click of a potential double click */
  GHashTable *proxies;      /* node path → accessibility proxy widget */
  guint proxy_update_source_id;
  bool proxies_are_current;
};

static inline TwPoint
tw_canvas_to_diagram (const TwCanvas *self, double x, double y)
{
  return tw_viewport_to_drawing (&self->pan_zoom.viewport, (TwPoint) { x, y });
}

/* While a lesson is presented, nodes can be selected and opened, but not edited. */
static inline bool
tw_canvas_can_edit (const TwCanvas *self)
{
  return !tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace));
}

/* canvas-pointer.c */
void tw_canvas_init_pointer (TwCanvas *self);
void tw_canvas_show_menu (TwCanvas *self, TwPoint point);
/* canvas-drag.c */
/* Returns the port that a button press at point would grab. */
TwPortHit tw_canvas_pick_port (const TwCanvas *self, TwPoint point);
void tw_canvas_init_drags (TwCanvas *self);
void tw_canvas_paint_drag (TwCanvas *self, const TwPainter *painter);
void tw_canvas_cancel_drag (TwCanvas *self);
/* canvas-keys.c */
void tw_canvas_init_keys (TwCanvas *self);

/* canvas-accessibility.c */
void tw_canvas_allocate_proxies (TwCanvas *self);
