/* Editor for a tensor stored in a document: a Const's value, a Variable's initial value, or a feed. Three rows edit
 * the same tensor: the literal as text, the shape, and a grid if the tensor is small. */
#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/editing/edit.h"
#include "ui/model/feed-validation.h"
#include "ui/model/value-parser.h"
#include "ui/properties/row-factories.h"

#include <string.h>

/* A larger tensor is not shown as text either. */
constexpr int MAX_TEXT_ELEMENTS = 1024;
constexpr int MAX_GRID_SIDE = 8;
constexpr int VECTOR_COLUMNS = 4;

static bool
is_feed (const TwPropertyRow *row)
{
  return row->target.spec == NULL;
}

static const TwValueInfo *
get_feed_info (const TwPropertyRow *row)
{
  return tw_feed_get_value_info (tw_editor_get_lowering (tw_workspace_get_editor (row->target.workspace)),
                                 row->target.item);
}

/* Returns TW_DTYPE_UNKNOWN if the dtype is inferred from the values. */
static TwDType
get_required_dtype (const TwPropertyRow *row)
{
  const TwItem *const item = tw_property_row_get_item (row);
  const TwAttrSpec *const spec = tw_attrs_find (tw_item_type_find (item->type).attrs, "dtype");

  if (is_feed (row))
    return get_feed_info (row) != NULL ? get_feed_info (row)->dtype : TW_DTYPE_UNKNOWN;
  if (spec == NULL || tw_attr_is_set (item->attrs, "dtype"))
    return tw_attr_dtype (item->attrs, "dtype");
  return tw_dtype_from_name (spec->default_value);
}

/* A new reference, or NULL. */
static json_t *
get_literal (const TwPropertyRow *row)
{
  const TwAttrSpec *const spec = row->target.spec;
  const TwItem *const item = tw_property_row_get_item (row);
  json_t *const explicit_value = is_feed (row) ? item->feed : json_object_get (item->attrs, spec->name);

  return explicit_value == NULL && spec != NULL && spec->default_value != NULL
             ? tw_keywords_parse_value (spec->default_value)
             : json_incref (explicit_value);
}

/* Returns NULL if there is no literal, or if it is invalid for the dtype. */
static TwTensor *
get_tensor (const TwPropertyRow *row)
{
  g_autoptr (json_t) literal = get_literal (row);

  if (!is_feed (row) && tw_property_row_get_item (row)->constant != NULL)
    return tw_tensor_ref (tw_property_row_get_item (row)->constant);
  return literal != NULL ? tw_tensor_from_json (literal, get_required_dtype (row), NULL) : NULL;
}

/* Takes ownership of owned_tensor. If it is NULL, returns NULL to propagate the caller's error. */
static TwDocument *
set_tensor (const TwPropertyRow *row, TwTensor *owned_tensor, GError **error)
{
  g_autoptr (TwTensor) tensor = owned_tensor;
  const TwValueInfo *const info = is_feed (row) ? get_feed_info (row) : NULL;
  g_autoptr (TwTensor) converted =
      tensor != NULL ? tw_feed_reshape (tensor, info, tw_property_row_get_item (row)->name, error) : NULL;
  g_autoptr (json_t) literal = converted != NULL ? tw_value_create_literal (converted, get_required_dtype (row)) : NULL;

  if (literal == NULL)
    return NULL;
  return is_feed (row) ? tw_edit_set_feed (tw_property_row_get_document (row), row->target.item, literal, error)
                       : tw_edit_set_attr (tw_property_row_get_document (row), row->target.item, row->target.spec->name,
                                           literal, error);
}

/* The text. */

static char *
format_literal (const TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  if (tensor != NULL && tensor->size > MAX_TEXT_ELEMENTS)
    return g_strdup ("");

  g_autoptr (json_t) literal = tensor != NULL ? tw_value_create_literal (tensor, tensor->dtype) : get_literal (row);
  return tw_value_format_attr (TW_ATTR_TENSOR, literal);
}

/* An inferred dtype stays the same if possible: 2 typed over 1.0 is still a float. A typo among numbers is an error,
 * not a string tensor. */
static TwTensor *
parse_values (const TwPropertyRow *row, const char *text, GError **error)
{
  const TwDType required = get_required_dtype (row);
  g_autoptr (TwTensor) current = required == TW_DTYPE_UNKNOWN ? get_tensor (row) : NULL;
  TwTensor *same_dtype = current != NULL ? tw_value_parse_tensor (text, current->dtype, NULL) : NULL;

  if (same_dtype != NULL)
    return same_dtype;

  g_autoptr (TwTensor) tensor = tw_value_parse_tensor (text, required, error);
  if (tensor != NULL && tensor->dtype == TW_STRING && required != TW_STRING && strchr (text, '"') == NULL)
    return tw_value_parse_tensor (text, TW_FLOAT32, error);
  return g_steal_pointer (&tensor);
}

