/* Small TensorFlow graphs as text. */
#include "tests/support/text-graphs.h"

#define OP(name, op, rest) "node { name: '" name "' op: '" op "' " rest " }\n"
#define DEF(name, op, rest) "node_def { name: '" name "' op: '" op "' " rest " }\n"
#define IN(name) "input: '" name "' "
#define SET(key, value) "attr { key: '" key "' value { " value " } } "
#define DIM(size) "dim { size: " #size " } "
#define TENSOR(type, dims, values) SET ("value", "tensor { dtype: DT_" type " tensor_shape { " dims "} " values " }")
#define SHAPED(dims) SET ("dtype", "type: DT_FLOAT") SET ("shape", "shape { " dims "}")
#define CALLS(key, function) SET (key, "func { name: '" function "' }")
#define FUNCTION(name, arguments, body, result)                                                                        \
  "function { signature { name: '" name "' " arguments " output_arg { name: 'y' type: DT_FLOAT } } " body              \
  " ret { key: 'y' value: '" result "' } }\n"
#define ARGUMENT(name) "input_arg { name: '" name "' } "

/* clang-format off */
const char unusual_syntax_graph[] =
  "\ufeff# a comment\r\n"
  OP ("raw", "Const", TENSOR ("INT32", DIM (2), "tensor_content: '\\007\\0\\x00\\000' \"\\n\\1\\0\\0\""))
  OP ("listed", "Const", TENSOR ("FLOAT", DIM (4), "float_val: [1e-2, -2.5f]; later { a: [1, '}'] b < c: D > }"))
  OP ("endless", "Const", TENSOR ("DOUBLE", "", "double_val: -inf"))
  OP ("below", "IsInf", IN ("endless"));

/* Default attributes are omitted, and the shape is computed at run time, as in Keras. */
const char keras_flatten_graph[] =
  OP ("x", "Placeholder", SHAPED (DIM (-1) DIM (1) DIM (1) DIM (2)))
  OP ("kernel", "Const", TENSOR ("FLOAT", DIM (1) DIM (1) DIM (2) DIM (1), "float_val: [1, 10]"))
  OP ("conv", "Conv2D", IN ("x") IN ("kernel") SET ("strides", "list { i: [1, 1, 1, 1] }") SET ("padding", "s: 'SAME'"))
  OP ("one", "Const", TENSOR ("FLOAT", DIM (1), "float_val: 1"))
  OP ("empty", "Const", TENSOR ("FLOAT", DIM (0), ""))
  OP ("norm", "FusedBatchNormV3", IN ("conv") IN ("one") IN ("one") IN ("empty") IN ("empty"))
  OP ("shape", "Shape", IN ("conv"))
  OP ("from", "Const", TENSOR ("INT32", DIM (1), ""))
  OP ("to", "Const", TENSOR ("INT32", DIM (1), "int_val: 1"))
  OP ("batch", "StridedSlice", IN ("shape") IN ("from") IN ("to") IN ("to") SET ("shrink_axis_mask", "i: 1"))
  OP ("rest", "Const", TENSOR ("INT32", "", "int_val: -1"))
  OP ("sizes", "Pack", IN ("batch") IN ("rest"))
  OP ("flat", "Reshape", IN ("conv") IN ("sizes"));

const char tutorial_graph[] =
  OP ("labels", "Placeholder", SHAPED (DIM (-1) DIM (64)))
  OP ("x", "Placeholder", SHAPED (DIM (-1) DIM (64)) "device: '/gpu:7'")
  OP ("p", "Placeholder", SET ("dtype", "type: DT_FLOAT"))
  OP ("q", "Placeholder", SET ("dtype", "type: DT_FLOAT"))
  OP ("is_training", "Placeholder", SET ("dtype", "type: DT_BOOL"))
  OP ("w", "VariableV2", SHAPED (DIM (64) DIM (64)))
  OP ("w/read", "Identity", IN ("w"))
  OP ("w/Momentum", "VariableV2", SHAPED (DIM (64) DIM (64)))
  OP ("one", "Const", TENSOR ("FLOAT", "", "float_val: 1"))
  OP ("dropout/div", "RealDiv", IN ("x") IN ("p"))
  OP ("dropout_1/sub", "Sub", IN ("one") IN ("q"))
  OP ("dropout_1/div", "RealDiv", IN ("dropout/div") IN ("dropout_1/sub"))
  OP ("logits", "MatMul", IN ("dropout_1/div") IN ("w/read"))
  OP ("y", "Softmax", IN ("logits"))
  OP ("log", "Log", IN ("y"))
  OP ("product", "Mul", IN ("labels") IN ("log"))
  OP ("summary", "HistogramSummary", IN ("y"));

