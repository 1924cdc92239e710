/* The device chooser. Loading drivers is slow, so devices are enumerated only when it is first opened. */
#include "ui/stepping/device-chooser.h"

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

/* A kernel in the driver's cache is ready within this interval, so it shows no progress. */
constexpr int POLL_INTERVAL_MS = 200;

struct _TwDeviceChooser
{
  GtkBox parent;

  TwWorkspace *workspace;
  bool has_enumerated;
  guint poll_source_id;

  GtkMenuButton *button;
  GtkLabel *progress, *note;
  GtkBox *device_list;
};

G_DEFINE_FINAL_TYPE (TwDeviceChooser, tw_device_chooser, GTK_TYPE_BOX)

/* All windows share the devices, and so all of them show the progress. */
static GSList *choosers;
static atomic_int n_compiled = -1; /* negative while nothing is being compiled */

static gboolean
poll_compile_progress (gpointer data)
{
  TwDeviceChooser *const self = data;
  const int compiled_count = n_compiled;

  gtk_widget_set_visible (GTK_WIDGET (self->progress), compiled_count >= 0);
  if (compiled_count < 0)
    {
      self->poll_source_id = 0;
      return G_SOURCE_REMOVE;
    }

  g_autofree char *text = g_strdup_printf (_ ("Compiling kernels: %d done"), compiled_count);
  gtk_label_set_text (self->progress, text);
  return G_SOURCE_CONTINUE;
}

static gboolean
start_progress_polling (gpointer)
{
  for (const GSList *link = choosers; link != NULL; link = link->next)
    {
      TwDeviceChooser *const self = link->data;

      if (self->poll_source_id == 0)
        self->poll_source_id = g_timeout_add (POLL_INTERVAL_MS, poll_compile_progress, self);
    }
  return G_SOURCE_REMOVE;
}

/* Called on a worker thread, which cannot send a snapshot until the driver returns. */
static void
on_compiling (const TwDevice *device, int compiled_count)
{
  n_compiled = compiled_count;
  if (compiled_count >= 0)
    g_idle_add (start_progress_polling, NULL);
}

static void
on_toggled (GtkCheckButton *radio_button, TwDeviceChooser *self)
{
  if (!gtk_check_button_get_active (radio_button))
    return;
  gtk_menu_button_popdown (self->button);
  tw_session_proxy_set_device (tw_workspace_get_session_proxy (self->workspace),
                               g_object_get_data (G_OBJECT (radio_button), "device"));
}

static void
add_device_row (TwDeviceChooser *self, const TwDevice *device)
{
  GtkWidget *const first = gtk_widget_get_first_child (GTK_WIDGET (self->device_list));
  GtkWidget *radio_button = gtk_check_button_new_with_label (device->name);

  gtk_check_button_set_group (GTK_CHECK_BUTTON (radio_button), first != NULL ? GTK_CHECK_BUTTON (first) : NULL);
  gtk_check_button_set_active (GTK_CHECK_BUTTON (radio_button),
                               device
                                   == tw_session_proxy_get_device (tw_workspace_get_session_proxy (self->workspace)));
  gtk_accessible_update_property (GTK_ACCESSIBLE (radio_button), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                  device->description, -1);
  g_object_set_data (G_OBJECT (radio_button), "device", (gpointer) device);
  g_signal_connect (radio_button, "toggled", G_CALLBACK (on_toggled), self);
  gtk_box_append (self->device_list, radio_button);
  gtk_box_append (self->device_list,
                  g_object_new (GTK_TYPE_LABEL, "label", device->description, "xalign", 0.0F, "wrap", TRUE,
                                "max-width-chars", 40, "margin-start", 28, "css-classes", TW_NAMES ("caption"), NULL));
}

static void
load_drivers (GTask *task, gpointer chooser, gpointer data, GCancellable *cancellable)
{
  g_task_return_pointer (task, (gpointer) tw_devices_list (), NULL);
}

static void
on_devices_loaded (GObject *chooser, GAsyncResult *result, gpointer data)
{
  const TwDevice *const *const devices = g_task_propagate_pointer (G_TASK (result), NULL);

  if (devices == NULL) /* the window has been closed */
    return;

  TwDeviceChooser *const self = TW_DEVICE_CHOOSER (chooser);
  for (const TwDevice *const *device = devices; *device != NULL; device++)
    add_device_row (self, *device);
  gtk_label_set_text (
      self->note,
      devices[1] != NULL
          ? _ ("This is the default device, for nodes that specify none. Ops that have no GPU kernel run on the CPU.")
          : _ ("No GPU was found. Tensorwalk needs the OpenCL driver for yours."));
}

static void
enumerate_devices (TwDeviceChooser *self)
{
  if (self->has_enumerated)
    return;

  g_autoptr (GTask) task = g_task_new (self, tw_workspace_get_cancellable (self->workspace), on_devices_loaded, NULL);
  self->has_enumerated = true;
  g_task_run_in_thread (task, load_drivers);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDeviceChooser *const self = TW_DEVICE_CHOOSER (widget);

  if (change & TW_CHANGE_DEVICE)
    gtk_menu_button_set_label (self->button,
                               tw_session_proxy_get_device (tw_workspace_get_session_proxy (self->workspace))->name);
}

static void
tw_device_chooser_dispose (GObject *object)
{
  choosers = g_slist_remove (choosers, object);
  g_clear_handle_id (&TW_DEVICE_CHOOSER (object)->poll_source_id, g_source_remove);
  G_OBJECT_CLASS (tw_device_chooser_parent_class)->dispose (object);
}

static void
tw_device_chooser_class_init (TwDeviceChooserClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_device_chooser_dispose;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("stepping/device-chooser.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwDeviceChooser, button);
  gtk_widget_class_bind_template_child (widget_class, TwDeviceChooser, progress);
  gtk_widget_class_bind_template_child (widget_class, TwDeviceChooser, note);
  gtk_widget_class_bind_template_child (widget_class, TwDeviceChooser, device_list);
  gtk_widget_class_bind_template_callback (widget_class, enumerate_devices);
  tw_devices_set_listener (on_compiling);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwDeviceChooser, workspace), on_changed);
}

static void
tw_device_chooser_init (TwDeviceChooser *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  choosers = g_slist_prepend (choosers, self);
}