static TwDocument *
parse_literal (const TwPropertyRow *row, const char *text, GError **error)
{
  g_autofree char *stripped = g_strstrip (g_strdup (text));

  if (stripped[0] != '\0')
    return set_tensor (row, parse_values (row, stripped, error), error);
  if (is_feed (row))
    return tw_edit_set_feed (tw_property_row_get_document (row), row->target.item, NULL, error);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s needs a value, such as [1, 2]."),
           tw_property_row_get_item (row)->name);
  return NULL;
}

static void
refresh_literal (TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);
  g_autoptr (GError) error = NULL;
  const TwItem *const item = tw_property_row_get_item (row);
  g_autofree char *type_text =
      tensor != NULL ? g_strdup_printf ("%s %s", tw_dtype_name (tensor->dtype), tw_shape_format (&tensor->shape).text)
                     : NULL;
  const char *const empty_placeholder = g_str_equal (item->type, "Placeholder") ? _ ("Such as 1 2 3 4") : _ ("Not fed");

  gtk_entry_set_placeholder_text (GTK_ENTRY (row->control), type_text != NULL ? type_text
                                                            : is_feed (row)   ? empty_placeholder
                                                                              : NULL);
  gtk_widget_set_tooltip_text (row->control, type_text);
  if (is_feed (row)
      && !tw_feed_check (tw_editor_get_lowering (tw_workspace_get_editor (row->target.workspace)), item, &error))
    tw_property_row_set_error (row, error->message);
}

/* The shape. */

static char *
format_shape (const TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  return g_strdup (tensor != NULL ? tw_shape_format (&tensor->shape).text : "");
}

static bool
is_in_bounds (const int64_t *coordinates, const TwShape *shape)
{
  for (int axis = 0; axis < shape->rank; axis++)
    if (coordinates[axis] >= shape->dims[axis])
      return false;
  return true;
}

/* Elements keep their coordinates if the tensor only grows or shrinks, and otherwise their flat index. New elements
 * are 0. */
static TwTensor *
resize_tensor (const TwTensor *tensor, TwShape shape, GError **error)
{
  TwTensor *resized = tw_tensor_new_zeros (tensor->dtype, shape, error);
  const bool preserves_coordinates = shape.rank == tensor->shape.rank && tw_shape_size (&shape) != tensor->size;
  int64_t coordinates[TW_MAX_RANK];

  for (int64_t i = 0; resized != NULL && i < resized->size; i++)
    {
      tw_shape_unravel (&shape, i, coordinates);
      if (preserves_coordinates ? is_in_bounds (coordinates, &tensor->shape) : i < tensor->size)
        tw_tensor_copy_elements (resized, i, tensor,
                                 preserves_coordinates ? tw_shape_ravel (&tensor->shape, coordinates) : i, 1);
    }
  return resized;
}

static TwDocument *
parse_shape (const TwPropertyRow *row, const char *text, GError **error)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);
  g_autoptr (json_t) sizes = tw_value_parse_attr (TW_ATTR_SHAPE, text, error);
  TwShape shape;

  if (sizes == NULL || tensor == NULL)
    return NULL;
  if (tw_json_to_shape (sizes, &shape) && tw_shape_is_known (&shape) && tw_shape_size (&shape) <= MAX_TEXT_ELEMENTS)
    return set_tensor (row, resize_tensor (tensor, shape, error), error);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
           _ ("Enter a shape such as (2, 3), or () for a scalar, with at most %d elements."), MAX_TEXT_ELEMENTS);
  return NULL;
}

static bool
has_shape_row (const TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  return tw_attr_row_is_applicable (row) && tensor != NULL && tensor->size <= MAX_TEXT_ELEMENTS;
}

/* The grid. */

static char *
format_element (const TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  return tensor->dtype == TW_STRING ? g_strdup (tw_tensor_get_string (tensor, row->target.element))
                                    : tw_tensor_element_to_string (tensor, row->target.element);
}

static TwDocument *
parse_element (const TwPropertyRow *row, const char *text, GError **error)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  if (tensor == NULL || row->target.element >= tensor->size)
    return NULL;

  g_autoptr (json_t) value = tensor->dtype == TW_STRING ? tw_json_from_text (text) : tw_value_parse (text, error);
  g_autoptr (TwTensor) element = value != NULL ? tw_tensor_from_json (value, tensor->dtype, error) : NULL;
  if (element != NULL && element->size != 1)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("An element takes one value."));
  if (element == NULL || element->size != 1 || !tw_tensor_make_writable (&tensor, error))
    return NULL;
  tw_tensor_copy_elements (tensor, row->target.element, element, 0, 1);
  return set_tensor (row, g_steal_pointer (&tensor), error);
}

