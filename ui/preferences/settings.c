/* Opens the GSettings and applies them. */
#include "ui/preferences/settings.h"

#include "engine/core/memory.h"

#include <adwaita.h>

static GSettings *settings;

bool
tw_settings_open (const char *directory, GError **error)
{
  GSettingsSchemaSource *source = g_settings_schema_source_new_from_directory (directory, NULL, FALSE, error);

  if (source == NULL)
    return false;

  g_autoptr (GSettingsSchema) schema = g_settings_schema_source_lookup (source, TW_APPLICATION_ID, FALSE);
  g_settings_schema_source_unref (source);
  settings = g_settings_new_full (schema, NULL, NULL);
  return true;
}

GSettings *
tw_settings_get (void)
{
  return settings;
}

static void
apply_style (void)
{
  g_autofree char *style = g_settings_get_string (settings, "style");
  AdwColorScheme scheme = ADW_COLOR_SCHEME_DEFAULT;

  if (g_str_equal (style, "light"))
    scheme = ADW_COLOR_SCHEME_FORCE_LIGHT;
  else if (g_str_equal (style, "dark"))
    scheme = ADW_COLOR_SCHEME_FORCE_DARK;
  adw_style_manager_set_color_scheme (adw_style_manager_get_default (), scheme);
}

void
tw_settings_bind_style (void)
{
  g_signal_connect (settings, "changed::style", apply_style, NULL);
  apply_style ();
}

static void
apply_memory_limit (void)
{
  tw_memory_set_budget ((size_t) g_settings_get_int (settings, "memory") << 20);
}

void
tw_settings_bind_memory_limit (bool preserve_current_limit)
{
  g_signal_connect (settings, "changed::memory", apply_memory_limit, NULL);
  if (!preserve_current_limit)
    apply_memory_limit ();
}
