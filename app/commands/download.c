/* tensorwalk download: downloads a dataset from the catalog. */
#include "engine/datasets/download.h"

#include "app/commands/progress.h"
#include "app/commands/registry.h"
#include "engine/core/string-utils.h"

static void
show_progress (double fraction, void *data)
{
  tw_progress_show (_ ("Downloading"), fraction);
}

static bool
fail_unknown_dataset (const char *name, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (const TwCatalogEntry *entry = tw_catalog_entries; entry->name != NULL; entry++)
    g_ptr_array_add (names, (gpointer) entry->name);

  g_autofree char *list = tw_join_names ((const char *const *) names->pdata);
  return tw_fail_usage (error, _ ("Cannot download “%s”. Available datasets: %s."), name, list);
}

/* No SIGINT handler is needed: a file is written only after its download is complete. */
static bool
run_download (const char *const *arguments, const TwOptions *options, GError **error)
{
  const TwCatalogEntry *const entry = tw_catalog_entry_find (arguments[0]);

  if (entry == NULL)
    return fail_unknown_dataset (arguments[0], error);

  const bool succeeded = tw_catalog_entry_download (entry, &(TwProgressMonitor) { .progress = show_progress }, error);
  g_autofree char *directory = tw_catalog_entry_get_directory (entry);
  g_autofree char *display_path = g_filename_display_name (directory);
  tw_progress_hide ();
  if (succeeded && options->json)
    tw_print_json (json_pack ("{ss ss}", "name", entry->name, "folder", display_path));
  else if (succeeded)
    g_print (_ ("%s is in %s. Use it with --data %s.\n"), entry->title, display_path, entry->name);
  return succeeded;
}

const TwCommand tw_command_download = {
  .name = "download",
  .synopsis = N_ ("NAME"),
  .summary = N_ ("Download the dataset mnist, fashion-mnist or cifar-10"),
  .min_arguments = 1,
  .max_arguments = 1,
  .run = run_download,
};
