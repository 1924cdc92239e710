/* Property rows that do not depend on an item's type: name, device and fetch. */
#include "engine/devices/device.h"
#include "engine/editing/edit.h"
#include "engine/lowering/network.h"
#include "ui/model/value-parser.h"
#include "ui/properties/row-factories.h"

/* Fixed rather than enumerated, so that selecting a node loads no GPU driver. */
static const char *const default_devices[] = { "/cpu:0", "/gpu:0", NULL };

static bool
is_default_device (const char *name)
{
  return g_strv_contains (default_devices, name);
}

static char *
format_device (const TwPropertyRow *row)
{
  const char *const device = tw_property_row_get_item (row)->device;

  return g_strdup (device == NULL ? _ ("Automatic") : is_default_device (device) ? device : _ ("Other"));
}

static TwDocument *
parse_device (const TwPropertyRow *row, const char *text, GError **error)
{
  if (g_str_equal (text, _ ("Other")))
    return NULL;
  return tw_edit_set_device (tw_property_row_get_document (row), row->target.item,
                             is_default_device (text) ? text : NULL, error);
}

static gboolean
focus_control (gpointer row)
{
  gtk_widget_grab_focus (((TwPropertyRow *) row)->control);
  return G_SOURCE_REMOVE;
}

/* The next row is the entry for a custom device name. It is focused after the drop-down's popover has closed. */
static void
on_device_selected (TwPropertyRow *row, const char *text)
{
  GtkWidget *const name_row = gtk_widget_get_next_sibling (GTK_WIDGET (row));

  tw_property_rows_refresh (name_row);
  if (gtk_widget_get_visible (name_row))
    g_idle_add_full (G_PRIORITY_DEFAULT_IDLE, focus_control, g_object_ref (name_row), g_object_unref);
}

static char *
format_device_name (const TwPropertyRow *row)
{
  return g_strdup (tw_property_row_get_item (row)->device != NULL ? tw_property_row_get_item (row)->device : "");
}

static TwDocument *
parse_device_name (const TwPropertyRow *row, const char *text, GError **error)
{
  g_autofree char *name = g_strstrip (g_strdup (text));

  return tw_edit_set_device (tw_property_row_get_document (row), row->target.item, name, error);
}

static bool
is_custom_device (const TwPropertyRow *row)
{
  const TwPropertyRow *const device_row = (TwPropertyRow *) gtk_widget_get_prev_sibling (GTK_WIDGET (row));
  GtkStringObject *const selected = gtk_drop_down_get_selected_item (GTK_DROP_DOWN (device_row->control));

  return g_str_equal (gtk_string_object_get_string (selected), _ ("Other"));
}

/* A document may name a device of another machine, so this only warns and does not reject it. */
static void
warn_if_device_unavailable (TwPropertyRow *row)
{
  const char *const device = tw_property_row_get_item (row)->device;
  g_autoptr (GError) error = NULL;

  if (device != NULL && tw_device_find (device, &error) == NULL)
    tw_property_row_set_error (row, error->message);
}

void
tw_add_device_rows (GtkBox *box, TwPropertyTarget target)
{
  static const TwPropertyRowVTable device_vtable = { format_device, parse_device, .edited = on_device_selected };
  static const TwPropertyRowVTable device_name_vtable = { format_device_name, parse_device_name, is_custom_device,
                                                          warn_if_device_unavailable };
  GtkStringList *choices = gtk_string_list_new (TW_NAMES (_ ("Automatic")));

  gtk_string_list_splice (choices, 1, 0, default_devices);
  gtk_string_list_append (choices, _ ("Other"));
  gtk_box_append (box,
                  GTK_WIDGET (tw_property_row_new (&device_vtable, target, _ ("Device"),
                                                   gtk_drop_down_new (G_LIST_MODEL (choices), NULL), TW_ROW_BESIDE)));
  gtk_box_append (box, GTK_WIDGET (tw_property_row_new (&device_name_vtable, target, _ ("Device Name"),
                                                        tw_property_row_create_entry ("/gpu:1"), TW_ROW_BESIDE)));
}

static char *
format_fetched (const TwPropertyRow *row)
{
  return g_strdup (tw_property_row_get_item (row)->fetched ? "true" : "false");
}

