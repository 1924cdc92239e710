/* Localized text for numbers. */
#pragma once

#include <stdint.h>

/* Returned by value, so that it can be used within a call: tw_format_count (count).text */
typedef struct
{
  char text[48];
} TwNumberText;

/* With thousands separators: 61,706 */
TwNumberText tw_format_count (int64_t count);
