/* Sums along axes. outer_layout gives the offset of each sum's first term, and inner_layout the offsets of its
 * terms. */

/* For many short sums: each work item computes one. */
kernel void
sum_alone (int count, TwStridedLayout outer_layout, TwStridedLayout inner_layout, int n_terms,
           global const float *values, float divisor, global float *result)
{
  const int i = get_global_id (0);
  float sum = 0;

  if (i >= count)
    return;
  values += get_strided_offset (&outer_layout, i);
  for (int term = 0; term < n_terms; term++)
    sum += values[get_strided_offset (&inner_layout, term)];
  result[i] = sum / divisor;
}

/* For long sums: one work group per sum. Each work item computes a partial sum, and a tree reduction combines them.
 * The order is fixed, so rounding is deterministic. */
kernel void
sum_together (int count, TwStridedLayout outer_layout, TwStridedLayout inner_layout, int n_terms,
              global const float *values, float divisor, global float *result)
{
  local float partial_sums[TW_MAX_WORK_GROUP_SIZE];
  const int local_id = get_local_id (0);
  const int local_size = get_local_size (0);
  float sum = 0;

  values += get_strided_offset (&outer_layout, get_group_id (0));
  for (int term = local_id; term < n_terms; term += local_size)
    sum += values[get_strided_offset (&inner_layout, term)];
  partial_sums[local_id] = sum;
  for (int stride = local_size / 2; stride > 0; stride /= 2)
    {
      barrier (CLK_LOCAL_MEM_FENCE);
      if (local_id < stride)
        partial_sums[local_id] += partial_sums[local_id + stride];
    }
  if (local_id == 0)
    result[get_group_id (0)] = partial_sums[0] / divisor;
}
