/* Locates the graph and variable files from any part of a checkpoint or SavedModel that the user selected. */
#include "engine/interop/tensorflow/graphdef.pb-c.h"
#include "engine/interop/tensorflow/import.h"
#include "engine/interop/tensorflow/text-format.h"
#include "engine/io/file.h"

#include <string.h>

#define STATE_FILE "checkpoint"
#define CHECKPOINT_FILE_PATTERN "\\.(index|meta|data-\\d{5}-of-\\d{5})$"

/* Takes ownership of path. Returns it if it is a regular file, else NULL. */
static char *
filter_regular_file (char *path)
{
  if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return path;
  g_free (path);
  return NULL;
}

static bool
has_checkpoint_file (const char *prefix, const char *extension)
{
  g_autofree char *path = filter_regular_file (g_strconcat (prefix, extension, NULL));

  return path != NULL;
}

static bool
has_basename (const char *path, const char *name)
{
  g_autofree char *basename = g_path_get_basename (path);

  return g_str_equal (basename, name);
}

static char *
strip_extension (const char *path)
{
  return g_strndup (path, strrchr (path, '.') - path);
}

/* NULL if the path is neither a checkpoint's prefix nor one of its files. */
static char *
find_prefix (const char *path)
{
  if (has_checkpoint_file (path, ".index") || has_checkpoint_file (path, ".meta"))
    return g_strdup (path);
  if (g_file_test (path, G_FILE_TEST_IS_REGULAR)
      && g_regex_match_simple (CHECKPOINT_FILE_PATTERN, path, G_REGEX_RAW, 0))
    return strip_extension (path);
  return NULL;
}

/* Returns the number of files in directory with extension. *single_path is the file's path if there is exactly one. */
static int
find_by_extension (const char *directory, const char *extension, char **single_path)
{
  g_autoptr (GDir) entries = g_dir_open (directory, 0, NULL);
  const char *name = NULL;
  int count = 0;

  while (entries != NULL && (name = g_dir_read_name (entries)) != NULL)
    if (name[0] != '.' && g_str_has_suffix (name, extension))
      {
        g_free (*single_path);
        *single_path = ++count == 1 ? g_build_filename (directory, name, NULL) : NULL;
      }
  return count;
}

static char *
find_saved_model (const char *directory)
{
  char *binary = filter_regular_file (g_build_filename (directory, "saved_model.pb", NULL));

  return binary != NULL ? binary : filter_regular_file (g_build_filename (directory, "saved_model.pbtxt", NULL));
}

/* Returns the SavedModel whose variables are in directory, or NULL. */
static char *
find_parent_saved_model (const char *directory)
{
  g_autofree char *absolute_path = g_canonicalize_filename (directory, NULL);
  g_autofree char *parent = g_path_get_dirname (absolute_path);

  return has_basename (absolute_path, "variables") ? find_saved_model (parent) : NULL;
}

/* The state file often contains a path on the training machine. Only its basename is used. */
static char *
read_latest_prefix (const char *directory)
{
  g_autofree char *path = g_build_filename (directory, STATE_FILE, NULL);
  g_autoptr (GBytes) text = tw_file_is_in_directory (directory, path) ? tw_file_read (path, NULL) : NULL;
  g_autoptr (ProtobufCMessage) state =
      text != NULL ? tw_text_format_unpack (&tf__checkpoint_state__descriptor, text, NULL) : NULL;

  if (state == NULL)
    return NULL;

  g_autofree char *name =
      g_path_get_basename (g_strdelimit (((Tf__CheckpointState *) state)->model_checkpoint_path, "\\", '/'));
  g_autofree char *prefix = g_build_filename (directory, name, NULL);
  return find_prefix (prefix);
}

/* A symbolic link out of the directory is followed only if the user selected that link. */
static TwModel *
open_graph (const char *path, const char *prefix, const char *selected_path, GError **error)
{
  g_autofree char *directory = g_path_get_dirname (path);

  if (!g_str_equal (path, selected_path) && !tw_file_is_in_directory (directory, path))
    {
      tw_fail (
          error, TW_ERROR_PERMISSION_DENIED,
          _ ("This is a symbolic link to a file outside the model’s directory. To follow it, open the link itself."));
      tw_error_prefix_path (error, path);
      return NULL;
    }

  g_autoptr (GBytes) bytes = tw_file_read (path, error);

  return bytes != NULL ? tw_tensorflow_parse (bytes, path, prefix, error) : NULL;
}

/* Training that saves often may write the graph only once, under another prefix. */
static TwModel *
open_checkpoint (const char *prefix, const char *selected_path, GError **error)
{
  g_autofree char *directory = g_path_get_dirname (prefix);
  g_autofree char *graph = filter_regular_file (g_strconcat (prefix, ".meta", NULL));

  if (graph == NULL)
    graph = find_parent_saved_model (directory);
  if (graph == NULL)
    find_by_extension (directory, ".meta", &graph);
  if (graph != NULL)
    return open_graph (graph, prefix, selected_path, error);
  tw_fail (error, TW_ERROR_NOT_FOUND,
           _ ("This checkpoint has weights but no graph. Put its .meta file beside it, or export a SavedModel."));
  tw_error_prefix_path (error, prefix);
  return NULL;
}

static TwModel *
open_directory (const char *directory, GError **error)
{
  g_autofree char *saved_model = find_saved_model (directory);

  if (saved_model != NULL)
    return open_graph (saved_model, NULL, directory, error);

  g_autofree char *prefix = read_latest_prefix (directory);
  g_autofree char *index = NULL;
  const int count = find_by_extension (directory, ".index", &index);
  if (prefix == NULL && index != NULL)
    prefix = strip_extension (index);
  if (prefix != NULL)
    return open_checkpoint (prefix, directory, error);
  if (count > 1)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("This directory contains several checkpoints. Open one of their files."));
  else
    tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("This is a directory with neither a SavedModel nor a checkpoint in it. Open the model’s file instead."));
  tw_error_prefix_path (error, directory);
  return NULL;
}

bool
tw_tensorflow_can_open (const char *path)
{
  g_autofree char *prefix = find_prefix (path);
  const bool is_file = g_file_test (path, G_FILE_TEST_IS_REGULAR);

  /* Other programs put a .meta file beside each of theirs, so a file is not taken for a prefix. */
  if (prefix != NULL)
    return !is_file || !g_str_equal (prefix, path);
  return g_file_test (path, G_FILE_TEST_IS_DIR) || (is_file && has_basename (path, STATE_FILE));
}

bool
tw_tensorflow_is_model_directory (const char *path)
{
  g_autofree char *file = find_saved_model (path);

  return file != NULL || find_by_extension (path, ".index", &file) > 0;
}

TwModel *
tw_tensorflow_open (const char *path, GError **error)
{
  g_autofree char *prefix = find_prefix (path);
  g_autofree char *directory = g_file_test (path, G_FILE_TEST_IS_DIR) ? g_strdup (path) : g_path_get_dirname (path);

  return prefix != NULL ? open_checkpoint (prefix, path, error) : open_directory (directory, error);
}
