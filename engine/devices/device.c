/* The device registry and device name lookup. */
#include "engine/devices/device.h"

#include "engine/core/string-utils.h"

static _Atomic TwCompileListener compile_listener;

const TwDevice *
tw_device_get_cpu (void)
{
  static TwDevice cpu = { "/cpu:0", TW_DEVICE_CPU, 0 };

  if (g_once_init_enter (&cpu.description))
    {
      const guint core_count = g_get_num_processors ();

      g_once_init_leave (
          &cpu.description,
          g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "CPU, %u core", "CPU, %u cores", core_count), core_count));
    }
  return &cpu;
}

const TwDevice *const *
tw_devices_list (void)
{
  static gpointer *devices;

  if (g_once_init_enter (&devices))
    {
      GPtrArray *found = g_ptr_array_new_null_terminated (1, NULL, TRUE);

      g_ptr_array_add (found, (gpointer) tw_device_get_cpu ());
      tw_opencl_add_devices (found);
      g_once_init_leave (&devices, g_ptr_array_free (found, FALSE));
    }
  return (const TwDevice *const *) devices;
}

/* Matches one component of a lowercase device name. There is only one job, replica and task. */
static bool
component_matches_device (const char *component, const TwDevice *device)
{
  const char *const device_name = device->name + 1;
  const size_t kind_length = strcspn (device_name, ":");

  if (component[0] == '\0' || g_strv_contains (TW_NAMES ("job:localhost", "replica:0", "task:0"), component))
    return true;
  if (g_str_has_prefix (component, "device:"))
    component += strlen ("device:");
  return strncmp (component, device_name, kind_length) == 0
         && g_strv_contains (TW_NAMES ("", ":*", device_name + kind_length), component + kind_length);
}

static bool
name_matches_device (char *const *components, const TwDevice *device)
{
  for (; *components != NULL; components++)
    if (!component_matches_device (*components, device))
      return false;
  return true;
}

const TwDevice *
tw_device_find (const char *name, GError **error)
{
  g_autofree char *lower = g_ascii_strdown (name, -1);
  g_auto (GStrv) components = g_strsplit (lower, "/", -1);
  g_autoptr (GPtrArray) available_names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  if (name_matches_device (components, tw_device_get_cpu ()))
    return tw_device_get_cpu ();
  for (const TwDevice *const *device = tw_devices_list (); *device != NULL; device++)
    {
      if (name_matches_device (components, *device))
        return *device;
      g_ptr_array_add (available_names, (gpointer) (*device)->name);
    }

  g_autofree char *list = tw_join_names ((const char *const *) available_names->pdata);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("There is no device %s. This machine has: %s."), name, list);
  return NULL;
}

void
tw_devices_set_listener (TwCompileListener listener)
{
  compile_listener = listener;
}

void
tw_device_notify_compiling (const TwDevice *device, int count)
{
  const TwCompileListener listener = compile_listener;

  if (listener != NULL)
    listener (device, count);
}
