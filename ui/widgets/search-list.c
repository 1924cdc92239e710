/* A search entry above a list of results. */
#include "ui/widgets/search-list.h"

#include "ui/widgets/painter-widget.h"

/* GtkListView creates 200 rows however few are visible, so it gets the remaining rows only once it scrolls. */
constexpr int INITIAL_ROW_COUNT = 32;

struct _TwSearchList
{
  GtkBox parent;

  TwSearchListStyle style;
  GPtrArray *items;
  GListStore *matches;
  GtkSliceListModel *visible_matches;
  GtkSingleSelection *selection;
  bool is_composing; /* an input method has text that is not committed yet */

  GtkEditable *entry;
  GtkWidget *list, *empty_state;
};

G_DEFINE_FINAL_TYPE (TwSearchList, tw_search_list, GTK_TYPE_BOX)

static guint chosen_signal;
static guint dismissed_signal;

static bool
has_query (TwSearchList *self)
{
  return gtk_editable_get_text (self->entry)[0] != '\0';
}

static void
show_all_rows (TwSearchList *self)
{
  gtk_slice_list_model_set_size (self->visible_matches, G_MAXINT);
}

static void
on_scrolled (TwSearchList *self, GtkAdjustment *adjustment)
{
  if (gtk_adjustment_get_value (adjustment) > 0)
    show_all_rows (self);
}

/* For a screen so tall that the initial rows do not scroll. */
static void
on_pointer_enter (TwSearchList *self)
{
  GtkAdjustment *const adjustment = gtk_scrollable_get_vadjustment (GTK_SCROLLABLE (self->list));

  if (gtk_adjustment_get_upper (adjustment) <= gtk_adjustment_get_page_size (adjustment))
    show_all_rows (self);
}

/* Moves to the next row that is not a heading, if there is one. */
static void
move_selection (TwSearchList *self, int step)
{
  const guint selected = gtk_single_selection_get_selected (self->selection);
  const int row_count = (int) g_list_model_get_n_items (G_LIST_MODEL (self->matches));

  for (int row = (selected != GTK_INVALID_LIST_POSITION ? (int) selected : -1) + step; row >= 0 && row < row_count;
       row += step)
    {
      g_autoptr (TwSearchItem) search_item = g_list_model_get_item (G_LIST_MODEL (self->matches), row);

      if (row >= INITIAL_ROW_COUNT)
        show_all_rows (self);
      gtk_widget_activate_action (self->list, "list.scroll-to-item", "u", row > 1 ? row : 0);
      if (search_item->target != NULL)
        {
          gtk_single_selection_set_selected (self->selection, row);
          gtk_accessible_update_property (GTK_ACCESSIBLE (self->entry), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                          search_item->title, -1);
          return;
        }
    }
}

/* Until the next layout new rows have no height, and GTK warns if the scrollbar, with its old range, is moved. */
static void
reset_scroll_range (TwSearchList *self)
{
  GtkAdjustment *const adjustment = gtk_scrollable_get_vadjustment (GTK_SCROLLABLE (self->list));

  gtk_adjustment_set_value (adjustment, 0);
  gtk_adjustment_set_upper (adjustment, gtk_adjustment_get_page_size (adjustment));
}

static void
update_matches (TwSearchList *self)
{
  g_autoptr (GPtrArray) results = tw_search_items_filter (self->items, gtk_editable_get_text (self->entry));

  reset_scroll_range (self);
  gtk_single_selection_set_selected (self->selection, GTK_INVALID_LIST_POSITION);
  g_list_store_remove_all (self->matches);
  gtk_slice_list_model_set_size (self->visible_matches, INITIAL_ROW_COUNT);
  g_list_store_splice (self->matches, 0, 0, results->pdata, results->len);
  gtk_widget_set_visible (self->empty_state, results->len == 0);
  if (self->style == TW_SEARCH_LIST_STYLE_POPOVER || has_query (self))
    move_selection (self, 1);
}

static void
on_activate (TwSearchList *self)
{
  TwSearchItem *const search_item = gtk_single_selection_get_selected_item (self->selection);

  if (search_item != NULL && !self->is_composing)
    g_signal_emit (self, chosen_signal, 0, search_item);
}

static void
on_stop_search (TwSearchList *self)
{
  if (!self->is_composing)
    g_signal_emit (self, dismissed_signal, 0);
}

static void
on_preedit_changed (TwSearchList *self, const char *text)
{
  self->is_composing = text[0] != '\0';
}

