/* The op families: one table per source file, terminated by an op whose name is NULL. */
#pragma once

#include "engine/graph/backprop.h"
#include "engine/graph/explanation.h"

extern const TwOp tw_ops_activation[];
extern const TwOp tw_ops_arithmetic[];
extern const TwOp tw_ops_batch_norm[];
extern const TwOp tw_ops_bias[];
extern const TwOp tw_ops_control_flow[];
extern const TwOp tw_ops_cast[];
extern const TwOp tw_ops_convolution[];
extern const TwOp tw_ops_gather_scatter_nd[];
extern const TwOp tw_ops_division[];
extern const TwOp tw_ops_fill[];
extern const TwOp tw_ops_unary_math[];
extern const TwOp tw_ops_gather[];
extern const TwOp tw_ops_concat[];
extern const TwOp tw_ops_lrn[];
extern const TwOp tw_ops_logic[];
extern const TwOp tw_ops_matmul[];
extern const TwOp tw_ops_pad[];
extern const TwOp tw_ops_l2_loss[];
extern const TwOp tw_ops_pooling[];
extern const TwOp tw_ops_queue[];
extern const TwOp tw_ops_random[];
extern const TwOp tw_ops_reduction[];
extern const TwOp tw_ops_tile[];
extern const TwOp tw_ops_resize[];
extern const TwOp tw_ops_argmax_cumsum[];
extern const TwOp tw_ops_selection[];
extern const TwOp tw_ops_shape[];
extern const TwOp tw_ops_slice[];
extern const TwOp tw_ops_softmax[];
extern const TwOp tw_ops_constant_identity[];
extern const TwOp tw_ops_space_batch[];
extern const TwOp tw_ops_split[];
extern const TwOp tw_ops_top_k[];
extern const TwOp tw_ops_transpose[];
extern const TwOp tw_ops_optimizer_apply[];
extern const TwOp tw_ops_variable[];
