/* Converts NCHW nodes, which occur in graphs built for GPUs and in Keras's layer normalization. */
#pragma once

#include "engine/document/document.h"

/* Tensorwalk's ops use NHWC, so each NCHW node becomes three: NAME/to_nhwc, NAME/nhwc, and NAME, which transposes
 * the result back. */
void tw_graphdef_convert_nchw_to_nhwc (TwDocument *draft);
