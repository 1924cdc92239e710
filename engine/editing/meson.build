engine_sources += files(
  'clipboard.c',
  'dynamic-batch.c',
  'edit-edges.c',
  'edit-helpers.c',
  'edit-items.c',
  'edit-nodes.c',
  'make-trainable.c',
  'ungroup-layer.c',
)
