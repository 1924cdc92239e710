/* Batch normalization and its gradient. Each channel is normalized independently. */
#include "kernels/reference/batch-norm.h"

#include <math.h>

void
tw_reference_moments (int64_t rows, int64_t channels, const double *x, double *mean, double *variance)
{
  for (int64_t c = 0; c < channels; c++)
    {
      double sum = 0;
      double sum_of_squares = 0;

      for (int64_t i = c; i < rows * channels; i += channels)
        sum += x[i];
      mean[c] = sum / (double) rows;

      for (int64_t i = c; i < rows * channels; i += channels)
        sum_of_squares += (x[i] - mean[c]) * (x[i] - mean[c]);
      variance[c] = sum_of_squares / (double) rows;
    }
}

/* Normalizes each channel to mean 0 and variance 1, then applies the learned scale and offset. */
void
tw_reference_batch_norm (const TwBatchNorm *norm, const double *x, const double *offset, double *y)
{
  for (int64_t c = 0; c < norm->channels; c++)
    {
      const double stddev = sqrt (norm->variance[c] + norm->epsilon);

      for (int64_t i = c; i < norm->rows * norm->channels; i += norm->channels)
        y[i] = (x[i] - norm->mean[c]) / stddev * norm->scale[c] + offset[c];
    }
}

void
tw_reference_batch_norm_gradient (const TwBatchNorm *norm, const double *x, const double *d_y, double *d_x,
                                  double *d_scale, double *d_offset)
{
  const int64_t size = norm->rows * norm->channels;

  for (int64_t c = 0; c < norm->channels; c++)
    {
      const double stddev = sqrt (norm->variance[c] + norm->epsilon);

      d_scale[c] = d_offset[c] = 0;
      for (int64_t i = c; i < size; i += norm->channels)
        {
          d_scale[c] += d_y[i] * (x[i] - norm->mean[c]) / stddev;
          d_offset[c] += d_y[i];
        }

      /* In training, each element also affects the batch mean and variance, which adds a correction term. */
      for (int64_t i = c; i < size; i += norm->channels)
        {
          const double normalized = (x[i] - norm->mean[c]) / stddev;
          const double correction = norm->training ? (d_offset[c] + normalized * d_scale[c]) / (double) norm->rows : 0;

          d_x[i] = (d_y[i] - correction) * norm->scale[c] / stddev;
        }
    }
}
