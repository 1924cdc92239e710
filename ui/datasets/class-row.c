/* A list row for one class of a dataset. */
#include "ui/datasets/class-row.h"

#include "ui/render/heatmap.h"
#include "ui/widgets/cursor-keys.h"

constexpr int THUMBNAIL_COUNT = 8;
constexpr int THUMBNAIL_SIZE = 36;
constexpr int THUMBNAIL_STRIDE = 40;
constexpr int PREVIEW_VALUE_COUNT = 8;

typedef struct
{
  TwWorkspace *workspace; /* borrowed; the list holds a reference */
  TwDataset *dataset;
  int label;
  int64_t train_count, test_count;
  int64_t sample_indices[THUMBNAIL_COUNT]; /* the class's first training samples */
  int cursor;                              /* index of the thumbnail with the keyboard cursor */
} ClassRowData;

static void
class_row_data_free (gpointer data)
{
  tw_dataset_unref (((ClassRowData *) data)->dataset);
  g_free (data);
}

void
tw_paint_sample (const TwPainter *painter, const TwTensor *sample, TwRect area)
{
  const int64_t *const sizes = sample->shape.dims;
  g_autoptr (TwTensor) batch = sample->shape.rank == 3
                                   ? tw_tensor_new_view (sample, 0, TW_SHAPE (1, sizes[0], sizes[1], sizes[2]))
                                   : tw_tensor_ref (sample);
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&batch->shape, TW_LAYOUT_SAMPLES, 0);
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (batch, &grid);
  const TwRect rect = tw_tiling_fit (&grid, 1, area, 0, 0, area.width).first_tile;

  cairo_save (painter->cr);
  tw_paint_rounded_path (painter, rect, MIN (4, MIN (rect.width, rect.height) / 2));
  cairo_clip (painter->cr);
  tw_paint_image (painter, heatmap, rect);
  cairo_restore (painter->cr);
}

static void
draw_thumbnails (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const ClassRowData *const class = data;
  const TwPainter painter = tw_painter_from_cairo (cr);

  for (int i = 0; i < MIN (class->train_count, THUMBNAIL_COUNT); i++)
    {
      g_autoptr (TwTensor) sample = tw_samples_get_image (&class->dataset->train, class->sample_indices[i]);

      tw_paint_sample (&painter, sample, (TwRect) { i * THUMBNAIL_STRIDE, 0, THUMBNAIL_SIZE, THUMBNAIL_SIZE });
      if (i == class->cursor && gtk_widget_has_visible_focus (GTK_WIDGET (area)))
        tw_paint_outline (&painter,
                          (TwRect) { i * THUMBNAIL_STRIDE + 1.5, 1.5, THUMBNAIL_SIZE - 3, THUMBNAIL_SIZE - 3 }, 3,
                          painter.theme->pin, 3);
    }
}

static void
feed_sample (gpointer data)
{
  const ClassRowData *const class = data;
  const int i = class->cursor;

  if (i >= MIN (class->train_count, THUMBNAIL_COUNT))
    return;

  g_autoptr (TwTensor) sample = tw_samples_get_image (&class->dataset->train, class->sample_indices[i]);
  g_autofree char *name = g_strdup_printf (_ ("Training sample · label %s"), class->dataset->class_names[class->label]);
  tw_input_sample_show_image (tw_workspace_get_input_sample (class->workspace), sample, name);
}

static void
move_cursor (gpointer data, TwGridPosition delta)
{
  ClassRowData *const class = data;

  class->cursor = (int) MAX (MIN (class->cursor + delta.column, MIN (class->train_count, THUMBNAIL_COUNT) - 1), 0);
}

static const TwCursorKeys cursor_keys = { move_cursor, feed_sample };

static void
on_released (GtkGestureClick *click, int n_press, double x, double y, ClassRowData *class)
{
  if (x < 0)
    return;
  class->cursor = (int) (x / THUMBNAIL_STRIDE);
  feed_sample (class);
}

