/* The breadcrumbs of the Why This Value pane. Shows a usage hint while the history is empty. */
#include "ui/explanation/breadcrumbs.h"

#include "ui/render/heatmap.h"
#include "ui/widgets/workspace-property.h"

#define INDEX_KEY "tw-step"

/* The first entry, which users most often return to, is always shown, followed by this many recent entries. */
constexpr int RECENT_ENTRY_COUNT = 3;

struct _TwExplanationBreadcrumbs
{
  GtkBox parent;

  TwWorkspace *workspace;
  GArray *elements; /* of TwElementRef; the last is the pinned one */
};

G_DEFINE_FINAL_TYPE (TwExplanationBreadcrumbs, tw_explanation_breadcrumbs, GTK_TYPE_BOX)

static void rebuild_entries (TwExplanationBreadcrumbs *self);

static void
go_to_entry (TwExplanationBreadcrumbs *self, guint index)
{
  const TwElementRef element = g_array_index (self->elements, TwElementRef, index);

  g_array_set_size (self->elements, index > 0 ? index + 1 : 0);
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), element);
  rebuild_entries (self);
}

static void
on_clicked (GtkButton *button, TwExplanationBreadcrumbs *self)
{
  go_to_entry (self, GPOINTER_TO_UINT (g_object_get_data (G_OBJECT (button), INDEX_KEY)));
}

static GtkWidget *
make_label (const char *text, const char *css_class)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", text, "ellipsize", PANGO_ELLIPSIZE_END, "margin-start", 4,
                                   "margin-end", 4, NULL);

  gtk_widget_add_css_class (label, css_class);
  return label;
}

static void
add_entry (TwExplanationBreadcrumbs *self, guint index)
{
  const TwElementRef element = g_array_index (self->elements, TwElementRef, index);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const TwTensor *const value = snapshot != NULL ? tw_explain_find_value (snapshot, element.output) : NULL;
  g_autofree char *name =
      tw_explain_format_name (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace)), element.output);
  g_autofree char *element_name = value != NULL && element.index < value->size
                                      ? tw_format_index (name, &value->shape, element.index)
                                      : g_strdup (name);

  if (index + 1 == self->elements->len)
    {
      gtk_box_append (GTK_BOX (self), make_label (element_name, "heading"));
      return;
    }

  GtkWidget *button = gtk_button_new_with_label (element_name);
  gtk_label_set_ellipsize (GTK_LABEL (gtk_button_get_child (GTK_BUTTON (button))), PANGO_ELLIPSIZE_MIDDLE);
  gtk_widget_add_css_class (button, "flat");
  gtk_widget_set_focus_on_click (button, FALSE);
  g_object_set_data (G_OBJECT (button), INDEX_KEY, GUINT_TO_POINTER (index));
  g_signal_connect (button, "clicked", G_CALLBACK (on_clicked), self);
  gtk_box_append (GTK_BOX (self), button);
  gtk_box_append (GTK_BOX (self), gtk_image_new_from_icon_name ("pan-end-symbolic"));
}

static void
rebuild_entries (TwExplanationBreadcrumbs *self)
{
  const guint count = self->elements->len;

  while (gtk_widget_get_first_child (GTK_WIDGET (self)) != NULL)
    gtk_box_remove (GTK_BOX (self), gtk_widget_get_first_child (GTK_WIDGET (self)));
  if (count == 0)
    gtk_box_append (
        GTK_BOX (self),
        make_label (_ ("Point at an element, or use the arrow keys. Click a number to see where it came from."),
                    "dim-label"));
  for (guint index = 0; index < count; index++)
    if (index == 0 || index + RECENT_ENTRY_COUNT >= count)
      add_entry (self, index);
    else if (index == 1)
      gtk_box_append (GTK_BOX (self), make_label ("…", "dim-label"));
}

void
tw_explanation_breadcrumbs_push (TwExplanationBreadcrumbs *self, TwElementRef consumer, TwElementRef operand)
{
  if (self->elements->len > 0
      && !tw_element_ref_equal (g_array_index (self->elements, TwElementRef, self->elements->len - 1), consumer))
    g_array_set_size (self->elements, 0);
  if (self->elements->len == 0)
    g_array_append_val (self->elements, consumer);
  g_array_append_val (self->elements, operand);
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), operand);
  rebuild_entries (self);
}

bool
tw_explanation_breadcrumbs_go_back (TwExplanationBreadcrumbs *self)
{
  if (self->elements->len < 2)
    return false;
  go_to_entry (self, self->elements->len - 2);
  return true;
}

void
tw_explanation_breadcrumbs_clear (TwExplanationBreadcrumbs *self)
{
  if (self->elements->len == 0)
    return;
  g_array_set_size (self->elements, 0);
  rebuild_entries (self);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwExplanationBreadcrumbs *const self = TW_EXPLANATION_BREADCRUMBS (widget);
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (self->workspace));

  if (self->elements->len == 0)
    return;

  TwElementRef *const last = &g_array_index (self->elements, TwElementRef, self->elements->len - 1);
  if ((change & TW_CHANGE_GRAPH) || !tw_output_equal (last->output, pinned.output))
    tw_explanation_breadcrumbs_clear (self);
  else if (last->index != pinned.index)
    {
      *last = pinned;
      rebuild_entries (self);
    }
}

static void
tw_explanation_breadcrumbs_finalize (GObject *object)
{
  g_array_unref (TW_EXPLANATION_BREADCRUMBS (object)->elements);
  G_OBJECT_CLASS (tw_explanation_breadcrumbs_parent_class)->finalize (object);
}

static void
tw_explanation_breadcrumbs_class_init (TwExplanationBreadcrumbsClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tw_explanation_breadcrumbs_finalize;
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass),
                                              G_STRUCT_OFFSET (TwExplanationBreadcrumbs, workspace), on_changed);
}

static void
tw_explanation_breadcrumbs_init (TwExplanationBreadcrumbs *self)
{
  self->elements = g_array_new (FALSE, FALSE, sizeof (TwElementRef));
  rebuild_entries (self);
}
