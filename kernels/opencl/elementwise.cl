/* Elementwise kernels.
 *
 * A GPU runs one work item per element, thousands at a time, so there is no loop over elements: each work item gets
 * its index from get_global_id(). Work items are launched in full groups, so the last few may exceed count. */

/* Maps a row-major index to an element offset through layout. */
int
get_strided_offset (const TwStridedLayout *layout, int index)
{
  int offset = 0;

  for (int axis = layout->rank - 1; axis > 0; axis--)
    {
      offset += index % layout->sizes[axis] * layout->strides[axis];
      index /= layout->sizes[axis];
    }
  return offset + index * layout->strides[0];
}

/* Defines a kernel in which each work item applies formula to one element, x. */
#define UNARY(name, formula)                                                                                           \
  kernel void name (int count, global const float *xs, float alpha, global float *result)                              \
  {                                                                                                                    \
    const int i = get_global_id (0);                                                                                   \
    if (i >= count)                                                                                                    \
      return;                                                                                                          \
    const float x = xs[i];                                                                                             \
    result[i] = (formula);                                                                                             \
  }

/* Defines a kernel in which each work item applies formula to the broadcast elements x and y. */
#define BINARY(name, Result, formula)                                                                                  \
  kernel void name (int count, TwStridedLayout x_layout, global const float *xs, TwStridedLayout y_layout,             \
                    global const float *ys, float alpha, global Result *result)                                        \
  {                                                                                                                    \
    const int i = get_global_id (0);                                                                                   \
    if (i >= count)                                                                                                    \
      return;                                                                                                          \
    const float x = xs[get_strided_offset (&x_layout, i)];                                                             \
    const float y = ys[get_strided_offset (&y_layout, i)];                                                             \
    result[i] = (formula);                                                                                             \
  }

UNARY (negate, -x)
UNARY (absolute, fabs (x))
UNARY (square, x * x)
UNARY (square_root, sqrt (x))
UNARY (exponential, exp (x))
UNARY (logarithm, log (x))
UNARY (relu, x < 0 ? 0 : x)
UNARY (relu6, x < 0 ? 0 : x > 6 ? 6 : x)
UNARY (leaky_relu, x > 0 ? x : alpha * x)
UNARY (sigmoid, 1 / (1 + exp (-x)))
UNARY (hyperbolic_tangent, tanh (x))
UNARY (softplus, (x < 0 ? 0 : x) + log1p (exp (-fabs (x))))

BINARY (add, float, x + y)
BINARY (subtract, float, x - y)
BINARY (multiply, float, x * y)
BINARY (divide, float, x / y)
BINARY (divide_or_zero, float, y == 0 ? 0 : x / y)
BINARY (squared_difference, float, (x - y) * (x - y))
BINARY (maximum, float, x >= y || isnan (x) ? x : y)
BINARY (minimum, float, x <= y || isnan (x) ? x : y)
BINARY (less, uchar, x < y)
BINARY (less_or_equal, uchar, x <= y)
BINARY (greater, uchar, x > y)
BINARY (greater_or_equal, uchar, x >= y)
BINARY (relu_gradient, float, y > 0 ? x : 0)
BINARY (relu6_gradient, float, y > 0 && y < 6 ? x : 0)
BINARY (leaky_relu_gradient, float, y > 0 ? x : alpha * x)
BINARY (sigmoid_gradient, float, y * x * (1 - x))
BINARY (tanh_gradient, float, y * (1 - x * x))
BINARY (softplus_gradient, float, x / (1 + exp (-y)))

kernel void
choose (int count, TwStridedLayout mask_layout, global const uchar *mask, TwStridedLayout x_layout,
        global const float *xs, TwStridedLayout y_layout, global const float *ys, global float *result)
{
  const int i = get_global_id (0);

  if (i < count)
    result[i] = mask[get_strided_offset (&mask_layout, i)] ? xs[get_strided_offset (&x_layout, i)]
                                                           : ys[get_strided_offset (&y_layout, i)];
}

kernel void
mask_to_float (int count, global const uchar *mask, global float *result)
{
  const int i = get_global_id (0);

  if (i < count)
    result[i] = mask[i] ? 1 : 0;
}

kernel void
fill (int count, float value, global float *result)
{
  const int i = get_global_id (0);

  if (i < count)
    result[i] = value;
}

/* A scaled strided copy, which can broadcast or transpose a tensor. */
kernel void
spread (int count, TwStridedLayout layout, global const float *values, float scale, global float *result)
{
  const int i = get_global_id (0);

  if (i < count)
    result[i] = scale * values[get_strided_offset (&layout, i)];
}

/* Class indices are int32 or int64. */
long
read_label (global const void *labels, int is_int64, int index)
{
  return is_int64 ? ((global const long *) labels)[index] : ((global const int *) labels)[index];
}

/* The class axis has size depth, and inner is the product of the sizes of the axes after it. */
kernel void
one_hot (int count, global const void *labels, int is_int64, int depth, int inner, global const float *on,
         global const float *off, global float *result)
{
  const int i = get_global_id (0);

  if (i < count)
    result[i] = read_label (labels, is_int64, i / inner / depth * inner + i % inner) == i / inner % depth ? *on : *off;
}
