/* Synchronizing the document's class names and recorded split with its dataset. */
#include "ui/model/dataset-loader-private.h"

#include "engine/datasets/class-mapping.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/datasets/split.h"

static int64_t
get_class_count (const TwDatasetLoader *self)
{
  return tw_editor_get_lowering (self->editor)->signature.class_count;
}

bool
tw_dataset_loader_has_document_dataset (const TwDatasetLoader *self)
{
  return !tw_dataset_loader_is_loading_document_source (self) && !tw_dataset_loader_is_dataset_missing (self);
}

/* Copies the dataset's class names into draft, unless they are numeric. */
static void
set_class_names (TwDocument *draft, const TwDataset *dataset, int64_t class_count)
{
  g_autoptr (TwDataset) matched = tw_dataset_match_classes (dataset, draft, class_count, NULL);

  if (matched != NULL && matched->class_count <= class_count && tw_dataset_has_class_names (matched))
    tw_document_set_class_names (draft, matched);
}

/* Removed names are restored when the class count matches again, because an edit such as Bypass is often temporary. */
static void
update_class_names (TwDatasetLoader *self, TwDocument *draft, bool is_opened)
{
  const int64_t class_count = get_class_count (self);

  if (tw_document_has_stale_class_names (draft, class_count))
    {
      json_decref (self->removed_class_names);
      self->removed_class_names = tw_document_steal_class_names (draft);
    }
  if (is_opened || class_count == 0 || json_object_get (draft->settings, "classes") != NULL)
    return;
  if ((int64_t) json_array_size (json_object_get (self->removed_class_names, "classes")) == class_count)
    json_object_update (draft->settings, self->removed_class_names);
  else if (tw_document_has_source (draft) && tw_dataset_loader_has_document_dataset (self))
    set_class_names (draft, self->dataset, class_count);
}

TwDocument *
tw_dataset_loader_amend_revision (TwDatasetLoader *self, TwChange change)
{
  const TwDocument *const document = tw_editor_get_document (self->editor);
  const bool is_opened = (change & TW_CHANGE_OPENED) != 0;
  g_autoptr (TwDocument) draft = tw_document_copy (document);

  if (is_opened)
    tw_dataset_loader_clear_document_state (self);
  if (is_opened || self->class_count != get_class_count (self))
    {
      update_class_names (self, draft, is_opened);
      g_clear_pointer (&self->recorded_dataset, tw_dataset_unref);
    }
  self->class_count = get_class_count (self);

  /* Undo does not revert training, so every revision gets the latest split. */
  if (self->split != NULL)
    json_object_set (draft->settings, TW_SPLIT_KEY, self->split);
  else if (is_opened && tw_document_has_source (draft))
    tw_document_migrate_split (draft);
  return json_equal (draft->settings, document->settings) ? NULL : g_steal_pointer (&draft);
}

void
tw_dataset_loader_clear_document_state (TwDatasetLoader *self)
{
  g_clear_pointer (&self->split, json_decref);
  g_clear_pointer (&self->recorded_dataset, tw_dataset_unref);
  g_clear_pointer (&self->removed_class_names, json_decref);
}

void
tw_dataset_loader_record_training_data (TwDatasetLoader *self)
{
  const TwDocument *const document = tw_editor_get_document (self->editor);
  const TwDataset *const dataset = self->dataset;

  if (dataset == self->recorded_dataset || !tw_document_has_source (document)
      || !tw_dataset_loader_has_document_dataset (self))
    return;
  tw_dataset_unref (self->recorded_dataset);
  self->recorded_dataset = tw_dataset_ref (dataset);

  g_autoptr (TwDocument) draft = tw_document_copy (document);
  tw_document_record_split (draft, dataset);
  set_class_names (draft, dataset, get_class_count (self));
  json_decref (self->split);
  self->split = json_incref (json_object_get (draft->settings, TW_SPLIT_KEY));
  if (!json_equal (draft->settings, document->settings))
    tw_editor_amend_revision (self->editor, draft);
}

GPtrArray *
tw_dataset_loader_list_class_mappings (const TwDatasetLoader *self)
{
  return tw_class_mappings_list (self->dataset, tw_editor_get_document (self->editor), get_class_count (self));
}

void
tw_dataset_loader_choose_class_mapping (TwDatasetLoader *self, guint index)
{
  g_autoptr (GPtrArray) mappings = tw_dataset_loader_list_class_mappings (self);

  if (index >= mappings->len)
    return;

  TwDocument *revision = tw_document_copy (tw_editor_get_document (self->editor));
  tw_document_set_class_mapping (revision, mappings->pdata[index]);
  tw_editor_apply_edit (self->editor, _ ("Choose Class Order"), NULL, revision, NULL);
}
