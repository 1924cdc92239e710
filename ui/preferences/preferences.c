/* The Preferences window. Each combo row is bound to one GSettings key, and changes it immediately. */
#include "ui/preferences/preferences.h"

#include "ui/preferences/settings.h"

#include <glib/gi18n-lib.h>
#include <unistd.h>

constexpr int MIN_MEMORY_MIB = 256;
constexpr int MAX_CONSECUTIVE_THREAD_COUNT = 8;

typedef struct
{
  GtkStringList *labels;
  GPtrArray *values; /* of GVariant, one for each label */
} ComboOptions;

static ComboOptions
combo_options_new (void)
{
  return (ComboOptions) { gtk_string_list_new (NULL),
                          g_ptr_array_new_with_free_func ((GDestroyNotify) g_variant_unref) };
}

static void
add_option (ComboOptions options, const char *label, GVariant *value)
{
  gtk_string_list_append (options.labels, label);
  g_ptr_array_add (options.values, g_variant_ref_sink (value));
}

static ComboOptions
list_styles (void)
{
  const ComboOptions options = combo_options_new ();

  add_option (options, _ ("Follow the System"), g_variant_new_string ("system"));
  add_option (options, C_ ("style", "Light"), g_variant_new_string ("light"));
  add_option (options, C_ ("style", "Dark"), g_variant_new_string ("dark"));
  return options;
}

/* Language names are untranslated, so that users can find their language from any locale. */
static ComboOptions
list_languages (void)
{
  const ComboOptions options = combo_options_new ();

  add_option (options, _ ("Follow the System"), g_variant_new_string ("system"));
  add_option (options, "English", g_variant_new_string ("en"));
  add_option (options, "简体中文", g_variant_new_string ("zh_CN"));
  add_option (options, "繁體中文", g_variant_new_string ("zh_TW"));
  return options;
}

static ComboOptions
list_threads (void)
{
  const ComboOptions options = combo_options_new ();

  add_option (options, _ ("One per Core"), g_variant_new_int32 (0));
  for (int thread_count = 1; thread_count <= (int) g_get_num_processors ();
       thread_count += thread_count < MAX_CONSECUTIVE_THREAD_COUNT ? 1 : 4)
    {
      g_autofree char *label = g_strdup_printf ("%d", thread_count);

      add_option (options, label, g_variant_new_int32 (thread_count));
    }
  return options;
}

/* 256 MiB, 384 MiB, 512 MiB, 768 MiB and so on, up to the physical memory. */
static ComboOptions
list_memory_limits (void)
{
  const int64_t physical_mib = (int64_t) sysconf (_SC_PHYS_PAGES) * sysconf (_SC_PAGESIZE) >> 20;
  const ComboOptions options = combo_options_new ();

  add_option (options, _ ("Half of RAM"), g_variant_new_int32 (0));
  for (int mib = MIN_MEMORY_MIB; mib <= physical_mib; mib += mib % 3 == 0 ? mib / 3 : mib / 2)
    {
      g_autofree char *label = g_format_size_full ((guint64) mib << 20, G_FORMAT_SIZE_IEC_UNITS);

      add_option (options, label, g_variant_new_int32 (mib));
    }
  return options;
}

static gboolean
map_value_to_position (GValue *position, GVariant *value, gpointer values)
{
  guint index = 0;
  const gboolean found = g_ptr_array_find_with_equal_func (values, value, g_variant_equal, &index);

  g_value_set_uint (position, index);
  return found;
}

static GVariant *
map_position_to_value (const GValue *position, const GVariantType *type, gpointer data)
{
  const GPtrArray *const values = data;
  const guint index = g_value_get_uint (position);

  return index < values->len ? g_variant_ref (values->pdata[index]) : NULL;
}

/* Takes ownership of options. subtitle may be NULL. */
static void
add_row (AdwPreferencesGroup *group, const char *key, const char *title, const char *subtitle, ComboOptions options)
{
  g_autoptr (GVariant) current_value = g_settings_get_value (tw_settings_get (), key);

  /* The current value may be unlisted: set with the gsettings tool, or on a larger machine. */
  if (!g_ptr_array_find_with_equal_func (options.values, current_value, g_variant_equal, NULL))
    {
      g_autofree char *label = g_variant_print (current_value, FALSE);

      add_option (options, label, current_value);
    }

  GtkWidget *row = g_object_new (ADW_TYPE_COMBO_ROW, "title", title, "subtitle", subtitle != NULL ? subtitle : "",
                                 "model", options.labels, NULL);
  g_object_unref (options.labels);
  g_settings_bind_with_mapping (tw_settings_get (), key, row, "selected", G_SETTINGS_BIND_DEFAULT,
                                map_value_to_position, map_position_to_value, options.values,
                                (GDestroyNotify) g_ptr_array_unref);
  adw_preferences_group_add (group, row);
}

void
tw_preferences_present (GtkWindow *parent)
{
  const char *const restart_note = _ ("Takes effect when Tensorwalk is next started");
  AdwPreferencesWindow *window =
      g_object_new (ADW_TYPE_PREFERENCES_WINDOW, "title", _ ("Preferences"), "transient-for", parent,
                    "destroy-with-parent", TRUE, "search-enabled", FALSE, "default-height", 470, NULL);
  AdwPreferencesPage *page = ADW_PREFERENCES_PAGE (adw_preferences_page_new ());
  AdwPreferencesGroup *appearance_group = g_object_new (ADW_TYPE_PREFERENCES_GROUP, "title", _ ("Appearance"), NULL);
  AdwPreferencesGroup *computing_group =
      g_object_new (ADW_TYPE_PREFERENCES_GROUP, "title", _ ("Computing"), "description",
                    _ ("These are for the window. Commands have --threads and --memory instead."), NULL);

  add_row (appearance_group, "style", _ ("Style"), NULL, list_styles ());
  add_row (appearance_group, "language", _ ("Language"), restart_note, list_languages ());
  add_row (computing_group, "threads", _ ("Threads"), restart_note, list_threads ());
  add_row (computing_group, "memory", _ ("Memory Limit"), _ ("The maximum memory for all tensors together"),
           list_memory_limits ());
  adw_preferences_page_add (page, appearance_group);
  adw_preferences_page_add (page, computing_group);
  adw_preferences_window_add (window, page);
  gtk_window_present (GTK_WINDOW (window));
}
