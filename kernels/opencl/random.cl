/* A counter-based random number generator, bitwise identical to kernels/random.c. The n-th number depends only on n
 * and the key, so work items need no synchronization. */

/* Philox 4×64 with ten rounds (Salmon et al., 2011). */
ulong4
compute_philox (ulong4 counter, ulong2 key)
{
  const ulong2 multiplier = (ulong2) (0xD2E7470EE14C6C93UL, 0xCA5A826395121157UL);
  const ulong2 increment = (ulong2) (0x9E3779B97F4A7C15UL, 0xBB67AE8584CAA73BUL);

  for (int round_index = 0; round_index < 10; round_index++, key += increment)
    counter = (ulong4) (mul_hi (multiplier.y, counter.z) ^ counter.y ^ key.x, multiplier.y * counter.z,
                        mul_hi (multiplier.x, counter.x) ^ counter.w ^ key.y, multiplier.x * counter.x);
  return counter;
}

/* Each work item generates four elements, from the 24 highest bits of each number. */
kernel void
random_uniform (int count, int n_elements, ulong seed, ulong name, ulong invocation, global float *result)
{
  const int i = get_global_id (0);
  const ulong4 block = compute_philox ((ulong4) ((ulong) i, invocation, 0UL, 0UL), (ulong2) (seed, name));
  const ulong bits[4] = { block.x, block.y, block.z, block.w };

  for (int k = 0; k < 4 && 4 * i + k < n_elements; k++)
    result[4 * i + k] = (float) (uint) (bits[k] >> 40) * 0x1p-24f;
}
