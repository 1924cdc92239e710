/* Reads the message catalogs of all languages. gettext provides only the current locale's, but users may search for a
 * layer by its name in another language. */
#pragma once

#include <glib.h>

/* Returns a GMappedFile for each tensorwalk.mo in the directory that the text domain is bound to. */
GPtrArray *tw_catalogs_open (void);

/* Returns the borrowed translation, or NULL if the catalog has none. */
const char *tw_catalog_translate (GMappedFile *catalog, const char *msgid);
