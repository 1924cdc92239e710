/* Adding a bias, and its gradient. */
#include "kernels/reference/bias.h"

void
tw_reference_bias_add (int64_t rows, int64_t channels, const double *input, const double *bias, double *output)
{
  for (int64_t row = 0; row < rows; row++)
    for (int64_t c = 0; c < channels; c++)
      output[row * channels + c] = input[row * channels + c] + bias[c];
}

/* A bias is added to every element of its channel, so its gradient is the sum of their gradients. */
void
tw_reference_bias_gradient (int64_t rows, int64_t channels, const double *d_output, double *d_bias)
{
  for (int64_t c = 0; c < channels; c++)
    {
      d_bias[c] = 0;
      for (int64_t row = 0; row < rows; row++)
        d_bias[c] += d_output[row * channels + c];
    }
}
