/* Adding nodes to the default graph. Each function returns the node's first output, or its effect if it has none.
 *
 * Settings are keyword text, such as "strides=[1,2,2,1] padding=SAME name=conv1". A value is JSON, a bare word is a
 * string, and "int64:[1,2]" or "float64[2,1]:[1,2]" is a tensor of that type and shape. NULL means no settings. */
#pragma once

#include <tensorwalk/graph.h>

G_BEGIN_DECLS

/* Any op that "tensorwalk ops" lists, by TensorFlow's name. The keywords are its attributes, and name. */
TW_API TwOutput tw_op (const char *op, TwInputs inputs, const char *keywords);

/* Values. */

/* "[1, 2]" is int32, "[1.0, 2.0]" is float32 and "int64:[1, 2]" is int64. */
TW_API TwOutput tw_constant (const char *literal);
TW_API TwOutput tw_constant_tensor (const TwTensor *value);
/* The name may be NULL. */
TW_API TwOutput tw_placeholder (const char *name, TwDType dtype, TwShape shape);

/* Keywords for all five: name, and dtype=float32. The random ones also take seed. */
TW_API TwOutput tw_zeros (TwShape shape, const char *keywords);
TW_API TwOutput tw_ones (TwShape shape, const char *keywords);
/* mean=0 stddev=1 */
TW_API TwOutput tw_random_normal (TwShape shape, const char *keywords);
TW_API TwOutput tw_truncated_normal (TwShape shape, const char *keywords);
/* minval=0 maxval=1 */
TW_API TwOutput tw_random_uniform (TwShape shape, const char *keywords);

/* Shorthands. The first four are named like Python's operators: add, sub, mul and truediv. */

TW_API TwOutput tw_add (TwOutput x, TwOutput y);
TW_API TwOutput tw_subtract (TwOutput x, TwOutput y);
TW_API TwOutput tw_multiply (TwOutput x, TwOutput y);
TW_API TwOutput tw_divide (TwOutput x, TwOutput y);
TW_API TwOutput tw_matmul (TwOutput a, TwOutput b);
TW_API TwOutput tw_square (TwOutput x);
TW_API TwOutput tw_cast (TwOutput x, TwDType dtype);
/* One size may be -1. */
TW_API TwOutput tw_reshape (TwOutput x, TwShape shape);
/* axes is a literal such as "1" or "[0, 1]", or NULL for all of them. */
TW_API TwOutput tw_reduce_sum (TwOutput x, const char *axes);
TW_API TwOutput tw_reduce_mean (TwOutput x, const char *axes);
/* Zeroes each element with probability rate, a scalar, and scales the others to preserve the mean. */
TW_API TwOutput tw_dropout (TwOutput x, TwOutput rate);
/* Returns one effect that runs all members. */
TW_API TwOutput tw_group (TwInputs members);

/* Variables. Their values are stored in a session, and must be initialized there. */

/* Keywords: name, and trainable=true. */
TW_API TwOutput tw_variable (TwOutput initial_value, const char *keywords);
/* Creates or finds the variable of this name in the variable scope. Keywords: shape, dtype=float32, trainable=true,
 * and initializer: glorot_uniform (the default), zeros, ones, random_normal, truncated_normal or random_uniform with
 * the keywords of the functions above, or constant with value. */
TW_API TwOutput tw_get_variable (const char *name, const char *keywords);
/* The variable's value, or its initial value if it is uninitialized. Use it to initialize another variable. */
TW_API TwOutput tw_initialized_value (TwOutput variable);
TW_API TwOutput tw_variable_initializer (TwOutput variable);
/* Initializes the variables that exist at the time of the call. */
TW_API TwOutput tw_global_variables_initializer (void);
/* Arrays of TwOutput. Free with g_array_unref(). */
TW_API GArray *tw_global_variables (void);
TW_API GArray *tw_trainable_variables (void);

TW_API TwOutput tw_assign (TwOutput variable, TwOutput value);
TW_API TwOutput tw_assign_add (TwOutput variable, TwOutput value);
TW_API TwOutput tw_assign_sub (TwOutput variable, TwOutput value);

/* Training. */

/* Stores the gradient of sum(y) with respect to each of xs in gradients: TW_NO_OUTPUT where y does not depend on it. */
TW_API void tw_gradients (TwOutput y, TwInputs xs, TwOutput *gradients);
/* Builds one training step for variables, or for all trainable variables with TW_NO_INPUTS. learning_rate is a
 * scalar. Keywords: optimizer=sgd; optimizer=momentum or nesterov, with momentum=0.9; optimizer=adam, with beta1=0.9
 * beta2=0.999 epsilon=1e-8. An optimizer adds variables, so build the global initializer after it. */
TW_API TwOutput tw_minimize (TwOutput loss, TwInputs variables, TwOutput learning_rate, const char *keywords);
/* Like tw_minimize(), from existing gradients, one per variable. */
TW_API TwOutput tw_apply_gradients (TwInputs gradients, TwInputs variables, TwOutput learning_rate,
                                    const char *keywords);

/* Queues. An element has one or more components; a dequeue has an output for each. */

/* Keywords: name, component_types=["float32"], shapes=[] (needed for batches), and capacity=-1 (no limit). */
TW_API TwOutput tw_fifo_queue (const char *keywords);
/* Also min_after_dequeue=0 and seed. */
TW_API TwOutput tw_random_shuffle_queue (const char *keywords);
/* Each element has an int64 priority before the declared components. The lowest value is dequeued first. */
TW_API TwOutput tw_priority_queue (const char *keywords);

TW_API TwOutput tw_enqueue (TwOutput queue, TwInputs components);
/* Each row of the components is an element. */
TW_API TwOutput tw_enqueue_many (TwOutput queue, TwInputs components);
TW_API TwOutput tw_dequeue (TwOutput queue);
TW_API TwOutput tw_dequeue_many (TwOutput queue, int n);
TW_API TwOutput tw_dequeue_up_to (TwOutput queue, int n);
TW_API TwOutput tw_queue_size (TwOutput queue);
TW_API TwOutput tw_close_queue (TwOutput queue, bool cancel_pending_enqueues);

G_END_DECLS
