/* An axis-aligned rectangle. */
#pragma once

typedef struct
{
  double x, y, width, height;
} TwRect;
