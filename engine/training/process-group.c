/* The process group of data-parallel training: launcher detection and collectives. */
#include "engine/training/process-group.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static TwProcessGroup group = { .world_size = 1, .local_size = 1 };
static const TwCollectiveBackend *backend;

const TwProcessGroup *
tw_process_group_get (void)
{
  return &group;
}

/* The environment variables in which launchers give the number of processes. An inner launcher inherits an outer one's,
 * so the more specific come first. */
typedef struct
{
  const char *size_variable;
  const char *marker_variable; /* must be set too, where the name above is ambiguous; may be NULL */
  bool provides_mpi;           /* otherwise MPI can connect the processes only if PMIx is there too */
} Launcher;

static const Launcher launchers[] = {
  { "OMPI_COMM_WORLD_SIZE", NULL, true },  /* Open MPI */
  { "PMI_SIZE", NULL, true },              /* MPICH, Intel MPI, Flux, srun --mpi=pmi2 */
  { "MV2_COMM_WORLD_SIZE", NULL, true },   /* MVAPICH */
  { "JSM_NAMESPACE_SIZE", NULL, true },    /* jsrun */
  { "WORLD_SIZE", "TORCHELASTIC_RUN_ID" }, /* torchrun */
  { "SLURM_STEP_NUM_TASKS" },              /* srun; SLURM_NTASKS is also set in a batch script, which runs once */
};

static const Launcher *
find_launcher (void)
{
  for (const Launcher *launcher = launchers; launcher < launchers + G_N_ELEMENTS (launchers); launcher++)
    if (g_getenv (launcher->size_variable) != NULL
        && (launcher->marker_variable == NULL || g_getenv (launcher->marker_variable) != NULL))
      return launcher;
  return NULL;
}

bool
tw_process_group_join (const char *module_path, GError **error)
{
  const Launcher *const launcher = find_launcher ();
  const bool has_pmix = g_getenv ("PMIX_RANK") != NULL;
  /* 0 if unknown: PMIx itself gives only the rank. */
  const int launched_count =
      launcher != NULL ? (int) g_ascii_strtoll (g_getenv (launcher->size_variable), NULL, 10) : 0;
  const bool provides_mpi = launcher != NULL && launcher->provides_mpi;

  if (launched_count == 0 ? !has_pmix : launched_count == 1 && !provides_mpi)
    return true;
  if (!provides_mpi && !has_pmix)
    return tw_fail (
        error, TW_ERROR_FAILED_PRECONDITION,
        _ ("%s is %d, but the launcher provides no MPI, so each process would train alone. Use mpirun or srun "
           "--mpi=pmix, or unset %s for independent runs."),
        launcher->size_variable, launched_count, launcher->size_variable);
  if (!g_file_test (module_path, G_FILE_TEST_EXISTS))
    {
      if (launched_count == 0 && !g_str_equal (g_getenv ("PMIX_RANK"), "0"))
        return tw_fail (error, TW_ERROR_UNIMPLEMENTED,
                        _ ("This Tensorwalk was built without MPI, so rank %s would train alone. Start one process, or "
                           "build it with -Dmpi=enabled."),
                        g_getenv ("PMIX_RANK"));
      return launched_count <= 1
             || tw_fail (
                 error, TW_ERROR_UNIMPLEMENTED,
                 _ ("This Tensorwalk was built without MPI, so each of the %d processes would train alone. Start "
                    "it without mpirun, or build it with -Dmpi=enabled."),
                 launched_count);
    }

  /* Global, because MPI's own plug-ins look for its symbols. */
  void *const module = dlopen (module_path, RTLD_NOW | RTLD_GLOBAL);
  backend = module != NULL ? dlsym (module, "tw_collective_backend") : NULL;
  if (backend == NULL)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("MPI cannot be loaded: %s"), dlerror ());
  group = backend->join ();
  atexit (backend->finalize);
  return launched_count == 0 || group.world_size == launched_count
         || tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                     _ ("%d processes were started, but they cannot find each other. Use the mpirun of the MPI that "
                        "Tensorwalk was built with."),
                     launched_count);
}

void
tw_process_group_all_reduce (TwDType dtype, void *values, int64_t count)
{
  for (int64_t offset = 0; group.world_size > 1 && offset < count; offset += G_MAXINT)
    backend->all_reduce (dtype == TW_FLOAT64, (char *) values + offset * tw_dtype_size (dtype),
                         (int) MIN (count - offset, G_MAXINT));
}

/* Returns a copy of the sender's text. The other ranks pass NULL. */
static char *
broadcast_string (int sender, const char *text)
{
  int size = text != NULL ? (int) strlen (text) + 1 : 0;

  backend->broadcast (sender, &size, sizeof size);

  char *received = text != NULL ? g_strdup (text) : g_malloc (size);
  backend->broadcast (sender, received, size);
  return received;
}

char *
tw_process_group_broadcast_string (const char *text)
{
  return group.world_size > 1 ? broadcast_string (0, group.rank == 0 ? text : NULL) : g_strdup (text);
}

static void
broadcast_error (int sender, GError **error)
{
  const bool is_sender = sender == group.rank && *error != NULL;
  g_autofree char *domain = broadcast_string (sender, is_sender ? g_quark_to_string ((*error)->domain) : NULL);
  g_autofree char *message = broadcast_string (sender, is_sender ? (*error)->message : NULL);
  int code = is_sender ? (*error)->code : 0;

  backend->broadcast (sender, &code, sizeof code);
  if (is_sender)
    return;
  g_clear_error (error);
  /* The TW_ERROR quark is registered on first use, which may be now. */
  g_set_error (error, g_str_equal (domain, g_quark_to_string (TW_ERROR)) ? TW_ERROR : g_quark_from_string (domain),
               code, _ ("Rank %d: %s"), sender, message);
}

bool
tw_process_group_sync_error (GError **error)
{
  if (group.world_size == 1)
    return *error == NULL;

  g_autofree float *has_failed = g_new0 (float, group.world_size);
  has_failed[group.rank] = *error != NULL;
  tw_process_group_all_reduce (TW_FLOAT32, has_failed, group.world_size);
  for (int rank = 0; rank < group.world_size; rank++)
    if (has_failed[rank] != 0)
      {
        broadcast_error (rank, error);
        return false;
      }
  return true;
}

void
tw_process_group_abort (int status)
{
  backend->abort (status);
  _Exit (status);
}
