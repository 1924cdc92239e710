/* The op descriptor: one constant struct per op. It drives the palette, help, property rows, serialization, the
 * executor, backpropagation and the tests, so adding an op changes only its family's file in engine/ops. */
#pragma once

#include "engine/graph/attrs.h"

typedef struct TwBackprop TwBackprop;
typedef struct TwOpContext TwOpContext;
typedef struct TwExplanation TwExplanation;
typedef struct TwNode TwNode;
typedef struct TwStore TwStore;
typedef struct TwQueueWaiter TwQueueWaiter;

/* In the order in which the palette lists them. */
typedef enum
{
  TW_CATEGORY_VALUES,
  TW_CATEGORY_MATH,
  TW_CATEGORY_ACTIVATION,
  TW_CATEGORY_NETWORK,
  TW_CATEGORY_REDUCTION,
  TW_CATEGORY_ARRAY,
  TW_CATEGORY_LOGIC,
  TW_CATEGORY_RANDOM,
  TW_CATEGORY_STATE,
  TW_CATEGORY_QUEUE,
  TW_CATEGORY_FLOW,
  TW_CATEGORY_LOSS,
  TW_CATEGORY_OPTIMIZER,
  TW_CATEGORY_GRADIENT,
  TW_N_CATEGORIES,
} TwCategory;

typedef enum
{
  TW_PORT_LIST = 1 << 0,   /* takes one or more inputs; an op has at most one such port */
  TW_PORT_HANDLE = 1 << 1, /* connects to a variable or a queue, and receives the resource instead of its value */
  TW_PORT_UNREAD =
      1 << 2, /* accepts any input, and does not dereference a variable or queue, so that the op can forward it */
} TwPortFlags;

typedef struct
{
  const char *name; /* NULL ends a table */
  TwTypeSet types;  /* 0 for the ports that share the op's one type, which TensorFlow calls T */
  TwPortFlags flags;
} TwPort;

#define TW_PORTS(...) ((const TwPort[]) { __VA_ARGS__, {} })
#define TW_ATTRS(...) ((const TwAttrSpec[]) { __VA_ARGS__, {} })
#define TW_NAMES(...) ((const char *const[]) { __VA_ARGS__, NULL })
#define TW_NO_OUTPUTS ((const char *const[]) { NULL })

typedef enum
{
  /* Unless one of these two is set, compute receives every numeric input and output in its promoted dtype (float64,
   * int64 or complex128), with the outputs allocated and zeroed. */
  TW_OP_PRESERVES_DTYPES = 1 << 0,  /* no promotion; outputs are allocated and zeroed */
  TW_OP_ALLOCATES_OUTPUTS = 1 << 1, /* no promotion or allocation: compute stores a reference in each output */

  TW_OP_READS_STATE = 1 << 2, /* compute runs with the session's store locked */
  TW_OP_CHANGES_STATE =
      1 << 3, /* also locked, and modifies the resources of its handle ports; scheduled as late as possible */
  TW_OP_RANDOM = 1 << 4,              /* its values depend on the context's seed and invocation */
  TW_OP_ACCEPTS_DEAD_INPUTS = 1 << 5, /* runs even if some inputs are on the untaken branch of a Switch */
  TW_OP_FOLDS_SHAPES = 1 << 6, /* only rearranges its T inputs, so shape vectors can be constant-folded through it */
} TwOpFlags;

/* What an op means, for code that analyzes or draws a graph. TwOpFlags, in contrast, tell the executor how to run it.
 * Traits are opt-in: an analysis treats an op without the trait as an opaque function. */
