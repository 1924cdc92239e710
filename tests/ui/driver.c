/* Drives the main window with XTest input events. */
#include "tests/ui/driver.h"

#include "ui/preferences/settings.h"
#include "ui/render/node-preview.h"

#include <X11/XKBlib.h>
#include <X11/extensions/XInput2.h>
#include <X11/extensions/XTest.h>
#include <gdk/x11/gdkx.h>
#include <math.h>

constexpr int DOUBLE_CLICK_MS = 60000;
constexpr int DRAG_STEPS = 6;

static GtkApplication *application;
static bool expects_delivery = true;
static guint event_counts[XI_LASTEVENT + 1]; /* input events received by this process, per XInput event type */

#ifdef __SANITIZE_ADDRESS__
/* GLib deliberately leaks its first table of 2,048 quarks once it is full, which takes a few dialogs. The leak's
 * stack ends at g_malloc(), so no suppression can match it. It is the first allocation of its size, and is kept
 * reachable here. */
static const volatile void *volatile first_quarks;

void __sanitizer_malloc_hook (const volatile void *block, size_t size);

void
__sanitizer_malloc_hook (const volatile void *block, size_t size)
{
  if (first_quarks == NULL && size == 2048 * sizeof (char *))
    first_quarks = block;
}
#endif

static Display *
get_x_display (void)
{
  return gdk_x11_display_get_xdisplay (gdk_display_get_default ());
}

static gboolean
count_event (GdkDisplay *display, const XEvent *event)
{
  if (event->type == GenericEvent && event->xcookie.evtype <= XI_LASTEVENT)
    event_counts[event->xcookie.evtype]++;
  return FALSE;
}

void
driver_init (int *argc, char ***argv)
{
  g_test_init (argc, argv, NULL);

  g_autofree char *schemas = g_test_build_filename (G_TEST_BUILT, "..", "data", "desktop", NULL);
  g_setenv ("GSETTINGS_BACKEND", "memory", TRUE); /* never the user's settings */
  g_assert_true (tw_settings_open (schemas, NULL));
  gtk_init ();
  g_signal_connect (gdk_display_get_default (), "xevent", G_CALLBACK (count_event), NULL);
  g_object_set (gtk_settings_get_default (), "gtk-double-click-time", DOUBLE_CLICK_MS, NULL);
  /* GTK 4.8 leaks a GDateTime each time it checks for expired recent files. */
  g_object_set (gtk_settings_get_default (), "gtk-recent-files-max-age", -1, NULL);
  application = GTK_APPLICATION (adw_application_new (TW_APPLICATION_ID, G_APPLICATION_NON_UNIQUE));
  g_assert_true (g_application_register (G_APPLICATION (application), NULL, NULL));
  tw_settings_bind_style ();
}

static void
set_flag (gpointer flag)
{
  *(bool *) flag = true;
}

void
run_main_loop_for (guint milliseconds)
{
  bool has_elapsed = false;

  g_timeout_add_once (milliseconds, set_flag, &has_elapsed);
  while (!has_elapsed)
    g_main_context_iteration (NULL, TRUE);
}

/* After a round trip the X server has sent all events, so the main loop can then run until none is pending. */
static void
dispatch_events (void)
{
  XSync (get_x_display (), False);
  run_main_loop_for (4);
  XSync (get_x_display (), False);
  for (int i = 0; i < 200 && g_main_context_pending (NULL); i++)
    g_main_context_iteration (NULL, FALSE);
}

void
set_delivery_expected (bool is_expected)
{
  expects_delivery = is_expected;
}

/* The window manager receives each click first and forwards it later. Fails if no event of this kind arrives. */
static void
wait_for_event (int event_type, guint previous_count)
{
  const int64_t deadline = g_get_monotonic_time () + (expects_delivery ? 30 : 3) * G_TIME_SPAN_SECOND;

  XFlush (get_x_display ());
  while (event_counts[event_type] == previous_count && g_get_monotonic_time () < deadline)
    run_main_loop_for (1);
  if (expects_delivery && event_counts[event_type] == previous_count)
    g_error ("An XInput event of type %d was not delivered to any window of this process.", event_type);
  dispatch_events ();
}

static gboolean
count_frame (GtkWidget *widget, GdkFrameClock *clock, gpointer frames)
{
  return ++*(int *) frames < 2;
}

