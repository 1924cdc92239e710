/* A widget that contributes to the figure of its pane in an exported lesson. */
#pragma once

#include "ui/widgets/painter-widget.h"

#define TW_TYPE_PRINTABLE (tw_printable_get_type ())
G_DECLARE_INTERFACE (TwPrintable, tw_printable, TW, PRINTABLE, GtkWidget)

/* Each function may be NULL. */
struct _TwPrintableInterface
{
  GTypeInterface parent;

  bool (*has_figure) (GtkWidget *widget);                      /* defaults to true */
  void (*paint) (GtkWidget *widget, const TwPainter *painter); /* defaults to the widget's snapshot */
  char *(*describe_subject) (GtkWidget *widget); /* a heading that only a control shows on screen, or NULL */
};

/* These accept any widget. */
bool tw_printable_has_figure (GtkWidget *widget);
/* Returns false if widget has no paint function. */
bool tw_printable_paint (GtkWidget *widget, const TwPainter *painter);
[[nodiscard]] char *tw_printable_describe_subject (GtkWidget *widget);
