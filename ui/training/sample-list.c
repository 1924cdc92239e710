/* Test samples as thumbnails in a popover. */
#include "ui/training/sample-list.h"

#include "engine/core/tensor-elements.h"
#include "ui/widgets/pane-utils.h"

constexpr int MAX_SAMPLES = 200;
constexpr int SAMPLES_PER_ROW = 8;
constexpr int THUMBNAIL_SIZE = 42;
constexpr int MAX_CONTENT_HEIGHT = 300;

/* The data of one thumbnail. It references its task, because training may switch tasks while the popover is open. */
typedef struct
{
  TwWorkspace *workspace;
  TwTask *task;
  int64_t index;
} Sample;

static void
sample_free (gpointer sample)
{
  tw_task_unref (((Sample *) sample)->task);
  g_free (sample);
}

char *
tw_task_get_class_name (const TwTask *task, int64_t index)
{
  return index < task->dataset->class_count ? g_strdup (task->dataset->class_names[index])
                                            : tw_document_get_class_name (task->lowering->document, index);
}

char *
tw_describe_confusion_cell (const TwTrainingState *state, int64_t true_class, int64_t predicted)
{
  const int64_t count = tw_evaluation_get_confusion_count (&state->evaluation, true_class, predicted);
  g_autofree char *true_name = tw_task_get_class_name (state->task, true_class);
  g_autofree char *predicted_name = tw_task_get_class_name (state->task, predicted);

  if (true_class == predicted)
    return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s test sample of “%s” was classified correctly",
                                         "%s test samples of “%s” were classified correctly", count),
                            tw_format_count (count).text, true_name);
  return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s test sample of “%s” was misclassified as “%s”",
                                       "%s test samples of “%s” were misclassified as “%s”", count),
                          tw_format_count (count).text, true_name, predicted_name);
}

static char *
describe_sample (const Sample *sample)
{
  g_autofree char *label =
      tw_task_get_class_name (sample->task, tw_samples_get_label (&sample->task->dataset->test, sample->index));

  return g_strdup_printf (_ ("Test sample %s · label %s"), tw_format_count (sample->index + 1).text, label);
}

static void
draw_thumbnail (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const Sample *const sample = data;
  const TwPainter painter = tw_painter_from_cairo (cr);
  const TwTensor *const images = sample->task->dataset->test.images;
  TwShape sample_shape = images->shape;

  sample_shape.dims[0] = 1;

  g_autoptr (TwTensor) image = tw_tensor_new_view (images, sample->index * tw_shape_size (&sample_shape), sample_shape);
  tw_paint_batch_image (&painter, image, 0, (TwRect) { 0, 0, width, height });
}

/* The task may have held out test samples that are not in the test split of the window's dataset. */
static void
on_clicked (GtkWidget *button, const Sample *sample)
{
  const TwSamples *const task_samples = &sample->task->original_dataset->test;
  const TwSamples *const window_samples =
      &tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (sample->workspace))->test;
  g_autoptr (TwTensor) image = tw_samples_get_image (task_samples, sample->index);
  g_autofree char *name = describe_sample (sample);

  gtk_popover_popdown (GTK_POPOVER (gtk_widget_get_ancestor (button, GTK_TYPE_POPOVER)));
  if (task_samples->images == window_samples->images
      && task_samples->variable_size_images == window_samples->variable_size_images)
    tw_input_sample_show_sample (tw_workspace_get_input_sample (sample->workspace), sample->index);
  else
    tw_input_sample_show_image (tw_workspace_get_input_sample (sample->workspace), image, name);
  tw_step_controller_start_run (tw_workspace_get_step_controller (sample->workspace), TW_POSITION_END);
}

static GtkWidget *
create_caption (const TwTask *task, int64_t true_class, int64_t predicted)
{
  g_autofree char *true_name = tw_task_get_class_name (task, true_class);
  g_autofree char *predicted_name = tw_task_get_class_name (task, predicted);
  g_autofree char *text =
      g_strdup_printf (g_utf8_strlen (true_name, -1) > 3 ? "%s\n→ %s" : "%s → %s", true_name, predicted_name);

  return g_object_new (GTK_TYPE_LABEL, "label", text, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 10,
                       "justify", GTK_JUSTIFY_CENTER, "css-classes", TW_NAMES ("caption"), NULL);
}

