/* The example gallery. Thumbnails show the shapes immediately. A separate worker then runs the small networks in
 * sequence on the main window's input image, to add their feature maps. */
#include "ui/files/gallery.h"

#include "engine/lowering/cost.h"
#include "engine/lowering/network.h"
#include "ui/files/gallery-tile.h"
#include "ui/files/open.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-window.h"

/* A network below this cost runs almost instantly. */
constexpr double MAX_PREVIEW_MULTIPLY_ADDS = 1e8;

/* Ordered from introductory to most demanding. Other examples are listed after these. */
static const char *const example_order[] = { "lenet",  "toolbox",     "deep-mnist", "small-vgg",
                                             "resnet", "autoencoder", "vgg19",      NULL };

struct _TwGallery
{
  AdwWindow parent;

  GtkFlowBox *tiles;
  TwWorker *worker;
  TwTensor *image;
  int running_index; /* the tile whose network the worker is running */
};

G_DEFINE_FINAL_TYPE (TwGallery, tw_gallery, ADW_TYPE_WINDOW)

static TwGalleryTile *
get_tile (TwGallery *self, int index)
{
  return (TwGalleryTile *) gtk_flow_box_get_child_at_index (self->tiles, index);
}

static bool
is_small_network (const TwGalleryTile *tile)
{
  return tile->diagram != NULL && tile->diagram->lowering->signature.input.node != NULL
         && tw_lowering_count_cost (tile->diagram->lowering, "").multiply_adds < MAX_PREVIEW_MULTIPLY_ADDS;
}

static void
run_next_preview (TwGallery *self, int index)
{
  while (get_tile (self, index) != NULL && !is_small_network (get_tile (self, index)))
    index++;
  self->running_index = index;

  const TwGalleryTile *const tile = get_tile (self, index);
  if (tile == NULL)
    return;
  tw_worker_open_document (self->worker, tile->diagram->lowering, tile->model->variables, NULL);
  tw_worker_start_inference (self->worker, self->image);
}

static void
on_snapshot (const TwSnapshot *snapshot, gpointer data)
{
  TwGallery *const self = data;

  if (snapshot->serial != tw_worker_get_serial (self->worker) || snapshot->is_busy
      || get_tile (self, self->running_index) == NULL)
    return;
  tw_gallery_tile_show_snapshot (get_tile (self, self->running_index), snapshot);
  run_next_preview (self, self->running_index + 1);
}

/* The tile gets no feature maps. The error is shown when the example is opened. */
static void
on_error (const GError *error, gpointer data)
{
  g_debug ("An example has no feature maps in the gallery: %s", error->message);
}

static void
on_tile_activated (TwGallery *self, TwGalleryTile *tile)
{
  GtkWindow *const window = GTK_WINDOW (gtk_window_get_transient_for (GTK_WINDOW (self)));
  TwModel *model = g_steal_pointer (&tile->model);

  g_clear_pointer (&self->worker, tw_worker_free);
  gtk_window_destroy (GTK_WINDOW (self));
  if (model != NULL)
    tw_files_open_model (window, model);
  else
    tw_files_open_empty (window);
}

void
tw_gallery_present (GtkWindow *window)
{
  TwGallery *self = g_object_new (TW_TYPE_GALLERY, "transient-for", window, NULL);

  self->image = tw_tensor_ref (
      tw_input_sample_get_image (tw_workspace_get_input_sample (tw_workspace_window_get_workspace (window))));
  self->worker = tw_worker_new (tw_workspace_window_get_config (window),
                                &(TwWorkerListener) { on_snapshot, on_error, .user_data = self });
  run_next_preview (self, 0);
  gtk_window_present (GTK_WINDOW (self));

  /* A GtkFlowBox handles the arrow keys only if it received focus as by Tab. */
  gtk_window_set_focus (GTK_WINDOW (self), NULL);
  gtk_widget_child_focus (GTK_WIDGET (self->tiles), GTK_DIR_TAB_FORWARD);
}

static void
tw_gallery_dispose (GObject *object)
{
  TwGallery *const self = TW_GALLERY (object);

  g_clear_pointer (&self->worker, tw_worker_free);
  g_clear_pointer (&self->image, tw_tensor_unref);
  G_OBJECT_CLASS (tw_gallery_parent_class)->dispose (object);
}

static void
tw_gallery_class_init (TwGalleryClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_gallery_dispose;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("files/gallery.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwGallery, tiles);
  gtk_widget_class_bind_template_callback (widget_class, on_tile_activated);
}

static void
tw_gallery_init (TwGallery *self)
{
  g_auto (GStrv) examples = tw_model_list_examples ();

  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_flow_box_append (self->tiles, tw_gallery_tile_new (NULL));
  for (const char *const *name = example_order; *name != NULL; name++)
    gtk_flow_box_append (self->tiles, tw_gallery_tile_new (*name));
  for (char **name = examples; *name != NULL; name++)
    if (!g_strv_contains (example_order, *name))
      gtk_flow_box_append (self->tiles, tw_gallery_tile_new (*name));
}
