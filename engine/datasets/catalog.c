/* The catalog of downloadable datasets, and resolution of dataset sources. */
#include "engine/datasets/catalog.h"

#include "engine/datasets/preprocessing.h"
#include "engine/datasets/split.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"

/* Digit datasets range from scikit-learn's 8 pixels to LeNet-5's 32. Grayscale face models start at 48. */
constexpr int64_t MIN_DIGIT_SIDE = 8;
constexpr int64_t MAX_DIGIT_SIDE = 40;
/* A center crop keeps this fraction of the shorter side, or more: 224 of 256 pixels. */
constexpr double MIN_CROP_FRACTION = 0.875;

const TwCatalogEntry tw_catalog_entries[] = {
  {
      .name = "mnist",
      .title = "MNIST",
      .summary = N_ ("70,000 handwritten digits, by LeCun, Cortes and Burges"),
      .base_url = "https://ossci-datasets.s3.amazonaws.com/mnist",
      .files =
          (const TwRemoteFile[]) {
              { "train-images-idx3-ubyte.gz", 9912422,
                "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609" },
              { "train-labels-idx1-ubyte.gz", 28881,
                "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c" },
              { "t10k-images-idx3-ubyte.gz", 1648877,
                "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6" },
              { "t10k-labels-idx1-ubyte.gz", 4542, "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6" },
              { NULL },
          },
  },
  {
      .name = "fashion-mnist",
      .title = "Fashion-MNIST",
      .summary = N_ ("70,000 small images of clothes, by Zalando Research"),
      .base_url = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
      /* Debian's copies have other checksums, because it leaves the file's name out of the gzip header. */
      .files =
          (const TwRemoteFile[]) {
              { "train-images-idx3-ubyte.gz", 26421880,
                "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84" },
              { "train-labels-idx1-ubyte.gz", 29515,
                "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845" },
              { "t10k-images-idx3-ubyte.gz", 4422102,
                "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073" },
              { "t10k-labels-idx1-ubyte.gz", 5148, "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5" },
              { NULL },
          },
      .system_directory = "/usr/share/datasets/fashion-mnist",
      .class_names = (const char *const[]) { "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt",
                                             "Sneaker", "Bag", "Ankle boot", NULL },
  },
  {
      .name = "cifar-10",
      .title = "CIFAR-10",
      .summary = N_ ("60,000 tiny photographs, by Krizhevsky, Nair and Hinton"),
      .base_url = "https://www.cs.toronto.edu/~kriz",
      .files =
          (const TwRemoteFile[]) {
              { "cifar-10-binary.tar.gz", 170052171,
                "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd" },
              { NULL },
          },
  },
  {},
};

const TwCatalogEntry *
tw_catalog_entry_find (const char *name)
{
  for (const TwCatalogEntry *entry = tw_catalog_entries; entry->name != NULL; entry++)
    if (g_ascii_strcasecmp (entry->name, name) == 0)
      return entry;
  return NULL;
}

int64_t
tw_catalog_entry_get_size (const TwCatalogEntry *entry)
{
  int64_t size = 0;

  for (const TwRemoteFile *file = entry->files; file->name != NULL; file++)
    size += file->size;
  return size;
}

char *
tw_catalog_entry_get_directory (const TwCatalogEntry *entry)
{
  return g_build_filename (g_get_user_data_dir (), "tensorwalk", "datasets", entry->name, NULL);
}

/* A dataset that consists of one archive is opened as that file. */
static char *
locate_in_directory (const TwCatalogEntry *entry, const char *directory)
{
  for (const TwRemoteFile *file = entry->files; file->name != NULL; file++)
    {
      g_autofree char *path = g_build_filename (directory, file->name, NULL);

      if (!g_file_test (path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    }
  return g_build_filename (directory, entry->files[1].name == NULL ? entry->files[0].name : NULL, NULL);
}

char *
tw_catalog_entry_locate (const TwCatalogEntry *entry)
{
  g_autofree char *directory = tw_catalog_entry_get_directory (entry);
  char *path = entry->system_directory != NULL ? locate_in_directory (entry, entry->system_directory) : NULL;

  return path != NULL ? path : locate_in_directory (entry, directory);
}

/* Applies the catalog's name, title and class names to a catalog dataset, even if it was opened by path. */
static void
apply_catalog_names (TwDataset *dataset)
{
  for (const TwCatalogEntry *entry = tw_catalog_entries; entry->name != NULL; entry++)
    {
      g_autofree char *path = tw_catalog_entry_locate (entry);

      if (g_strcmp0 (path, dataset->source) != 0)
        continue;
      g_free (dataset->source);
      g_free (dataset->title);
      dataset->source = g_strdup (entry->name);
      dataset->title = g_strdup (entry->title);
      if (entry->class_names != NULL && (int) g_strv_length ((char **) entry->class_names) == dataset->class_count)
        {
          g_strfreev (dataset->class_names);
          dataset->class_names = g_strdupv ((char **) entry->class_names);
        }
      return;
    }
}

TwDataset *
tw_source_open (const char *source, const TwDatasetOptions *options, const TwProgressMonitor *monitor, GError **error)
{
  const TwCatalogEntry *const entry = tw_catalog_entry_find (source);
  g_autofree char *path = entry != NULL ? tw_catalog_entry_locate (entry) : g_strdup (source);

  if (g_str_equal (source, TW_SOURCE_DIGITS))
    return tw_dataset_new_digits (error);
  if (entry != NULL && path == NULL)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND,
               _ ("%s has not been downloaded. Get it in the Data window, or with “tensorwalk download %s”."),
               entry->title, entry->name);
      return NULL;
    }

  TwDataset *dataset = tw_dataset_open_full (path, options, monitor, error);
  if (dataset != NULL)
    apply_catalog_names (dataset);
  return dataset;
}

