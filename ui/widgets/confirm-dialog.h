/* Confirmation dialogs for file operations, and the continuations that run after them. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* A callback deferred until dialogs and file I/O have completed. It may never be called. */
typedef struct
{
  void (*func) (GtkWindow *window, gpointer data);
  gpointer data;
  GDestroyNotify free_data; /* may be NULL */
} TwContinuation;

[[nodiscard]] TwContinuation *tw_continuation_new (TwContinuation continuation);
/* Both accept NULL, and take ownership of continuation. */
void tw_continuation_free (TwContinuation *continuation);
void tw_continuation_run (TwContinuation *continuation, GtkWindow *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwContinuation, tw_continuation_free)

/* Attaches a continuation to a dialog or window, which owns it until it is stolen or replaced, or the owner is
 * finalized. */
void tw_continuation_attach (TwContinuation *continuation, gpointer owner);
TwContinuation *tw_continuation_steal (gpointer owner);

typedef struct
{
  const char *id; /* NULL terminates the array */
  const char *label;
  AdwResponseAppearance appearance;
} TwDialogResponse;

typedef void (*TwDialogResponseFunc) (AdwMessageDialog *dialog, const char *id, GtkWindow *window);

/* Shows a dialog, replacing any that window already has. Esc selects the first response, and Enter the last one that
 * is not destructive. heading and body are plain text. on_response may be NULL. */
AdwMessageDialog *tw_confirm_dialog_show (GtkWindow *window, const char *heading, const char *body,
                                          const TwDialogResponse *responses, TwDialogResponseFunc on_response);