const char saved_model[] =
  "saved_model_schema_version: 1 meta_graphs { graph_def {"
  OP ("x", "Placeholder", SHAPED (DIM (-1) DIM (1)))
  OP ("training", "Placeholder", SET ("dtype", "type: DT_BOOL"))
  OP ("dense/kernel", "VarHandleOp", SHAPED (DIM (1) DIM (2)))
  OP ("call", "StatefulPartitionedCall", IN ("x") IN ("dense/kernel") IN ("training") CALLS ("f", "wrapper"))
  OP ("keys", "Const", TENSOR ("STRING", DIM (2), "string_val: ['other', 'ww']"))
  OP ("restore", "RestoreV2", IN ("keys") IN ("keys") IN ("keys"))
  OP ("assign", "AssignVariableOp", IN ("dense/kernel") IN ("restore:1"))
  "library {"
  FUNCTION ("wrapper", ARGUMENT ("a") ARGUMENT ("b") ARGUMENT ("c"),
            DEF ("call", "PartitionedCall", IN ("a") IN ("b") IN ("c") CALLS ("f", "model")), "call:output:0")
  FUNCTION ("model", ARGUMENT ("a") ARGUMENT ("b") ARGUMENT ("c"),
            DEF ("net/dense/read", "ReadVariableOp", IN ("b"))
            DEF ("net/dense/MatMul", "MatMul", IN ("a") IN ("net/dense/read:value:0"))
            DEF ("net/both", "IdentityN", IN ("a") IN ("net/dense/MatMul:product:0"))
            DEF ("net/cond", "If", IN ("c") IN ("net/both:output:1") CALLS ("then_branch", "fails") CALLS ("else_branch", "negates")),
            "net/cond:output:0")
  FUNCTION ("fails", ARGUMENT ("a"), DEF ("z", "Zeta", IN ("a")), "z:z:0")
  FUNCTION ("negates", ARGUMENT ("a"), DEF ("n", "Neg", IN ("a")), "n:y:0")
  "} } signature_def { key: 'serving_default' value { outputs { key: 'y' value { name: 'call:0' } } } } }";

const char unknown_shape_graph[] =
  OP ("x", "Placeholder", SET ("dtype", "type: DT_FLOAT"))
  OP ("kernel", "Const", TENSOR ("FLOAT", DIM (1) DIM (1) DIM (3) DIM (1), ""))
  OP ("conv", "Conv2D", IN ("x") IN ("kernel") SET ("strides", "list { i: [1, 1, 1, 1] }") SET ("padding", "s: 'SAME'"));

/* As in the CIFAR-10 tutorial: fixed-size batches come from a queue, and all layers are in one name scope. */
const char queue_input_graph[] =
  OP ("queue", "FIFOQueueV2", SET ("component_types", "list { type: DT_FLOAT }")
                              SET ("shapes", "list { shape { " DIM (1) DIM (2) DIM (1) "} }"))
  OP ("n", "Const", TENSOR ("INT32", "", "int_val: 8"))
  OP ("x", "QueueDequeueManyV2", IN ("queue") IN ("n") SET ("component_types", "list { type: DT_FLOAT }"))
  OP ("net/sizes", "Const", TENSOR ("INT32", DIM (4), "int_val: [8, 1, 1, -1]"))
  OP ("net/flat", "Reshape", IN ("x") IN ("net/sizes"))
  OP ("net/kernel", "Const", TENSOR ("FLOAT", DIM (1) DIM (1) DIM (2) DIM (2), "float_val: [1, 0, 10, -1]"))
  OP ("net/conv", "Conv2D", IN ("net/flat") IN ("net/kernel") SET ("strides", "list { i: [1, 1, 1, 1] }") SET ("padding", "s: 'SAME'"))
  OP ("net/abs", "Abs", IN ("net/conv"))
  OP ("net/relu", "Relu", IN ("net/abs"));

#define NCHW SET ("data_format", "s: 'NCHW'")
const char channels_first_graph[] =
  OP ("x", "Placeholder", SHAPED (DIM (1) DIM (2) DIM (1) DIM (4)))
  OP ("two", "Const", TENSOR ("FLOAT", DIM (2), "float_val: [10, 20]"))
  OP ("none", "Const", TENSOR ("FLOAT", DIM (0), ""))
  OP ("add", "BiasAdd", IN ("x") IN ("two") NCHW)
  OP ("pool", "MaxPool", IN ("add") NCHW SET ("ksize", "list { i: [1, 1, 1, 2] }") SET ("strides", "list { i: [1, 1, 1, 2] }")
                         SET ("padding", "s: 'VALID'"))
  OP ("norm", "FusedBatchNormV3", IN ("pool") IN ("two") IN ("two") IN ("none") IN ("none") NCHW)
  OP ("mean", "Identity", IN ("norm:1"));

const char unbatched_image_graph[] =
  OP ("x", "Placeholder", SHAPED (DIM (-1) DIM (-1) DIM (3)))
  OP ("axis", "Const", TENSOR ("INT32", "", ""))
  OP ("batch", "ExpandDims", IN ("x") IN ("axis"));

const char iterator_input_graph[] =
  OP ("x", "IteratorGetNext", SET ("output_shapes", "list { shape { " DIM (-1) DIM (1) DIM (1) DIM (1) "} }"))
  OP ("y", "Neg", IN ("x"));

const char recursive_call_graph[] =
  OP ("call", "f", "") "library {" FUNCTION ("f", "", DEF ("again", "f", ""), "again:y:0") "}";
/* clang-format on */
