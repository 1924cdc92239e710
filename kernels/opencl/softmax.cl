/* Softmax and cross-entropy. Each work item processes one row of logits. */

/* log (exp (z[i]) / Σ exp (z[j])). Subtracting the largest logit changes nothing, but keeps exp from overflowing. */
void
compute_log_softmax (int class_count, global const float *logits, global float *result)
{
  float max_logit = -INFINITY;
  float sum = 0;

  for (int i = 0; i < class_count; i++)
    max_logit = fmax (max_logit, logits[i]);
  for (int i = 0; i < class_count; i++)
    sum += exp (logits[i] - max_logit);

  const float log_sum = log (sum);
  for (int i = 0; i < class_count; i++)
    result[i] = logits[i] - max_logit - log_sum;
}

kernel void
log_softmax (int count, int class_count, global const float *logits, global float *result)
{
  const int row = get_global_id (0);

  if (row < count)
    compute_log_softmax (class_count, logits + row * class_count, result + row * class_count);
}

kernel void
softmax (int count, int class_count, global const float *logits, global float *result)
{
  const int row = get_global_id (0);

  if (row >= count)
    return;
  compute_log_softmax (class_count, logits + row * class_count, result + row * class_count);
  for (int i = row * class_count; i < (row + 1) * class_count; i++)
    result[i] = exp (result[i]);
}

/* The loss is -Σ label · log p, and its gradient is p - label. */
kernel void
cross_entropy (int count, int class_count, global const float *logits, global const float *labels, global float *losses,
               global float *d_logits)
{
  const int row = get_global_id (0);
  float loss = 0;

  if (row >= count)
    return;
  compute_log_softmax (class_count, logits + row * class_count, d_logits + row * class_count);
  for (int i = row * class_count; i < (row + 1) * class_count; i++)
    {
      loss -= labels[i] * d_logits[i];
      d_logits[i] = exp (d_logits[i]) - labels[i];
    }
  losses[row] = loss;
}

/* The same, when the label is 1 for one class and 0 for the others. */
kernel void
sparse_cross_entropy (int count, int class_count, global const float *logits, global const void *labels, int is_int64,
                      global float *losses, global float *d_logits)
{
  const int row = get_global_id (0);

  if (row >= count)
    return;

  const int label = read_label (labels, is_int64, row);
  d_logits += row * class_count;
  compute_log_softmax (class_count, logits + row * class_count, d_logits);
  losses[row] = 0 - d_logits[label];
  for (int i = 0; i < class_count; i++)
    d_logits[i] = exp (d_logits[i]) - (i == label ? 1 : 0);
}
