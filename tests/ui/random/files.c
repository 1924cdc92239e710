/* File handling in the monkey test. The linker redirects the window's file chooser and download calls to these
 * stubs, so the test stays inside its temporary directory and off the network. GTK's URI launcher is stubbed too. */
#include "engine/core/error.h"
#include "engine/datasets/download.h"
#include "tests/support/scratch.h"
#include "tests/ui/random/monkey.h"
#include "ui/widgets/file-dialog.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

void stub_choose_file (GtkWidget *widget, const TwFileDialogOptions *options,
                       TwFileSelectedFunc callback) __asm__ ("__wrap_tw_file_dialog_show");
bool stub_download (const TwCatalogEntry *entry, const TwProgressMonitor *monitor,
                    GError **error) __asm__ ("__wrap_tw_catalog_entry_download");
void stub_add_pixbuf_formats (GtkFileFilter *filter) __asm__ ("__wrap_gtk_file_filter_add_pixbuf_formats");
void finish_surface_ignoring_leaks (cairo_surface_t *surface) __asm__ ("__wrap_cairo_surface_finish");
void real_finish (cairo_surface_t *surface) __asm__ ("__real_cairo_surface_finish");

/* The pending file dialog, if dialog_parent is set. */
static GtkWidget *dialog_parent;
static TwFileSelectedFunc dialog_callback;
static GtkFileChooserAction action;
static const char *extension;

void
stub_choose_file (GtkWidget *widget, const TwFileDialogOptions *options, TwFileSelectedFunc callback)
{
  const char *const dot = options->name != NULL ? strrchr (options->name, '.') : NULL;

  g_set_weak_pointer (&dialog_parent, widget);
  dialog_callback = callback;
  action = options->action;
  extension = g_intern_string (dot != NULL ? dot : "");
}

bool
stub_download (const TwCatalogEntry *entry, const TwProgressMonitor *monitor, GError **error)
{
  return tw_fail (error, TW_ERROR_UNAVAILABLE, "Downloads are disabled in the monkey test.");
}

/* cairo 1.16 leaks a 768-byte index whenever it embeds a Chinese font in a PDF (cairo_cff_font_read_cid_fontdict).
 * Its stack frames have no symbols, so a suppression would hide every leak of a cairo object. */
void
finish_surface_ignoring_leaks (cairo_surface_t *surface)
{
#ifdef __SANITIZE_ADDRESS__
  __lsan_disable ();
  real_finish (surface);
  __lsan_enable ();
#else
  real_finish (surface);
#endif
}

__attribute__ ((visibility ("default"))) void
g_app_info_launch_default_for_uri_async (const char *uri, GAppLaunchContext *context, GCancellable *cancellable,
                                         GAsyncReadyCallback callback, gpointer data)
{
  g_error ("the monkey activated a link to %s", uri);
}

/* GTK 4.8 leaks this filter rule, and the stubbed chooser does not need it. */
void
stub_add_pixbuf_formats (GtkFileFilter *filter)
{
}

void
cancel_chooser (void)
{
  g_clear_weak_pointer (&dialog_parent);
}

/* Picks any file that the test has saved or exported, regardless of the requested type. */
static const char *
pick_written_file (const Monkey *monkey)
{
  g_autoptr (GDir) directory = g_dir_open (get_temp_path ("files/"), 0, NULL);
  const char *selected = get_temp_path ("files/absent");
  const char *name = NULL;

  for (guint count = 1; (name = g_dir_read_name (directory)) != NULL; count++)
    if (has_chance_one_in (monkey, count))
      {
        g_autofree char *path = g_build_filename ("files", name, NULL);

        selected = get_temp_path (path);
      }
  return selected;
}

bool
respond_to_chooser (Monkey *monkey)
{
  g_autoptr (GtkWidget) widget =
      dialog_parent != NULL && gtk_widget_get_mapped (dialog_parent) ? g_object_ref (dialog_parent) : NULL;

  cancel_chooser ();
  if (widget == NULL || monkey->is_synchronous || has_chance_one_in (monkey, 8))
    return widget != NULL;

  g_autofree char *name =
      g_strdup_printf ("files/%u%s", get_random_index (monkey, 3), has_chance_one_in (monkey, 8) ? ".json" : extension);
  const char *const path = action == GTK_FILE_CHOOSER_ACTION_SAVE   ? get_temp_path (name)
                           : action == GTK_FILE_CHOOSER_ACTION_OPEN ? pick_written_file (monkey)
                                                                    : get_temp_path ("folder/");
  log_step (monkey, "choose %s", path);
  dialog_callback (widget, path);
  return true;
}

/* Copied because the monkey may overwrite it. */
static const char *
copy_test_file (const char *name)
{
  g_autoptr (GFile) original = g_file_new_for_path (g_test_get_filename (G_TEST_DIST, "data", name, NULL));
  g_autoptr (GBytes) bytes = g_file_load_bytes (original, NULL, NULL, NULL);

  g_assert_nonnull (bytes);
  return write_temp_file (name, bytes);
}

static const char *
pick_document (const Monkey *monkey)
{
  const char *const name = pick_random_string (
      monkey, TW_NAMES ("lenet", "lenet", "toolbox", "by-hand", "linear", "queue", "autoencoder", "lesson-1",
                        "lesson-2", "lesson-4", "lesson-5", "lesson-6", "lesson-7", "lesson-9", "every-layer.json",
                        "every-form.json", "paper.json", "version-1.twalk"));

  if (!monkey->is_synchronous && has_chance_one_in (monkey, 8))
    return pick_random_string (monkey, TW_NAMES ("lesson-3", "lesson-8", "resnet")); /* these are long-running */
  return strchr (name, '.') != NULL ? copy_test_file (name) : name;
}

void
open_document (Monkey *monkey)
{
  const bool is_dropped = !monkey->is_synchronous && has_chance_one_in (monkey, 4);
  const char *const path = is_dropped ? pick_written_file (monkey) : pick_document (monkey);
  const uint64_t generation = tw_editor_get_generation (tw_workspace_get_editor (monkey->workspace));

  log_step (monkey, "%s %s", is_dropped ? "drop" : "open", path);
  if (is_dropped)
    tw_main_window_open_file (monkey->window, path);
  else
    start_opening_model (monkey->workspace, path);
  WAIT_FOR (!monkey->is_synchronous
            || tw_editor_get_generation (tw_workspace_get_editor (monkey->workspace)) != generation);
}
