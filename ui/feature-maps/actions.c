/* Actions of the Feature Maps tab: view modes, and copying and saving values. */
#include "ui/feature-maps/actions.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/lowering/imported-tensor.h"
#include "ui/feature-maps/attribution-export.h"
#include "ui/feature-maps/attribution-pane.h"
#include "ui/feature-maps/feature-map-page.h"
#include "ui/files/export-image.h"
#include "ui/files/save.h"
#include "ui/render/image-export.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-window.h"

static void
set_mode (TwWorkspace *workspace, TwFeatureMapMode mode)
{
  tw_feature_map_options_set_mode (tw_workspace_get_feature_map_options (workspace), mode);
}

static void
show_feature_maps (TwWorkspace *workspace, bool checked)
{
  set_mode (workspace, TW_FEATURE_MAP_MODE_MAPS);
}

static bool
is_showing_feature_maps (const TwWorkspace *workspace)
{
  return tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace)) == TW_FEATURE_MAP_MODE_MAPS;
}

static void
show_attribution (TwWorkspace *workspace, bool checked)
{
  set_mode (workspace, checked ? TW_FEATURE_MAP_MODE_ATTRIBUTION : TW_FEATURE_MAP_MODE_MAPS);
}

static bool
is_showing_attribution (const TwWorkspace *workspace)
{
  return tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
         == TW_FEATURE_MAP_MODE_ATTRIBUTION;
}

static void
show_top_activations (TwWorkspace *workspace, bool checked)
{
  set_mode (workspace, checked ? TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS : TW_FEATURE_MAP_MODE_MAPS);
}

static bool
is_showing_top_activations (const TwWorkspace *workspace)
{
  return tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
         == TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS;
}

static void
sort_channels (TwWorkspace *workspace, bool checked)
{
  tw_feature_map_options_set_sorted (tw_workspace_get_feature_map_options (workspace), checked);
  set_mode (workspace, TW_FEATURE_MAP_MODE_MAPS);
}

static bool
is_sorting_channels (const TwWorkspace *workspace)
{
  return tw_feature_map_options_get_sorted (tw_workspace_get_feature_map_options (workspace));
}

static void
focus_slice_entry (GtkWindow *window, TwWorkspace *workspace)
{
  set_mode (workspace, TW_FEATURE_MAP_MODE_MAPS);
  tw_workspace_window_show_pane (window, "maps");
  tw_feature_map_page_focus_slice (tw_feature_map_page_find (window));
}

static bool
has_value (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return is_showing_feature_maps (workspace) && diagram_node != NULL && diagram_node->heatmap != NULL;
}

static bool
has_analysis (const TwWorkspace *workspace)
{
  return tw_attribution_pane_get_shown_analysis (workspace) != NULL;
}

static bool
has_shown_values (const TwWorkspace *workspace)
{
  return has_value (workspace) || has_analysis (workspace);
}

/* Whether a saliency map is shown beside a Grad-CAM map, which is the one that Save Values writes. */
static bool
has_separate_saliency_map (const TwWorkspace *workspace)
{
  const TwAnalysisJob *const analysis = tw_attribution_pane_get_shown_analysis (workspace);

  return analysis != NULL && analysis->attribution != NULL && analysis->attribution->cam != NULL;
}

static void
set_no_value_error (GError **error)
{
  tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("The node has no value now, so there is nothing to save."));
}

/* Applies the slice as NumPy would; channel sorting affects only the display. */
static TwTensor *
extract_values (const TwWorkspace *workspace, GError **error)
{
  const TwTensor *const value =
      has_value (workspace) ? tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->heatmap->tensor
                            : NULL;
  TwTensorSlice slice;

  if (has_analysis (workspace))
    return tw_attribution_export_values (workspace, error);
  if (value == NULL)
    {
      set_no_value_error (error);
      return NULL;
    }
  return tw_slice_parse (tw_feature_map_options_get_slice (tw_workspace_get_feature_map_options (workspace)),
                         &value->shape, &slice, error)
             ? tw_slice_extract (&slice, value, error)
             : NULL;
}

static void
copy_values (GtkWindow *window, TwWorkspace *workspace)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) values = extract_values (workspace, &error);
  g_autofree char *text = values != NULL ? tw_tensor_format_nested_lists (values, &error) : NULL;

  if (values == NULL || text == NULL)
    {
      tw_workspace_report_error (workspace, error);
      return;
    }
  gdk_clipboard_set_text (gtk_widget_get_clipboard (GTK_WIDGET (window)), text);
  tw_workspace_show_message (workspace,
                             g_dngettext (GETTEXT_PACKAGE, "Copied %s value.", "Copied %s values.", values->size),
                             tw_format_count (values->size).text);
}

