/* Editor for the document's preprocessing, with a preview of the image before and after it. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_PREPROCESSING_PAGE (tw_preprocessing_page_get_type ())
G_DECLARE_FINAL_TYPE (TwPreprocessingPage, tw_preprocessing_page, TW, PREPROCESSING_PAGE, GtkBox)
