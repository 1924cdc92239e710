/* Runs the targets without libFuzzer. Run N has the same input on every machine: first the unmodified seeds, then
 * mutations of them from a generator seeded with N.
 *   seeded                                  lists the targets
 *   seeded TARGET DIRECTORY                 writes the seeds into DIRECTORY
 *   seeded TARGET FILE COUNT [FIRST]        runs the seeds and COUNT mutations, or COUNT runs from FIRST
 *
 * Each input is written to FILE before its run, so after a crash FILE contains the failing input. */
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"

#include <glib/gstdio.h>

static void
write_input (const char *path, const GPtrArray *parts)
{
  g_autoptr (GString) input = parts_serialize (parts);

  g_remove (path);
  g_assert_true (
      g_file_set_contents_full (path, input->str, (gssize) input->len, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static void
write_seeds (const GPtrArray *seeds, const char *directory)
{
  g_mkdir_with_parents (directory, 0755);
  for (guint i = 0; i < seeds->len; i++)
    {
      g_autofree char *path = g_strdup_printf ("%s/%04u", directory, i);

      write_input (path, seeds->pdata[i]);
    }
}

static void
run_input (const Target *target, const GPtrArray *seeds, guint number, const char *path)
{
  g_autoptr (GString) seed = parts_serialize (seeds->pdata[number % seeds->len]);
  g_autoptr (GPtrArray) parts = parts_parse (seed->str, seed->len);
  g_autoptr (GRand) random = g_rand_new_with_seed (number);

  if (number >= seeds->len)
    mutate_parts (&(Mutator) { random, mutate_bytes }, parts);
  write_input (path, parts);
  target_run (target, parts);
}

int
main (int argc, char **argv)
{
  for (const Target *target = targets; argc == 1 && target->name != NULL; target++)
    g_print ("%s\n", target->name);
  if (argc < 3)
    return argc == 1 ? 0 : 2;

  const Target *const target = target_find (argv[1]);
  g_autoptr (GPtrArray) seeds = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  target->add_seeds (seeds);
  if (argc == 3)
    {
      write_seeds (seeds, argv[2]);
      return 0;
    }

  const guint first = argc > 4 ? (guint) g_ascii_strtoull (argv[4], NULL, 10) : 0;
  const guint count = (guint) g_ascii_strtoull (argv[3], NULL, 10) + (argc > 4 ? 0 : seeds->len);
  for (guint number = first; number < first + count; number++)
    run_input (target, seeds, number, argv[2]);
  g_remove (argv[2]);
  g_print ("%s: %u seeds, %u runs\n", target->name, seeds->len, count);
  return 0;
}