static void
wait_for_frame (GtkWidget *widget)
{
  g_autoptr (GtkWidget) reference = g_object_ref (widget); /* a dialog may close meanwhile */
  int frames = 0;
  const guint id = gtk_widget_add_tick_callback (widget, count_frame, &frames, NULL);

  WAIT_FOR (frames >= 2 || !gtk_widget_get_mapped (widget));
  if (frames < 2)
    gtk_widget_remove_tick_callback (widget, id);
}

/* GDK defers events while painting, so the last click may submit a worker command only during the frame. */
void
wait_until_idle (Driver *driver)
{
  uint64_t serial = 0;

  do
    {
      WAIT_FOR (tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace))
                && !tw_calibrator_is_running (tw_workspace_get_calibrator (driver->workspace))
                && tw_lesson_player_get_pending_capture_count (tw_workspace_get_lesson_player (driver->workspace))
                       == 0);
      serial = tw_worker_get_serial (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (driver->workspace)));
      wait_for_frame (GTK_WIDGET (driver->window));
    }
  while (tw_worker_get_serial (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (driver->workspace)))
         != serial);
}

static void
on_message (Driver *driver, const char *text)
{
  g_free (driver->message);
  driver->message = g_strdup (text);
}

static void
reset_window_state (void)
{
  for (const char *const *key = TW_NAMES ("window-size", "window-maximized", "canvas-height", "pane"); *key != NULL;
       key++)
    g_settings_reset (tw_settings_get (), *key);
}

Driver *
driver_open_with (const char *model, const TwSessionConfig *config)
{
  Driver *driver = g_new0 (Driver, 1);

  reset_window_state ();
  driver->window = tw_main_window_new (application, config);
  driver->workspace = tw_main_window_get_workspace (driver->window);
  driver->canvas = tw_main_window_get_canvas (driver->window);
  g_signal_connect_swapped (driver->workspace, "message", G_CALLBACK (on_message), driver);
  if (model != NULL)
    start_opening_model (driver->workspace, model);
  gtk_window_present (GTK_WINDOW (driver->window));
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (driver->window))
            && (model == NULL || tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len > 0));
  wait_until_idle (driver);
  return driver;
}

Driver *
driver_open (const char *model)
{
  return driver_open_with (model, &(TwSessionConfig) { .threads = 1 });
}

/* A weak pointer is not enough: it is cleared when the window disposes the workspace, even if references remain. */
void
driver_close (Driver *driver)
{
  g_object_set_data_full (G_OBJECT (driver->workspace), "driver", &driver->workspace,
                          (GDestroyNotify) g_nullify_pointer);
  gtk_window_destroy (GTK_WINDOW (driver->window));
  WAIT_FOR (driver->workspace == NULL);
  tw_worker_wait_for_all ();
  g_free (driver->message);
  g_free (driver);
}

static bool
has_name (GtkWidget *widget, gconstpointer name)
{
  const char *const tooltip = gtk_widget_get_tooltip_text (widget);

  if (GTK_IS_LABEL (widget))
    return g_str_equal (gtk_label_get_text (GTK_LABEL (widget)), name);
  return tooltip != NULL && g_str_has_prefix (tooltip, name)
         && !(GTK_IS_BUTTON (widget) && gtk_button_get_label (GTK_BUTTON (widget)) != NULL);
}

static bool
has_type (GtkWidget *widget, gconstpointer type)
{
  return G_TYPE_CHECK_INSTANCE_TYPE (widget, *(const GType *) type);
}

static GtkWidget *
find_descendant (GtkWidget *widget, bool (*matches) (GtkWidget *, gconstpointer), gconstpointer data)
{
  GtkWidget *found = NULL;

  if (!gtk_widget_get_mapped (widget))
    return NULL;
  if (matches (widget, data))
    return widget;
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL && found == NULL;
       child = gtk_widget_get_next_sibling (child))
    found = find_descendant (child, matches, data);
  return found;
}

GtkWidget *
find_widget (const char *name)
{
  g_autoptr (GList) windows = g_list_reverse (gtk_window_list_toplevels ());
  GtkWidget *found = NULL;

  for (const GList *window = windows; window != NULL; window = window->next)
    {
      GtkWidget *const match = find_descendant (window->data, has_name, name);

      if (match != NULL && (found == NULL || gtk_window_is_active (window->data)))
        found = match;
    }
  return found;
}

GtkWidget *
find_widget_of_type (GtkWidget *within, GType type)
{
  return find_descendant (within, has_type, &type);
}

