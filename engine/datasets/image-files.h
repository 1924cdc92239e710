/* Finding image files by name. */
#pragma once

#include <glib.h>

/* A regular expression for tw_name_matches(). */
#define TW_IMAGE_FILE_PATTERN "\\.(png|jpe?g|jfif|gif|bmp|tiff?|p[bgpn]m|webp|heic|avif)$"

/* Appends to paths, which frees with g_free(), the image files in directory and its subdirectories in sorted order.
 * Hidden entries and links to directories are skipped. */
void tw_image_files_list (const char *directory, GPtrArray *paths);