/* Takes ownership of sample. caption may be NULL. */
static GtkWidget *
create_sample_button (Sample *sample, GtkWidget *caption)
{
  GtkWidget *box = gtk_box_new (GTK_ORIENTATION_VERTICAL, 1);
  GtkWidget *area =
      g_object_new (GTK_TYPE_DRAWING_AREA, "content-width", THUMBNAIL_SIZE, "content-height", THUMBNAIL_SIZE, NULL);
  g_autofree char *name = describe_sample (sample);
  GtkWidget *button = g_object_new (GTK_TYPE_BUTTON, "child", box, "tooltip-text", name, "css-classes",
                                    TW_NAMES ("flat", "thumbnail"), NULL);

  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (area), draw_thumbnail, sample, sample_free);
  gtk_box_append (GTK_BOX (box), area);
  if (caption != NULL)
    gtk_box_append (GTK_BOX (box), caption);
  tw_widget_set_accessible_name (button, name);
  g_signal_connect (button, "clicked", G_CALLBACK (on_clicked), sample);
  return button;
}

/* As true_class, matches every misclassified sample. */
constexpr int ANY_MISTAKE = -1;

/* Returns the number of matching samples, which may exceed the number added. */
static int64_t
fill_grid (GtkGrid *grid, TwWorkspace *workspace, const TwTrainingState *state, int64_t true_class, int64_t predicted)
{
  const TwSamples *const samples = &state->task->dataset->test;
  int64_t count = 0;

  for (int64_t i = 0; i < samples->count; i++)
    {
      const int64_t label = tw_samples_get_label (samples, i);
      const int64_t prediction = tw_tensor_get_integer (state->evaluation.predictions, i);
      const bool is_match =
          true_class == ANY_MISTAKE ? label != prediction : label == true_class && prediction == predicted;

      if (is_match && count < MAX_SAMPLES)
        gtk_grid_attach (
            grid,
            create_sample_button (g_memdup2 (&(Sample) { workspace, tw_task_ref (state->task), i }, sizeof (Sample)),
                                  true_class == ANY_MISTAKE ? create_caption (state->task, label, prediction) : NULL),
            (int) count % SAMPLES_PER_ROW, (int) count / SAMPLES_PER_ROW, 1, 1);
      count += is_match;
    }
  return count;
}

static void
show_popover (GtkPopover *popover, const char *title, GtkWidget *grid, int64_t count)
{
  GtkBox *box = GTK_BOX (gtk_box_new (GTK_ORIENTATION_VERTICAL, 6));
  g_autofree char *hint =
      count > MAX_SAMPLES
          ? g_strdup_printf (_ ("These are the first %d. Click one to send it through the network."), MAX_SAMPLES)
          : g_strdup (_ ("Click one to send it through the network."));

  gtk_widget_set_halign (grid, GTK_ALIGN_CENTER);
  gtk_box_append (box, g_object_new (GTK_TYPE_LABEL, "label", title, "css-classes", TW_NAMES ("heading"), NULL));
  gtk_box_append (box, g_object_new (GTK_TYPE_SCROLLED_WINDOW, "child", grid, "hscrollbar-policy", GTK_POLICY_NEVER,
                                     "propagate-natural-width", TRUE, "propagate-natural-height", TRUE,
                                     "max-content-height", MAX_CONTENT_HEIGHT, NULL));
  gtk_viewport_set_scroll_to_focus (GTK_VIEWPORT (gtk_widget_get_parent (grid)), TRUE);
  gtk_box_append (box,
                  g_object_new (GTK_TYPE_LABEL, "label", hint, "css-classes", TW_NAMES ("caption", "dim-label"), NULL));
  gtk_popover_set_child (popover, GTK_WIDGET (box));
  gtk_popover_popup (popover);
  gtk_widget_child_focus (grid, GTK_DIR_TAB_FORWARD);
}

void
tw_sample_list_show_cell (GtkPopover *popover, TwWorkspace *workspace, const TwTrainingState *state, int64_t true_class,
                          int64_t predicted)
{
  g_autofree char *title = tw_describe_confusion_cell (state, true_class, predicted);
  GtkWidget *grid = gtk_grid_new ();

  show_popover (popover, title, grid, fill_grid (GTK_GRID (grid), workspace, state, true_class, predicted));
}

void
tw_sample_list_show_misclassified (GtkPopover *popover, TwWorkspace *workspace, const TwTrainingState *state)
{
  GtkWidget *grid = gtk_grid_new ();
  const int64_t count = fill_grid (GTK_GRID (grid), workspace, state, ANY_MISTAKE, ANY_MISTAKE);
  g_autofree char *title =
      g_strdup_printf (_ ("Misclassified %s of %s test samples: label → prediction"), tw_format_count (count).text,
                       tw_format_count (state->evaluation.count).text);

  show_popover (popover, title, grid, count);
}
