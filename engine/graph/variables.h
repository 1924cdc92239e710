/* Builds variables and their initializers, and lists a graph's variables. */
#pragma once

#include "engine/graph/builder.h"

/* Builds the nodes that compute a variable's initial value. data is user data. */
typedef TwOutput (*TwInitializer) (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);

/* data points to the fill value, a double; NULL means zero. */
TwOutput tw_initialize_filled (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);
/* Uniform in ±√(6 / (fan_in + fan_out)), which keeps the variance about constant across layers. */
TwOutput tw_initialize_glorot (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);

/* Parameters of the normal and uniform distributions. */
typedef struct
{
  double mean, stddev;
} TwNormal;

typedef struct
{
  double minimum, maximum;
} TwUniform;

/* data points to a TwNormal; NULL means mean 0 and stddev 1. Truncation is at two standard deviations. */
TwOutput tw_initialize_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);
TwOutput tw_initialize_truncated_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);
/* data points to a TwUniform; NULL is 0 to 1. For floats, int32 and int64. */
TwOutput tw_initialize_uniform (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);

/* data points to a TwOutput. */
TwOutput tw_initialize_from (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data);

typedef struct
{
  const char *name; /* as for tw_build_named() */
  TwDType dtype;
  TwShape shape;
  bool trainable;
  TwInitializer initializer;
  const void *data;
} TwVariableSpec;

/* Adds NAME, its initial value under NAME/Initializer, and NAME/Assign. Returns the variable. */
TwOutput tw_build_variable (TwBuilder *builder, const TwVariableSpec *spec);

/* The variable's NAME/Assign, or NULL. */
const TwNode *tw_variable_get_initializer (const TwNode *variable);

/* Returns the variable's value if it is initialized, otherwise its initial value in the same run. One variable can
 * thus be initialized from another, in any initialization order. */
TwOutput tw_build_initialized_value (TwBuilder *builder, const TwNode *variable);

/* A NoOp called "init" that runs the initializers of the variables that exist now. */
TwOutput tw_build_global_initializer (TwBuilder *builder);

/* The graph's variables, as TwNode, in creation order. */
GPtrArray *tw_graph_list_variables (TwGraph *graph, bool only_trainable);

/* The total number of elements in all trainable variables. */
int64_t tw_graph_count_parameters (TwGraph *graph);