void
move_pointer (GtkWidget *widget, TwPoint point)
{
  GtkNative *const native = gtk_widget_get_native (widget);
  graphene_point_t native_point;
  TwPoint shadow;
  int x = 0;
  int y = 0;
  Window child = 0;

  g_assert_true (
      gtk_widget_compute_point (widget, GTK_WIDGET (native), &GRAPHENE_POINT_INIT (point.x, point.y), &native_point));
  gtk_native_get_surface_transform (native, &shadow.x, &shadow.y);
  XTranslateCoordinates (get_x_display (), gdk_x11_surface_get_xid (gtk_native_get_surface (native)),
                         DefaultRootWindow (get_x_display ()), (int) floor (native_point.x + shadow.x),
                         (int) floor (native_point.y + shadow.y), &x, &y, &child);
  XTestFakeMotionEvent (get_x_display (), -1, x, y, 0);
  dispatch_events ();
  wait_for_frame (GTK_WIDGET (native)); /* GTK defers motion events until the next frame */
}

void
press_button (int button, bool down)
{
  const int event_type = down ? XI_ButtonPress : XI_ButtonRelease;

  XTestFakeButtonEvent (get_x_display (), button, down, 0);
  wait_for_event (event_type, event_counts[event_type]);
}

void
release_during_layout (GtkWidget *widget)
{
  GdkFrameClock *const clock = gtk_widget_get_frame_clock (widget);
  const guint previous_count = event_counts[XI_ButtonRelease];

  gtk_widget_queue_resize (widget);
  g_signal_emit_by_name (clock, "layout");
  XTestFakeButtonEvent (get_x_display (), 1, False, 0);
  XSync (get_x_display (), False);
  g_signal_emit_by_name (clock, "flush-events");
  g_signal_emit_by_name (clock, "resume-events");
  wait_for_event (XI_ButtonRelease, previous_count);
}

/* The double-click time is effectively infinite here. The click count is reset for each action instead, independent
 * of machine speed. */
static void
reset_click_gestures (GtkWidget *widget, TwPoint point)
{
  GtkWidget *const picked = gtk_widget_pick (widget, point.x, point.y, GTK_PICK_DEFAULT);

  for (widget = picked != NULL ? picked : widget; widget != NULL; widget = gtk_widget_get_parent (widget))
    {
      g_autoptr (GListModel) controllers = gtk_widget_observe_controllers (widget);

      for (guint i = 0; i < g_list_model_get_n_items (controllers); i++)
        {
          g_autoptr (GObject) controller = g_list_model_get_item (controllers, i);

          if (GTK_IS_GESTURE_CLICK (controller))
            gtk_event_controller_reset (GTK_EVENT_CONTROLLER (controller));
        }
    }
}

static void
click_times (GtkWidget *widget, TwPoint point, int click_count)
{
  reset_click_gestures (widget, point);
  move_pointer (widget, point);
  for (int i = 0; i < click_count; i++)
    {
      press_button (1, true);
      press_button (1, false);
    }
}

void
click_at (GtkWidget *widget, TwPoint point)
{
  click_times (widget, point, 1);
}

void
double_click_at (GtkWidget *widget, TwPoint point)
{
  click_times (widget, point, 2);
}

void
click_widget (const char *name)
{
  WAIT_FOR (find_widget (name) != NULL);
  wait_for_frame (GTK_WIDGET (gtk_widget_get_native (find_widget (name))));

  GtkWidget *const widget = find_widget (name);
  g_assert_nonnull (widget);
  click_at (widget, tw_rect_get_center (tw_widget_get_area (widget)));
}

void
drag_pointer (GtkWidget *widget, TwPoint from, GtkWidget *target, TwPoint to)
{
  const guint pause = widget != target ? 150 : 0; /* drag and drop needs time to start and finish */
  graphene_point_t start;

  reset_click_gestures (widget, from);
  g_assert_true (gtk_widget_compute_point (widget, target, &GRAPHENE_POINT_INIT (from.x, from.y), &start));
  move_pointer (widget, from);
  press_button (1, true);
  run_main_loop_for (pause);
  for (int step = 1; step <= DRAG_STEPS; step++)
    move_pointer (target, (TwPoint) { start.x + (to.x - start.x) * step / DRAG_STEPS,
                                      start.y + (to.y - start.y) * step / DRAG_STEPS });
  run_main_loop_for (pause);
  press_button (1, false);
  run_main_loop_for (pause);
}

