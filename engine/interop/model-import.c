/* Opening a model of any supported format. */
#include "engine/interop/model-import.h"

#include "engine/interop/onnx/import/import.h"
#include "engine/interop/tensorflow/import.h"
#include "engine/io/file.h"

static TwModel *
parse_onnx (GBytes *bytes, const char *path, GError **error)
{
  TwModel *model = tw_onnx_parse (bytes, path, error);

  if (model == NULL)
    tw_error_prefix_path (error, path);
  return model;
}

static TwModel *
parse_tensorflow (GBytes *bytes, const char *path, GError **error)
{
  return tw_tensorflow_parse (bytes, path, NULL, error);
}

typedef struct
{
  bool (*recognize) (GBytes *bytes); /* NULL accepts any file */
  TwModel *(*parse) (GBytes *bytes, const char *path, GError **error);
} ModelFormat;

/* TensorFlow's files have no magic number, so they come last. */
static const ModelFormat formats[] = {
  { tw_model_recognize_native, tw_model_parse_native },
  { tw_onnx_recognize, parse_onnx },
  { NULL, parse_tensorflow },
};

static TwModel *
open_file (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  const ModelFormat *format = formats;

  if (bytes == NULL)
    return NULL;
  while (format->recognize != NULL && !format->recognize (bytes))
    format++;
  return format->parse (bytes, path, error);
}

TwModel *
tw_model_open (const char *path, GError **error)
{
  g_auto (GStrv) examples = tw_model_list_examples ();

  if (!g_file_test (path, G_FILE_TEST_IS_REGULAR)
      && (g_strv_contains ((const char *const *) examples, path) || tw_model_is_lesson (path)))
    return tw_model_open_example (path, error);

  g_autoptr (TwModel) model =
      tw_tensorflow_can_open (path) ? tw_tensorflow_open (path, error) : open_file (path, error);
  if (model != NULL && model->document->title[0] == '\0')
    {
      g_free (model->document->title);
      model->document->title = g_filename_display_basename (path);
    }
  return g_steal_pointer (&model);
}
