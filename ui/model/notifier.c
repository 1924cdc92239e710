/* Change propagation and messages. */
#include "ui/model/notifier.h"

struct _TwNotifier
{
  GObject parent;

  GCancellable *cancellable;
};

G_DEFINE_FINAL_TYPE (TwNotifier, tw_notifier, G_TYPE_OBJECT)

enum
{
  SIGNAL_PROPAGATE,
  SIGNAL_CHANGED,
  SIGNAL_MESSAGE,
  SIGNAL_COUNT,
};

static guint signals[SIGNAL_COUNT];

GCancellable *
tw_notifier_get_cancellable (const TwNotifier *self)
{
  return self->cancellable;
}

void
tw_notifier_emit_change (TwNotifier *self, TwChange change)
{
  if (g_cancellable_is_cancelled (self->cancellable))
    return;
  g_signal_emit (self, signals[SIGNAL_PROPAGATE], 0, &change);
  g_signal_emit (self, signals[SIGNAL_CHANGED], 0, change);
}

void
tw_notifier_show_message (TwNotifier *self, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_signal_emit (self, signals[SIGNAL_MESSAGE], 0, text, FALSE);
}

void
tw_notifier_report_error (TwNotifier *self, const GError *error)
{
  g_autofree char *text = g_utf8_make_valid (error->message, -1);

  g_signal_emit (self, signals[SIGNAL_MESSAGE], 0, text, TRUE);
}

static void
tw_notifier_finalize (GObject *object)
{
  g_object_unref (TW_NOTIFIER (object)->cancellable);
  G_OBJECT_CLASS (tw_notifier_parent_class)->finalize (object);
}

static void
tw_notifier_class_init (TwNotifierClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tw_notifier_finalize;
  signals[SIGNAL_PROPAGATE] = g_signal_new ("propagate", TW_TYPE_NOTIFIER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                            G_TYPE_NONE, 1, G_TYPE_POINTER);
  signals[SIGNAL_CHANGED] =
      g_signal_new ("changed", TW_TYPE_NOTIFIER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
  signals[SIGNAL_MESSAGE] = g_signal_new ("message", TW_TYPE_NOTIFIER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                          G_TYPE_NONE, 2, G_TYPE_STRING, G_TYPE_BOOLEAN);
}

static void
tw_notifier_init (TwNotifier *self)
{
  self->cancellable = g_cancellable_new ();
}

TwNotifier *
tw_notifier_new (void)
{
  return g_object_new (TW_TYPE_NOTIFIER, NULL);
}