/* JSON strings are UTF-8, so a path that is not valid UTF-8 is stored as a URI. */
char *
tw_document_get_source (const TwDocument *document)
{
  const char *const source =
      json_string_value (json_object_get (json_object_get (document->settings, "data"), "source"));
  char *path = source != NULL ? g_filename_from_uri (source, NULL, NULL) : NULL;

  return path != NULL ? path : g_strdup (source != NULL ? source : TW_SOURCE_DIGITS);
}

bool
tw_document_has_source (const TwDocument *document)
{
  return json_is_string (json_object_get (json_object_get (document->settings, "data"), "source"));
}

const char *
tw_document_get_label_column (const TwDocument *document)
{
  return json_string_value (json_object_get (json_object_get (document->settings, "data"), "label"));
}

static bool
has_resize_mode (const TwDocument *document, TwResizeMode mode)
{
  TwPreprocessing preprocessing;

  return tw_preprocessing_from_json (json_object_get (document->settings, "preprocessing"), &preprocessing, NULL)
         && preprocessing.resize_mode == mode;
}

int64_t
tw_input_get_image_side (const TwLowering *lowering)
{
  const TwOutput input = lowering->signature.input;
  TwShape shape;

  if (input.node == NULL
      || !tw_preprocessing_find_shape (&lowering->signature.input_shape, &TW_SHAPE (1, 1, 3), &shape, NULL))
    return TW_DEFAULT_IMAGE_SIDE;

  const double fraction = has_resize_mode (lowering->document, TW_RESIZE_CROP) ? MIN_CROP_FRACTION : 1;
  return MAX ((int64_t) ((double) MAX (shape.dims[0], shape.dims[1]) / fraction), TW_DEFAULT_IMAGE_SIDE);
}

/* The basename identifies a source that has moved. */
TwDatasetOptions
tw_source_get_options (const char *source, const TwDocument *document, const TwLowering *lowering)
{
  g_autofree char *saved_source = tw_document_get_source (document);
  g_autofree char *saved_name = g_path_get_basename (saved_source);
  g_autofree char *name = g_path_get_basename (source);

  return (TwDatasetOptions) {
    .image_side = tw_input_get_image_side (lowering),
    .saved_label_column = tw_document_get_label_column (document),
    .is_saved_source = g_str_equal (name, saved_name),
  };
}

bool
tw_input_accepts_digits (const TwLowering *lowering)
{
  const TwOutput input = lowering->signature.input;
  TwShape shape;

  if (input.node == NULL)
    return true;
  if (!tw_preprocessing_find_shape (&lowering->signature.input_shape, &TW_SHAPE (28, 28, 1), &shape, NULL))
    return false;
  if (has_resize_mode (lowering->document, TW_RESIZE_DIGIT))
    return true;
  return shape.dims[2] == 1
         && (!tw_document_is_import (lowering->document)
             || (MIN (shape.dims[0], shape.dims[1]) >= MIN_DIGIT_SIDE
                 && MAX (shape.dims[0], shape.dims[1]) <= MAX_DIGIT_SIDE));
}

void
tw_document_set_source (TwDocument *draft, const char *source)
{
  json_t *const old_data = json_object_get (draft->settings, "data");
  json_t *data = json_is_object (old_data) ? json_copy (old_data) : json_object ();
  g_autofree char *text =
      g_utf8_validate (source, -1, NULL) ? g_strdup (source) : g_filename_to_uri (source, NULL, NULL);

  tw_document_migrate_split (draft);
  json_object_set_new (data, "source", json_string (text));
  json_object_set_new (draft->settings, "data", data);
}
