/* PDF handouts of a run or a lesson. */
#include "ui/lessons/pdf-export.h"

#include "ui/files/export-image.h"
#include "ui/files/save.h"
#include "ui/lessons/pane-capture.h"
#include "ui/render/image-export.h"
#include "ui/render/slides.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-window.h"

#include <string.h>

/* A pane needs one frame to be laid out, and another to be drawn. */
constexpr int FRAMES_BEFORE_CAPTURE = 3;

static char *
describe_result (const char *path, guint page_count)
{
  g_autofree char *name = g_filename_display_basename (path);

  return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%u page has been exported as “%s”.",
                                       "%u pages have been exported as “%s”.", page_count),
                          page_count, name);
}

/* An export that is waiting for its snapshots. */
typedef struct
{
  TwWorkspace *workspace;
  TwDiagram *diagram;
  char *path;
} PassExport;

static bool
draw_pass (const TwImageExportJob *job, GError **error)
{
  return tw_export_pass (job->path, job->diagram, job->data, error);
}

static void
on_run_recorded (GObject *, GAsyncResult *result, gpointer data)
{
  g_autofree PassExport *request = data;
  g_autoptr (TwWorkspace) workspace = request->workspace;
  GPtrArray *snapshots = tw_worker_record_run_finish (result);

  tw_files_start_image_export (workspace, (TwImageExportJob) { draw_pass, request->path, request->diagram,
                                                               describe_result (request->path, snapshots->len),
                                                               snapshots, (GDestroyNotify) g_ptr_array_unref });
}

void
tw_lessons_write_pass (GtkWindow *window, const char *path)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (workspace));
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) page_steps = NULL;

  if (!tw_session_proxy_is_settled (tw_workspace_get_session_proxy (workspace))
      || tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_RUNNING)
    tw_fail (&error, TW_ERROR_FAILED_PRECONDITION, _ ("Wait for the run to end, or pause training, and export again."));
  else
    page_steps = tw_pass_list_page_positions (
        diagram, tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace)), &error);
  if (page_steps == NULL)
    {
      tw_workspace_report_error (workspace, error);
      return;
    }

  const PassExport request = { g_object_ref (workspace),
                               tw_diagram_new (diagram->lowering, diagram->document, diagram->scope), g_strdup (path) };
  request.diagram->sample = diagram->sample;
  request.diagram->scale_mode = diagram->scale_mode;
  tw_worker_record_run_async (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (workspace)), page_steps,
                              on_run_recorded, g_memdup2 (&request, sizeof request));
}

/* State of a lesson export, which plays each scene and records a page. */
typedef struct
{
  char *path;
  uint64_t document_generation;
  int initial_scene_index;
  int frame_count;  /* since the scene finished loading */
  GPtrArray *pages; /* of recording surfaces */
  bool was_dark;
  AdwColorScheme scheme; /* restored afterwards if was_dark */
} PdfExportJob;

static void
pdf_export_job_free (gpointer data)
{
  PdfExportJob *job = data;

  if (job->was_dark)
    adw_style_manager_set_color_scheme (adw_style_manager_get_default (), job->scheme);
  g_free (job->path);
  g_ptr_array_unref (job->pages);
  g_free (job);
}

static char *
make_title (const TwEditor *editor)
{
  char *name = tw_editor_get_name (editor);
  char *const dot = tw_editor_get_path (editor) != NULL ? strrchr (name, '.') : NULL;

  if (dot != NULL && dot != name)
    *dot = '\0';
  return name;
}

static cairo_surface_t *
record_page (GtkWindow *window)
{
  const TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (workspace));
  const TwLessonPlayer *const lesson = tw_workspace_get_lesson_player (workspace);
  const TwViewState *const view = tw_workspace_get_view_state (workspace);
  g_autofree char *title = make_title (tw_workspace_get_editor (workspace));
  const TwSlide slide = {
    title,
    tw_document_get_caption (document, tw_lesson_player_get_scene_index (lesson)),
    tw_lesson_player_get_scene_index (lesson) + 1,
    tw_document_count_scenes (document),
    tw_view_state_get_diagram (view),
    { tw_view_state_get_selected_set (view), .pinned = tw_view_state_get_pinned_element (view),
      .receptive_field = tw_view_state_get_receptive_field (view) },
    tw_lesson_player_get_scene (lesson) != NULL ? tw_lesson_player_get_scene (lesson)->frame : (TwRect) {},
    tw_lesson_player_get_scene (lesson) != NULL && tw_lesson_player_get_scene (lesson)->pane != NULL,
  };
  cairo_surface_t *page = cairo_recording_surface_create (
      CAIRO_CONTENT_COLOR_ALPHA, &(cairo_rectangle_t) { 0, 0, TW_SLIDE_SIZE.x, TW_SLIDE_SIZE.y });
  const TwPainter painter = tw_painter_from_cairo (cairo_create (page));
  const TwRect figure = tw_paint_slide (&painter, &slide);

  if (slide.has_figure)
    tw_paint_pane_figure (&painter, tw_workspace_window_get_pane_widget (window), figure);
  cairo_destroy (painter.cr);
  return page;
}

