/* In GTK 4.8 only widgets are accessible, so each visible node is covered by an empty proxy widget that exposes its
 * name and state to screen readers and test scripts. Proxy updates are debounced, so that they do not slow down
 * panning. */
#include "ui/canvas/canvas-private.h"
#include "ui/render/node-preview.h"

constexpr int DEBOUNCE_MS = 40;
constexpr int MAX_PROXIES = 150;

static GtkWidget *
get_proxy (TwCanvas *self, const TwDiagramNode *diagram_node)
{
  GtkWidget *proxy = g_hash_table_lookup (self->proxies, diagram_node->path);

  if (proxy == NULL)
    {
      proxy = g_object_new (ADW_TYPE_BIN, "accessible-role", GTK_ACCESSIBLE_ROLE_GROUP, "can-target", FALSE, NULL);
      tw_widget_set_accessible_name (proxy, diagram_node->path);
      gtk_widget_set_parent (proxy, GTK_WIDGET (self));
      g_hash_table_insert (self->proxies, g_strdup (diagram_node->path), proxy);
    }
  return proxy;
}

static void
update_proxy (TwCanvas *self, const TwDiagramNode *diagram_node, GtkWidget *proxy)
{
  g_autofree char *shape = tw_diagram_node_describe_shape (diagram_node);
  g_autofree char *text = g_strdup_printf ("%s, %s", diagram_node->subtitle,
                                           diagram_node->problem != NULL ? diagram_node->problem->message : shape);

  gtk_accessible_update_property (GTK_ACCESSIBLE (proxy), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, text, -1);
  gtk_accessible_update_state (
      GTK_ACCESSIBLE (proxy), GTK_ACCESSIBLE_STATE_SELECTED,
      (int) g_hash_table_contains (tw_view_state_get_selected_set (tw_workspace_get_view_state (self->workspace)),
                                   diagram_node->path),
      -1);
  if (diagram_node == tw_view_state_get_active_node (tw_workspace_get_view_state (self->workspace)))
    gtk_accessible_update_relation (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_RELATION_ACTIVE_DESCENDANT, proxy, -1);
}

static bool
is_in_view (TwCanvas *self, const TwDiagramNode *diagram_node)
{
  return diagram_node != NULL
         && tw_rect_intersects (tw_viewport_to_widget (&self->pan_zoom.viewport, diagram_node->box),
                                tw_widget_get_area (GTK_WIDGET (self)));
}

static gboolean
remove_offscreen_proxy (gpointer path, gpointer proxy, gpointer canvas)
{
  TwCanvas *const self = canvas;

  if (is_in_view (
          self, tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), path)))
    return FALSE;
  gtk_widget_unparent (proxy);
  return TRUE;
}

static void
update_proxies (gpointer canvas)
{
  TwCanvas *const self = canvas;
  const TwDiagram *const diagram = tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace));

  gtk_accessible_reset_relation (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_RELATION_ACTIVE_DESCENDANT);
  g_hash_table_foreach_remove (self->proxies, remove_offscreen_proxy, self);
  for (guint i = 0; i < diagram->nodes->len && g_hash_table_size (self->proxies) < MAX_PROXIES; i++)
    if (is_in_view (self, tw_diagram_get_node (diagram, i)))
      update_proxy (self, tw_diagram_get_node (diagram, i), get_proxy (self, tw_diagram_get_node (diagram, i)));

  self->proxy_update_source_id = 0;
  self->proxies_are_current = true;
  gtk_widget_queue_allocate (GTK_WIDGET (self));
}

void
tw_canvas_allocate_proxies (TwCanvas *self)
{
  GHashTableIter iter;
  gpointer path = NULL;
  gpointer proxy = NULL;

  g_hash_table_iter_init (&iter, self->proxies);
  while (g_hash_table_iter_next (&iter, &path, &proxy))
    {
      const TwDiagramNode *const diagram_node =
          tw_diagram_find_node (tw_view_state_get_diagram (tw_workspace_get_view_state (self->workspace)), path);
      const TwRect box = is_in_view (self, diagram_node)
                             ? tw_viewport_to_widget (&self->pan_zoom.viewport, diagram_node->box)
                             : (TwRect) {};

      gtk_widget_measure (proxy, GTK_ORIENTATION_HORIZONTAL, -1, NULL, NULL, NULL, NULL);
      gtk_widget_size_allocate (proxy, &(GtkAllocation) { (int) box.x, (int) box.y, (int) box.width, (int) box.height },
                                -1);
    }

  if (!self->proxies_are_current)
    {
      g_clear_handle_id (&self->proxy_update_source_id, g_source_remove);
      self->proxy_update_source_id = g_timeout_add_once (DEBOUNCE_MS, update_proxies, self);
    }
  self->proxies_are_current = false;
}
