/* One in-place step of each optimizer, with one work item per weight. The arguments are the op's inputs, in order.
 * Scalars are also read from device memory, so that none has to be read back to the host. */

kernel void
descend (int count, global float *weights, global const float *learning_rate, global const float *gradient,
         int nesterov)
{
  const int i = get_global_id (0);

  if (i < count)
    weights[i] -= *learning_rate * gradient[i];
}

kernel void
momentum (int count, global float *weights, global float *velocity, global const float *learning_rate,
          global const float *gradient, global const float *decay, int nesterov)
{
  const int i = get_global_id (0);

  if (i >= count)
    return;
  velocity[i] = *decay * velocity[i] + gradient[i];
  weights[i] -= *learning_rate * (nesterov ? gradient[i] + *decay * velocity[i] : velocity[i]);
}

kernel void
adam (int count, global float *weights, global float *first_moments, global float *second_moments,
      global const float *beta1_power, global const float *beta2_power, global const float *learning_rate,
      global const float *beta1, global const float *beta2, global const float *epsilon, global const float *gradient,
      int nesterov)
{
  const int i = get_global_id (0);

  if (i >= count)
    return;

  const float g = gradient[i];
  const float m = *beta1 * first_moments[i] + (1 - *beta1) * g;
  const float v = *beta2 * second_moments[i] + (1 - *beta2) * g * g;
  const float direction = nesterov ? *beta1 * m + (1 - *beta1) * g : m;
  const float corrected_rate = *learning_rate * sqrt (1 - *beta2_power) / (1 - *beta1_power);

  first_moments[i] = m;
  second_moments[i] = v;
  weights[i] -= corrected_rate * direction / (sqrt (v) + *epsilon);
}
