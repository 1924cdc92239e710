/* Local response normalization: each channel is divided by a power of the energy of its neighborhood. */
#include "kernels/reference/lrn.h"

#include <math.h>
#include <string.h>

double
tw_reference_compute_lrn_base (const TwLrnParams *params, const double *x, int64_t channel)
{
  double sum_of_squares = 0;

  for (int64_t n = tw_lrn_params_get_first_channel (params, channel);
       n <= tw_lrn_params_get_last_channel (params, channel); n++)
    sum_of_squares += x[n] * x[n];
  return params->bias + params->alpha * sum_of_squares;
}

void
tw_reference_local_response (const TwLrnParams *params, const double *x, double *y)
{
  for (int64_t c = 0; c < params->channels; c++)
    y[c] = x[c] / pow (tw_reference_compute_lrn_base (params, x, c), params->beta);
}

/* An output depends on its input directly, and on every neighboring channel through the energy. */
void
tw_reference_local_response_gradient (const TwLrnParams *params, const double *x, const double *y, const double *d_y,
                                      double *d_x)
{
  memset (d_x, 0, sizeof (double) * params->channels);
  for (int64_t c = 0; c < params->channels; c++)
    {
      const double energy = tw_reference_compute_lrn_base (params, x, c);
      const double d_energy = -params->beta * y[c] / energy * d_y[c];

      d_x[c] += d_y[c] / pow (energy, params->beta);
      for (int64_t n = tw_lrn_params_get_first_channel (params, c); n <= tw_lrn_params_get_last_channel (params, c);
           n++)
        d_x[n] += 2 * params->alpha * x[n] * d_energy;
    }
}
