/* What has changed in a workspace, as a set of flags. */
#pragma once

#include <glib.h>

typedef enum
{
  TW_CHANGE_OPENED = 1 << 0,   /* another document was opened */
  TW_CHANGE_DOCUMENT = 1 << 1, /* any new revision */
  TW_CHANGE_GRAPH = 1 << 2,    /* a new lowering */
  TW_CHANGE_FILE = 1 << 3,     /* the document's path or modified state */
  TW_CHANGE_INPUT = 1 << 4,
  TW_CHANGE_SCOPE = 1 << 5,   /* the scope in view */
  TW_CHANGE_DIAGRAM = 1 << 6, /* nodes were added, removed or moved: every TwDiagramNode pointer is invalid */
  TW_CHANGE_VALUES = 1 << 7,  /* a new snapshot, or new scales */
  TW_CHANGE_SELECTION = 1 << 8,
  TW_CHANGE_REVEAL = 1 << 9,      /* the active node should be scrolled into view */
  TW_CHANGE_ELEMENT = 1 << 10,    /* the pinned element, or the hovered one */
  TW_CHANGE_DATA = 1 << 14,       /* another dataset */
  TW_CHANGE_DATA_TASK = 1 << 15,  /* a dataset task has started or finished */
  TW_CHANGE_TRAINING = 1 << 16,   /* the training mode, the metrics, or the selected variable */
  TW_CHANGE_PROBES = 1 << 20,     /* breakpoints, overrides, or other debugger state */
  TW_CHANGE_LESSON = 1 << 21,     /* the scene list, the current scene, or presentation mode */
  TW_CHANGE_VIEW_STATE = 1 << 22, /* the widgets must apply the scene's pane and visible rectangle */
  TW_CHANGE_DEVICE = 1 << 23,     /* the default device, or soft placement */
  TW_CHANGE_NEW_SCENE = 1 << 24,  /* a new scene needs a caption; not part of TW_CHANGE_EVERYTHING */
  TW_CHANGE_EVERYTHING = 0xffffff,
} TwChange;
