/* A row of the Properties pane: a title, a control, and a validation error.
 *
 * Every control's value is text: a switch is "true" or "false". So a row's vtable only has to format its part of the
 * document as text, and parse text into a new revision. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

typedef struct TwPropertyRow TwPropertyRow;

/* What a row edits. */
typedef struct
{
  TwWorkspace *workspace;
  TwId item;              /* 0 for a group or the document */
  const TwAttrSpec *spec; /* for an attribute's rows */
  int64_t element;        /* element index, for a tensor's grid */
} TwPropertyTarget;

typedef struct
{
  char *(*format) (const TwPropertyRow *row);
  TwDocument *(*parse) (const TwPropertyRow *row, const char *text,
                        GError **error); /* NULL without an error means no edit */

  /* These may be NULL. */
  bool (*is_applicable) (const TwPropertyRow *row); /* the row is hidden if false */
  void (*refresh) (TwPropertyRow *row);             /* called after the text has been updated */
  void (*edited) (TwPropertyRow *row, const char *text);
} TwPropertyRowVTable;

struct TwPropertyRow
{
  GtkBox parent;

  const TwPropertyRowVTable *vtable;
  TwPropertyTarget target;
  char *title;
  GtkWidget *control;
  GtkLabel *error_label;

  /* private */
  char *committed_text; /* the control's text, unless the user has changed it */
  bool is_updating;     /* control changes are not edits while this is set */
  bool is_focus_leaving;
  bool is_detached;
  guint validation_source_id;
};

#define TW_TYPE_PROPERTY_ROW (tw_property_row_get_type ())
GType tw_property_row_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwPropertyRow, g_object_unref)

typedef enum
{
  TW_ROW_BESIDE, /* the control is beside the title */
  TW_ROW_BELOW,
  TW_ROW_BARE, /* the title is only the control's accessible name */
} TwRowLayout;

/* control is an entry, a spin button, a switch, a GtkStringList drop-down or a text view. For any other widget,
 * vtable has no format and parse, and uses refresh instead. */
[[nodiscard]] TwPropertyRow *tw_property_row_new (const TwPropertyRowVTable *vtable, TwPropertyTarget target,
                                                  const char *title, GtkWidget *control, TwRowLayout layout);

/* placeholder, which may be NULL, describes what empty text means. */
GtkWidget *tw_property_row_create_entry (const char *placeholder);

/* Updates all rows inside widget. Text that the user is still typing is preserved. */
void tw_property_rows_refresh (GtkWidget *widget);
/* Call before removing the rows inside widget during a change. With commit_pending_text, their typed text is applied
 * from an idle callback. */
void tw_property_rows_detach (GtkWidget *widget, bool commit_pending_text);

/* Applies the typed text as an edit, if it has changed. */
void tw_property_row_apply (TwPropertyRow *self);

/* A NULL message clears the error. */
void tw_property_row_set_error (TwPropertyRow *self, const char *message);

static inline const TwDocument *
tw_property_row_get_document (const TwPropertyRow *row)
{
  return tw_editor_get_document (tw_workspace_get_editor (row->target.workspace));
}

static inline const TwItem *
tw_property_row_get_item (const TwPropertyRow *row)
{
  return tw_document_get_item (tw_property_row_get_document (row), row->target.item);
}
