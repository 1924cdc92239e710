/* Exports the Attribution and Top Activations views. Both functions require that
 * tw_attribution_pane_get_shown_analysis() is not NULL. */
#pragma once

#include "ui/model/workspace.h"

/* Attribution: the Grad-CAM map, or the saliency map if there is none. Top Activations: a float64 table with one row
 * per activation: sample index, value, and the top, left, height and width of its patch. */
[[nodiscard]] TwTensor *tw_attribution_export_values (const TwWorkspace *workspace, GError **error);

/* Writes the view as PNG, SVG or PDF on another thread, and then shows success_message or the error. */
void tw_attribution_export_image (TwWorkspace *workspace, const char *path, const char *success_message);
