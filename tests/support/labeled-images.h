/* Small image datasets, and imported models that classify them. Everything is written to the test's temporary
 * directory. */
#pragma once

/* Writes count 8×8 noise images, alternating between the classes "a" and "b", starting with the image numbered
 * first. */
void write_noise_images (const char *directory, int first, int count);

/* The model predicts the column of the brightest pixel in a 1×12 image. Returns its path. */
const char *write_argmax_model (void);
/* Writes 3 images to each of 12 class directories, which labels lists in the order of the model's outputs. Unless
 * is_recognizable, all pixels of an image are equal. */
void write_argmax_images (const char *directory, const char *const *labels, bool is_recognizable);

/* The model distinguishes "bright" from "dark" only if the pixel range is 0 to 255. Returns its path. */
const char *write_brightness_model (void);
void write_brightness_images (const char *directory);

/* A model with a 512×512 color input, which predicts class 1 if adjacent columns differ. Returns its path. */
const char *write_contrast_model (void);
/* Writes a flat 512×512 image to class "flat", and one with one-pixel stripes to class "striped". */
void write_contrast_images (const char *directory);

/* Writes a table with the columns Survived, Pclass, Sex and Age. Returns its path. */
const char *write_passenger_table (const char *name);
