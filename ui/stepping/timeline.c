/* The run as a row of segments. */
#include "ui/stepping/timeline.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"
#include "ui/stepping/timeline-private.h"
#include "ui/widgets/workspace-property.h"

#include <string.h>

constexpr int HEIGHT = 36;
constexpr int BAR_TOP = 15;
constexpr int BAR_HEIGHT = 19;
constexpr int MAX_SEGMENT_WIDTH = 76;
constexpr int MIN_LABELED_WIDTH = 34;
constexpr int PHASE_GAP = 12;

/* Consecutive steps of one top-level node in one phase, or one copy between devices. */
typedef struct
{
  char *name;
  TwPhase phase;
  int first, end;
  TwRect rect;
  const char *copy_destination; /* the destination device of a copy; name is then the copy's source */
} Segment;

struct _TwTimeline
{
  GtkWidget parent;

  TwWorkspace *workspace;
  GArray *segments;
  int position;
  double drag_x;
};

G_DEFINE_FINAL_TYPE (TwTimeline, tw_timeline, GTK_TYPE_WIDGET)

static Segment *
get_segment (const TwTimeline *self, guint index)
{
  return &g_array_index (self->segments, Segment, index);
}

static void
segment_clear (gpointer segment)
{
  g_free (((Segment *) segment)->name);
}

/* A folded item uses its owner's name. main_scope is the scope that contains the network. */
static char *
get_top_level_name (const TwLowering *lowering, GHashTable *owners, const char *main_scope, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, node);
  const TwItem *const folded_into = owner != NULL ? g_hash_table_lookup (owners, owner->item) : NULL;
  const char *name = folded_into != NULL ? folded_into->name : node->name;

  if (main_scope[0] != '\0' && tw_path_contains (main_scope, name) && name[strlen (main_scope)] == '/')
    name += strlen (main_scope) + 1;
  return g_strndup (name, strcspn (name, "/"));
}

static void
build_segments (TwTimeline *self, const TwSnapshot *snapshot)
{
  g_autoptr (GHashTable) owners = tw_lowering_find_fold_owners (snapshot->lowering);
  g_autofree char *main_scope = tw_network_find_main_scope (snapshot->lowering->document);

  g_array_set_size (self->segments, 0);
  for (int position = 0; position < snapshot->n_steps; position++)
    {
      const TwStepInfo step_info = snapshot->step_infos[position];
      const bool is_copy = tw_node_is_copy (snapshot->steps[position]);
      g_autofree char *name = is_copy ? g_strdup (snapshot->steps[position]->inputs[0].node->name)
                                      : get_top_level_name (snapshot->lowering, owners, main_scope, step_info.node);
      Segment *const last = self->segments->len > 0 ? get_segment (self, self->segments->len - 1) : NULL;

      if (last != NULL && !is_copy && last->copy_destination == NULL && last->phase == step_info.phase
          && g_str_equal (last->name, name))
        last->end++;
      else
        g_array_append_vals (self->segments,
                             &(Segment) { g_steal_pointer (&name), step_info.phase, position, position + 1,
                                          .copy_destination = is_copy ? step_info.device->name : NULL },
                             1);
    }
}

static bool
starts_phase (const TwTimeline *self, guint index)
{
  return index == 0 || get_segment (self, index)->phase > get_segment (self, index - 1)->phase;
}

static void
layout_segments (TwTimeline *self)
{
  double available_width = gtk_widget_get_width (GTK_WIDGET (self));
  double x = 0;

  for (guint i = 1; i < self->segments->len; i++)
    available_width -= starts_phase (self, i) && self->segments->len < 100 ? PHASE_GAP : 0;

  const double step = MIN (MAX_SEGMENT_WIDTH, MAX (available_width, 1) / MAX (self->segments->len, 1));
  for (guint i = 0; i < self->segments->len; i++)
    {
      x += i > 0 && starts_phase (self, i) && self->segments->len < 100 ? PHASE_GAP : 0;
      get_segment (self, i)->rect = (TwRect) { x, BAR_TOP, step > 6 ? step - 3 : step + 0.5, BAR_HEIGHT };
      x += step;
    }
}

static void
draw_segment (const TwPainter *painter, const Segment *segment, int position)
{
  const TwColor filled_color =
      segment->copy_destination != NULL ? painter->theme->gpu : painter->theme->phases[segment->phase];
  const TwColor unfilled_color = tw_color_mix (filled_color, painter->theme->node, 0.75);
  const double progress = CLAMP ((double) (position - segment->first) / (segment->end - segment->first), 0, 1);
  const double radius = segment->rect.width > 8 ? 4 : 0;
  TwRect filled = segment->rect;

  filled.width *= progress;
  tw_paint_box (painter, segment->rect, radius, unfilled_color);
  if (progress > 0)
    tw_paint_box (painter, filled, radius, filled_color);

  const TwTextStyle style = { 11, tw_color_get_contrasting_text (progress >= 0.5 ? filled_color : unfilled_color),
                              TW_ALIGN_CENTER, .width = segment->rect.width - 2 };
  g_autofree char *label = segment->copy_destination != NULL ? g_strdup_printf ("→%.3s", segment->copy_destination + 1)
                                                             : g_strdup (segment->name);
  if (segment->rect.width > MIN_LABELED_WIDTH)
    tw_paint_text (painter, label, tw_rect_get_center (segment->rect).x, tw_rect_get_center (segment->rect).y, style);
}

