/* The view options that a lesson scene stores by name. */
#pragma once

/* Which feature maps share a color scale. */
typedef enum
{
  TW_COLOR_SCALE_BLOCK, /* a convolution with its ReLU and its pool, so that ReLU reads as "the red disappears" */
  TW_COLOR_SCALE_CHANNEL,
  TW_COLOR_SCALE_GLOBAL,
} TwColorScaleMode;

/* What is shown for the selected tensor. */
typedef enum
{
  TW_FEATURE_MAP_MODE_MAPS,
  TW_FEATURE_MAP_MODE_ATTRIBUTION, /* Grad-CAM and saliency */
  TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS,
} TwFeatureMapMode;
