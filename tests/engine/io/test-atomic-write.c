/* Injects a failure or a kill at each system call of a save. The linker redirects the engine's calls here. */
#define _GNU_SOURCE /* for O_TMPFILE */

#include "engine/core/memory.h"
#include "engine/interop/export.h"
#include "engine/interop/model-import.h"
#include "engine/io/archive.h"
#include "engine/io/file-identity.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OLD "the old file"
#define NEW "the new file, which takes several writes"
constexpr int MIN_WRITE_SIZE = 8;

static struct
{
  int countdown; /* the fault is injected in the call that decrements it to zero */
  bool kills;
  bool is_tmpfile_unsupported;
} fault;

static bool
should_inject_fault (void)
{
  if (fault.countdown <= 0)
    return false;
  if (--fault.countdown > 0)
    return false;
  if (fault.kills)
    raise (SIGKILL);
  errno = ENOSPC;
  return true;
}

int wrapped_open (const char *path, int flags, mode_t mode) __asm__ ("__wrap_open64");
ssize_t wrapped_write (int file, const void *data, size_t size) __asm__ ("__wrap_write");
int wrapped_fsync (int file) __asm__ ("__wrap_fsync");
int wrapped_linkat (int from_directory, const char *from, int directory, const char *to,
                    int flags) __asm__ ("__wrap_linkat");
int wrapped_rename (const char *from, const char *to) __asm__ ("__wrap_rename");
ssize_t real_write (int file, const void *data, size_t size) __asm__ ("__real_write");
int real_linkat (int from_directory, const char *from, int directory, const char *to,
                 int flags) __asm__ ("__real_linkat");

int
wrapped_open (const char *path, int flags, mode_t mode)
{
  errno = EOPNOTSUPP;
  if ((fault.is_tmpfile_unsupported && (flags & O_TMPFILE) == O_TMPFILE) || should_inject_fault ())
    return -1;
  return openat (AT_FDCWD, path, flags, mode);
}

ssize_t
wrapped_write (int file, const void *data, size_t size)
{
  return should_inject_fault () ? -1 : real_write (file, data, MIN (size, MAX (size / 2, MIN_WRITE_SIZE)));
}

int
wrapped_fsync (int file)
{
  return should_inject_fault () ? -1 : 0;
}

int
wrapped_linkat (int from_directory, const char *from, int directory, const char *to, int flags)
{
  return should_inject_fault () ? -1 : real_linkat (from_directory, from, directory, to, flags);
}

int
wrapped_rename (const char *from, const char *to)
{
  return should_inject_fault () ? -1 : renameat (AT_FDCWD, from, AT_FDCWD, to);
}

static bool
has_contents (const char *name, const char *text)
{
  g_autofree char *contents = NULL;

  return g_file_get_contents (get_temp_path (name), &contents, NULL, NULL) && g_str_equal (contents, text);
}

static void
expect_files (const char *names)
{
  g_autofree char *found = list_temp_directory ("");

  g_assert_cmpstr (found, ==, names);
}

static const char *
write_old (const char *name)
{
  g_autoptr (GBytes) old = BYTES_OF (OLD);

  return write_temp_file (name, old);
}

static void
test_each_call_fails (gconstpointer is_tmpfile_unsupported)
{
  g_autoptr (GBytes) bytes = BYTES_OF (NEW);
  int failure_count = 0;

  fault.is_tmpfile_unsupported = is_tmpfile_unsupported != NULL;
  for (int call = 1; fault.countdown == 0; call++)
    {
      const char *const path = write_old ("net");
      g_autoptr (GError) error = NULL;

      fault.countdown = call;
      const bool is_saved = tw_file_write (path, bytes, &error);
      g_assert_true (has_contents ("net", is_saved ? NEW : OLD));
      expect_files ("net");
      if (!is_saved)
        expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "net: The file cannot be saved, because the disk is full");
      failure_count += !is_saved;
    }
  g_assert_cmpint (failure_count, >=, 7);
  fault.countdown = 0;
  fault.is_tmpfile_unsupported = false;
}