/* Ignores axes of size 1, so a 3×3×1×1 filter is a matrix. Returns 0 if the tensor gets no grid. */
static int
count_columns (const TwTensor *tensor)
{
  int64_t dims[TW_MAX_RANK];
  int n_dims = 0;

  for (int axis = 0; tensor != NULL && tensor->size > 0 && axis < tensor->shape.rank; axis++)
    if (tensor->shape.dims[axis] > 1)
      dims[n_dims++] = tensor->shape.dims[axis];
  if (n_dims == 1 && dims[0] <= (int64_t) VECTOR_COLUMNS * MAX_GRID_SIDE)
    return tensor->shape.rank == 2 && tensor->shape.dims[1] == 1 && dims[0] <= MAX_GRID_SIDE ? 1 : VECTOR_COLUMNS;
  return n_dims == 2 && MAX (dims[0], dims[1]) <= MAX_GRID_SIDE ? (int) dims[1] : 0;
}

static GtkWidget *
create_grid (TwPropertyRow *row, const TwTensor *tensor, int columns)
{
  static const TwPropertyRowVTable vtable = { format_element, parse_element };
  GtkWidget *grid = g_object_new (GTK_TYPE_GRID, "row-spacing", 2, "column-spacing", 2, "column-homogeneous", TRUE,
                                  "css-classes", TW_NAMES ("cells"), NULL);
  TwPropertyTarget target = row->target;

  for (target.element = 0; target.element < tensor->size; target.element++)
    {
      g_autofree char *title = tw_format_index (row->title, &tensor->shape, target.element);
      TwPropertyRow *const element =
          tw_property_row_new (&vtable, target, title, tw_property_row_create_entry (NULL), TW_ROW_BARE);

      /* A grid cell is too small for an error message, so it uses the row's label. */
      gtk_box_remove (GTK_BOX (element), GTK_WIDGET (element->error_label));
      element->error_label = row->error_label;
      g_object_set (element->control, "xalign", 0.5F, "hexpand", TRUE, "tooltip-text", title, NULL);
      gtk_grid_attach (GTK_GRID (grid), GTK_WIDGET (element), (int) target.element % columns,
                       (int) target.element / columns, 1, 1);
    }
  return grid;
}

/* The grid is rebuilt only when the shape changes, so that the focus can move between its cells. */
static void
refresh_grid (TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);
  const int columns = tw_attr_row_is_applicable (row) ? count_columns (tensor) : 0;
  const TwShapeText shape = columns > 0 ? tw_shape_format (&tensor->shape) : (TwShapeText) { "" };

  if (g_strcmp0 (g_object_get_data (G_OBJECT (row), "tw-shape"), shape.text) == 0)
    return;
  g_object_set_data_full (G_OBJECT (row), "tw-shape", g_strdup (shape.text), g_free);
  tw_property_rows_detach (row->control, false);
  gtk_scrolled_window_set_child (GTK_SCROLLED_WINDOW (row->control),
                                 columns > 0 ? create_grid (row, tensor, columns) : NULL);
}

static bool
has_grid (const TwPropertyRow *row)
{
  g_autoptr (TwTensor) tensor = get_tensor (row);

  return tw_attr_row_is_applicable (row) && count_columns (tensor) > 0;
}

TwPropertyRow *
tw_add_tensor_rows (GtkBox *box, TwPropertyTarget target, const char *title, TwRowLayout layout)
{
  static const TwPropertyRowVTable literal = { format_literal, parse_literal, tw_attr_row_is_applicable,
                                               refresh_literal };
  static const TwPropertyRowVTable shape = { format_shape, parse_shape, has_shape_row };
  static const TwPropertyRowVTable grid = { .is_applicable = has_grid, .refresh = refresh_grid };
  TwPropertyRow *const text =
      tw_property_row_new (&literal, target, title, tw_property_row_create_entry (NULL), layout);
  GtkWidget *scroller = g_object_new (GTK_TYPE_SCROLLED_WINDOW, "vscrollbar-policy", GTK_POLICY_NEVER, NULL);
  GtkWidget *elements = GTK_WIDGET (tw_property_row_new (&grid, target, title, scroller, TW_ROW_BARE));

  tw_widget_set_accessible_name (scroller, _ ("Elements"));
  gtk_widget_add_css_class (elements, "continues");
  gtk_box_append (box, GTK_WIDGET (text));
  gtk_box_append (box, elements);
  gtk_box_append (box,
                  GTK_WIDGET (tw_property_row_new (&shape, target, target.spec != NULL ? _ ("Shape") : _ ("Fed Shape"),
                                                   tw_property_row_create_entry (NULL), TW_ROW_BESIDE)));
  return text;
}