static void
draw_pages (const TwPainter *painter, gconstpointer data)
{
  const GPtrArray *const pages = data;

  for (guint i = 0; i < pages->len; i++)
    {
      cairo_set_source_surface (painter->cr, pages->pdata[i], 0, 0);
      cairo_paint (painter->cr);
      cairo_show_page (painter->cr);
    }
}

static gboolean
on_frame (GtkWidget *window, GdkFrameClock *clock, gpointer data)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (GTK_WINDOW (window));
  PdfExportJob *const job = data;
  g_autoptr (GError) error = NULL;

  if (tw_editor_get_generation (tw_workspace_get_editor (workspace)) != job->document_generation
      || tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) != (int) job->pages->len)
    {
      tw_workspace_show_message (workspace,
                                 _ ("The lesson was not exported, because the window went on to something else."));
      return G_SOURCE_REMOVE;
    }
  if (tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (workspace))
      || tw_feature_map_options_is_analyzing (tw_workspace_get_feature_map_options (workspace))
      || ++job->frame_count < FRAMES_BEFORE_CAPTURE)
    return G_SOURCE_CONTINUE;

  job->frame_count = 0;
  g_ptr_array_add (job->pages, record_page (GTK_WINDOW (window)));
  if ((int) job->pages->len < tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (workspace))))
    {
      tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace), (int) job->pages->len);
      return G_SOURCE_CONTINUE;
    }
  g_autofree char *message = describe_result (job->path, job->pages->len);
  if (tw_export_drawing (job->path, TW_SLIDE_SIZE, draw_pages, job->pages, &error))
    tw_workspace_show_message (workspace, "%s", message);
  else
    tw_workspace_report_error (workspace, error);
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace),
                               CLAMP (job->initial_scene_index, 0, (int) job->pages->len - 1));
  return G_SOURCE_REMOVE;
}

void
tw_lessons_write_lesson (GtkWindow *window, const char *path)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  AdwStyleManager *const style = adw_style_manager_get_default ();
  const PdfExportJob job = { g_strdup (path),
                             tw_editor_get_generation (tw_workspace_get_editor (workspace)),
                             tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)),
                             .pages = g_ptr_array_new_with_free_func ((GDestroyNotify) cairo_surface_destroy),
                             adw_style_manager_get_dark (style),
                             adw_style_manager_get_color_scheme (style) };

  /* Pages need the light style, and the panes draw in the window's style. */
  if (job.was_dark)
    adw_style_manager_set_color_scheme (style, ADW_COLOR_SCHEME_FORCE_LIGHT);
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (workspace), 0);
  gtk_widget_add_tick_callback (GTK_WIDGET (window), on_frame, g_memdup2 (&job, sizeof job), pdf_export_job_free);
}

static void
write_pass (GtkWindow *window, gpointer path)
{
  tw_lessons_write_pass (window, path);
}

static void
write_lesson (GtkWindow *window, gpointer path)
{
  tw_lessons_write_lesson (window, path);
}

static void
on_pass_path_selected (GtkWidget *window, const char *path)
{
  tw_files_write_with_extension (GTK_WINDOW (window), path, ".pdf", write_pass);
}

static void
on_lesson_path_selected (GtkWidget *window, const char *path)
{
  tw_files_write_with_extension (GTK_WINDOW (window), path, ".pdf", write_lesson);
}

static void
show_save_dialog (GtkWindow *window, const char *title, TwFileSelectedFunc callback)
{
  g_autofree char *name =
      tw_files_suggest_name (tw_workspace_get_editor (tw_workspace_window_get_workspace (window)), ".pdf");

  tw_file_dialog_show (GTK_WIDGET (window), &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SAVE, title, name },
                       callback);
}

void
tw_lessons_export_pass (GtkWindow *window)
{
  show_save_dialog (window, _ ("Export the Pass"), on_pass_path_selected);
}

void
tw_lessons_export_lesson (GtkWindow *window)
{
  show_save_dialog (window, _ ("Export the Lesson"), on_lesson_path_selected);
}