static TwDocument *
parse_fetched (const TwPropertyRow *row, const char *text, GError **error)
{
  return tw_edit_set_fetched (tw_property_row_get_document (row), row->target.item, g_str_equal (text, "true"), error);
}

void
tw_add_fetch_row (GtkBox *box, TwPropertyTarget target)
{
  static const TwPropertyRowVTable vtable = { format_fetched, parse_fetched };
  GtkWidget *row = GTK_WIDGET (tw_property_row_new (&vtable, target, _ ("Fetch"), gtk_switch_new (), TW_ROW_BESIDE));

  gtk_widget_set_tooltip_text (row, _ ("A run computes only what the fetched nodes need. With none chosen, it "
                                       "fetches every output of the graph that changes no state."));
  gtk_box_append (box, row);
}

static char *
format_training_feed (const TwPropertyRow *row)
{
  return tw_value_format_attr (TW_ATTR_TENSOR,
                               json_object_get (tw_property_row_get_item (row)->attrs, TW_TRAINING_FEED));
}

static TwDocument *
parse_training_feed (const TwPropertyRow *row, const char *text, GError **error)
{
  const TwDType dtype = tw_attr_dtype (tw_property_row_get_item (row)->attrs, "dtype");
  g_autoptr (TwTensor) value = tw_value_parse_tensor (text, dtype, error);

  if (value == NULL)
    return NULL;

  TwDocument *revision = tw_document_copy (tw_property_row_get_document (row));
  json_object_set_new (tw_document_edit_item (revision, row->target.item)->attrs, TW_TRAINING_FEED,
                       tw_value_create_literal (value, dtype));
  return revision;
}

void
tw_add_training_feed_row (GtkBox *box, TwPropertyTarget target)
{
  static const TwPropertyRowVTable vtable = { format_training_feed, parse_training_feed };

  gtk_box_append (box, GTK_WIDGET (tw_property_row_new (&vtable, target, _ ("Feed in Training"),
                                                        tw_property_row_create_entry (NULL), TW_ROW_BESIDE)));
}

static const char *
get_path (const TwPropertyRow *row)
{
  return row->target.item != 0
             ? tw_property_row_get_item (row)->name
             : tw_view_state_get_active_node (tw_workspace_get_view_state (row->target.workspace))->path;
}

static char *
format_name (const TwPropertyRow *row)
{
  return g_strdup (tw_path_get_leaf (get_path (row)));
}

static TwDocument *
parse_name (const TwPropertyRow *row, const char *text, GError **error)
{
  return tw_edit_rename (tw_property_row_get_document (row), get_path (row), text, error);
}

/* The selection tracks an item by ID, but a group only by name. */
static void
select_renamed_group (TwPropertyRow *row, const char *text)
{
  g_autofree char *name = g_strstrip (g_strdup (text));
  g_autofree char *path =
      tw_path_join (tw_view_state_get_diagram (tw_workspace_get_view_state (row->target.workspace))->scope, name);

  if (row->target.item == 0)
    tw_view_state_select_paths (tw_workspace_get_view_state (row->target.workspace), TW_NAMES (path));
}

TwPropertyRow *
tw_name_row_new (TwPropertyTarget target)
{
  static const TwPropertyRowVTable vtable = { format_name, parse_name, .edited = select_renamed_group };

  return tw_property_row_new (&vtable, target, _ ("Name"), tw_property_row_create_entry (NULL), TW_ROW_BARE);
}

static char *
format_title (const TwPropertyRow *row)
{
  return g_strdup (tw_property_row_get_document (row)->title);
}

static TwDocument *
parse_title (const TwPropertyRow *row, const char *text, GError **error)
{
  g_autofree char *title = g_strstrip (g_strdup (text));

  return tw_edit_set_title (tw_property_row_get_document (row), title);
}

TwPropertyRow *
tw_title_row_new (TwPropertyTarget target)
{
  static const TwPropertyRowVTable vtable = { format_title, parse_title };

  return tw_property_row_new (&vtable, target, _ ("Title"), tw_property_row_create_entry (_ ("Untitled")), TW_ROW_BARE);
}
