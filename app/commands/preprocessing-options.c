/* The options that override a model's signature: --preprocessing, --classes, --output and --output-kind. */
#include "app/commands/preprocessing-options.h"

#include "app/commands/dataset-option.h"
#include "engine/core/string-utils.h"
#include "engine/datasets/class-names.h"
#include "engine/datasets/preprocessing.h"
#include "engine/editing/edit.h"
#include "engine/lowering/network.h"

static const TwPreset *preset;
static char *classes_path, *output_name, *output_kind;

gboolean
tw_image_options_parse (const char *option, const char *value, gpointer data, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  if (!g_str_equal (option, "--preprocessing"))
    {
      char **const destination = g_str_equal (option, "--classes")  ? &classes_path
                                 : g_str_equal (option, "--output") ? &output_name
                                                                    : &output_kind;

      g_free (*destination);
      *destination = g_strdup (value);
      return TRUE;
    }
  for (preset = tw_presets; preset->name != NULL; preset++)
    {
      if (g_ascii_strcasecmp (preset->name, value) == 0)
        return TRUE;
      g_ptr_array_add (names, (gpointer) preset->name);
    }

  g_autofree char *list = tw_join_names ((const char *const *) names->pdata);
  return tw_fail_usage (error, _ ("--preprocessing expects one of %s, not “%s”."), list, value);
}

static bool
apply_class_file (TwDocument *draft, GError **error)
{
  g_autoptr (json_t) class_table = tw_class_names_read (classes_path, error);

  if (class_table == NULL)
    return false;
  tw_class_names_apply (class_table, draft);

  g_autoptr (TwLowering) lowering = tw_lower (draft);
  g_autofree char *warning = tw_class_names_check_count (class_table, tw_network_count_classes (lowering));
  if (warning != NULL)
    tw_print_notice ("%s", warning);
  return true;
}

static void
set_signature_key (TwModel *model, const char *key, const char *value)
{
  g_autoptr (TwDocument) previous = model->document;

  model->document = value != NULL ? tw_edit_set_signature (previous, key, value) : tw_document_ref (previous);
}

/* Fails immediately for an invalid option value, so that no command saves it. */
static bool
apply_output_options (TwModel *model, GError **error)
{
  if (output_name == NULL && output_kind == NULL)
    return true;
  set_signature_key (model, "output", output_name);
  set_signature_key (model, "output_kind", output_kind);

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  return lowering->signature.error == NULL || tw_signature_check_classifier (&lowering->signature, error);
}

bool
tw_image_options_apply (TwModel *model, const char *path, TwEvidenceTargets targets, GError **error)
{
  if (!apply_output_options (model, error))
    return false;

  g_autoptr (TwDocument) original = model->document;
  const guint printed_notice_count = model->warnings->len;

  model->document = tw_document_copy (original);
  if (preset != NULL)
    json_object_set_new (model->document->settings, "preprocessing", tw_preprocessing_to_json (&preset->preprocessing));
  if (classes_path != NULL && !apply_class_file (model->document, error))
    return false;
  tw_model_apply_evidence (model, path, targets, &tw_command_get_options ()->session);
  for (guint i = printed_notice_count; i < model->warnings->len; i++)
    tw_print_notice ("%s", (const char *) model->warnings->pdata[i]);
  return true;
}

TwModel *
tw_command_open_network (const char *name, GError **error)
{
  g_autoptr (TwModel) model = tw_command_open_model (name, error);

  if (model == NULL || !apply_output_options (model, error))
    return NULL;
  tw_command_remove_stale_class_names (model);
  if (!model->is_native)
    {
      g_autoptr (TwDocument) original = model->document;

      model->document = tw_edit_adapt_to_images (original);
    }
  return tw_image_options_apply (model, name, TW_EVIDENCE_ALL, error) ? g_steal_pointer (&model) : NULL;
}
