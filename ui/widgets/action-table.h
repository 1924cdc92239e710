/* The window's actions, used by all menus, buttons and shortcuts. Each group is a table in a separate file. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

typedef struct
{
  const char *name;         /* without the "win." prefix; NULL terminates a table */
  const char *accelerators; /* a GtkShortcutTrigger string, or NULL. A focused entry receives the key first. */

  /* Set exactly one of these callbacks. */
  void (*activate) (TwWorkspace *workspace);
  void (*activate_with_window) (GtkWindow *window, TwWorkspace *workspace);
  void (*activate_with_detail) (GtkWindow *window, const char *detail); /* together with detail */
  void (*set_checked) (TwWorkspace *workspace, bool checked);           /* together with is_checked */

  /* Or a boolean property of a model object, which makes it a GPropertyAction. Such an action is always enabled. */
  GObject *(*get_object) (const TwWorkspace *workspace);
  const char *property;

  const char *detail; /* distinguishes actions that share a callback */
  bool (*is_checked) (const TwWorkspace *workspace);
  bool (*is_enabled) (const TwWorkspace *workspace); /* NULL for always enabled; evaluated after each change */
} TwAction;

/* Action groups that edit the document are disabled while a lesson is presented. */
void tw_actions_install (GtkApplicationWindow *window, TwWorkspace *workspace, const TwAction *actions);

extern const TwAction tw_edit_actions[];
extern const TwAction tw_file_actions[];
extern const TwAction tw_lesson_actions[];
extern const TwAction tw_scene_actions[];
extern const TwAction tw_search_actions[];
extern const TwAction tw_session_actions[];
extern const TwAction tw_training_actions[];
extern const TwAction tw_view_actions[];
