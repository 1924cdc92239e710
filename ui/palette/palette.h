/* The palette: every layer and op, to click or to drag onto the canvas. */
#pragma once

#include <gtk/gtk.h>

#define TW_TYPE_PALETTE_PANE (tw_palette_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwPalettePane, tw_palette_pane, TW, PALETTE_PANE, GtkBox)
