/* Dataset seeds, each with a few samples. */
#include "engine/io/npy.h"
#include "tests/fuzz/targets.h"

#include <string.h>

constexpr int NPY_PREAMBLE = 10;
constexpr int CIFAR_PIXELS = 3072;
constexpr int IDX_BYTES = 0x08;
constexpr int IDX_INT32 = 0x0c;

static GString *
write_npy (TwDType dtype, TwShape shape)
{
  g_autoptr (TwTensor) tensor = make_sample_tensor (dtype, shape);

  return string_from_bytes (tw_npy_serialize (tensor, NULL));
}

/* For variants that are read but never written. old and replacement have equal lengths. */
static GString *
patch_header (GString *npy, const char *old, const char *replacement)
{
  memmove (strstr (npy->str + NPY_PREAMBLE, old), replacement, strlen (old));
  return npy;
}

static GPtrArray *
add_npz (GPtrArray *seeds, GString *samples, GString *labels)
{
  return parts_add (add_seed (seeds, "a.npz/x_train.npy", samples), "a.npz/y_train.npy", labels);
}

void
add_npy_seeds (GPtrArray *seeds)
{
  g_autoptr (GHashTable) weights = make_sample_weights (TW_FLOAT64);

  for (TwDType dtype = TW_FLOAT32; dtype <= TW_STRING; dtype++)
    add_npz (seeds, write_npy (dtype, TW_SHAPE (6, 2)), write_npy (dtype, TW_SHAPE (6)));
  add_npz (seeds, write_npy (TW_FLOAT32, TW_SHAPE (2, 3, 2, 2)), write_npy (TW_INT64, TW_SHAPE (2, 1)));
  add_npz (seeds, write_npy (TW_INT16, TW_SHAPE (3, 64)), write_npy (TW_UINT8, TW_SHAPE (3)));
  add_npz (seeds, patch_header (write_npy (TW_INT16, TW_SHAPE (3, 2, 2)), "False", "True "),
           patch_header (write_npy (TW_INT16, TW_SHAPE (3)), "<i2", ">f2"));

  GPtrArray *train_and_test =
      add_npz (seeds, write_npy (TW_UINT8, TW_SHAPE (3, 4, 4)), write_npy (TW_INT32, TW_SHAPE (3)));
  parts_add (train_and_test, "a.npz/x_test.npy", write_npy (TW_UINT8, TW_SHAPE (1, 4, 4)));
  parts_add (train_and_test, "a.npz/y_test.npy", write_npy (TW_BOOL, TW_SHAPE (1, 2)));
  parts_add (add_seed (seeds, "x.npy", write_npy (TW_UINT8, TW_SHAPE (4, 2, 2, 3))), "y.npy",
             write_npy (TW_INT8, TW_SHAPE (4)));
  add_seed (seeds, "weights.npz/K.npy", write_npy (TW_FLOAT32, TW_SHAPE (2, 2, 1, 1)));
  add_seed (seeds, "weights.npz", string_from_bytes (tw_npz_serialize (weights, NULL)));
}

/* Appends count big-endian integers of width bytes that cycle through 0, 1, 2. */
static GString *
append_cyclic_values (GString *bytes, int64_t count, int width)
{
  for (int64_t i = 0; i < count * width; i++)
    g_string_append_c (bytes, (char) (i % width == width - 1 ? i / width % 3 : 0));
  return bytes;
}

static GString *
write_idx (char type, TwShape shape)
{
  GString *bytes = g_string_new_len ((const char[]) { 0, 0, type, (char) shape.rank }, 4);

  for (int axis = 0; axis < shape.rank; axis++)
    g_string_append_len (bytes, (const char[]) { 0, 0, 0, (char) shape.dims[axis] }, 4);
  return append_cyclic_values (bytes, tw_shape_size (&shape), type == IDX_INT32 ? 4 : 1);
}