typedef enum : uint64_t
{
  /* Sources, queues and updates. */
  TW_TRAIT_PLACEHOLDER = 1ULL << 0,      /* its value is normally fed */
  TW_TRAIT_ENQUEUE = 1ULL << 1,          /* adds elements to the queue at input 0 */
  TW_TRAIT_DEQUEUE = 1ULL << 2,          /* removes elements from the queue at input 0 */
  TW_TRAIT_BATCH_DEQUEUE = 1ULL << 3,    /* a dequeue that stacks its elements along a batch axis */
  TW_TRAIT_OPTIMIZER_UPDATE = 1ULL << 4, /* applies a gradient to the variable at input 0 */

  /* Ops that forward values, which graph analyses skip to find the producer. */
  TW_TRAIT_IDENTITY = 1ULL << 5,     /* returns input 0 and has no other effect */
  TW_TRAIT_PASS_THROUGH = 1ULL << 6, /* returns input 0 at inference, so exports omit it */
  TW_TRAIT_RESHAPE = 1ULL << 7,      /* keeps the dtype and row-major order of input 0 */
  TW_TRAIT_LAYOUT_ONLY = 1ULL << 8,  /* changes at most the shape, axis order or dtype */
  TW_TRAIT_ROUTING = 1ULL << 9,      /* forwards its live input to or from a branch */

  /* Network layers. */
  TW_TRAIT_CONVOLUTION = 1ULL << 10,            /* input 1 is an HWIO filter */
  TW_TRAIT_TRANSPOSED_CONVOLUTION = 1ULL << 11, /* also serves as a forward layer that upsamples */
  TW_TRAIT_POOLING = 1ULL << 12,                /* reduces each spatial window */
  TW_TRAIT_BATCH_NORM = 1ULL << 13,             /* has is_training; inputs 1 and 2 are scale and offset */
  TW_TRAIT_RESIZE = 1ULL << 14,                 /* has align_corners and half_pixel_centers */
  TW_TRAIT_HAS_WEIGHTS = 1ULL << 15,            /* in an imported graph, input 1 is a layer's parameter */
  TW_TRAIT_SOFTMAX = 1ULL << 16,                /* normalizes logits along the last axis */
  TW_TRAIT_CROSS_ENTROPY = 1ULL << 17,          /* takes logits and labels; output 1 is dL/dlogits */
  TW_TRAIT_PROBABILITIES = 1ULL << 18,          /* converts logits to probabilities */

  /* Numeric behavior, for diagnosing training failures and non-finite values. */
  TW_TRAIT_RECTIFIER = 1ULL << 19,          /* output and derivative are 0 for negative inputs */
  TW_TRAIT_SATURATING = 1ULL << 20,         /* the derivative vanishes for inputs of large magnitude */
  TW_TRAIT_POSITIVE = 1ULL << 21,           /* the exact result is positive, so 0 is an underflow */
  TW_TRAIT_POLE_AT_ZERO = 1ULL << 22,       /* is not finite when its last operand is 0 */
  TW_TRAIT_NONNEGATIVE_DOMAIN = 1ULL << 23, /* is NaN for a negative operand */

  /* Algebraic properties. */
  TW_TRAIT_ADDITION = 1ULL << 24,  /* adds two inputs, one of which may be a bias */
  TW_TRAIT_DIVISION = 1ULL << 25,  /* true division, linear in input 0 */
  TW_TRAIT_LINEAR = 1ULL << 26,    /* commutes with the mean over micro-batches */
  TW_TRAIT_AVERAGING = 1ULL << 27, /* can be a step in averaging an ensemble's predictions */
  TW_TRAIT_STATISTIC = 1ULL << 28, /* summarizes a tensor, so it is not a model's output */

  /* Feature maps. */
  TW_TRAIT_PRESERVES_CHANNELS = 1ULL << 29, /* a preprocessing step that keeps input 0's channels */
  TW_TRAIT_PRESERVES_SCALE = 1ULL << 30,    /* is drawn with the color scale of input 0 */
  TW_TRAIT_MIXES_AXES = 1ULL << 31,         /* output axes 1 and 2 need not be rows and columns */
} TwOpTraits;