/* The heading of the Input pane serves as the drag source. */
void
drop_files (Driver *driver, const char *const *paths)
{
  GtkWidget *const handle = find_widget ("Input");
  GtkDragSource *source = gtk_drag_source_new ();
  GSList *files = NULL;

  for (; *paths != NULL; paths++)
    files = g_slist_append (files, g_file_new_for_path (*paths));

  g_autoptr (GdkContentProvider) content = gdk_content_provider_new_typed (GDK_TYPE_FILE_LIST, files);
  g_slist_free_full (files, g_object_unref);
  gtk_drag_source_set_content (source, content);
  gtk_widget_add_controller (handle, GTK_EVENT_CONTROLLER (source));
  drag_pointer (handle, (TwPoint) { 10, 8 }, GTK_WIDGET (driver->canvas), (TwPoint) { 60, 40 });
  gtk_widget_remove_controller (handle, GTK_EVENT_CONTROLLER (source));
}

void
send_key_event (guint key, bool down)
{
  XTestFakeKeyEvent (get_x_display (), XKeysymToKeycode (get_x_display (), key), down, 0);
}

/* Press and release are sent together; otherwise a slow machine would trigger key repeat. */
static void
send_keystroke (guint key, GdkModifierType modifiers)
{
  const bool needs_shift = XkbKeycodeToKeysym (get_x_display (), XKeysymToKeycode (get_x_display (), key), 0, 0) != key;

  for (int down = 1; down >= 0; down--)
    {
      if (!down)
        send_key_event (key, false);
      if (modifiers & GDK_CONTROL_MASK)
        send_key_event (GDK_KEY_Control_L, down);
      if (modifiers & GDK_ALT_MASK)
        send_key_event (GDK_KEY_Alt_L, down);
      if ((modifiers & GDK_SHIFT_MASK) || needs_shift)
        send_key_event (GDK_KEY_Shift_L, down);
      if (down)
        send_key_event (key, true);
    }
  wait_for_event (XI_KeyPress, event_counts[XI_KeyPress]);
}

void
press_key (const char *accelerator)
{
  guint key = 0;
  GdkModifierType modifiers = 0;

  g_assert_true (gtk_accelerator_parse (accelerator, &key, &modifiers));
  send_keystroke (key, modifiers);
}

void
type_text (const char *text)
{
  for (; *text != '\0'; text++)
    send_keystroke (gdk_unicode_to_keyval (*text), 0);
}

TwDiagramNode *
get_diagram_node (const Driver *driver, const char *path)
{
  TwDiagramNode *const diagram_node =
      tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), path);

  if (diagram_node == NULL)
    g_error ("no node %s in scope “%s”", path,
             tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope);
  return diagram_node;
}

TwPoint
diagram_to_canvas (const Driver *driver, TwPoint diagram_point)
{
  const TwRect rect =
      tw_viewport_to_widget (tw_canvas_get_viewport (driver->canvas), (TwRect) { diagram_point.x, diagram_point.y });

  return (TwPoint) { rect.x, rect.y };
}

TwPoint
get_title_position (const Driver *driver, const char *path)
{
  const TwRect box = get_diagram_node (driver, path)->box;

  return diagram_to_canvas (driver, (TwPoint) { box.x + box.width / 2, box.y + TW_DIAGRAM_NODE_HEADER_HEIGHT / 3.0 });
}

TwPoint
get_port_position (const Driver *driver, const char *path, bool is_input, int port)
{
  return diagram_to_canvas (driver,
                            tw_diagram_node_get_port_position (get_diagram_node (driver, path), is_input, port));
}

const TwTensor *
get_node_value (const Driver *driver, const char *path)
{
  const TwDiagramNode *const diagram_node = get_diagram_node (driver, path);

  return diagram_node->heatmap != NULL ? diagram_node->heatmap->tensor : NULL;
}

TwColor
get_pixel_color (GtkWidget *widget, TwPoint point)
{
  GtkSnapshot *snapshot = gtk_snapshot_new ();
  cairo_surface_t *pixel = cairo_image_surface_create (CAIRO_FORMAT_RGB24, 1, 1);
  cairo_t *cr = cairo_create (pixel);

  GTK_WIDGET_GET_CLASS (widget)->snapshot (widget, snapshot);

  g_autoptr (GskRenderNode) node = gtk_snapshot_free_to_node (snapshot);
  cairo_translate (cr, -floor (point.x), -floor (point.y));
  gsk_render_node_draw (node, cr);
  cairo_destroy (cr);

  const TwColor color = *(const uint32_t *) cairo_image_surface_get_data (pixel) & 0xffffff;
  cairo_surface_destroy (pixel);
  return color;
}
