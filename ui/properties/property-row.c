/* A row of the Properties pane: two-way binding between its control and the document. */
#include "ui/properties/property-row-private.h"
#include "ui/widgets/focus-workaround.h"

/* Partial input is nearly always invalid, so validation waits for a pause in typing. */
constexpr int VALIDATION_DELAY_MS = 500;
constexpr int CONTROL_WIDTH = 96;

typedef GtkBoxClass TwPropertyRowClass;
G_DEFINE_FINAL_TYPE (TwPropertyRow, tw_property_row, GTK_TYPE_BOX)

static char *
get_text (GtkWidget *control)
{
  char *text = NULL;

  if (GTK_IS_SWITCH (control))
    return g_strdup (gtk_switch_get_active (GTK_SWITCH (control)) ? "true" : "false");
  if (GTK_IS_DROP_DOWN (control))
    return g_strdup (gtk_string_object_get_string (gtk_drop_down_get_selected_item (GTK_DROP_DOWN (control))));
  g_object_get (GTK_IS_TEXT_VIEW (control) ? (gpointer) gtk_text_view_get_buffer (GTK_TEXT_VIEW (control)) : control,
                "text", &text, NULL);
  return text;
}

/* A document's value may be missing from the choices; it is then appended. */
static void
select_drop_down_text (GtkDropDown *drop_down, const char *text)
{
  GtkStringList *const choices = GTK_STRING_LIST (gtk_drop_down_get_model (drop_down));
  guint index = 0;

  while (gtk_string_list_get_string (choices, index) != NULL
         && !g_str_equal (gtk_string_list_get_string (choices, index), text))
    index++;
  if (gtk_string_list_get_string (choices, index) == NULL)
    gtk_string_list_append (choices, text);
  gtk_drop_down_set_selected (drop_down, index);
}

void
tw_control_set_text (GtkWidget *control, const char *text)
{
  g_autofree char *current_text = get_text (control);

  if (g_str_equal (current_text, text))
    return; /* preserves the cursor position */
  if (GTK_IS_SWITCH (control))
    gtk_switch_set_active (GTK_SWITCH (control), g_str_equal (text, "true"));
  else if (GTK_IS_DROP_DOWN (control))
    select_drop_down_text (GTK_DROP_DOWN (control), text);
  else if (GTK_IS_TEXT_VIEW (control))
    gtk_text_buffer_set_text (gtk_text_view_get_buffer (GTK_TEXT_VIEW (control)), text, -1);
  else
    gtk_editable_set_text (GTK_EDITABLE (control), text);
}

void
tw_property_row_set_error (TwPropertyRow *self, const char *message)
{
  g_autofree char *valid = g_utf8_make_valid (message != NULL ? message : "", -1);

  gtk_label_set_text (self->error_label, valid);
  gtk_widget_set_visible (GTK_WIDGET (self->error_label), message != NULL);
  if (message != NULL)
    gtk_widget_add_css_class (self->control, "error");
  else
    gtk_widget_remove_css_class (self->control, "error");
  gtk_accessible_update_property (GTK_ACCESSIBLE (self->control), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, valid, -1);
}

static bool
is_changed (const TwPropertyRow *self)
{
  g_autofree char *text = self->committed_text != NULL ? get_text (self->control) : NULL;

  return g_strcmp0 (text, self->committed_text) != 0;
}

/* Without force, the control is unchanged if the document's value is unchanged. */
static void
refresh_row (TwPropertyRow *self, bool force)
{
  g_autofree char *raw = self->vtable->format != NULL ? self->vtable->format (self) : NULL;
  g_autofree char *text = raw != NULL ? g_utf8_make_valid (raw, -1) : NULL;

  self->is_updating = true;
  if (text != NULL && (force || g_strcmp0 (text, self->committed_text) != 0))
    {
      if (GTK_IS_SPIN_BUTTON (self->control))
        gtk_adjustment_set_value (gtk_spin_button_get_adjustment (GTK_SPIN_BUTTON (self->control)),
                                  g_ascii_strtod (text, NULL));
      tw_control_set_text (self->control, text);
      g_free (self->committed_text);
      self->committed_text = g_steal_pointer (&text);
    }
  if (!is_changed (self))
    tw_property_row_set_error (self, NULL);
  gtk_widget_set_visible (GTK_WIDGET (self), self->vtable->is_applicable == NULL || self->vtable->is_applicable (self));
  if (self->vtable->refresh != NULL)
    self->vtable->refresh (self);
  self->is_updating = false;
}

