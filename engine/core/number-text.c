/* Localized text for numbers. */
#include "engine/core/number-text.h"

#include "engine/core/error.h"

TwNumberText
tw_format_count (int64_t count)
{
  TwNumberText out = { "" };
  char digits[24];
  const int length = g_snprintf (digits, sizeof digits, "%" G_GINT64_FORMAT, count);

  for (int i = 0; i < length; i++)
    {
      if (i > 0 && (length - i) % 3 == 0)
        /* Translators: the thousands separator, as in 61,706. */
        g_strlcat (out.text, C_ ("thousands", ","), sizeof out.text);
      g_strlcat (out.text, (const char[]) { digits[i], '\0' }, sizeof out.text);
    }
  return out;
}
