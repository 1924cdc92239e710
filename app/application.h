/* The GUI entry point, used when the command line has no subcommand. */
#pragma once

/* Returns the exit status. Requires the settings to be open. The global options have been removed from argv, and are
 * available from tw_command_get_options(). */
int tw_application_main (int argc, char **argv);
