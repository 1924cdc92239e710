/* Editor for the document's preprocessing. */
#include "ui/datasets/preprocessing-page.h"

#include "ui/datasets/class-row.h"
#include "ui/files/load-class-names.h"
#include "ui/render/color-scale.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

/* More than fit on one line. */
constexpr int MAX_LISTED_CLASSES = 30;

struct _TwPreprocessingPage
{
  GtkBox parent;

  TwWorkspace *workspace;
  TwPreprocessing current;
  bool is_updating; /* the rows are being set from the document, not by the user */

  GtkDrawingArea *before, *after;
  GtkLabel *before_label, *after_label, *hint_label;
  GtkWidget *rows;
  AdwComboRow *preset, *resize_mode, *interpolation, *invert, *channels;
  AdwActionRow *classes;
  GtkEditable *crop_fraction, *scale, *mean, *stddev;
  GtkWidget *crop_fraction_row;
};

G_DEFINE_FINAL_TYPE (TwPreprocessingPage, tw_preprocessing_page, GTK_TYPE_BOX)

static bool
is_same_preprocessing (const TwPreprocessing *a, const TwPreprocessing *b)
{
  g_autoptr (json_t) a_json = tw_preprocessing_to_json (a);
  g_autoptr (json_t) b_json = tw_preprocessing_to_json (b);

  json_object_del (a_json, "origin");
  json_object_del (b_json, "origin");
  return json_equal (a_json, b_json);
}

/* Writes one number if all values are equal. A small scale is written as a fraction: 1/255. */
static char *
format_numbers (const double *values, int count)
{
  const bool are_same = count == 1 || (values[0] == values[1] && values[0] == values[2]);
  const bool is_fraction = count == 1 && values[0] > 0 && values[0] < 0.1;
  GString *text = g_string_new (is_fraction ? "1/" : "");

  for (int i = 0; i < (are_same ? 1 : count); i++)
    {
      char number[G_ASCII_DTOSTR_BUF_SIZE];

      g_ascii_formatd (number, sizeof number, "%.8g", is_fraction ? 1 / values[i] : values[i]);
      g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", number);
    }
  return g_string_free (text, FALSE);
}

static bool
parse_number (const char *text, double *value)
{
  char *end = NULL;

  *value = g_ascii_strtod (text, &end);
  if (end > text && *end == '/')
    *value /= g_ascii_strtod (end + 1, &end);
  return end > text && *end == '\0' && isfinite (*value);
}

/* Leaves values unchanged if the entry still shows them, because the displayed text may be rounded. */
static bool
read_entry (GtkEditable *entry, double *values, int count, bool may_be_zero)
{
  g_autofree char *current_text = format_numbers (values, count);
  g_autofree char *text = g_utf8_normalize (gtk_editable_get_text (entry), -1, G_NORMALIZE_NFKC);
  g_auto (GStrv) tokens = g_regex_split_simple ("[\\s,;]+", g_strstrip (g_strdelimit (text, "[]()", ' ')), 0, 0);
  const int token_count = (int) g_strv_length (tokens);
  bool is_valid = token_count == 1 || token_count == count;

  for (int i = 0; is_valid && i < count && !g_str_equal (text, current_text); i++)
    is_valid = parse_number (tokens[i % token_count], &values[i]) && (may_be_zero || values[i] != 0);
  if (!is_valid)
    gtk_widget_add_css_class (GTK_WIDGET (entry), "error");
  return is_valid;
}

static void
show_entry (GtkEditable *entry, const double *values, int count)
{
  g_autofree char *text = format_numbers (values, count);

  if (!g_str_equal (text, gtk_editable_get_text (entry)))
    gtk_editable_set_text (entry, text);
  gtk_widget_remove_css_class (GTK_WIDGET (entry), "error");
}

