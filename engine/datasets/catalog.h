/* Dataset sources. A source is a path or the name of a catalog dataset: "digits", which is bundled, or a
 * downloadable one. A document stores its source in its "data" setting. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/lowering/lower.h"

#define TW_SOURCE_DIGITS "digits"

typedef struct
{
  const char *name; /* NULL terminates the array */
  int64_t size;
  const char *sha256;
} TwRemoteFile;

typedef struct
{
  const char *name; /* NULL terminates the array */
  const char *title;
  const char *summary;  /* marked with N_() */
  const char *base_url; /* URL of the directory that contains the files */
  const TwRemoteFile *files;
  const char *system_directory; /* where a system package installs it, or NULL */
  const char *const *class_names;
} TwCatalogEntry;

extern const TwCatalogEntry tw_catalog_entries[];

/* Looks up name case-insensitively. Returns NULL if there is no such entry. */
const TwCatalogEntry *tw_catalog_entry_find (const char *name);
/* The total size of its files in bytes. */
int64_t tw_catalog_entry_get_size (const TwCatalogEntry *entry);
/* The download directory. Free with g_free(). */
char *tw_catalog_entry_get_directory (const TwCatalogEntry *entry);
/* The path to open, or NULL if it is neither installed nor downloaded. Free with g_free(). */
char *tw_catalog_entry_locate (const TwCatalogEntry *entry);

/* Never downloads. A directory with the name of a catalog dataset must be given as a path, such as ./mnist. */
[[nodiscard]] TwDataset *tw_source_open (const char *source, const TwDatasetOptions *options,
                                         const TwProgressMonitor *monitor, GError **error);

/* Returns TW_SOURCE_DIGITS if the document has no source. Free with g_free(). */
char *tw_document_get_source (const TwDocument *document);

/* Whether the document specifies a source, rather than defaulting to the bundled digits. */
bool tw_document_has_source (const TwDocument *document);
/* The label column name stored in the document, or NULL. */
const char *tw_document_get_label_column (const TwDocument *document);

/* The length of the shorter side at which images must be stored for this model's input. */
int64_t tw_input_get_image_side (const TwLowering *lowering);
/* The options for reading source for this model. They borrow from document. */
TwDatasetOptions tw_source_get_options (const char *source, const TwDocument *document, const TwLowering *lowering);

/* Whether the bundled digits may be the default data of this model: its preprocessing is for digits, or its input is
 * grayscale and, in an imported model, about the size of a digit. Also true for a graph without an input. */
bool tw_input_accepts_digits (const TwLowering *lowering);

/* draft must be a revision that is not shared yet. */
void tw_document_set_source (TwDocument *draft, const char *source);
