/* A gallery tile: a thumbnail above a title, a description and a parameter count. */
#pragma once

#include "engine/model/model.h"
#include "ui/render/diagram.h"

#include <gtk/gtk.h>

#define TW_TYPE_GALLERY_TILE (tw_gallery_tile_get_type ())
GType tw_gallery_tile_get_type (void);

typedef struct
{
  GtkFlowBoxChild parent;

  /* Both NULL for the empty canvas. */
  TwModel *model;
  TwDiagram *diagram;

  /* private */
  GtkDrawingArea *image;
  GtkLabel *title, *description, *parameters;
} TwGalleryTile;

/* For the example of this name, or with NULL for an empty canvas. */
[[nodiscard]] GtkWidget *tw_gallery_tile_new (const char *example);

/* Shows the values of snapshot, which must be from the lowering of the tile's diagram, in the thumbnail. */
void tw_gallery_tile_show_snapshot (TwGalleryTile *self, const TwSnapshot *snapshot);