/* These keys arrive after the input method has filtered them. They are ignored during composition. */
static gboolean
on_key_pressed (TwSearchList *self, guint keyval, guint keycode, GdkModifierType modifiers)
{
  const int step =
      (keyval == GDK_KEY_Down || keyval == GDK_KEY_KP_Down) - (keyval == GDK_KEY_Up || keyval == GDK_KEY_KP_Up);

  if (step != 0 && !self->is_composing)
    move_selection (self, step);
  return step != 0;
}

static void
on_row_clicked (GtkGestureClick *click, int n_press, double x, double y, GtkListItem *item)
{
  GtkWidget *const row = gtk_list_item_get_child (item);
  TwSearchItem *const search_item = gtk_list_item_get_item (item);

  gtk_gesture_set_state (GTK_GESTURE (click), GTK_EVENT_SEQUENCE_CLAIMED);
  if (n_press == 1 && search_item != NULL && search_item->target != NULL && gtk_widget_contains (row, x, y))
    g_signal_emit (gtk_widget_get_ancestor (row, TW_TYPE_SEARCH_LIST), chosen_signal, 0, search_item);
}

static GdkContentProvider *
on_drag_prepare (GtkDragSource *source, double x, double y, GtkListItem *item)
{
  TwSearchItem *const search_item = gtk_list_item_get_item (item);

  return search_item != NULL && search_item->target != NULL
             ? gdk_content_provider_new_typed (TW_TYPE_SEARCH_ITEM, search_item)
             : NULL;
}

static void
on_drag_begin (GtkDragSource *source, GdkDrag *drag, GtkListItem *item)
{
  const TwSearchItem *const search_item = gtk_list_item_get_item (item);
  GtkWidget *label = gtk_label_new (search_item->title);

  gtk_widget_add_css_class (label, "dragged-node");
  gtk_drag_icon_set_child (GTK_DRAG_ICON (gtk_drag_icon_get_for_drag (drag)), label);
}

static void
set_up_row (TwSearchList *self, GtkListItem *item)
{
  GtkWidget *row = gtk_box_new (GTK_ORIENTATION_HORIZONTAL, 8);
  GtkGesture *click = gtk_gesture_click_new ();
  const PangoEllipsizeMode ellipsize =
      self->style == TW_SEARCH_LIST_STYLE_PALETTE ? PANGO_ELLIPSIZE_END : PANGO_ELLIPSIZE_MIDDLE;

  gtk_box_append (GTK_BOX (row), g_object_new (ADW_TYPE_BIN, "css-name", "dot", "valign", GTK_ALIGN_CENTER, NULL));
  gtk_box_append (GTK_BOX (row),
                  g_object_new (GTK_TYPE_LABEL, "xalign", 0.0F, "ellipsize", ellipsize, "max-width-chars",
                                self->style == TW_SEARCH_LIST_STYLE_PALETTE ? 17 : -1, NULL));
  gtk_box_append (GTK_BOX (row),
                  g_object_new (GTK_TYPE_INSCRIPTION, "xalign", 1.0F, "hexpand", TRUE, "min-chars", 0, "width-request",
                                1, /* GTK 4.8 leaks content that is clipped to zero width */

                                "text-overflow", GTK_INSCRIPTION_OVERFLOW_ELLIPSIZE_END, "css-classes",
                                (const char *[]) { "caption", "dim-label", NULL }, NULL));
  g_signal_connect (click, "released", G_CALLBACK (on_row_clicked), item);
  gtk_widget_add_controller (row, GTK_EVENT_CONTROLLER (click));
  if (self->style == TW_SEARCH_LIST_STYLE_PALETTE)
    {
      GtkDragSource *drag = gtk_drag_source_new ();

      g_signal_connect (drag, "prepare", G_CALLBACK (on_drag_prepare), item);
      g_signal_connect (drag, "drag-begin", G_CALLBACK (on_drag_begin), item);
      gtk_widget_add_controller (row, GTK_EVENT_CONTROLLER (drag));
    }
  gtk_list_item_set_activatable (item, FALSE);
  gtk_list_item_set_child (item, row);
}

