/* The EXIF orientation of a PNG file, which gdk-pixbuf reads only from JPEG and TIFF. */
#pragma once

#include <glib.h>

/* The value of the Orientation tag in the eXIf chunk, from 1 to 8. 1, which is upright, if there is none. */
int tw_png_read_orientation (GBytes *png);