/* The type that TwOp.rule points to. Those without a type name here are private to their family's file. */
typedef enum
{
  TW_RULE_NONE,
  TW_RULE_ELEMENTWISE, /* TwElementwise */
  TW_RULE_MOVE,        /* TwDataMovementRule */
  TW_RULE_WINDOW,      /* TwWindowRule */
  TW_RULE_ASSIGN,
  TW_RULE_COMPLEX_PART,
  TW_RULE_MATMUL,
  TW_RULE_QUEUE,
  TW_RULE_RANDOM,
  TW_RULE_REDUCTION,
  TW_RULE_RESIZE,
  TW_RULE_UPDATE,
} TwRuleKind;

/* An optimized CPU kernel for an op. It receives unpromoted dtypes, and allocated but uninitialized outputs. */
typedef struct
{
  const char *name; /* NULL ends a table */
  bool (*accepts) (const TwOpContext *context);
  bool (*compute) (TwOpContext *context);
} TwKernel;

#define TW_KERNELS(...) ((const TwKernel[]) { __VA_ARGS__, {} })

typedef struct
{
  const char *name;           /* TensorFlow's, where it has this op; NULL ends a family's table */
  const char *const *aliases; /* equivalent TensorFlow op names, such as AddV2 */
  TwCategory category;
  const char *title;   /* marked with N_() */
  const char *summary; /* marked with N_() */
  const char *formula;
  const char *example; /* keyword text with a value for each port, and any attributes: see op-example.h */

  const TwPort *inputs;
  TwTypeSet types;            /* the allowed dtypes of T */
  const char *const *outputs; /* their names; NULL for one called "output" */
  const TwAttrSpec *attrs;
  TwOpFlags flags;
  TwOpTraits traits;
  const char *gradient_of; /* the name of the forward op whose gradient this op computes, or NULL */

  /* For an op with a variable number of outputs. context has no outputs yet. */
  int (*count_outputs) (const TwOpContext *context);

  /* Validates the inputs and sets each output's dtype (default T) and shape (default unknown). Called with partial
   * shapes when the node is built, and with full shapes before each compute. */
  bool (*infer) (TwOpContext *context);

  /* The reference kernel: unoptimized, and correct for every dtype. */
  bool (*compute) (TwOpContext *context);
  const TwKernel *kernels; /* the first that accepts the context replaces compute */

  /* Builds the nodes that propagate gradients from the outputs to the inputs. NULL if the op has no gradient. */
  void (*gradient) (TwBackprop *backprop);

  /* Lists the input elements of one output element. tw_explain_nothing() for values from outside the graph. */
  void (*explain) (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);

  /* For an op dominated by multiply-adds: their count, with each unknown dimension counted as 1. */
  double (*count_multiply_adds) (const TwNode *node);

  /* This op's parameters for the functions that its family shares. Read it with tw_op_get_rule(). */
  TwRuleKind rule_kind;
  const void *rule;
} TwOp;

/* The registry. Every op, category by category; the array ends with NULL. */
const TwOp *const *tw_ops_list (void);
/* By name or alias. NULL if there is none. */
const TwOp *tw_op_find (const char *name);

/* Whether op has at least one of traits. False if op is NULL. */
static inline bool
tw_op_has_trait (const TwOp *op, TwOpTraits traits)
{
  return op != NULL && (op->traits & traits) != 0;
}

/* The op that gradient_of names, or op itself if it is not a gradient op. */
static inline const TwOp *
tw_op_get_forward_op (const TwOp *op)
{
  return op->gradient_of != NULL ? tw_op_find (op->gradient_of) : op;
}

/* Returns op->rule, and asserts that it has the type that the caller expects. */
static inline const void *
tw_op_get_rule (const TwOp *op, TwRuleKind expected_kind)
{
  g_assert (op->rule_kind == expected_kind);
  return op->rule;
}

/* Translated. */
const char *tw_category_get_title (TwCategory category);

int tw_op_count_ports (const TwOp *op);
/* Returns the port for the input at index input, on a node with n_inputs inputs. */
const TwPort *tw_op_get_input_port (const TwOp *op, int input, int n_inputs);
bool tw_op_has_list_port (const TwOp *op);
const char *tw_op_get_output_name (const TwOp *op, int output);
