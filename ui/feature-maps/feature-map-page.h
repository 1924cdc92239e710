/* The Feature Maps tab: a toolbar above the feature maps, the attribution or the top activations. */
#pragma once

#include "ui/feature-maps/feature-map-pane.h"

#define TW_TYPE_FEATURE_MAP_PAGE (tw_feature_map_page_get_type ())
G_DECLARE_FINAL_TYPE (TwFeatureMapPage, tw_feature_map_page, TW, FEATURE_MAP_PAGE, GtkBox)

/* Returns the page in window. */
TwFeatureMapPage *tw_feature_map_page_find (GtkWindow *window);
TwFeatureMapPane *tw_feature_map_page_get_pane (TwFeatureMapPage *self);
void tw_feature_map_page_focus_slice (TwFeatureMapPage *self);
