/* The list of dataset sources. */
#include "ui/datasets/dataset-list.h"

#include "ui/widgets/file-dialog.h"
#include "ui/widgets/workspace-property.h"

struct _TwDatasetList
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkListBox *catalog_list;
  GPtrArray *rows; /* of DatasetRow */
};

typedef struct
{
  const char *source;
  GtkImage *status_icon;
  GtkLabel *size_label;
} DatasetRow;

G_DEFINE_FINAL_TYPE (TwDatasetList, tw_dataset_list, GTK_TYPE_BOX)

static void
update_row (const DatasetRow *row, const char *source_in_use)
{
  const TwCatalogEntry *const entry = tw_catalog_entry_find (row->source);
  g_autofree char *path = entry != NULL ? tw_catalog_entry_locate (entry) : NULL;
  const bool is_absent = entry != NULL && path == NULL;
  const bool is_in_use = g_strcmp0 (row->source, source_in_use) == 0;

  gtk_image_set_from_icon_name (row->status_icon, is_absent   ? "folder-download-symbolic"
                                                  : is_in_use ? "object-select-symbolic"
                                                              : NULL);
  gtk_widget_set_tooltip_text (GTK_WIDGET (row->status_icon), is_absent   ? _ ("Download")
                                                              : is_in_use ? _ ("In Use")
                                                                          : NULL);
  gtk_widget_set_visible (GTK_WIDGET (row->size_label), is_absent);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDatasetList *const self = TW_DATASET_LIST (widget);

  for (guint i = 0; (change & (TW_CHANGE_DATA_TASK | TW_CHANGE_GRAPH)) && i < self->rows->len; i++)
    update_row (self->rows->pdata[i],
                tw_dataset_loader_has_dataset (tw_workspace_get_dataset_loader (self->workspace))
                    ? tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (self->workspace))->source
                    : NULL);
}

static void
on_catalog_row_activated (TwDatasetList *self, GtkListBoxRow *activated)
{
  const DatasetRow *const row = self->rows->pdata[gtk_list_box_row_get_index (activated)];

  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (self->workspace), row->source, true);
}

static void
select_dataset_path (GtkWidget *widget, const char *path)
{
  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (TW_DATASET_LIST (widget)->workspace), path, false);
}

static void
on_choose_directory (GtkWidget *self)
{
  tw_file_dialog_show (self,
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, _ ("Choose a Data Folder") },
                       select_dataset_path);
}

static void
on_choose_file (GtkWidget *self)
{
  tw_file_dialog_show (self, &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Choose a Data File") },
                       select_dataset_path);
}

static void
add_row (TwDatasetList *self, const char *source, const char *title, const char *summary, int64_t bytes)
{
  AdwActionRow *widget =
      g_object_new (ADW_TYPE_ACTION_ROW, "title", title, "subtitle", summary, "activatable", TRUE, NULL);
  g_autofree char *size = g_format_size ((guint64) bytes);
  const DatasetRow row = {
    source,
    GTK_IMAGE (gtk_image_new ()),
    g_object_new (GTK_TYPE_LABEL, "label", size, "css-classes", (const char *const[]) { "caption", "dim-label", NULL },
                  NULL),
  };

  adw_action_row_add_suffix (widget, GTK_WIDGET (row.size_label));
  adw_action_row_add_suffix (widget, GTK_WIDGET (row.status_icon));
  gtk_list_box_append (self->catalog_list, GTK_WIDGET (widget));
  g_ptr_array_add (self->rows, g_memdup2 (&row, sizeof row));
}

static void
tw_dataset_list_finalize (GObject *object)
{
  g_ptr_array_unref (TW_DATASET_LIST (object)->rows);
  G_OBJECT_CLASS (tw_dataset_list_parent_class)->finalize (object);
}

static void
tw_dataset_list_class_init (TwDatasetListClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_dataset_list_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("datasets/dataset-list.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwDatasetList, catalog_list);
  gtk_widget_class_bind_template_callback (widget_class, on_catalog_row_activated);
  gtk_widget_class_bind_template_callback (widget_class, on_choose_directory);
  gtk_widget_class_bind_template_callback (widget_class, on_choose_file);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwDatasetList, workspace), on_changed);
}

static void
tw_dataset_list_init (TwDatasetList *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  self->rows = g_ptr_array_new_with_free_func (g_free);
  add_row (self, TW_SOURCE_DIGITS, _ ("Bundled Digits"), _ ("5,000 of MNIST’s handwritten digits"), 0);
  for (const TwCatalogEntry *entry = tw_catalog_entries; entry->name != NULL; entry++)
    add_row (self, entry->name, entry->title, _ (entry->summary), tw_catalog_entry_get_size (entry));
}