static GtkWidget *
create_thumbnails (const ClassRowData *class)
{
  GtkWidget *area = g_object_new (GTK_TYPE_DRAWING_AREA, "content-width",
                                  THUMBNAIL_COUNT * THUMBNAIL_STRIDE - (THUMBNAIL_STRIDE - THUMBNAIL_SIZE),
                                  "content-height", THUMBNAIL_SIZE, "valign", GTK_ALIGN_CENTER, "tooltip-text",
                                  _ ("Click an image to feed it to the network"), NULL);
  GtkGesture *click = gtk_gesture_click_new ();
  ClassRowData *data_copy = g_memdup2 (class, sizeof *class);

  data_copy->dataset = tw_dataset_ref (class->dataset);
  gtk_drawing_area_set_draw_func (GTK_DRAWING_AREA (area), draw_thumbnails, data_copy, class_row_data_free);
  g_signal_connect (click, "released", G_CALLBACK (on_released), data_copy);
  gtk_widget_add_controller (area, GTK_EVENT_CONTROLLER (click));
  tw_widget_add_cursor_keys (area, &cursor_keys, data_copy);
  tw_widget_set_accessible_name (area, _ ("Samples"));
  return area;
}

/* Shows the first values of the class's first table row. */
static GtkWidget *
create_value_preview (const ClassRowData *class)
{
  g_autoptr (TwTensor) sample = tw_samples_get_image (&class->dataset->train, class->sample_indices[0]);
  g_autoptr (GString) text = g_string_new (NULL);

  for (int64_t i = 0; i < MIN (sample->size, PREVIEW_VALUE_COUNT); i++)
    g_string_append_printf (text, "%s   ", tw_format_number (tw_tensor_get_real (sample, i), 4).text);
  g_string_append (text, sample->size > PREVIEW_VALUE_COUNT ? "…" : "");
  return g_object_new (GTK_TYPE_LABEL, "label", g_strchomp (text->str), "ellipsize", PANGO_ELLIPSIZE_END, "css-classes",
                       (const char *const[]) { "numeric", "dim-label", NULL }, NULL);
}

static GtkWidget *
create_row (const ClassRowData *class)
{
  g_autofree char *count_text =
      class->dataset->has_test_split
          ? g_strdup_printf (_ ("%s to train · %s to test"), tw_format_count (class->train_count).text,
                             tw_format_count (class->test_count).text)
          : g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s sample", "%s samples", (gulong) class->train_count),
                             tw_format_count (class->train_count).text);
  AdwActionRow *row = g_object_new (ADW_TYPE_ACTION_ROW, "use-markup", FALSE, "subtitle", count_text, NULL);

  adw_preferences_row_set_title (ADW_PREFERENCES_ROW (row), class->dataset->class_names[class->label]);
  if (class->train_count > 0)
    adw_action_row_add_suffix (row, tw_dataset_is_table (class->dataset) ? create_value_preview (class)
                                                                         : create_thumbnails (class));
  return GTK_WIDGET (row);
}

void
tw_class_rows_append (GtkListBox *list, TwWorkspace *workspace, int limit)
{
  TwDataset *const dataset = tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (workspace));
  g_autofree ClassRowData *classes = g_new0 (ClassRowData, dataset->class_count);

  for (int64_t i = 0; i < dataset->train.count; i++)
    {
      ClassRowData *const class = &classes[tw_samples_get_label (&dataset->train, i)];

      if (class->train_count < THUMBNAIL_COUNT)
        class->sample_indices[class->train_count] = i;
      class->train_count++;
    }
  for (int64_t i = 0; i < dataset->test.count; i++)
    classes[tw_samples_get_label (&dataset->test, i)].test_count++;
  for (int label = 0; label < MIN (dataset->class_count, limit); label++)
    {
      classes[label].workspace = workspace;
      classes[label].dataset = dataset;
      classes[label].label = label;
      gtk_list_box_append (list, create_row (&classes[label]));
    }
}