void
add_idx_seeds (GPtrArray *seeds)
{
  GPtrArray *train_and_test =
      add_seed (seeds, "set/train-images-idx3-ubyte", write_idx (IDX_BYTES, TW_SHAPE (3, 2, 2)));
  GPtrArray *compressed = add_seed (seeds, "images.gz/plain", write_idx (IDX_BYTES, TW_SHAPE (6, 1, 2, 3)));

  parts_add (train_and_test, "set/train-labels-idx1-ubyte", write_idx (IDX_BYTES, TW_SHAPE (3)));
  parts_add (train_and_test, "set/t10k-images-idx3-ubyte", write_idx (IDX_BYTES, TW_SHAPE (2, 2, 2)));
  parts_add (train_and_test, "set/t10k-labels-idx2-int", write_idx (IDX_INT32, TW_SHAPE (2, 2)));
  parts_add (compressed, "labels", write_idx (IDX_INT32, TW_SHAPE (6)));
  parts_add (add_seed (seeds, "a-idx4.gz", parts_wrap (compressed, "images.gz")), "b",
             write_idx (IDX_BYTES, TW_SHAPE (6, 1)));
  parts_add (add_seed (seeds, "images", write_idx (IDX_BYTES, TW_SHAPE (2, 1, 1))), "labels",
             write_idx (IDX_BYTES, TW_SHAPE (2)));
}

static GString *
write_records (int count, int label_bytes)
{
  return append_cyclic_values (g_string_new (NULL), (int64_t) count * (CIFAR_PIXELS + label_bytes), 1);
}

void
add_cifar_seeds (GPtrArray *seeds)
{
  GPtrArray *cifar_10 = add_seed (seeds, "set/data_batch_1.bin", write_records (2, 1));
  GPtrArray *cifar_100 = add_seed (seeds, "a.tar/cifar-100/train.bin", write_records (2, 2));

  parts_add (cifar_10, "set/test_batch.bin", write_records (1, 1));
  parts_add (cifar_10, "set/batches.meta.txt", g_string_new ("plane\ncar\n\n"));
  parts_add (cifar_100, "a.tar/cifar-100/fine_label_names.txt", g_string_new ("apple\r\nfish\r\nbaby\r\n"));
  add_seed (seeds, "test.bin", write_records (1, 2));
  add_seed (seeds, "a.tar", parts_wrap (cifar_100, "a.tar"));

  const GPtrArray *const compressed = add_seed (seeds, "a.tar.gz/plain", parts_wrap (cifar_100, "a.tar"));
  add_seed (seeds, "a.tgz", parts_wrap (compressed, "a.tar.gz"));
}

static GString *
write_pixel_table (void)
{
  GString *table = g_string_new ("label");

  for (int row = 0; row < 4; row++)
    {
      for (int pixel = 0; pixel < 64; pixel++)
        g_string_append_printf (table, row == 0 ? ",pixel%d" : ",%d", row == 0 ? pixel : pixel * row);
      g_string_append_printf (table, row < 3 ? "\n%d" : "\n", row % 2);
    }
  return table;
}

void
add_table_seeds (GPtrArray *seeds)
{
  static const char *const tables[] = {
    "id,width,height,species\n1,0.5,2,cat\n2,1.5,-3e1,dog\n3,2,4,cat\n",
    "\ufeffMeasurements\r\n\r\n;\"a;b\";\"c\"\"\nd\";Label;\r\n0;1,5;2;猫;\r\n1;−2,25;７;\"dog\";\r\n;;;\r\n",
    "0\t1.25\t7\n1\t2.5\t9\n0\t3.5\t11\n1\t4.5\t12\n",
    "label|0|1\n07|1|2\n7.0|3|4\n2|5|6\n",
    "x,z,y\n1,2,0\n3,4,1\n",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (tables); i++)
    add_seed (seeds, "a.csv", g_string_new (tables[i]));
  add_seed (seeds, "a.csv", write_pixel_table ());
  add_seed (seeds, "a.csv.gz/plain", g_string_new (tables[0]));
  parts_add (add_seed (seeds, "set/train.csv", g_string_new (tables[0])), "set/test.csv", g_string_new (tables[0]));
}
