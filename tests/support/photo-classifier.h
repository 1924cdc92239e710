/* A tiny stub of a pretrained ImageNet model. */
#pragma once

/* Writes an ONNX model with the input x of 1×3×8×8 and the output y of class_count scores, which is 1000 or 1001, to
 * the temporary file name, and returns its path. It recognizes the bundled photos by the mean color of their center
 * crop, and only under the preset named preset_name. With a NULL preset_name it recognizes nothing. */
const char *write_photo_classifier (const char *name, const char *preset_name, int class_count);
