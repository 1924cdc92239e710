/* Save, Save As, and the confirmation dialogs for overwriting and for unsaved changes.
 *
 * Each function takes ownership of its continuation, which may be NULL. It is freed without being called if the user
 * cancels or the save fails.
 */
#pragma once

#include "ui/widgets/confirm-dialog.h"

void tw_files_save (GtkWindow *window, TwContinuation *continuation);
void tw_files_save_as (GtkWindow *window, TwContinuation *continuation);

/* Completes Save As with selected_path. Appends .twalk unless the extension is .twalk or .json. */
void tw_files_save_to (GtkWindow *window, const char *selected_path, TwContinuation *continuation);

/* Runs continuation immediately if there are no unsaved changes, and otherwise after the user saves or discards them.
 * Also prompts about earlier trained weights, which a save does not store. */
void tw_files_confirm_unsaved_changes (GtkWindow *window, TwContinuation *continuation);

/* Returns the document's name as a file name with extension. Free with g_free(). */
char *tw_files_suggest_name (const TwEditor *editor, const char *extension);

/* Confirms overwriting path. The file chooser confirms only the typed name, not that name with an extension
 * appended. */
void tw_files_confirm_replacing (GtkWindow *window, const char *path, TwContinuation *continuation);

/* Calls write with selected_path. If extension is missing, appends it and first calls tw_files_confirm_replacing(). */
void tw_files_write_with_extension (GtkWindow *window, const char *selected_path, const char *extension,
                                    void (*write) (GtkWindow *window, gpointer path));
