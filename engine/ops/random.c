/* Random ops. Each run of a node generates new values, and a new session with the same seed reproduces them. */
#include "engine/ops/random.h"

#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"

#include <math.h>

typedef struct
{
  double (*sample) (TwRandom *rng, TwDType dtype);
} Distribution;

TwRandom
tw_op_context_start_random (const TwOpContext *context)
{
  const uint64_t seed = tw_attr_int (context->attrs, "seed");
  const uint64_t seed2 = tw_attr_int (context->attrs, "seed2");
  const uint64_t node_seed = seed ^ (seed2 << 32 | seed2 >> 32);

  return tw_random_init (seed != 0 || seed2 != 0 ? node_seed : context->seed, tw_op_context_get_name (context),
                         context->invocation);
}

static double
sample_uniform (TwRandom *rng, TwDType dtype)
{
  return dtype == TW_FLOAT32 ? tw_random_next_float (rng) : tw_random_next_double (rng);
}

static double
sample_normal (TwRandom *rng, TwDType dtype)
{
  return tw_random_next_gaussian (rng);
}

static double
sample_truncated_normal (TwRandom *rng, TwDType dtype)
{
  double value = tw_random_next_gaussian (rng);

  while (fabs (value) >= 2)
    value = tw_random_next_gaussian (rng);
  return value;
}

static bool
distribution_infer (TwOpContext *context)
{
  context->out[0].dtype = tw_attr_dtype (context->attrs, "dtype");
  if (!tw_dtype_in (context->out[0].dtype, TW_FLOATS))
    return tw_op_context_fail (context, _ ("%s makes float32 or float64, not %s."), tw_op_context_get_name (context),
                               tw_dtype_name (context->out[0].dtype));
  return tw_op_context_read_shape_input (context, 0, &context->out[0].shape, NULL);
}

static bool
distribution_compute (TwOpContext *context)
{
  const Distribution *const distribution = tw_op_get_rule (context->node->op, TW_RULE_RANDOM);
  TwTensor *const result = context->out[0].value;
  TwRandom rng = tw_op_context_start_random (context);

  for (int64_t i = 0; i < result->size; i++)
    tw_tensor_set_real (result, i, distribution->sample (&rng, result->dtype));
  return true;
}

static bool
uniform_int_infer (TwOpContext *context)
{
  TwShape scalar;

  return tw_op_context_require_rank (context, 1, 0, &scalar) && tw_op_context_require_rank (context, 2, 0, &scalar)
         && tw_op_context_read_shape_input (context, 0, &context->out[0].shape, NULL);
}

static bool
uniform_int_compute (TwOpContext *context)
{
  TwTensor *const result = context->out[0].value;
  const int64_t low = tw_tensor_get_integer (context->in[1].value, 0);
  const int64_t high = tw_tensor_get_integer (context->in[2].value, 0);
  TwRandom rng = tw_op_context_start_random (context);

  if (low >= high && result->size > 0)
    return tw_op_context_fail (context, _ ("%s needs a minval below its maxval, but they are %lld and %lld."),
                               tw_op_context_get_name (context), (long long) low, (long long) high);
  for (int64_t i = 0; i < result->size; i++)
    tw_tensor_set_integer (result, i, (int64_t) ((uint64_t) low + tw_random_next_below (&rng, (uint64_t) high - low)));
  return true;
}

static bool
shuffle_compute (TwOpContext *context)
{
  const TwTensor *const value = context->in[0].value;
  const int64_t rows = value->shape.rank > 0 && value->size > 0 ? value->shape.dims[0] : 1;
  const int64_t row_length = value->size / rows;
  g_autoptr (TwTensor) permutation = tw_tensor_new (TW_INT64, TW_SHAPE (rows), context->error);
  TwRandom rng = tw_op_context_start_random (context);

  if (permutation == NULL)
    return false;
  tw_random_fill_permutation (&rng, permutation->data, rows);
  for (int64_t row = 0; row < rows; row++)
    tw_tensor_copy_elements (context->out[0].value, row * row_length, value,
                             tw_tensor_get_integer (permutation, row) * row_length, row_length);
  return true;
}

/* The ops whose dtype comes from their inputs use this table from its second entry on. */
static const TwAttrSpec attrs[] = {
  { "dtype", TW_ATTR_DTYPE, N_ ("Type"), "float32" },
  { "seed", TW_ATTR_INT, N_ ("Seed"), "0" },
  { "seed2", TW_ATTR_INT, N_ ("Second Seed"), "0" },
  {},
};

#define RANDOM                                                                                                         \
  .category = TW_CATEGORY_RANDOM, .flags = TW_OP_PRESERVES_DTYPES | TW_OP_RANDOM, .explain = tw_explain_nothing
#define DISTRIBUTION(function)                                                                                         \
  RANDOM, .example = "shape=[2,3]", .inputs = TW_PORTS ({ "shape", TW_INDICES }), .attrs = attrs,                      \
      .infer = distribution_infer, .compute = distribution_compute, .rule_kind = TW_RULE_RANDOM,                       \
      .rule = (&(const Distribution) { (function) })

const TwOp tw_ops_random[] = {
  {
      .name = "RandomUniform",
      .title = N_ ("Random Uniform"),
      .summary = N_ ("Random numbers from 0 up to 1, all equally likely. Every run draws new ones."),
      .formula = "0 ≤ y < 1",
      DISTRIBUTION (sample_uniform),
  },
  {
      .name = "RandomStandardNormal",
      .title = N_ ("Random Normal"),
      .summary = N_ ("Random numbers from the normal distribution, with mean 0 and standard deviation 1."),
      .formula = "y ~ N(0, 1)",
      DISTRIBUTION (sample_normal),
  },
  {
      .name = "TruncatedNormal",
      .title = N_ ("Truncated Normal"),
      .summary = N_ ("Random numbers from the normal distribution, drawn again if they are 2 or more away from zero."),
      .formula = "y ~ N(0, 1), |y| < 2",
      DISTRIBUTION (sample_truncated_normal),
  },
  {
      .name = "RandomUniformInt",
      .title = N_ ("Random Integers"),
      .summary = N_ ("Random integers, all equally likely. The upper limit itself is never drawn."),
      .formula = "minval ≤ y < maxval",
      .example = "shape=[5] minval=1 maxval=7",
      .inputs = TW_PORTS ({ "shape", TW_INDICES }, { "minval" }, { "maxval" }),
      .types = TW_INDICES,
      .attrs = &attrs[1],
      .infer = uniform_int_infer,
      .compute = uniform_int_compute,
      RANDOM,
  },
  {
      .name = "RandomShuffle",
      .title = N_ ("Shuffle"),
      .summary = N_ ("Puts the rows of a tensor into a random order. Each row stays together."),
      .formula = "y[i] = x[π(i)]",
      .example = "value=[[1,2],[3,4],[5,6]]",
      .inputs = TW_PORTS ({ "value" }),
      .types = TW_ANY_TYPE,
      .attrs = &attrs[1],
      .infer = tw_infer_same_shape,
      .compute = shuffle_compute,
      RANDOM,
  },
  {},
};
