/* A recovery directory, under the user's state directory, stores one window's unsaved document.
 *
 * Its owner locks it with flock(), which the kernel releases however the process ends. So a directory that can be
 * locked was abandoned by a crash, regardless of other running processes and windows. Only one thread at a time may
 * use it.
 *
 * It contains a complete document, work.twalk. While the tensors are unchanged, a later revision is written as its
 * graph.json alone, under a random name that work.twalk stores in an attachment. So a crash between two writes can
 * never pair a graph with the tensors of another. */
#pragma once

#include "engine/io/file-identity.h"
#include "engine/model/model.h"

typedef struct
{
  char *directory;
  int lock_fd; /* -1 while the directory does not exist */

  /* The contents of work.twalk, or NULL if this process has not written it. */
  TwModel *written_model;
  char *written_id;

  /* Set only for an abandoned directory. */
  char *name;
  char *origin; /* the document's path; NULL if it had none */
  TwFileStamp origin_stamp;
  GDateTime *time;
} TwRecoveryDirectory;

/* Creates nothing on disk until the first write. */
[[nodiscard]] TwRecoveryDirectory *tw_recovery_directory_new (void);
/* Unlocks the directory and leaves its files on disk. */
void tw_recovery_directory_free (TwRecoveryDirectory *recovery_directory);

/* The document's display name, and the path and stamp of its file. origin may be NULL. */
typedef struct
{
  char *name;
  char *origin;
  TwFileStamp origin_stamp;
} TwRecoveryLabel;

/* cancellable may be NULL. */
[[nodiscard]] bool tw_recovery_directory_write (TwRecoveryDirectory *recovery_directory, const TwModel *model,
                                                const TwRecoveryLabel *label, GCancellable *cancellable,
                                                GError **error);
/* Replaces the document of model, which was read from tw_recovery_directory_get_model_path(), by the latest revision
 * if there is one. */
[[nodiscard]] bool tw_recovery_directory_apply_latest_graph (const TwRecoveryDirectory *recovery_directory,
                                                             TwModel *model, GError **error);
/* Deletes the directory from disk. recovery_directory can be written again. */
void tw_recovery_directory_remove (TwRecoveryDirectory *recovery_directory);

/* Returns the path of work.twalk. Free with g_free(). */
char *tw_recovery_directory_get_model_path (const TwRecoveryDirectory *recovery_directory);

/* Locks and returns all abandoned directories that contain a document. */
GPtrArray *tw_recovery_directory_claim_abandoned (void);
