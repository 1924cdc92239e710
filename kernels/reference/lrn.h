/* Reference kernels for local response normalization across the channels of one pixel, and its gradient. */
#pragma once

#include <stdint.h>

typedef struct
{
  int64_t channels;
  int64_t radius; /* a channel's neighborhood is the channels within this distance, including itself */
  double bias;
  double alpha;
  double beta;
} TwLrnParams;

static inline int64_t
tw_lrn_params_get_first_channel (const TwLrnParams *params, int64_t channel)
{
  return channel > params->radius ? channel - params->radius : 0;
}

static inline int64_t
tw_lrn_params_get_last_channel (const TwLrnParams *params, int64_t channel)
{
  return params->channels - channel > params->radius ? channel + params->radius : params->channels - 1;
}

/* Returns bias + alpha · Σ x², over the neighborhood of channel. */
double tw_reference_compute_lrn_base (const TwLrnParams *params, const double *x, int64_t channel);

void tw_reference_local_response (const TwLrnParams *params, const double *x, double *y);
void tw_reference_local_response_gradient (const TwLrnParams *params, const double *x, const double *y,
                                           const double *d_y, double *d_x);
