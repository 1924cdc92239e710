/* Generates a Keras 3 program. Keras uses Tensorwalk's tensor layout, so code is emitted directly from the frozen
 * layers. */
#pragma once

#include "engine/interop/python/python-writer.h"

/* frozen must be legalized for TensorFlow, with identities removed and resizes decomposed. */
[[nodiscard]] bool tw_keras_writer_write (const TwFrozenGraph *frozen, const char *weights_file, TwPythonModule *module,
                                          GError **error);

/* The declarations below are for per-op rules. */

typedef struct
{
  TwPythonWriter python;
  const TwFrozenLayer *layer;
  const char *identifier; /* of the current layer */
  const char *layer_name; /* identifier, unless Keras would reject it */

  /* private */
  GHashTable *values; /* a TwValueInfo → its expression */
  bool reads_constants;
} TwKerasWriter;

typedef struct
{
  const char *op; /* NULL terminates a table */
  /* Returns the layer's expression, or NULL after an error. For several outputs, the expression is a list. */
  const char *(*write) (TwKerasWriter *keras, const TwNode *node, const char *text);
  const char *text;
} TwKerasRule;

extern const TwKerasRule tw_keras_writer_layers[];
extern const TwKerasRule tw_keras_writer_ops[];

/* The rule derived from tw_elementwise_map. Its op is NULL if that table has no equivalent for op_name. */
TwKerasRule tw_keras_writer_find_elementwise_rule (const char *op_name);
/* Writes an Activation layer with function, or the op's dedicated layer if function is NULL. */
const char *tw_keras_writer_write_activation (TwKerasWriter *keras, const TwNode *node, const char *function);

/* The expression for a tensor. */
const char *tw_keras_writer_get_expression (TwKerasWriter *keras, TwOutput output);

/* Returns layers.KIND(ARGUMENTS, name=…)(INPUT). arguments may be empty or start with ", ". If input is NULL, the
 * current layer's input is used. */
const char *tw_keras_writer_call_layer (TwKerasWriter *keras, const char *kind, const char *arguments,
                                        const char *input);

/* Set the writer's error and return NULL. */
const char *tw_keras_writer_set_unsupported_error (TwKerasWriter *keras, const char *form);
const char *tw_keras_writer_set_dynamic_shape_error (TwKerasWriter *keras);
