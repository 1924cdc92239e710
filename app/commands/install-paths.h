/* Locates the program's installed data files and modules. */
#pragma once

/* Returns the absolute path of a file or directory, given its paths relative to the build directory and to the
 * install prefix. */
char *tw_resolve_install_path (const char *build_path, const char *installed_path);
