/* The example gallery: a window that lists the examples, each with a thumbnail of its diagram. */
#pragma once

#include "ui/widgets/workspace-window.h"

#define TW_TYPE_GALLERY (tw_gallery_get_type ())
G_DECLARE_FINAL_TYPE (TwGallery, tw_gallery, TW, GALLERY, AdwWindow)

/* The selected example opens in window. */
void tw_gallery_present (GtkWindow *window);
