/* The TwDiagramEditor type. Its edits are in selection.c, add-node.c, edge-edits.c, node-positions.c and clipboard.c.
 */
#include "ui/model/diagram-editor-private.h"

G_DEFINE_FINAL_TYPE (TwDiagramEditor, tw_diagram_editor, G_TYPE_OBJECT)

static void
tw_diagram_editor_finalize (GObject *object)
{
  TwDiagramEditor *const self = TW_DIAGRAM_EDITOR (object);

  g_object_unref (self->view);
  g_object_unref (self->session);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_diagram_editor_parent_class)->finalize (object);
}

static void
tw_diagram_editor_class_init (TwDiagramEditorClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = tw_diagram_editor_finalize;
}

static void
tw_diagram_editor_init (TwDiagramEditor *self)
{
}

TwDiagramEditor *
tw_diagram_editor_new (TwNotifier *notifier, TwEditor *editor, TwSessionProxy *session, TwViewState *view)
{
  TwDiagramEditor *self = g_object_new (TW_TYPE_DIAGRAM_EDITOR, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->session = g_object_ref (session);
  self->view = g_object_ref (view);
  return self;
}
