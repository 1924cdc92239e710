/* --preprocessing, --classes, --output and --output-kind, which take precedence over the evidence in a model's files.
 */
#pragma once

#include "app/commands/command.h"
#include "engine/evidence/evidence.h"

/* Include these in a command's options. */
/* clang-format off */
#define TW_IMAGE_OPTIONS                                                                                             \
  { "preprocessing", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, tw_image_options_parse,                        \
    N_ ("Input preprocessing: 0to1, -1to1, 0to255, imagenet, caffe or mnist"), N_ ("NAME") },                     \
  { "output", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, tw_image_options_parse,                               \
    N_ ("The tensor with the class scores, for a model with several outputs"), N_ ("NAME") },                          \
  { "output-kind", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, tw_image_options_parse,                          \
    N_ ("What that tensor holds: logits, probabilities or values"), N_ ("KIND") },                                     \
  { "classes", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, tw_image_options_parse,                              \
    N_ ("A text or JSON file with the names of the classes"), N_ ("FILE") }
/* clang-format on */

[[nodiscard]] gboolean tw_image_options_parse (const char *option, const char *value, gpointer data, GError **error);

/* Writes these options into the document of model, which was opened from path. Those of targets that no option gives
 * are then chosen from evidence, which may run the model: pass only what the command uses. */
[[nodiscard]] bool tw_image_options_apply (TwModel *model, const char *path, TwEvidenceTargets targets, GError **error);

/* tw_command_open_model(), then tw_edit_adapt_to_images() on an import, then tw_image_options_apply() for all
 * targets. */
[[nodiscard]] TwModel *tw_command_open_network (const char *name, GError **error);
