/* Owns the breakpoints, break conditions and overrides. They are not part of the document, so they are neither saved
 * nor undone.
 *
 * Properties: "config".
 *
 * Signals:
 * - "overrides-changed" (): the traced run must be recomputed. */
#pragma once

#include "engine/debugger/debug-config.h"
#include "ui/model/editor.h"
#include "ui/model/notifier.h"

#define TW_TYPE_DEBUGGER (tw_debugger_get_type ())
G_DECLARE_FINAL_TYPE (TwDebugger, tw_debugger, TW, DEBUGGER, GObject)

[[nodiscard]] TwDebugger *tw_debugger_new (TwNotifier *notifier, TwEditor *editor);

const TwDebugConfig *tw_debugger_get_config (const TwDebugger *self);

/* Both take ownership of a modified copy of the config. Use the second if overrides or the comparison have changed. */
void tw_debugger_set_break_conditions (TwDebugger *self, TwDebugConfig *debug_config);
void tw_debugger_set_overrides (TwDebugger *self, TwDebugConfig *debug_config);
void tw_debugger_set_comparison (TwDebugger *self, TwOverrideDisplayMode comparison);