static void
write_values (GTask *task, gpointer workspace, gpointer values, GCancellable *cancellable)
{
  GError *error = NULL;
  g_autoptr (GBytes) bytes = tw_npy_serialize (values, &error);

  if (bytes != NULL && tw_file_write (g_task_get_name (task), bytes, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

static void
on_values_written (GObject *workspace, GAsyncResult *result, gpointer application)
{
  const TwTensor *const values = g_task_get_task_data (G_TASK (result));
  g_autofree char *name = g_filename_display_basename (g_task_get_name (G_TASK (result)));
  g_autoptr (GError) error = NULL;

  if (g_task_propagate_boolean (G_TASK (result), &error))
    tw_workspace_show_message ((TwWorkspace *) workspace, _ ("Saved %s, with the shape %s."), name,
                               tw_shape_format (&values->shape).text);
  else
    tw_workspace_report_error ((TwWorkspace *) workspace, error);
  g_application_release (application);
}

/* Returns the layout of the active node's tensor relative to the file that it was imported from. */
static TwDataLayout
find_source_layout (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));
  const TwLoweredItem *const owner =
      has_value (workspace)
          ? tw_lowering_get_owner (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->lowering,
                                   diagram_node->forward_output.node)
          : NULL;

  for (guint i = 0; owner != NULL && owner->imported_tensors != NULL && i < owner->imported_tensors->len; i++)
    if (tw_output_equal (g_array_index (owner->imported_tensors, TwImportedTensor, i).output,
                         diagram_node->forward_output))
      return g_array_index (owner->imported_tensors, TwImportedTensor, i).layout;
  return TW_DATA_LAYOUT_NATIVE;
}

static bool
has_converted_layout (const TwWorkspace *workspace)
{
  return find_source_layout (workspace) != TW_DATA_LAYOUT_NATIVE;
}

static TwTensor *
extract_values_in_native_layout (const TwWorkspace *workspace, GError **error)
{
  g_autoptr (TwTensor) values = extract_values (workspace, error);

  if (values != NULL && values->shape.rank == 4)
    return tw_data_layout_to_file (find_source_layout (workspace), values, error);
  if (values != NULL)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("To be saved channels first, a slice has to keep all four axes: write 3:4 instead of 3."));
  return NULL;
}

static void
start_saving (GtkWindow *window, const char *path, TwTensor *(*extract) (const TwWorkspace *workspace, GError **error))
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  GApplication *const application = G_APPLICATION (gtk_window_get_application (window));
  g_autoptr (GError) error = NULL;
  TwTensor *values = extract (workspace, &error);

  if (values == NULL)
    {
      tw_workspace_report_error (workspace, error);
      return;
    }

  g_autoptr (GTask) task = g_task_new (workspace, NULL, on_values_written, application);
  g_application_hold (application);
  g_task_set_name (task, path);
  g_task_set_task_data (task, values, (GDestroyNotify) tw_tensor_unref);
  g_task_run_in_thread (task, write_values);
}

static void
write_as_shown (GtkWindow *window, gpointer path)
{
  start_saving (window, path, extract_values);
}

static void
write_in_native_layout (GtkWindow *window, gpointer path)
{
  start_saving (window, path, extract_values_in_native_layout);
}

void
tw_save_shown_values (GtkWidget *window, const char *path)
{
  tw_files_write_with_extension (GTK_WINDOW (window), path, ".npy", write_as_shown);
}

void
tw_save_shown_values_in_native_layout (GtkWidget *window, const char *path)
{
  tw_files_write_with_extension (GTK_WINDOW (window), path, ".npy", write_in_native_layout);
}

static TwTensor *
get_saliency (const TwWorkspace *workspace, GError **error)
{
  if (has_separate_saliency_map (workspace))
    return tw_tensor_ref (tw_attribution_pane_get_shown_analysis (workspace)->attribution->saliency);
  set_no_value_error (error);
  return NULL;
}

static void
write_saliency (GtkWindow *window, gpointer path)
{
  start_saving (window, path, get_saliency);
}

void
tw_save_shown_saliency (GtkWidget *window, const char *path)
{
  tw_files_write_with_extension (GTK_WINDOW (window), path, ".npy", write_saliency);
}

/* The suggested file name, without its extension. */
static char *
suggest_stem (const TwWorkspace *workspace, TwFileSelectedFunc callback)
{
  const TwAnalysisJob *const analysis = tw_attribution_pane_get_shown_analysis (workspace);

  if (analysis != NULL && analysis->statistics == NULL)
    return g_strdup (has_separate_saliency_map (workspace) && callback != tw_save_shown_saliency ? "grad-cam"
                                                                                                 : "saliency");

  const char *const title = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->title;
  if (analysis == NULL)
    return g_strdup (title);
  return g_strdup_printf ("%s-patches-%lld", title,
                          (long long) tw_attribution_pane_get_channel_index (workspace, analysis));
}