bool
tw_property_row_revert (TwPropertyRow *self)
{
  const bool has_pending_text = is_changed (self);

  if (has_pending_text)
    refresh_row (self, true);
  return has_pending_text;
}

static bool
can_edit (const TwPropertyRow *self)
{
  return !self->is_updating && !g_cancellable_is_cancelled (tw_workspace_get_cancellable (self->target.workspace))
         && (self->target.item == 0 || tw_property_row_get_item (self) != NULL);
}

/* With merge_undo, the edit joins the undo step of this row's last edit. */
static void
apply_text (TwPropertyRow *row, bool merge_undo)
{
  if (!can_edit (row) || !is_changed (row))
    return;

  g_autoptr (TwPropertyRow) self = g_object_ref (row); /* the edit may destroy the row */
  g_autoptr (GError) error = NULL;
  g_autofree char *text = get_text (self->control);
  g_autofree char *label = g_strdup_printf (_ ("Change %s"), self->title);
  g_autofree char *gesture = merge_undo ? g_strdup_printf ("%u %s", self->target.item, self->title) : NULL;
  TwDocument *revision = self->vtable->parse (self, text, &error);

  g_clear_handle_id (&self->validation_source_id, g_source_remove);
  if (error != NULL && !self->is_detached)
    tw_property_row_set_error (self, error->message);
  else if (revision != NULL || error != NULL)
    {
      if (!tw_editor_apply_edit (tw_workspace_get_editor (self->target.workspace), label, gesture, revision, &error))
        return;
      if (!self->is_detached)
        refresh_row (self, true);
    }
  if (error == NULL && self->vtable->edited != NULL)
    self->vtable->edited (self, text);
}

void
tw_property_row_apply (TwPropertyRow *self)
{
  if (!self->is_detached)
    apply_text (self, false);
}

void
tw_property_row_apply_merging_undo (TwPropertyRow *self)
{
  if (!self->is_detached)
    apply_text (self, true);
}

static gboolean
validate_text (gpointer data)
{
  TwPropertyRow *const self = data;
  g_autoptr (GError) error = NULL;

  self->validation_source_id = 0;
  if (can_edit (self) && is_changed (self))
    {
      g_autofree char *text = get_text (self->control);
      TwDocument *revision = self->vtable->parse (self, text, &error);

      g_clear_pointer (&revision, tw_document_unref);
    }
  tw_property_row_set_error (self, error != NULL ? error->message : NULL);
  return G_SOURCE_REMOVE;
}

void
tw_property_row_schedule_validation (TwPropertyRow *self)
{
  if (self->is_updating || self->is_detached)
    return;
  g_clear_handle_id (&self->validation_source_id, g_source_remove);
  self->validation_source_id = g_timeout_add (VALIDATION_DELAY_MS, validate_text, self);
}

static GtkWidget *
create_title_label (TwPropertyRow *self)
{
  GtkWidget *title = g_object_new (GTK_TYPE_LABEL, "label", self->title, "xalign", 0.0F, "hexpand", TRUE, "wrap", TRUE,
                                   "wrap-mode", PANGO_WRAP_WORD_CHAR, "max-width-chars", 1, NULL);
  GtkGesture *click = gtk_gesture_click_new ();

  g_signal_connect_swapped (click, "released", G_CALLBACK (gtk_widget_grab_focus), self->control);
  gtk_widget_add_controller (title, GTK_EVENT_CONTROLLER (click));
  return title;
}

