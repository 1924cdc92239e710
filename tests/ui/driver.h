/* Drives the main window with pointer and key events injected through the X server. Each function returns once the
 * window has handled its events. */
#pragma once

#include "tests/support/expect.h"
#include "tests/ui/open-model.h"
#include "ui/window/main-window.h"

typedef struct
{
  TwMainWindow *window;
  TwWorkspace *workspace;
  TwCanvas *canvas;
  char *message; /* the last message that the window showed */
} Driver;

/* Call instead of g_test_init(). */
void driver_init (int *argc, char ***argv);

/* Opens a window on a file or an example, or an empty one for NULL. driver_close() asserts that it is freed. */
Driver *driver_open (const char *model);
/* Like driver_open(), with config instead of the single-threaded default. */
Driver *driver_open_with (const char *model, const TwSessionConfig *config);
void driver_close (Driver *driver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Driver, driver_close)

/* Runs the main loop for the given time. */
void run_main_loop_for (guint milliseconds);

/* The timeout is one minute, because the machine may be under load. */
#define WAIT_FOR(condition)                                                                                            \
  for (const int64_t deadline = g_get_monotonic_time () + G_TIME_SPAN_MINUTE; !(condition); run_main_loop_for (5))     \
  g_assert_cmpint (g_get_monotonic_time (), <, deadline)

/* Waits until the worker has processed all commands and the window has been laid out afterwards. */
void wait_until_idle (Driver *driver);

/* Returns the first mapped match in any window. name is the text of a label or button, or else a tooltip prefix. */
GtkWidget *find_widget (const char *name);
GtkWidget *find_widget_of_type (GtkWidget *within, GType type);

/* By default, a button or key event that reaches no window of this process fails the test. */
void set_delivery_expected (bool is_expected);

/* Points are in the widget's coordinates. */
void move_pointer (GtkWidget *widget, TwPoint point);
void press_button (int button, bool down);
/* Releases button 1 right after a layout pass, when GTK queries the pointer position. */
void release_during_layout (GtkWidget *widget);
void click_at (GtkWidget *widget, TwPoint point);
void double_click_at (GtkWidget *widget, TwPoint point);
/* Waits for the named widget, then clicks it. */
void click_widget (const char *name);
void drag_pointer (GtkWidget *widget, TwPoint from, GtkWidget *target, TwPoint to);
/* Drags the NULL-terminated paths onto the canvas as a file manager does. Call at most once per process: GTK 4.8
 * leaks on each further drag. */
void drop_files (Driver *driver, const char *const *paths);

/* In gtk_accelerator_parse() syntax: "Return", "<Control>z". */
void press_key (const char *accelerator);
void send_key_event (guint key, bool down);
/* ASCII only. */
void type_text (const char *text);

/* The node must be in the scope in view. Returned points are in canvas coordinates. */
TwDiagramNode *get_diagram_node (const Driver *driver, const char *path);
TwPoint diagram_to_canvas (const Driver *driver, TwPoint diagram_point);
TwPoint get_title_position (const Driver *driver, const char *path);
TwPoint get_port_position (const Driver *driver, const char *path, bool is_input, int port);
/* Returns the tensor that the node displays, or NULL. */
const TwTensor *get_node_value (const Driver *driver, const char *path);

/* Renders widget and returns the color of the pixel at point. */
TwColor get_pixel_color (GtkWidget *widget, TwPoint point);
