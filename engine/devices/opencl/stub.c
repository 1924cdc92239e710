/* Stubs that replace this directory in a build without OpenCL. */
#include "engine/devices/opencl/opencl.h"

void
tw_opencl_add_devices (GPtrArray *devices)
{
}

const char *const *
tw_opencl_list_files (void)
{
  static const char *const none[] = { NULL };

  return none;
}

const char *
tw_opencl_get_source (const char *file)
{
  return NULL;
}