static void
show_save_dialog (GtkWindow *window, const TwWorkspace *workspace, const char *title, const char *extension,
                  TwFileSelectedFunc callback)
{
  g_autofree char *stem = suggest_stem (workspace, callback);
  g_autofree char *name = tw_file_name_from_text (stem, extension);

  tw_file_dialog_show (GTK_WIDGET (window), &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SAVE, title, name },
                       callback);
}

static void
save_values (GtkWindow *window, TwWorkspace *workspace)
{
  show_save_dialog (window, workspace, _ ("Save Values"), ".npy", tw_save_shown_values);
}

static void
save_values_in_native_layout (GtkWindow *window, TwWorkspace *workspace)
{
  show_save_dialog (window, workspace, _ ("Save Values"), ".npy", tw_save_shown_values_in_native_layout);
}

static void
save_saliency (GtkWindow *window, TwWorkspace *workspace)
{
  show_save_dialog (window, workspace, _ ("Save Values"), ".npy", tw_save_shown_saliency);
}

typedef struct
{
  const TwDiagramNode *node; /* belongs to the TwImageExportJob's diagram */
  TwTensorSliceView *slice_view;
} SliceExportJob;

static void
slice_export_job_free (gpointer slice_job)
{
  tw_tensor_slice_view_free (((SliceExportJob *) slice_job)->slice_view);
  g_free (slice_job);
}

static bool
write_slice_image (const TwImageExportJob *job, GError **error)
{
  const SliceExportJob *const slice_job = job->data;

  return tw_export_tensor_slice_view (job->path, job->diagram, slice_job->node, slice_job->slice_view, error);
}

void
tw_save_shown_feature_maps (GtkWidget *window, const char *path)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (GTK_WINDOW (window));
  const TwTensorSliceView *const slice_view = tw_feature_map_pane_get_slice_view (
      tw_feature_map_page_get_pane (tw_feature_map_page_find (GTK_WINDOW (window))));
  g_autofree char *name = g_filename_display_basename (path);
  g_autofree char *success_message = g_strdup_printf (_ ("Saved %s."), name);
  g_autoptr (GError) error = NULL;

  if (has_analysis (workspace))
    {
      tw_attribution_export_image (workspace, path, success_message);
      return;
    }
  if (!is_showing_feature_maps (workspace) || slice_view == NULL || slice_view->heatmap == NULL)
    {
      set_no_value_error (&error);
      tw_workspace_report_error (workspace, error);
      return;
    }

  TwDiagram *diagram = tw_diagram_copy (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace)));
  const SliceExportJob slice_job = {
    tw_diagram_find_node (diagram, tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->path),
    tw_tensor_slice_view_copy (slice_view)
  };
  tw_files_start_image_export (
      workspace, (TwImageExportJob) { write_slice_image, g_strdup (path), diagram, g_steal_pointer (&success_message),
                                      g_memdup2 (&slice_job, sizeof slice_job), slice_export_job_free });
}

static void
save_feature_maps (GtkWindow *window, TwWorkspace *workspace)
{
  show_save_dialog (window, workspace, _ ("Save as PNG, SVG or PDF"), ".png", tw_save_shown_feature_maps);
}

const TwAction tw_feature_map_actions[] = {
  { "show-maps", NULL, .set_checked = show_feature_maps, .is_checked = is_showing_feature_maps },
  { "show-evidence", "e", .set_checked = show_attribution, .is_checked = is_showing_attribution },
  { "show-patches", "<Shift>e", .set_checked = show_top_activations, .is_checked = is_showing_top_activations },
  { "sort-channels", NULL, .set_checked = sort_channels, .is_checked = is_sorting_channels },
  { "slice", "colon", .activate_with_window = focus_slice_entry },
  { "copy-values", "<Control><Shift>c", .activate_with_window = copy_values, .is_enabled = has_shown_values },
  { "save-values", NULL, .activate_with_window = save_values, .is_enabled = has_shown_values },
  { "save-saliency", NULL, .activate_with_window = save_saliency, .is_enabled = has_separate_saliency_map },
  { "save-values-as-in-file", NULL, .activate_with_window = save_values_in_native_layout,
    .is_enabled = has_converted_layout },
  { "save-maps", NULL, .activate_with_window = save_feature_maps, .is_enabled = has_shown_values },
  {},
};