static void
bind_row (TwSearchList *self, GtkListItem *item)
{
  const TwSearchItem *const search_item = gtk_list_item_get_item (item);
  GtkWidget *const row = gtk_list_item_get_child (item);
  GtkWidget *const dot = gtk_widget_get_first_child (row);
  GtkWidget *const detail = gtk_widget_get_last_child (row);

  gtk_widget_set_css_classes (row, (const char *[]) { search_item->target != NULL ? "choice" : "section", NULL });
  gtk_widget_set_tooltip_text (row, search_item->tip);
  gtk_widget_set_css_classes (dot, (const char *[]) { search_item->color, NULL });
  gtk_widget_set_visible (dot, search_item->color != NULL);
  gtk_label_set_text (GTK_LABEL (gtk_widget_get_next_sibling (dot)), search_item->title);
  gtk_inscription_set_text (GTK_INSCRIPTION (detail), search_item->detail);
  gtk_widget_set_visible (detail, self->style == TW_SEARCH_LIST_STYLE_POPOVER || has_query (self));
}

TwSearchList *
tw_search_list_new (TwSearchListStyle style, GPtrArray *items, const char *placeholder)
{
  TwSearchList *self = g_object_new (TW_TYPE_SEARCH_LIST, NULL);

  self->style = style;
  self->items = items;
  g_object_set (self->entry, "placeholder-text", placeholder, NULL);
  update_matches (self);
  return self;
}

void
tw_search_list_clear (TwSearchList *self)
{
  gtk_editable_set_text (self->entry, "");
  gtk_single_selection_set_selected (self->selection, GTK_INVALID_LIST_POSITION);
}

static void
tw_search_list_finalize (GObject *object)
{
  TwSearchList *const self = TW_SEARCH_LIST (object);

  g_clear_pointer (&self->items, g_ptr_array_unref);
  g_object_unref (self->selection);
  G_OBJECT_CLASS (tw_search_list_parent_class)->finalize (object);
}

static void
tw_search_list_class_init (TwSearchListClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_search_list_finalize;
  chosen_signal = g_signal_new ("chosen", TW_TYPE_SEARCH_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                                TW_TYPE_SEARCH_ITEM);
  dismissed_signal =
      g_signal_new ("dismissed", TW_TYPE_SEARCH_LIST, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("widgets/search-list.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwSearchList, entry);
  gtk_widget_class_bind_template_child (widget_class, TwSearchList, list);
  gtk_widget_class_bind_template_child (widget_class, TwSearchList, empty_state);
}

static void
set_up_list (TwSearchList *self)
{
  g_autoptr (GtkListItemFactory) factory = gtk_signal_list_item_factory_new ();
  GtkEventController *motion = gtk_event_controller_motion_new ();

  self->matches = g_list_store_new (TW_TYPE_SEARCH_ITEM);
  self->visible_matches = gtk_slice_list_model_new (G_LIST_MODEL (self->matches), 0, INITIAL_ROW_COUNT);
  self->selection = gtk_single_selection_new (G_LIST_MODEL (self->visible_matches));
  g_object_set (self->selection, "autoselect", FALSE, "can-unselect", TRUE, NULL);
  g_signal_connect_swapped (factory, "setup", G_CALLBACK (set_up_row), self);
  g_signal_connect_swapped (factory, "bind", G_CALLBACK (bind_row), self);
  g_object_set (self->list, "factory", factory, "model", self->selection, NULL);

  g_signal_connect_object (gtk_scrollable_get_vadjustment (GTK_SCROLLABLE (self->list)), "value-changed",
                           G_CALLBACK (on_scrolled), self, G_CONNECT_SWAPPED);
  g_signal_connect_swapped (motion, "enter", G_CALLBACK (on_pointer_enter), self);
  gtk_widget_add_controller (self->list, motion);
}

static void
tw_search_list_init (TwSearchList *self)
{
  GtkEventController *key_controller = gtk_event_controller_key_new ();

  gtk_widget_init_template (GTK_WIDGET (self));
  set_up_list (self);

  /* Not "search-changed", which waits for a pause: Enter may come right after the last letter. */
  g_signal_connect_swapped (self->entry, "changed", G_CALLBACK (update_matches), self);
  g_signal_connect_swapped (self->entry, "activate", G_CALLBACK (on_activate), self);
  g_signal_connect_swapped (self->entry, "stop-search", G_CALLBACK (on_stop_search), self);
  g_signal_connect_swapped (gtk_editable_get_delegate (self->entry), "preedit-changed", G_CALLBACK (on_preedit_changed),
                            self);
  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  gtk_widget_add_controller (GTK_WIDGET (self->entry), key_controller);
}