static void
show_rows (TwPreprocessingPage *self)
{
  const json_t *const json =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, "preprocessing");
  const bool has_pixels =
      tw_input_sample_get_image (tw_workspace_get_input_sample (self->workspace))->dtype == TW_UINT8;
  guint preset = 0;

  if (!tw_preprocessing_from_json (json, &self->current, NULL))
    self->current = TW_PREPROCESSING_DEFAULT;
  while (tw_presets[preset].name != NULL && !is_same_preprocessing (&tw_presets[preset].preprocessing, &self->current))
    preset++;

  self->is_updating = true;
  adw_combo_row_set_selected (self->preset, preset);
  adw_combo_row_set_selected (self->resize_mode, self->current.resize_mode);
  adw_combo_row_set_selected (self->invert, self->current.invert);
  adw_combo_row_set_selected (self->channels, self->current.channels);
  adw_combo_row_set_selected (self->interpolation, self->current.interpolation);
  gtk_widget_set_visible (GTK_WIDGET (self->interpolation), self->current.resize_mode != TW_RESIZE_DIGIT);
  gtk_widget_set_visible (self->crop_fraction_row, self->current.resize_mode == TW_RESIZE_CROP);
  show_entry (self->crop_fraction, &self->current.crop_fraction, 1);
  show_entry (self->scale, &self->current.scale, 1);
  show_entry (self->mean, self->current.mean, 3);
  show_entry (self->stddev, self->current.stddev, 3);
  gtk_widget_set_sensitive (self->rows, has_pixels);
  gtk_label_set_text (self->hint_label,
                      has_pixels ? _ ("The mean and the standard deviation can be three numbers, one for each channel.")
                                 : _ ("These samples are not pixels, so they are fed as they are."));
  self->is_updating = false;
}

static void
describe_tensor (GtkLabel *label, const TwTensor *tensor, int first_axis, const char *adjustments)
{
  const TwStatistics statistics = tw_statistics_compute (tensor);
  g_autofree char *text =
      g_strdup_printf (_ ("%s, from %s to %s\n%s"), tw_shape_format_label (&tensor->shape, first_axis).text,
                       tw_format_number (statistics.min, 3).text, tw_format_number (statistics.max, 3).text,
                       adjustments != NULL ? adjustments : "");

  gtk_label_set_text (label, g_strchomp (text));
}

static void
show_images (TwPreprocessingPage *self)
{
  const TwInputSample *const input = tw_workspace_get_input_sample (self->workspace);
  g_autofree char *adjustments = tw_preprocessing_flags_describe (tw_input_sample_get_adjustments (input));

  gtk_label_set_text (self->before_label, tw_shape_format_label (&tw_input_sample_get_image (input)->shape, 0).text);
  if (tw_input_sample_get_feed (input) != NULL)
    describe_tensor (self->after_label, tw_input_sample_get_feed (input), 1, adjustments);
  else
    gtk_label_set_text (self->after_label, _ ("The open graph has no input that takes this."));
  gtk_widget_queue_draw (GTK_WIDGET (self->before));
  gtk_widget_queue_draw (GTK_WIDGET (self->after));
}

static void
show_classes (TwPreprocessingPage *self)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (self->workspace));
  const size_t count = json_array_size (json_object_get (document->settings, "classes"));
  g_autoptr (GString) names = g_string_new (count == 0 ? _ ("From a text or JSON file") : "");

  for (size_t i = 0; i < MIN (count, MAX_LISTED_CLASSES); i++)
    {
      g_autofree char *name = tw_document_get_class_name (document, (int64_t) i);

      g_string_append_printf (names, "%s%s", i > 0 ? " · " : "", name);
    }
  adw_action_row_set_subtitle (self->classes, names->str);
}

static void
load_classes (GtkWidget *page, const char *path)
{
  tw_files_load_class_names (TW_PREPROCESSING_PAGE (page)->workspace, path);
}

static void
on_load_classes (GtkWidget *page)
{
  tw_file_dialog_show (page, &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Load Class Names") },
                       load_classes);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change & TW_CHANGE_DOCUMENT)
    show_classes (TW_PREPROCESSING_PAGE (widget));
  if (change & (TW_CHANGE_DOCUMENT | TW_CHANGE_INPUT))
    show_rows (TW_PREPROCESSING_PAGE (widget));
  if (change & TW_CHANGE_INPUT)
    show_images (TW_PREPROCESSING_PAGE (widget));
}

/* Preserves unknown keys, which a later release may have written. */
static void
apply_preprocessing (TwPreprocessingPage *self, const TwPreprocessing *preprocessing)
{
  if (self->is_updating || self->workspace == NULL || is_same_preprocessing (preprocessing, &self->current))
    return;

  json_t *const before =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, "preprocessing");
  json_t *after = json_is_object (before) ? json_copy (before) : json_object ();
  json_object_update_new (after, tw_preprocessing_to_json (preprocessing));
  json_object_del (after, "origin");
  tw_editor_set_setting (tw_workspace_get_editor (self->workspace), _ ("Change Preprocessing"), NULL, "preprocessing",
                         after);
}

