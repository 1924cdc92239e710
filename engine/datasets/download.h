/* Downloads a catalog dataset. This is a separate library, download_dep, so that libtensorwalk does not load
 * libsoup. */
#pragma once

#include "engine/datasets/catalog.h"

/* Downloads the files that are missing from the entry's directory, synchronously. A file is written only after its
 * size and checksum are verified. If $TENSORWALK_MIRROR is set, the files come from $TENSORWALK_MIRROR/NAME/
 * instead. */
[[nodiscard]] bool tw_catalog_entry_download (const TwCatalogEntry *entry, const TwProgressMonitor *monitor,
                                              GError **error);
