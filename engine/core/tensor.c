/* A reference-counted array of one element type. */
#include "engine/core/tensor.h"

#include "engine/core/device-transfer.h"
#include "engine/core/memory.h"
#include "engine/core/shape-limits.h"
#include "engine/core/tensor-elements.h"

#include <string.h>

/* The initial value of string elements. It is shared, so creating a string tensor allocates no strings. */
static char empty_string[] = "";

/* Nonempty strings count against the memory budget. They are reference-counted, so copied elements share one
 * allocation. */
static char *
allocate_string (const char *text)
{
  const size_t size = strlen (text) + 1;

  tw_memory_adjust_used ((ptrdiff_t) size);
  return memcpy (g_atomic_rc_box_alloc (size), text, size);
}

static void
subtract_string_bytes (void *text)
{
  tw_memory_adjust_used (-(ptrdiff_t) g_atomic_rc_box_get_size (text));
}

/* Takes ownership of the reference to text. */
static void
replace_string (TwTensor *tensor, int64_t index, char *text)
{
  char **const element = (char **) tensor->data + index;

  if (*element != empty_string)
    g_atomic_rc_box_release_full (*element, subtract_string_bytes);
  *element = text;
}

static char *
ref_string (const TwTensor *tensor, int64_t index)
{
  char *const text = ((char **) tensor->data)[index];

  return text != empty_string ? g_atomic_rc_box_acquire (text) : text;
}

static TwTensor *
wrap_data (TwDType dtype, TwShape shape, void *data)
{
  TwTensor *tensor = g_new (TwTensor, 1);

  *tensor = (TwTensor) { .dtype = dtype, .shape = shape, .size = tw_shape_size (&shape), .data = data, .ref_count = 1 };
  return tensor;
}

bool
tw_tensor_count_bytes (TwDType dtype, const TwShape *shape, size_t *bytes, GError **error)
{
  const int64_t size = tw_shape_size (shape);

  g_assert (size >= 0 && tw_dtype_in (dtype, TW_ANY_TYPE));
  *bytes = (size_t) size * tw_dtype_size (dtype);
  return tw_shape_is_within_limit (shape)
         || tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("A tensor of shape %s exceeds the maximum tensor size."),
                     tw_shape_format (shape).text);
}

TwTensor *
tw_tensor_new (TwDType dtype, TwShape shape, GError **error)
{
  size_t bytes = 0;
  void *const data = tw_tensor_count_bytes (dtype, &shape, &bytes, error) ? tw_memory_allocate (bytes, error) : NULL;

  if (data == NULL)
    return NULL;
  if (dtype == TW_STRING)
    for (size_t i = 0; i < bytes / sizeof (char *); i++)
      ((char **) data)[i] = empty_string;
  return wrap_data (dtype, shape, data);
}

TwTensor *
tw_tensor_new_zeros (TwDType dtype, TwShape shape, GError **error)
{
  TwTensor *tensor = tw_tensor_new (dtype, shape, error);

  if (tensor != NULL && dtype != TW_STRING)
    memset (tensor->data, 0, tw_tensor_bytes (tensor));
  return tensor;
}

TwTensor *
tw_tensor_new_scalar (TwDType dtype, double value, GError **error)
{
  TwTensor *tensor = tw_tensor_new (dtype, TW_SHAPE_SCALAR, error);

  if (tensor != NULL)
    tw_tensor_set_real (tensor, 0, value);
  return tensor;
}

TwTensor *
tw_tensor_new_from_data (TwDType dtype, TwShape shape, const void *elements, GError **error)
{
  if (shape.rank < 0 || shape.rank > TW_MAX_RANK || !tw_shape_is_known (&shape) || !tw_dtype_in (dtype, TW_ANY_TYPE))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("A tensor needs an element type and a fully known shape of rank %d at most."), TW_MAX_RANK);
      return NULL;
    }

  TwTensor *tensor = tw_tensor_new (dtype, shape, error);
  if (tensor != NULL && dtype != TW_STRING)
    tw_tensor_copy_elements (tensor, 0, &(TwTensor) { .dtype = dtype, .data = (void *) elements }, 0, tensor->size);
  for (int64_t i = 0; tensor != NULL && dtype == TW_STRING && i < tensor->size; i++)
    tw_tensor_set_string (tensor, i, ((const char *const *) elements)[i]);
  return tensor;
}

