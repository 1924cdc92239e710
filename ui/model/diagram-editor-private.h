/* The instance structure of TwDiagramEditor, for the files that implement it. */
#pragma once

#include "ui/model/diagram-editor.h"

struct _TwDiagramEditor
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwSessionProxy *session;
  TwViewState *view;
};