/* If segments are too narrow for labels, the phase heading names the current segment. */
char *
tw_timeline_describe_phase (TwTimeline *self, TwPhase phase)
{
  static const char *const names[] = { N_ ("Forward"), N_ ("Backward"), N_ ("Update") };

  for (guint i = 0; i < self->segments->len; i++)
    {
      const Segment *const segment = get_segment (self, i);

      if (segment->phase == phase && segment->rect.width <= MIN_LABELED_WIDTH && self->position > segment->first
          && self->position <= segment->end)
        return g_strdup_printf ("%s · %s", _ (names[phase]), segment->name);
    }
  return g_strdup (_ (names[phase]));
}

static void
draw_timeline (GtkWidget *widget, const TwPainter *painter)
{
  TwTimeline *const self = TW_TIMELINE (widget);
  const double width = tw_widget_get_area (widget).width;
  const TwTextStyle style = { 11, painter->theme->dim_text };
  double next_free_x = 0;

  layout_segments (self);
  for (guint i = 0; i < self->segments->len; i++)
    {
      const Segment *const segment = get_segment (self, i);

      draw_segment (painter, segment, self->position);
      if (starts_phase (self, i) && segment->rect.x >= next_free_x)
        {
          g_autofree char *heading = tw_timeline_describe_phase (self, segment->phase);
          const double x = MAX (next_free_x, MIN (segment->rect.x, width - tw_measure_text (heading, style).x));

          next_free_x = x + 6 + tw_paint_text (painter, heading, x, 6, style).x;
        }
    }
}

static void
tw_timeline_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_timeline);
}

/* The last segment that starts at or before x. */
static const Segment *
pick_segment (const TwTimeline *self, double x)
{
  const Segment *found = NULL;

  for (guint i = 0; i < self->segments->len && get_segment (self, i)->rect.x <= x; i++)
    found = get_segment (self, i);
  return found;
}

static void
seek_to_x (TwTimeline *self, double x)
{
  const Segment *const segment = pick_segment (self, x);
  const int position = segment != NULL ? segment->end : 0;

  if (position != tw_session_proxy_get_position (tw_workspace_get_session_proxy (self->workspace)))
    tw_session_proxy_seek (tw_workspace_get_session_proxy (self->workspace), position);
}

static void
on_drag_begin (TwTimeline *self, double x, double y)
{
  self->drag_x = x;
  seek_to_x (self, x);
}

static void
on_drag_update (TwTimeline *self, double dx, double dy)
{
  seek_to_x (self, self->drag_x + dx);
}

static gboolean
tw_timeline_query_tooltip (GtkWidget *widget, int x, int y, gboolean keyboard_mode, GtkTooltip *tooltip)
{
  const Segment *const segment = pick_segment (TW_TIMELINE (widget), x);

  if (segment == NULL || x > segment->rect.x + segment->rect.width + 3)
    return FALSE;

  g_autofree char *text =
      segment->copy_destination != NULL
          ? g_strdup_printf (_ ("Go to just after %s is copied to %s"), segment->name, segment->copy_destination)
          : g_strdup_printf (_ ("Go to just after %s"), segment->name);
  gtk_tooltip_set_text (tooltip, text);
  return TRUE;
}

TwRect
tw_timeline_find_segment (TwTimeline *self, const char *name)
{
  layout_segments (self);
  for (guint i = 0; i < self->segments->len; i++)
    if (get_segment (self, i)->copy_destination == NULL && g_str_equal (get_segment (self, i)->name, name))
      return get_segment (self, i)->rect;
  return (TwRect) {};
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwTimeline *const self = TW_TIMELINE (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  if (!(change & TW_CHANGE_VALUES) || snapshot == NULL)
    return;
  build_segments (self, snapshot);
  layout_segments (self); /* a drag may continue before the next frame */
  self->position = snapshot->position;
  gtk_widget_queue_draw (widget);
}

static void
tw_timeline_finalize (GObject *object)
{
  g_array_unref (TW_TIMELINE (object)->segments);
  G_OBJECT_CLASS (tw_timeline_parent_class)->finalize (object);
}

static void
tw_timeline_class_init (TwTimelineClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_timeline_finalize;
  widget_class->snapshot = tw_timeline_snapshot;
  widget_class->query_tooltip = tw_timeline_query_tooltip;
  gtk_widget_class_set_css_name (widget_class, "timeline");
  gtk_widget_class_set_accessible_role (widget_class, GTK_ACCESSIBLE_ROLE_GROUP);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Left, 0, "win.step-back", NULL);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Right, 0, "win.step", NULL);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwTimeline, workspace), on_changed);
}

static void
tw_timeline_init (TwTimeline *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkGesture *drag = gtk_gesture_drag_new ();

  self->segments = g_array_new (FALSE, FALSE, sizeof (Segment));
  g_array_set_clear_func (self->segments, segment_clear);
  g_signal_connect_swapped (drag, "drag-begin", G_CALLBACK (on_drag_begin), self);
  g_signal_connect_swapped (drag, "drag-update", G_CALLBACK (on_drag_update), self);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (drag));
  gtk_widget_set_size_request (widget, 80, HEIGHT);
  gtk_widget_set_has_tooltip (widget, TRUE);
  gtk_widget_set_focusable (widget, TRUE);
  tw_widget_subscribe_to_theme (widget);
}
