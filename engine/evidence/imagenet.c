/* Recognizes an ImageNet classifier, and its preprocessing, by running the bundled photos.
 *
 * Each candidate preprocessing is scored by its cross-entropy, summed over the photos. A wrong range of values fails
 * outright, but a good model tolerates a similar one: ResNet-50 scores 0.011 under -1to1 and 0.024 under its own
 * preset. So the candidates are in order of how common they are, and a later one has to win by a margin. That also
 * bounds the cost, since a candidate is abandoned as soon as it cannot win. */
#include "engine/datasets/class-names.h"
#include "engine/datasets/photos.h"
#include "engine/evidence/sources.h"
#include "engine/io/file.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/predictor.h"

#include <math.h>
#include <string.h>

constexpr int64_t IMAGENET_CLASS_COUNT = 1000;
/* In nats. */
constexpr double LOSS_MARGIN = 0.25;
/* A photo counts as recognized from this total probability of its classes on. Chance is 0.003 at most. */
constexpr double MIN_RECOGNIZED_PROBABILITY = 0.2;
constexpr int MAX_UNRECOGNIZED_PHOTOS = 1;
/* Bounds the loss of one photo. */
constexpr double MIN_PROBABILITY = 1e-3;

/* The coffee is first, because it separates the presets best. */
static const struct
{
  TwPhoto photo;
  int class_count;
  int classes[3];
} labeled_photos[] = {
  { TW_PHOTO_COFFEE, 3, { 967, 968, 504 } }, /* espresso, cup, coffee mug */
  { TW_PHOTO_CAT, 3, { 281, 282, 285 } },    /* tabby, tiger cat, Egyptian cat */
  { TW_PHOTO_CAMERA, 2, { 872, 759 } },      /* tripod, reflex camera */
};

typedef struct
{
  const TwEvidenceSubject *subject;
  TwSession *session;
  GPtrArray *images; /* a TwTensor for each of labeled_photos */
} PhotoProbe;

static bool
has_imagenet_class_count (int64_t class_count)
{
  return class_count == IMAGENET_CLASS_COUNT || class_count == IMAGENET_CLASS_COUNT + 1;
}

json_t *
tw_imagenet_read_classes (int64_t class_count)
{
  json_t *class_table =
      has_imagenet_class_count (class_count) ? tw_class_names_read (TW_RESOURCES "imagenet/classes.txt", NULL) : NULL;

  if (class_table != NULL && class_count > IMAGENET_CLASS_COUNT)
    {
      json_array_insert_new (json_object_get (class_table, "classes"), 0, json_string ("background"));
      json_array_insert_new (json_object_get (class_table, "class_ids"), 0, json_string ("background"));
    }
  return class_table;
}

/* Lists differ in letter case, in underscores for spaces, and in how many lemmas they give. */
static bool
have_same_first_lemma (const char *name, const char *other_name)
{
  g_autofree char *lemma = g_strdelimit (g_strndup (name, strcspn (name, ",")), "_", ' ');
  g_autofree char *other_lemma = g_strdelimit (g_strndup (other_name, strcspn (other_name, ",")), "_", ' ');

  return g_ascii_strcasecmp (lemma, other_lemma) == 0;
}

void
tw_imagenet_add_class_ids (json_t *class_table)
{
  const size_t class_count = tw_class_names_get_count (class_table);
  g_autoptr (json_t) imagenet =
      json_object_get (class_table, "class_ids") == NULL ? tw_imagenet_read_classes ((int64_t) class_count) : NULL;
  size_t match_count = 0;

  for (size_t i = 0; imagenet != NULL && i < class_count; i++)
    match_count +=
        have_same_first_lemma (json_string_value (json_array_get (json_object_get (imagenet, "classes"), i)),
                               json_string_value (json_array_get (json_object_get (class_table, "classes"), i)));
  if (match_count * 100 > class_count * 99)
    json_object_set (class_table, "class_ids", json_object_get (imagenet, "class_ids"));
}

/* The total probability of the classes of labeled_photos[photo_index], or 0 if the model cannot be run. */
static double
compute_label_probability (const PhotoProbe *probe, const TwPreprocessing *preprocessing, guint photo_index)
{
  const TwLowering *const lowering = probe->subject->lowering;
  const int64_t first_class = probe->subject->class_count - IMAGENET_CLASS_COUNT;
  g_autoptr (TwTensor) outputs =
      tw_predictor_compute_scores (lowering, probe->session, preprocessing, probe->images->pdata[photo_index], NULL);
  double probabilities[IMAGENET_CLASS_COUNT + 1];
  double probability = 0;

  if (outputs == NULL)
    return 0;
  tw_prediction_compute_probabilities (&lowering->signature, outputs, 0, probabilities);
  for (int i = 0; i < labeled_photos[photo_index].class_count; i++)
    probability += probabilities[first_class + labeled_photos[photo_index].classes[i]];
  return isnan (probability) ? 0 : probability;
}

