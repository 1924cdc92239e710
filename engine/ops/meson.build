engine_sources += files(
  'activation.c',
  'elementwise.c',
  'fill.c',
  'indices.c',
  'move.c',
  'queue.c',
  'registry.c',
  'shape.c',
  'source.c',
  'variable.c',
)
