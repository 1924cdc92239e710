/* The names and data layouts of an imported file's tensors.
 *
 * ONNX names every tensor and is channels-first. Our ops and UI are channels-last, so an imported network stores
 * feature maps and filters in that internal layout throughout. They are transposed only when the user feeds or
 * fetches one by its name in the file. */
#pragma once

#include "engine/graph/builder.h"

/* The type of an imported ONNX node is this prefix followed by its op type. */
#define TW_ONNX_PREFIX "onnx-"
#include "engine/lowering/lower.h"

/* The internal layout of a tensor in the graph. All values but the first require rank 4. */
typedef enum
{
  TW_DATA_LAYOUT_NATIVE, /* as in the file */
  TW_DATA_LAYOUT_NHWC,   /* NHWC, where the file has NCHW */
  TW_DATA_LAYOUT_HWIO,   /* HWIO, where the file has OIHW */
} TwDataLayout;

/* Maps an internal axis to the file's axis, and vice versa. */
int tw_data_layout_get_file_axis (TwDataLayout layout, int internal_axis);
int tw_data_layout_get_internal_axis (TwDataLayout layout, int file_axis);

/* Convert from the file layout to the internal layout. The tensor is a new reference. The rank must be 4 unless
 * layout is TW_DATA_LAYOUT_NATIVE. */
TwShape tw_data_layout_shape_to_internal (TwDataLayout layout, const TwShape *shape);
[[nodiscard]] TwTensor *tw_data_layout_to_internal (TwDataLayout layout, const TwTensor *tensor, GError **error);
/* Convert from the internal layout to the file layout. */
TwShape tw_data_layout_shape_to_file (TwDataLayout layout, const TwShape *internal);
[[nodiscard]] TwTensor *tw_data_layout_to_file (TwDataLayout layout, const TwTensor *internal, GError **error);

/* Adds a Transpose, if needed, that converts a tensor or its gradient from the internal layout to the file layout. */
TwOutput tw_build_to_file_layout (TwBuilder *builder, TwOutput internal, TwDataLayout layout);

typedef struct
{
  const char *name; /* borrowed from the item; may be NULL */
  TwOutput output;  /* node is NULL for a constant that was folded into the item's ops */
  TwTensor *constant;
  TwDataLayout layout;
  bool is_constant_folded; /* its value was used to build the graph, so a feed would not affect all of its dependents */
} TwImportedTensor;

/* For TwLoweredItem.imported_tensors. */
[[nodiscard]] GArray *tw_imported_tensors_new (void);

static inline bool
tw_item_has_imported_tensor (const TwItem *item)
{
  return tw_attr_is_set (item->attrs, "outputs");
}

/* An op ungrouped from an imported layer stores its tensor's name and layout in the "outputs" attribute. */
void tw_item_set_imported_tensor (TwItem *item, const TwImportedTensor *tensor);
[[nodiscard]] GArray *tw_imported_tensors_new_for_op (const TwItem *item, TwOutput output);

/* NULL if no item that was built has a tensor of this name. */
const TwImportedTensor *tw_lowering_find_imported_tensor (const TwLowering *lowering, const char *name);
/* TW_DATA_LAYOUT_NATIVE if name is not an imported tensor. */
TwDataLayout tw_lowering_get_data_layout (const TwLowering *lowering, const char *name);

/* The item that produces the named tensor, even if it cannot be built. NULL if there is none. */
const TwItem *tw_document_find_producer (const TwDocument *document, const char *name);

/* The user-facing name of an item's output: the imported tensor name, or else the item's name. */
const char *tw_item_get_value_name (const TwItem *item);

/* Converts value from the file layout and returns a new reference to the tensor to feed. */
[[nodiscard]] TwTensor *tw_imported_tensor_convert_feed (const TwImportedTensor *tensor, const TwTensor *value,
                                                         GError **error);