/* Returns false if the save completed before that call. */
static bool
kill_save (const char *path, int call)
{
  g_autoptr (GBytes) bytes = BYTES_OF (NEW);
  const pid_t child = fork ();
  int status = 0;

  if (child == 0)
    {
      fault.countdown = call;
      fault.kills = true;
      _exit (!tw_file_write (path, bytes, NULL));
    }
  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_true (WIFSIGNALED (status) || status == 0);
  return WIFSIGNALED (status);
}

/* A second file exists only just before the rename, and it has the complete new contents. */
static void
test_killed_at_each_call (void)
{
  g_autoptr (GString) results = g_string_new (NULL);

  for (int call = 1; kill_save (write_old ("net"), call); call++)
    {
      g_autofree char *files = list_temp_directory ("");
      g_auto (GStrv) names = g_strsplit (files, " ", -1);

      g_assert_true (has_contents ("net", OLD) || has_contents ("net", NEW));
      g_string_append_c (results, names[1] != NULL ? '+' : has_contents ("net", OLD) ? 'o' : 'n');
      if (names[1] != NULL)
        g_assert_true (has_contents (names[0], NEW) && unlink (get_temp_path (names[0])) == 0);
    }
  g_assert_true (g_regex_match_simple ("^o{7,}\\+n+$", results->str, 0, 0));
}

/* A failed export must not leave a program with mismatched weights. */
static void
test_program_and_weights_are_atomic (void)
{
  g_autoptr (TwModel) model = tw_model_open ("toolbox", NULL);
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GError) error = NULL;

  write_old ("net.weights.safetensors");
  g_assert_cmpint (chmod (write_old ("net.py"), 0400), ==, 0);
  g_assert_false (tw_export_model (model, TW_EXPORT_PYTORCH, get_temp_path ("net.py"), NULL, warnings, &error));
  expect_error (&error, TW_ERROR_PERMISSION_DENIED, "net.py: The file is read-only");
  g_assert_true (has_contents ("net.py", OLD) && has_contents ("net.weights.safetensors", OLD));
  expect_files ("net.py net.weights.safetensors");
}

static void
test_modes_and_long_names (void)
{
  g_autoptr (GBytes) bytes = BYTES_OF (NEW);
  g_autofree char *longest = g_strnfill (NAME_MAX, 'a');
  const mode_t previous_umask = umask (077);
  struct stat status;

  g_assert_cmpint (chmod (write_old ("shared"), 0664), ==, 0);
  g_assert_true (tw_file_write (get_temp_path ("shared"), bytes, NULL));
  g_assert_cmpint (stat (get_temp_path ("shared"), &status), ==, 0);
  g_assert_cmpint (status.st_mode & ACCESSPERMS, ==, 0664);
  umask (previous_umask);

  g_assert_true (tw_file_write (get_temp_path (longest), bytes, NULL));
}

