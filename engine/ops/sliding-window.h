/* Derives the window geometry of convolutions, pools and their gradients from a node's attributes and inputs. */
#pragma once

#include "engine/ops/nn-checks.h"
#include "kernels/window-geometry.h"

/* Whether op is a sliding-window op on images, or the gradient of one. */
bool tw_op_has_window (const TwOp *op);

/* The geometry of such a node; for a gradient, that of its forward op. inputs has one entry per input, such as
 * TwOpContext.in, and mainly supplies the shapes. If it is NULL, the graph's static shapes are used, and sizes may
 * be TW_UNKNOWN. */
[[nodiscard]] bool tw_node_get_window (const TwNode *node, const TwValueInfo *inputs, TwWindowGeometry *window,
                                       GError **error);

/* The rest is for the op implementations. */

typedef enum
{
  TW_WINDOW_CONVOLUTION,
  TW_WINDOW_DEPTHWISE,
  TW_WINDOW_POOL,
} TwWindowKind;

/* TwOp.rule. In a forward or gradient op, the input comes first, any filter second, and dy last. A gradient op
 * receives only the shape of the tensor that it differentiates with respect to, unless needs_input is set. */
typedef struct
{
  TwWindowKind kind;
  TwPass pass;
  bool needs_input;
} TwWindowRule;

#define TW_WINDOW_OP(...)                                                                                              \
  .infer = tw_window_infer, .rule_kind = TW_RULE_WINDOW, .rule = (&(const TwWindowRule) { __VA_ARGS__ })

/* clang-format off */
#define TW_WINDOW_ATTRS                                                                                                \
  { "strides", TW_ATTR_INTS, N_ ("Strides"), .minimum = 1, .maximum = TW_WINDOW_LIMIT },                               \
  { "padding", TW_ATTR_CHOICE, N_ ("Padding"), .choices = TW_NAMES ("SAME", "VALID", "EXPLICIT") },                    \
  { "explicit_paddings", TW_ATTR_INTS, N_ ("Explicit Padding"), "[]", .minimum = 0, .maximum = TW_WINDOW_LIMIT },      \
  TW_DATA_FORMAT_ATTR
/* clang-format on */

bool tw_window_infer (TwOpContext *context);

/* The geometry for a context that has passed shape inference. */
TwWindowGeometry tw_op_context_get_window (const TwOpContext *context);

/* An output position whose window covers a given input pixel, and the index of that pixel within the window. */
typedef struct
{
  int64_t output_index;
  int64_t tap_index;
} TwWindowUse;

/* All uses of one input pixel, as an array of TwWindowUse. */
GArray *tw_window_list_uses (const TwWindowGeometry *window, int64_t pixel);
