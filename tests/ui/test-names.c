/* Window tests with a document whose names all look like markup, a mnemonic and a format string. Parsed as markup, a
 * name causes a GTK warning, which is fatal here; parsed as one of the others, its text changes. */
#include "tests/support/scratch.h"
#include "tests/ui/scenes.h"

#define NAME_PREFIX "<u>R&D"
#define SPECIAL_NAME NAME_PREFIX "_%s"

/* ' stands for ". */
#define DOCUMENT                                                                                                       \
  "{'format': 'tensorwalk', 'version': 1, 'title': '@ title', 'description': '@ description',"                         \
  " 'classes': ['@ 0', '@ 1', '@ 2', '@ 3', '@ 4', '@ 5', '@ 6', '@ 7', '@ 8', '@ 9'], 'nodes': ["                     \
  "{'name': '@ input', 'type': 'input'},"                                                                              \
  "{'name': '@ conv', 'type': 'convolution', 'attrs': {'filters': 2}, 'inputs': ['@ input']},"                         \
  "{'name': '@ group/@ dense', 'type': 'dense', 'inputs': ['@ conv']},"                                                \
  "{'name': '@ output', 'type': 'softmax', 'inputs': ['@ group/@ dense']}#]}"
#define INVALID_NODES                                                                                                  \
  ",{'name': '@ unknown', 'type': '@ type', 'attrs': {'@ key': '@ value'}, 'device': '@ device'},"                     \
  "{'name': '@ text', 'type': 'Const', 'attrs': {'value': '@ string'}},"                                               \
  "{'name': '@ loose', 'type': 'Relu'}"

static const char *
write_document (const char *extra_nodes)
{
  g_autoptr (GString) text = g_string_new (DOCUMENT);

  g_string_replace (text, "#", extra_nodes, 0);
  g_string_replace (text, "@", SPECIAL_NAME, 0);

  g_autoptr (GBytes) bytes = g_bytes_new (g_strdelimit (text->str, "'", '"'), text->len);
  return write_temp_file (SPECIAL_NAME " directory/" SPECIAL_NAME ".json", bytes);
}

static int
check_text (const char *text)
{
  int count = 0;

  for (const char *match = text; match != NULL && (match = strstr (match, "R&D")) != NULL; match++, count++)
    if (match - text < 3 || !g_str_has_prefix (match - 3, SPECIAL_NAME))
      g_error ("A name was altered in “%s”", text);
  return count;
}

/* Returns the number of names found, including those in closed menus. */
static int
check_widgets (GtkWidget *root)
{
  g_autoptr (GPtrArray) widgets = g_ptr_array_new ();
  int count = 0;

  g_ptr_array_add (widgets, root);
  for (guint i = 0; i < widgets->len; i++)
    {
      GtkWidget *const widget = widgets->pdata[i];

      count += check_text (gtk_widget_get_tooltip_text (widget));
      count += check_text (GTK_IS_LABEL (widget) ? gtk_label_get_text (GTK_LABEL (widget)) : NULL);
      for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
           child = gtk_widget_get_next_sibling (child))
        g_ptr_array_add (widgets, child);
    }
  return count;
}

static void
check_window (Driver *driver)
{
  wait_until_idle (driver);
  g_assert_cmpint (check_widgets (GTK_WIDGET (driver->window)), >, 0);
}

static void
activate_action (Driver *driver, const char *action)
{
  g_assert_true (gtk_widget_activate_action (GTK_WIDGET (driver->window), action, NULL));
  check_window (driver);
}

static GtkWindow *
find_dialog (const Driver *driver)
{
  g_autoptr (GList) windows = gtk_window_list_toplevels ();

  for (const GList *link = windows; link != NULL; link = link->next)
    if (link->data != driver->window && gtk_window_is_active (link->data))
      return link->data;
  return NULL;
}

static void
check_dialog (Driver *driver, const char *action)
{
  g_test_message ("%s", action);
  activate_action (driver, action);
  WAIT_FOR (find_dialog (driver) != NULL);
  WAIT_FOR (check_widgets (GTK_WIDGET (find_dialog (driver))) > 0);
  gtk_window_close (find_dialog (driver));
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (driver->window)));
}

static void
check_nodes_and_panes (Driver *driver)
{
  for (guint i = 0; i < tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->nodes->len; i++)
    {
      const TwDiagramNode *const diagram_node =
          tw_diagram_get_node (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace)), i);

      tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES (diagram_node->path));
      check_window (driver);
    }
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES (SPECIAL_NAME " conv"));
  tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace),
                             (TwElementRef) { get_diagram_node (driver, SPECIAL_NAME " conv")->output, 0 });
  for (const char *const *pane = TW_NAMES ("maps", "why", "weights", "gradients", "training", "problems");
       *pane != NULL; pane++)
    {
      tw_main_window_show_pane (driver->window, *pane);
      check_window (driver);
    }
}

static void
test_valid_network (void)
{
  g_autoptr (Driver) driver = driver_open (write_document (""));

  activate_action (driver, "win.run");
  check_nodes_and_panes (driver);
  for (const char *const *action = TW_NAMES ("win.preprocessing", "win.threshold", "win.override"); *action != NULL;
       action++)
    check_dialog (driver, *action);
  activate_action (driver, "win.mute");
  activate_action (driver, "win.breakpoint");
  activate_action (driver, "win.run");
  activate_action (driver, "win.remove-breakpoints");
  activate_action (driver, "win.remove-overrides");
  activate_action (driver, "win.walk");
  activate_action (driver, "win.run");
  check_nodes_and_panes (driver);

  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES (SPECIAL_NAME " group"));
  activate_action (driver, "win.enter");
  g_assert_nonnull (find_widget (SPECIAL_NAME " group"));
  add_scene (driver, SPECIAL_NAME " caption");
  check_dialog (driver, "win.new");
  activate_action (driver, "win.present");
  WAIT_FOR (find_widget (SPECIAL_NAME " caption") != NULL);
}

static void
test_problems (void)
{
  g_autoptr (Driver) driver = driver_open (write_document (INVALID_NODES));

  check_nodes_and_panes (driver);
  press_key ("<Control>f");
  type_text ("R&D");
  check_window (driver);
  press_key ("Escape");
  tw_main_window_open_file (driver->window, get_temp_path (SPECIAL_NAME " absent.twalk"));
  WAIT_FOR (driver->message != NULL && strstr (driver->message, "absent") != NULL);
  check_window (driver);
  g_assert_nonnull (find_widget (driver->message));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/names/valid-network", test_valid_network);
  g_test_add_func ("/names/problems", test_problems);
  return g_test_run ();
}