/* Many references to one mebibyte. The memory budget fails any save that starts to concatenate them. */
static void
test_past_2_gib (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwTensor) mebibyte = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (512, 512), NULL);
  g_autoptr (GBytes) bytes = g_bytes_new_static (mebibyte->data, tw_tensor_bytes (mebibyte));
  g_autoptr (TwModel) large_variables = tw_model_new (document);
  g_autoptr (TwModel) large_attachments = tw_model_new (document);
  g_autoptr (GError) error = NULL;

  for (int i = 0; i <= 2048; i++)
    {
      g_hash_table_insert (large_variables->variables, g_strdup_printf ("v%d", i), tw_tensor_ref (mebibyte));
      g_hash_table_insert (large_attachments->attachments, g_strdup_printf ("v%d", i), g_bytes_ref (bytes));
    }
  tw_memory_set_budget (64 << 20);
  g_assert_false (tw_model_save (large_variables, write_old ("net.twalk"), &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "net.twalk: The file is larger than the limit of 2 GiB");
  g_assert_false (tw_model_save (large_attachments, get_temp_path ("net.twalk"), &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "net.twalk: The file is larger than the limit of 2 GiB");
  tw_memory_set_budget (0);
  g_assert_true (has_contents ("net.twalk", OLD));
}

/* A chain of 33 MatMuls, whose variables share one 64 MiB tensor. It is never read, so it is uninitialized. */
static void
test_export_past_2_gib (gconstpointer format)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwModel) model = tw_model_new (document);
  g_autoptr (TwTensor) weights = tw_tensor_new (TW_FLOAT32, TW_SHAPE (4096, 4096), NULL);
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GError) error = NULL;
  TwItem *input = tw_item_new ("Placeholder", "x");

  json_object_set_new (input->attrs, "shape", json_pack ("[ii]", 1, 4096));
  TwId last = tw_document_add_item (document, input);
  for (int i = 0; i < 33; i++)
    {
      g_autofree char *name = g_strdup_printf ("w%d", i);
      g_autofree char *product_name = g_strdup_printf ("product%d", i);
      TwItem *variable = tw_item_new ("Variable", name);
      TwItem *product = tw_item_new ("MatMul", product_name);

      json_object_set_new (variable->attrs, "shape", tw_json_from_shape (&weights->shape));
      g_hash_table_insert (model->variables, g_strdup (name), tw_tensor_ref (weights));
      tw_item_set_input (product, 0, (TwEdge) { last });
      tw_item_set_input (product, 1, (TwEdge) { tw_document_add_item (document, variable) });
      last = tw_document_add_item (document, product);
    }
  tw_memory_set_budget (256 << 20);
  g_assert_false (tw_export_model (model, GPOINTER_TO_INT (format), write_old ("net"), NULL, warnings, &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "limit of 2 GiB");
  tw_memory_set_budget (0);
  g_assert_true (has_contents ("net", OLD));
  expect_files ("net");
}

static void
test_symbolic_links (void)
{
  g_autoptr (GBytes) bytes = BYTES_OF (NEW);
  g_autoptr (GError) error = NULL;

  /* A chain of an absolute and a relative link, across directories. */
  write_old ("store/target");
  g_assert_cmpint (symlink ("../store/target", get_temp_path ("links/relative")), ==, 0);
  g_assert_cmpint (symlink (get_temp_path ("links/relative"), get_temp_path ("absolute")), ==, 0);
  g_assert_true (tw_file_write (get_temp_path ("absolute"), bytes, NULL));
  g_assert_true (has_contents ("store/target", NEW));
  g_assert_true (g_file_test (get_temp_path ("absolute"), G_FILE_TEST_IS_SYMLINK));
  g_assert_true (g_file_test (get_temp_path ("links/relative"), G_FILE_TEST_IS_SYMLINK));

  g_assert_cmpint (symlink ("store/created", get_temp_path ("dangling")), ==, 0);
  g_assert_true (tw_file_write (get_temp_path ("dangling"), bytes, NULL));
  g_assert_true (has_contents ("store/created", NEW));

  g_assert_cmpint (symlink ("cycle", get_temp_path ("cycle")), ==, 0);
  g_assert_false (tw_file_write (get_temp_path ("cycle"), bytes, &error));
  expect_error (&error, TW_ERROR_UNKNOWN, g_strerror (ELOOP));
  expect_files ("absolute cycle dangling links store");
}

