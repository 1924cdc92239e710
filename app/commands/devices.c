/* tensorwalk devices: lists the available compute devices. */
#include "app/commands/registry.h"

static bool
list_devices (const char *const *arguments, const TwOptions *options, GError **error)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("ll");
  g_autoptr (json_t) list = json_array ();

  for (const TwDevice *const *device = tw_devices_list (); *device != NULL; device++)
    {
      tw_text_table_add (table, "%s", (*device)->name);
      tw_text_table_add (table, "%s", (*device)->description);
      json_array_append_new (list, json_pack ("{ss so}", "name", (*device)->name, "description",
                                              tw_json_from_text ((*device)->description)));
    }
  if (options->json)
    tw_print_json (json_pack ("{sO}", "devices", list));
  else
    tw_text_table_print (table, 0);
  return true;
}

const TwCommand tw_command_devices = {
  .name = "devices",
  .summary = N_ ("List the devices that nodes can run on"),
  .run = list_devices,
};