TwTensor *
tw_tensor_new_view (const TwTensor *tensor, int64_t first, TwShape shape)
{
  TwTensor *view = wrap_data (tensor->dtype, shape, NULL);

  g_assert (first >= 0 && view->size >= 0 && first + view->size <= tensor->size);
  g_assert (tensor->memory == NULL || view->size == tensor->size);
  if (tensor->memory == NULL)
    view->data = (char *) tensor->data + first * tw_dtype_size (tensor->dtype);
  view->memory = tensor->memory;
  view->buffer = tensor->buffer;
  view->base = tw_tensor_ref (tensor->base != NULL ? tensor->base : tensor);
  return view;
}

TwTensor *
tw_tensor_ref (const TwTensor *tensor)
{
  TwTensor *mutable_tensor = (TwTensor *) tensor; /* ref_count is not part of the const value */

  mutable_tensor->ref_count++;
  return mutable_tensor;
}

static void
free_elements (TwTensor *tensor)
{
  for (int64_t i = 0; tensor->dtype == TW_STRING && i < tensor->size; i++)
    tw_tensor_set_string (tensor, i, "");
  if (tensor->memory != NULL)
    tensor->memory->release (tensor->memory, tensor->buffer, tw_tensor_bytes (tensor));
  else
    tw_memory_free (tensor->data, tw_tensor_bytes (tensor));
}

/* Recurses only into host_copy, which has no host copy itself. */
void
tw_tensor_unref (TwTensor *tensor)
{
  while (tensor != NULL && --tensor->ref_count == 0)
    {
      TwTensor *const base = tensor->base;

      if (base == NULL)
        free_elements (tensor);
      if (tensor->memory != NULL)
        tw_tensor_unref (tensor->host_copy);
      g_free (tensor);
      tensor = base;
    }
}

void
tw_tensor_replace (TwTensor **slot, const TwTensor *tensor)
{
  TwTensor *const old = *slot;

  *slot = tensor != NULL ? tw_tensor_ref (tensor) : NULL;
  tw_tensor_unref (old);
}

bool
tw_tensor_make_writable (TwTensor **tensor, GError **error)
{
  if (!tw_tensor_move (tensor, NULL, error))
    return false;
  if ((*tensor)->ref_count == 1 && (*tensor)->base == NULL)
    return true;

  g_autoptr (TwTensor) copy = tw_tensor_new ((*tensor)->dtype, (*tensor)->shape, error);
  if (copy == NULL)
    return false;
  tw_tensor_copy_elements (copy, 0, *tensor, 0, copy->size);
  tw_tensor_replace (tensor, copy);
  return true;
}

void
tw_tensor_set_string (TwTensor *tensor, int64_t index, const char *text)
{
  replace_string (tensor, index, text[0] != '\0' ? allocate_string (text) : empty_string);
}

void
tw_tensor_copy_elements (TwTensor *to, int64_t to_index, const TwTensor *from, int64_t from_index, int64_t count)
{
  const size_t size = tw_dtype_size (to->dtype);

  g_assert (to->dtype == from->dtype);
  if (to->dtype == TW_STRING)
    for (int64_t i = 0; i < count; i++)
      replace_string (to, to_index + i, ref_string (from, from_index + i));
  else if (count > 0)
    memcpy ((char *) to->data + to_index * size, (const char *) from->data + from_index * size, count * size);
}

bool
tw_tensor_equal (const TwTensor *a, const TwTensor *b)
{
  if (a->dtype != b->dtype || !tw_shape_equal (&a->shape, &b->shape))
    return false;
  if (a->dtype != TW_STRING)
    return memcmp (a->data, b->data, tw_tensor_bytes (a)) == 0;
  for (int64_t i = 0; i < a->size; i++)
    if (!g_str_equal (tw_tensor_get_string (a, i), tw_tensor_get_string (b, i)))
      return false;
  return true;
}

GHashTable *
tw_tensor_table_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) tw_tensor_unref);
}

TwDType
tw_tensor_get_dtype (const TwTensor *tensor)
{
  return tensor->dtype;
}

TwShape
tw_tensor_get_shape (const TwTensor *tensor)
{
  return tensor->shape;
}

int64_t
tw_tensor_get_size (const TwTensor *tensor)
{
  return tensor->size;
}

const void *
tw_tensor_get_data (const TwTensor *tensor)
{
  return tensor->data;
}
