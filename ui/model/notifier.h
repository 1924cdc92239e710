/* Carries changes and messages between the objects of one workspace. Main thread only.
 *
 * Signals:
 * - "propagate" (TwChange *change): for the model objects. They connect when they are constructed, so each runs after
 *   its dependencies. A handler updates its object, and adds the flags of what that has changed.
 * - "changed" (TwChange change): all objects are up to date, and change has the accumulated flags.
 * - "message" (const char *text, gboolean is_error): text for the user. */
#pragma once

#include "ui/model/change-flags.h"

#include <gio/gio.h>

#define TW_PARAM_READABLE (G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)
#define TW_PARAM_READWRITE (G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS)

#define TW_TYPE_NOTIFIER (tw_notifier_get_type ())
G_DECLARE_FINAL_TYPE (TwNotifier, tw_notifier, TW, NOTIFIER, GObject)

[[nodiscard]] TwNotifier *tw_notifier_new (void);

/* Cancelled when the workspace is disposed. No change is emitted after that. */
GCancellable *tw_notifier_get_cancellable (const TwNotifier *self);

/* Emits "propagate" and then "changed". Handlers of both may call it recursively. */
void tw_notifier_emit_change (TwNotifier *self, TwChange change);

void tw_notifier_show_message (TwNotifier *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
void tw_notifier_report_error (TwNotifier *self, const GError *error);
