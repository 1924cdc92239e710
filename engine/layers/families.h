/* The tables of built-in layers, one for each file of this directory. */
#pragma once

#include "engine/lowering/layer.h"

extern const TwLayer tw_layers_core[];
extern const TwLayer tw_layers_merge[];
extern const TwLayer tw_layers_loss_optimizer[];
extern const TwLayer tw_layers_variable_queue[];
extern const TwLayer tw_layers_regularization[];
extern const TwLayer tw_layers_conv_pool[];

/* NULL if no built-in layer has this name. */
const TwLayer *tw_builtin_layer_find (const char *name);
