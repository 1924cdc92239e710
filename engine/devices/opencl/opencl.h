/* The interface of the OpenCL backend. */
#pragma once

#include "engine/devices/device.h"

/* The source files of the OpenCL program, in compilation order. NULL-terminated. */
const char *const *tw_opencl_list_files (void);
/* Returns the source text of file, as static data. */
const char *tw_opencl_get_source (const char *file);