/* Returns INFINITY if the photos are not recognized, or if the loss is not below max_loss. */
static double
compute_loss (const PhotoProbe *probe, const TwPreprocessing *preprocessing, double max_loss)
{
  int unrecognized_count = 0;
  double loss = 0;

  for (guint i = 0; i < probe->images->len; i++)
    {
      const double probability = compute_label_probability (probe, preprocessing, i);

      loss -= log (CLAMP (probability, MIN_PROBABILITY, 1));
      unrecognized_count += probability < MIN_RECOGNIZED_PROBABILITY;
      if (unrecognized_count > MAX_UNRECOGNIZED_PHOTOS || loss >= max_loss)
        return INFINITY;
    }
  return loss;
}

/* Models whose file has its channels first come mostly from PyTorch, and the others from TensorFlow. */
static const char *const *
list_candidate_presets (const TwEvidenceSubject *subject)
{
  static const char *const pytorch_order[] = { "imagenet", "-1to1", "0to1", "caffe", "0to255", NULL };
  static const char *const tensorflow_order[] = { "-1to1", "imagenet", "0to1", "caffe", "0to255", NULL };
  const GArray *const file_tensors = tw_lowering_get_owner (subject->lowering, subject->input.node)->imported_tensors;
  const bool has_channels_first =
      file_tensors != NULL && g_array_index (file_tensors, TwImportedTensor, 0).layout == TW_DATA_LAYOUT_NHWC;

  return has_channels_first && subject->class_count == IMAGENET_CLASS_COUNT ? pytorch_order : tensorflow_order;
}

static const TwPreprocessing *
get_preset (const char *name)
{
  const TwPreset *preset = tw_presets;

  while (!g_str_equal (preset->name, name))
    preset++;
  return &preset->preprocessing;
}

/* Returns NULL if no preset is recognized. With accepts_any, returns the first that is. */
static const TwPreprocessing *
find_best_preset (const PhotoProbe *probe, bool accepts_any)
{
  const TwPreprocessing *best = NULL;
  double max_loss = INFINITY;

  for (const char *const *name = list_candidate_presets (probe->subject); *name != NULL && max_loss > 0; name++)
    {
      TwPreprocessing candidate = *get_preset (*name);

      /* All candidates see the same crop, since the framing of a photo changes the loss more than a similar range. */
      candidate.resize_mode = TW_RESIZE_CROP;
      candidate.crop_fraction = get_preset ("imagenet")->crop_fraction;

      const double loss = compute_loss (probe, &candidate, max_loss);
      if (isfinite (loss))
        {
          best = get_preset (*name);
          max_loss = accepts_any ? 0 : loss - LOSS_MARGIN;
        }
    }
  return best;
}

static GPtrArray *
read_labeled_photos (void)
{
  g_autoptr (GPtrArray) images = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref);

  for (size_t i = 0; i < G_N_ELEMENTS (labeled_photos); i++)
    {
      TwTensor *image = tw_photo_read (labeled_photos[i].photo, NULL);

      if (image == NULL)
        return NULL;
      g_ptr_array_add (images, image);
    }
  return g_steal_pointer (&images);
}

bool
tw_imagenet_recognize_photos (const TwEvidenceSubject *subject, const TwSessionConfig *config, bool is_known,
                              TwPreprocessing *preprocessing)
{
  if (subject->input.node == NULL || !has_imagenet_class_count (subject->class_count))
    return false;

  const TwSessionConfig probe_config = { .soft_placement = true, .threads = config->threads, .single_caller = true };
  g_autoptr (TwSession) session =
      tw_weights_open_session (subject->lowering, subject->model->variables, &probe_config, NULL);
  g_autoptr (GPtrArray) images = session != NULL ? read_labeled_photos () : NULL;
  const PhotoProbe probe = { subject, session, images };

  if (images == NULL)
    return false;
  if (is_known && isfinite (compute_loss (&probe, preprocessing, INFINITY)))
    return true;

  /* A known preprocessing may be the user's experiment with a wrong one. The class names apply all the same. */
  const TwPreprocessing *const best = find_best_preset (&probe, is_known);
  if (best != NULL && !is_known)
    *preprocessing = *best;
  return best != NULL;
}