static void
on_preset_selected (TwPreprocessingPage *self)
{
  const guint selected = adw_combo_row_get_selected (self->preset);

  if (selected != GTK_INVALID_LIST_POSITION && tw_presets[selected].name != NULL)
    apply_preprocessing (self, &tw_presets[selected].preprocessing);
}

static void
on_option_selected (TwPreprocessingPage *self)
{
  TwPreprocessing selected = self->current;

  if (self->workspace == NULL)
    return;
  selected.resize_mode = (TwResizeMode) adw_combo_row_get_selected (self->resize_mode);
  selected.interpolation = (TwInterpolation) adw_combo_row_get_selected (self->interpolation);
  selected.invert = (TwInvert) adw_combo_row_get_selected (self->invert);
  selected.channels = (TwChannelOrder) adw_combo_row_get_selected (self->channels);
  apply_preprocessing (self, &selected);
}

static void
on_numbers_entered (TwPreprocessingPage *self)
{
  TwPreprocessing entered = self->current;

  /* Focus also leaves an entry when the rows become insensitive and when the window is unmapped. */
  if (self->is_updating || !gtk_widget_get_mapped (GTK_WIDGET (self)))
    return;
  if (!read_entry (self->crop_fraction, &entered.crop_fraction, 1, false)
      || entered.crop_fraction < TW_MIN_CROP_FRACTION || entered.crop_fraction > 1)
    {
      gtk_widget_add_css_class (GTK_WIDGET (self->crop_fraction), "error");
      gtk_label_set_text (self->hint_label,
                          _ ("Not changed. The crop fraction is a number from 0.1 to 1, such as 224/256."));
    }
  else if (read_entry (self->scale, &entered.scale, 1, false) && read_entry (self->mean, entered.mean, 3, true)
           && read_entry (self->stddev, entered.stddev, 3, false))
    {
      apply_preprocessing (self, &entered);
      show_rows (self);
    }
  else
    gtk_label_set_text (self->hint_label,
                        _ ("Not changed. Type a number such as 0.5 or 1/255, or three for the mean or "
                           "the standard deviation. Only the mean can be zero."));
}

static void
draw_image (GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const TwPreprocessingPage *const self = data;
  const TwTensor *const tensor = area == self->before
                                     ? tw_input_sample_get_image (tw_workspace_get_input_sample (self->workspace))
                                     : tw_input_sample_get_feed (tw_workspace_get_input_sample (self->workspace));
  const TwPainter painter = tw_painter_from_cairo (cr);

  if (tensor != NULL)
    tw_paint_sample (&painter, tensor, (TwRect) { 0, 0, width, height });
}

static void
tw_preprocessing_page_class_init (TwPreprocessingPageClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("datasets/preprocessing-page.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, before);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, before_label);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, after);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, after_label);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, rows);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, preset);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, resize_mode);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, interpolation);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, crop_fraction);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, crop_fraction_row);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, invert);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, channels);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, scale);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, mean);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, stddev);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, hint_label);
  gtk_widget_class_bind_template_child (widget_class, TwPreprocessingPage, classes);
  gtk_widget_class_bind_template_callback (widget_class, on_load_classes);
  gtk_widget_class_bind_template_callback (widget_class, on_preset_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_option_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_numbers_entered);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwPreprocessingPage, workspace),
                                              on_changed);
}

static void
tw_preprocessing_page_init (TwPreprocessingPage *self)
{
  g_autoptr (GtkStringList) presets = gtk_string_list_new (NULL);

  gtk_widget_init_template (GTK_WIDGET (self));
  for (const TwPreset *preset = tw_presets; preset->name != NULL; preset++)
    gtk_string_list_append (presets, _ (preset->title));
  gtk_string_list_append (presets, _ ("Custom"));
  adw_combo_row_set_model (self->preset, G_LIST_MODEL (presets));
  gtk_drawing_area_set_draw_func (self->before, draw_image, self, NULL);
  gtk_drawing_area_set_draw_func (self->after, draw_image, self, NULL);
}
