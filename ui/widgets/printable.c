/* The TwPrintable interface. */
#include "ui/widgets/printable.h"

G_DEFINE_INTERFACE (TwPrintable, tw_printable, GTK_TYPE_WIDGET)

static void
tw_printable_default_init (TwPrintableInterface *iface)
{
}

bool
tw_printable_has_figure (GtkWidget *widget)
{
  const TwPrintableInterface *const iface = TW_PRINTABLE_GET_IFACE (widget);

  return iface != NULL && (iface->has_figure == NULL || iface->has_figure (widget));
}

bool
tw_printable_paint (GtkWidget *widget, const TwPainter *painter)
{
  const TwPrintableInterface *const iface = TW_PRINTABLE_GET_IFACE (widget);

  if (iface == NULL || iface->paint == NULL)
    return false;
  iface->paint (widget, painter);
  return true;
}

char *
tw_printable_describe_subject (GtkWidget *widget)
{
  const TwPrintableInterface *const iface = TW_PRINTABLE_GET_IFACE (widget);

  return iface != NULL && iface->describe_subject != NULL ? iface->describe_subject (widget) : NULL;
}
