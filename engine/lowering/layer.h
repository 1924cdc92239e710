/* A layer expands to a few ops: Convolution expands to conv1/kernel, conv1/Conv2D, conv1/bias and conv1/BiasAdd.
 * Like an op, it is defined by one constant struct in its family's table. */
#pragma once

#include "engine/graph/variables.h"
#include "engine/lowering/lower.h"

typedef struct
{
  TwBuilder *builder; /* inside the item's name scope */
  TwLowering *lowering;
  const TwItem *item;
  TwInputs inputs;
  const json_t *attrs;    /* resolved */
  const char *op_name;    /* for tw_build_named(): a single-op layer names its op after the item */
  TwLoweredItem *lowered; /* for an imported layer, which may have several outputs, or both an error and a value */
} TwLayerContext;

/* The palette's sections, in its order. */
typedef enum
{
  TW_SECTION_LAYERS,
  TW_SECTION_LOSSES,
  TW_SECTION_OPTIMIZERS,
  TW_SECTION_VALUES,
  TW_SECTION_QUEUES,
  TW_SECTION_NONE,
} TwPaletteSection;

struct TwLayer
{
  const char *name;      /* the type name in files; NULL terminates a family's table */
  const char *stem;      /* name prefix: new items are named conv1, conv2 and so on */
  const char *stem_attr; /* a choice attribute whose lowercase value, if set, overrides stem */
  const char *title;     /* marked with N_() */
  const char *summary;   /* marked with N_() */
  TwPaletteSection section;
  const TwPort *inputs;
  const TwAttrSpec *attrs;
  bool has_no_output;       /* it has only a side effect, or builds nothing */
  bool uses_control_inputs; /* it is connected by control edges */
  bool is_imported;         /* an op of another framework, which the palette does not list */

  /* Builds the ops and returns the layer's output, or its side effect. Errors are set on the builder. */
  TwOutput (*expand) (TwLayerContext *layer_context);
  /* The node's subtitle; NULL to use title. */
  char *(*describe) (const json_t *attrs);
  /* The item's ports where they depend on its attributes. May be NULL, or return NULL for those of inputs. */
  const TwPort *(*get_ports) (const TwItem *item);
};

/* In palette order. NULL-terminated. */
const TwLayer *const *tw_layers_list (void);
/* A built-in or imported layer, or NULL. The registries above this directory define both functions. */
const TwLayer *tw_layer_find (const char *name);
/* Translated. NULL for TW_SECTION_NONE. */
const char *tw_palette_section_get_title (TwPaletteSection section);

/* Helpers for layer implementations. */

/* The maximum of a layer's size attributes. */
constexpr int TW_MAX_LAYER_SIZE = 1000000;
#define TW_SIZE_ATTR(name, title, fallback)                                                                            \
  { name, TW_ATTR_INT, title, fallback, .minimum = 1, .maximum = TW_MAX_LAYER_SIZE }

/* The name of an input's source for error messages: the item's name, not that of its last op. */
const char *tw_layer_context_get_source_name (const TwLayerContext *layer_context, int input);

/* Fails unless the first input has a float dtype. */
bool tw_layer_context_require_floats (TwLayerContext *layer_context);

/* Stores the first input's shape in *shape. Fails unless it is a batch of float images with a known channel count. */
bool tw_layer_context_require_images (TwLayerContext *layer_context, TwShape *shape);

/* Adds a variable that is initialized automatically. */
TwOutput tw_layer_context_add_variable (TwLayerContext *layer_context, const TwVariableSpec *spec);
/* Likewise, but trainable and with the first input's dtype. */
TwOutput tw_layer_context_add_weights (TwLayerContext *layer_context, const char *name, TwShape shape,
                                       TwInitializer initializer);

/* Adds a bias along the last axis, if the layer's "bias" attribute is true. */
TwOutput tw_layer_context_add_bias (TwLayerContext *layer_context, TwOutput value);

/* Adds dropout that is active only in training. value must have a float dtype, and rate must be below 1. */
TwOutput tw_layer_context_add_dropout (TwLayerContext *layer_context, TwOutput value, double rate);
