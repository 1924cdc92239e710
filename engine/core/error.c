/* Error reporting: an extended GError that also stores the name of the failing node. */
#include "engine/core/error.h"

#include <gio/gio.h>

typedef struct
{
  char *node;
} TwErrorPrivate;

static void
tw_error_private_init (TwErrorPrivate *priv)
{
  priv->node = NULL;
}

static void
tw_error_private_copy (const TwErrorPrivate *from, TwErrorPrivate *to)
{
  to->node = g_strdup (from->node);
}

static void
tw_error_private_clear (TwErrorPrivate *priv)
{
  g_free (priv->node);
}

G_DEFINE_EXTENDED_ERROR (TwError, tw_error)

bool
tw_fail (GError **error, TwErrorCode code, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *message = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  /* A message may quote arbitrary bytes from a file, but Pango and JSON require valid UTF-8. */
  g_autofree char *valid = g_utf8_make_valid (message, -1);
  g_set_error_literal (error, TW_ERROR, (int) code, valid);
  return false;
}

void
tw_error_set_node (GError **error, const char *node)
{
  if (error != NULL && *error != NULL && (*error)->domain == TW_ERROR && tw_error_get_node (*error) == NULL)
    tw_error_get_private (*error)->node = g_strdup (node);
}

const char *
tw_error_get_node (const GError *error)
{
  return error->domain == TW_ERROR ? tw_error_get_private (error)->node : NULL;
}

static TwErrorCode
convert_io_error_code (GIOErrorEnum code)
{
  switch (code)
    {
    case G_IO_ERROR_NOT_FOUND:
      return TW_ERROR_NOT_FOUND;
    case G_IO_ERROR_EXISTS:
      return TW_ERROR_ALREADY_EXISTS;
    case G_IO_ERROR_PERMISSION_DENIED:
    case G_IO_ERROR_READ_ONLY:
      return TW_ERROR_PERMISSION_DENIED;
    case G_IO_ERROR_NO_SPACE:
      return TW_ERROR_RESOURCE_EXHAUSTED;
    case G_IO_ERROR_CANCELLED:
      return TW_ERROR_CANCELLED;
    default:
      return TW_ERROR_INVALID_ARGUMENT;
    }
}

static TwErrorCode
get_error_code (const GError *error)
{
  if (error->domain == TW_ERROR)
    return (TwErrorCode) error->code;
  if (error->domain == G_IO_ERROR)
    return convert_io_error_code ((GIOErrorEnum) error->code);
  if (error->domain == G_FILE_ERROR)
    return convert_io_error_code (g_io_error_from_file_error ((GFileError) error->code));
  return TW_ERROR_INVALID_ARGUMENT;
}

const char *
tw_error_get_code_name (const GError *error)
{
  static const char *const names[] = {
    [TW_ERROR_CANCELLED] = "cancelled",
    [TW_ERROR_UNKNOWN] = "unknown",
    [TW_ERROR_INVALID_ARGUMENT] = "invalid-argument",
    [TW_ERROR_DEADLINE_EXCEEDED] = "deadline-exceeded",
    [TW_ERROR_NOT_FOUND] = "not-found",
    [TW_ERROR_ALREADY_EXISTS] = "already-exists",
    [TW_ERROR_PERMISSION_DENIED] = "permission-denied",
    [TW_ERROR_RESOURCE_EXHAUSTED] = "resource-exhausted",
    [TW_ERROR_FAILED_PRECONDITION] = "failed-precondition",
    [TW_ERROR_ABORTED] = "aborted",
    [TW_ERROR_OUT_OF_RANGE] = "out-of-range",
    [TW_ERROR_UNIMPLEMENTED] = "unimplemented",
    [TW_ERROR_UNAVAILABLE] = "unavailable",
    [TW_ERROR_DATA_LOSS] = "data-loss",
  };

  return names[get_error_code (error)];
}
