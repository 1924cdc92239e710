/* One fuzz target per reader. It opens its input as a user would, and then uses the result. An error is a valid
 * result. A failure is a crash, a sanitizer report, a leak, a GLib warning or a hang. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/graph/op.h"
#include "engine/model/model.h"
#include "tests/fuzz/parts.h"

typedef struct
{
  const char *name;                     /* NULL ends the table */
  void (*add_seeds) (GPtrArray *seeds); /* each is a list of parts */
  void (*open) (const char *path);      /* the file or directory that contains the first part */
} Target;

extern const Target targets[];

/* Exits if there is none. */
const Target *target_find (const char *name);
/* Does not return after a fault. */
void target_run (const Target *target, const GPtrArray *parts);

/* Text that could reach the window has to be UTF-8. */
void check_text (const char *text);
/* The same for an error's message. There has to be an error if and only if the call failed. Clears it. */
bool check_result (bool succeeded, GError **error);

/* use-model.c, use-data.c */
void use_model (const TwModel *model);
void use_dataset (const TwDataset *dataset);

/* document-seeds.c */
void add_document_seeds (GPtrArray *seeds);
void add_safetensors_seeds (GPtrArray *seeds);
/* How the inputs of an op's example are supplied. */
typedef enum
{
  INPUTS_CONSTANT,
  INPUTS_SHAPED,  /* the floats are placeholders, which may be given any shape */
  INPUTS_UNKNOWN, /* all are placeholders of unknown shape, so shapes are checked only at run time */
} InputForm;
TwDocument *document_from_example (const TwOp *op, InputForm form);
/* A small network for each layer, as TwDocument. */
GPtrArray *list_layer_documents (void);
/* Its elements cycle through 0, 1, 2. */
TwTensor *make_sample_tensor (TwDType dtype, TwShape shape);
/* For the example "by-hand". */
GHashTable *make_sample_weights (TwDType dtype);

/* lessons.c */
void add_lesson_seeds (GPtrArray *seeds);
void open_lesson (const char *path);
void add_metrics_seeds (GPtrArray *seeds);
void open_metrics (const char *path);

/* import-seeds.c */
void add_onnx_seeds (GPtrArray *seeds);
void add_graphdef_seeds (GPtrArray *seeds);
void add_text_seeds (GPtrArray *seeds);
void add_checkpoint_seeds (GPtrArray *seeds);
/* Returns the ONNX seed files other than exports, each as a GString. */
GPtrArray *list_onnx_files (void);

/* class-seeds.c */
void add_class_name_seeds (GPtrArray *seeds);
void add_evidence_seeds (GPtrArray *seeds);

/* data-seeds.c */
void add_npy_seeds (GPtrArray *seeds);
void add_idx_seeds (GPtrArray *seeds);
void add_cifar_seeds (GPtrArray *seeds);
void add_table_seeds (GPtrArray *seeds);

/* Takes ownership of bytes. Returns the seed, to which more parts may be added. */
GPtrArray *add_seed (GPtrArray *seeds, const char *name, GString *bytes);