TwPropertyRow *
tw_property_row_new (const TwPropertyRowVTable *vtable, TwPropertyTarget target, const char *title, GtkWidget *control,
                     TwRowLayout layout)
{
  TwPropertyRow *self = g_object_new (TW_TYPE_PROPERTY_ROW, "orientation", GTK_ORIENTATION_VERTICAL, NULL);
  GtkWidget *content_box =
      gtk_box_new (layout == TW_ROW_BESIDE ? GTK_ORIENTATION_HORIZONTAL : GTK_ORIENTATION_VERTICAL, 4);

  self->vtable = vtable;
  self->target = target;
  self->title = g_strdup (title);
  self->control = control;
  self->error_label = g_object_new (GTK_TYPE_LABEL, "xalign", 0.0F, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR,
                                    "max-width-chars", 1, "css-classes", TW_NAMES ("caption", "error"), NULL);
  g_object_ref (target.workspace);

  if (layout != TW_ROW_BARE)
    gtk_box_append (GTK_BOX (content_box), create_title_label (self));
  if (layout == TW_ROW_BESIDE)
    g_object_set (control, "valign", GTK_ALIGN_CENTER, "hexpand", FALSE, "width-request",
                  GTK_IS_EDITABLE (control) ? CONTROL_WIDTH : -1, NULL);
  gtk_box_append (GTK_BOX (content_box), control);
  gtk_box_append (GTK_BOX (self), content_box);
  gtk_box_append (GTK_BOX (self), GTK_WIDGET (self->error_label));
  tw_widget_set_accessible_name (control, title);
  tw_property_row_connect_signals (self);
  return self;
}

GtkWidget *
tw_property_row_create_entry (const char *placeholder)
{
  return g_object_new (GTK_TYPE_ENTRY, "placeholder-text", placeholder, "width-chars", 1, "max-width-chars", 1, NULL);
}

void
tw_property_rows_refresh (GtkWidget *widget)
{
  if (G_TYPE_CHECK_INSTANCE_TYPE (widget, TW_TYPE_PROPERTY_ROW))
    refresh_row ((TwPropertyRow *) widget, false);
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    tw_property_rows_refresh (child);
}

static gboolean
apply_text_on_idle (gpointer row)
{
  apply_text (row, false);
  return G_SOURCE_REMOVE;
}

void
tw_property_rows_detach (GtkWidget *widget, bool commit_pending_text)
{
  if (G_TYPE_CHECK_INSTANCE_TYPE (widget, TW_TYPE_PROPERTY_ROW))
    {
      TwPropertyRow *const self = (TwPropertyRow *) widget;

      /* A row without an item targets the selection, which has just changed. */
      if (commit_pending_text && self->target.item != 0 && GTK_IS_EDITABLE (self->control) && is_changed (self))
        g_idle_add_full (G_PRIORITY_HIGH, apply_text_on_idle, g_object_ref (self), g_object_unref);
      self->is_detached = true;
      g_clear_handle_id (&self->validation_source_id, g_source_remove);
    }
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    tw_property_rows_detach (child, commit_pending_text);
}

static void
tw_property_row_dispose (GObject *object)
{
  TwPropertyRow *const self = (TwPropertyRow *) object;

  self->is_detached = true;
  g_clear_handle_id (&self->validation_source_id, g_source_remove);
  G_OBJECT_CLASS (tw_property_row_parent_class)->dispose (object);
}

static void
tw_property_row_finalize (GObject *object)
{
  TwPropertyRow *const self = (TwPropertyRow *) object;

  g_object_unref (self->target.workspace);
  g_free (self->title);
  g_free (self->committed_text);
  G_OBJECT_CLASS (tw_property_row_parent_class)->finalize (object);
}

static void
on_commit_text (GtkWidget *row, const char *action, GVariant *parameter)
{
  tw_property_row_apply ((TwPropertyRow *) row);
}

static void
tw_property_row_class_init (TwPropertyRowClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = tw_property_row_dispose;
  G_OBJECT_CLASS (klass)->finalize = tw_property_row_finalize;
  gtk_widget_class_set_css_name (GTK_WIDGET_CLASS (klass), "property");
  gtk_widget_class_install_action (GTK_WIDGET_CLASS (klass), TW_ACTION_COMMIT_INPUT, NULL, on_commit_text);
}

static void
tw_property_row_init (TwPropertyRow *self)
{
}