/* The streamed writer of .twalk files, with each system call failing in turn. */
static void
test_each_call_fails_in_a_document (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("linear", NULL);
  int failure_count = 0;

  for (int call = 1; fault.countdown == 0; call++)
    {
      const char *const path = write_old ("net.twalk");
      g_autoptr (GError) error = NULL;

      fault.countdown = call;
      const bool is_saved = tw_model_save (model, path, &error);
      g_assert_true (has_contents ("net.twalk", OLD) != is_saved);
      expect_files ("net.twalk");
      if (!is_saved)
        expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "net.twalk: The file cannot be saved");
      failure_count += !is_saved;
    }
  g_assert_cmpint (failure_count, >=, 10);
  fault.countdown = 0;
}

static bool
cancel_between_writes (TwFileStream *stream, void *cancellable, GError **error)
{
  g_assert_true (tw_file_stream_write (stream, NEW, strlen (NEW), error));
  g_cancellable_cancel (cancellable);
  return tw_file_stream_write (stream, NEW, strlen (NEW), error);
}

static void
test_cancellation (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("lenet", NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  const char *const path = write_old ("net.twalk");
  g_autoptr (GError) error = NULL;

  g_assert_false (tw_file_write_streamed (path, cancel_between_writes, cancellable, cancellable, &error));
  expect_error (&error, TW_ERROR_CANCELLED, "canceled");
  g_assert_false (tw_model_save_cancellable (model, path, cancellable, &error));
  expect_error (&error, TW_ERROR_CANCELLED, "canceled");
  g_assert_true (has_contents ("net.twalk", OLD));
  expect_files ("net.twalk");
}

/* Zeros would deflate to almost nothing, and the memory budget is too small for a copy of them. */
static void
test_weights_are_neither_compressed_nor_copied (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwModel) model = tw_model_new (document);
  TwTensor *zeros = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (2048, 2048), NULL);
  const char *const path = get_temp_path ("zeros.twalk");

  g_hash_table_insert (model->variables, g_strdup ("zeros"), zeros);
  tw_memory_set_budget (tw_tensor_bytes (zeros) * 3 / 2);
  g_assert_true (tw_model_save (model, path, NULL));
  tw_memory_set_budget (0);
  g_assert_cmpuint (tw_file_get_stamp (path).size, >, tw_tensor_bytes (zeros));

  g_autoptr (TwModel) reopened = tw_model_open (path, NULL);
  g_assert_true (tw_tensor_equal (g_hash_table_lookup (reopened->variables, "zeros"), zeros));
}

int
main (int argc, char **argv)
{
  enforce_file_permissions ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/writing/killed-at-each-call", test_killed_at_each_call);
  g_test_add_data_func ("/writing/each-call-fails", NULL, test_each_call_fails);
  g_test_add_data_func ("/writing/each-call-fails-on-fat", "fat", test_each_call_fails);
  g_test_add_func ("/writing/program-and-weights-are-atomic", test_program_and_weights_are_atomic);
  g_test_add_func ("/writing/modes-and-long-names", test_modes_and_long_names);
  g_test_add_func ("/writing/past-2-gib/document", test_past_2_gib);
  g_test_add_data_func ("/writing/past-2-gib/onnx", GINT_TO_POINTER (TW_EXPORT_ONNX), test_export_past_2_gib);
  g_test_add_data_func ("/writing/past-2-gib/graphdef", GINT_TO_POINTER (TW_EXPORT_GRAPHDEF), test_export_past_2_gib);
  g_test_add_data_func ("/writing/past-2-gib/keras", GINT_TO_POINTER (TW_EXPORT_KERAS), test_export_past_2_gib);
  g_test_add_data_func ("/writing/past-2-gib/weights", GINT_TO_POINTER (TW_EXPORT_WEIGHTS), test_export_past_2_gib);
  g_test_add_func ("/writing/symbolic-links", test_symbolic_links);
  g_test_add_func ("/writing/each-call-fails-in-a-document", test_each_call_fails_in_a_document);
  g_test_add_func ("/writing/cancellation", test_cancellation);
  g_test_add_func ("/writing/weights-are-neither-compressed-nor-copied",
                   test_weights_are_neither_compressed_nor_copied);
  return g_test_run ();
}
