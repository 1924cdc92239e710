/* Prints a table of the scaling benchmarks at 1, 10 and 100 times their base size.
 *
 * benchmark-scaling [BENCHMARK [SIZE]]     with SIZE, makes that one measurement in this process */
#include "tests/benchmarks/memory.h"
#include "tests/benchmarks/scaling/scaling.h"
#include "tests/ui/driver.h"

#include <time.h>

constexpr int N_SIZES = 3;

static const struct
{
  const char *name;
  void (*run) (int size);
  int base_size;
  const char *unit;
  bool has_window;
} benchmarks[] = {
  { "deep", benchmark_deep_graph, 40, "items" },
  { "wide", benchmark_wide_graph, 40, "items" },
  { "deep-window", benchmark_deep_window, 40, "items", true },
  { "wide-window", benchmark_wide_window, 40, "items", true },
  { "samples", benchmark_samples, 2000, "samples" },
  { "channels", benchmark_channels, 32, "channels" },
  { "undo", benchmark_undo, 10, "edits", true },
};

static double start_milliseconds, start_megabytes;

static double
get_cpu_milliseconds (void)
{
  return 1000.0 * (double) clock () / CLOCKS_PER_SEC;
}

void
begin_measurement (void)
{
  start_megabytes = measure_resident_megabytes ();
  reset_peak_memory ();
  start_milliseconds = get_cpu_milliseconds ();
}

void
end_measurement (const char *label)
{
  const double elapsed = get_cpu_milliseconds () - start_milliseconds;

  g_print ("work\t%s\t%f\t%f\n", label, elapsed, read_megabytes ("self", "VmHWM:") - start_megabytes);
}

typedef struct
{
  char *label;
  double milliseconds[N_SIZES], megabytes[N_SIZES];
} Row;

static void
measure_in_subprocess (const char *program, const char *benchmark, int size, int column, GArray *rows)
{
  g_autofree char *number = g_strdup_printf ("%d", size);
  g_autofree char *output = NULL;
  int status = 0;
  guint row_index = 0;

  g_assert_true (g_spawn_sync (NULL, (char **) TW_NAMES (program, benchmark, number), NULL, G_SPAWN_DEFAULT, NULL, NULL,
                               &output, NULL, &status, NULL));
  g_assert_cmpint (status, ==, 0);

  g_auto (GStrv) lines = g_strsplit (output, "\n", -1);
  for (char **line = lines; *line != NULL; line++)
    if (g_str_has_prefix (*line, "work\t"))
      {
        g_auto (GStrv) fields = g_strsplit (*line, "\t", -1);

        if (column == 0)
          g_array_append_vals (rows, &(Row) { g_strdup (fields[1]) }, 1);
        g_array_index (rows, Row, row_index).milliseconds[column] = g_ascii_strtod (fields[2], NULL);
        g_array_index (rows, Row, row_index++).megabytes[column] = g_ascii_strtod (fields[3], NULL);
      }
}

static void
print_benchmark (const char *program, const char *name, int size, const char *unit)
{
  g_autoptr (GArray) rows = g_array_new (FALSE, FALSE, sizeof (Row));

  g_print ("\n%s, with %d, %d and %d %s\n", name, size, 10 * size, 100 * size, unit);
  g_print ("%-30s %38s %26s\n", "", "processor ms (last tenfold)", "peak MB added");
  for (int column = 0; column < N_SIZES; column++, size *= 10)
    measure_in_subprocess (program, name, size, column, rows);
  for (guint i = 0; i < rows->len; i++)
    {
      const Row *const row = &g_array_index (rows, Row, i);

      g_print ("%-30s %9.1f %9.1f %9.1f (%5.1fx) %8.1f %8.1f %8.1f\n", row->label, row->milliseconds[0],
               row->milliseconds[1], row->milliseconds[2], row->milliseconds[2] / row->milliseconds[1],
               row->megabytes[0], row->megabytes[1], row->megabytes[2]);
      g_free (row->label);
    }
}

static void
run_benchmark (gconstpointer arguments)
{
  const int *const index_and_size = arguments;

  benchmarks[index_and_size[0]].run (index_and_size[1]);
}

int
main (int argc, char **argv)
{
  for (int i = 0; i < (int) G_N_ELEMENTS (benchmarks); i++)
    {
      if (argc > 1 && !g_str_equal (argv[1], benchmarks[i].name))
        continue;
      if (argc > 2)
        {
          const int index_and_size[] = { i, (int) g_ascii_strtoll (argv[2], NULL, 10) };

          if (benchmarks[i].has_window)
            driver_init (&argc, &argv);
          else
            g_test_init (&argc, &argv, NULL);
          g_test_add_data_func ("/scaling", index_and_size,
                                run_benchmark); /* run as a test, which gets a temporary directory */
          return g_test_run ();
        }
      print_benchmark (argv[0], benchmarks[i].name, benchmarks[i].base_size, benchmarks[i].unit);
    }
  return 0;
}
