engine_sources += files(
  'attrs.c',
  'backprop.c',
  'builder.c',
  'call.c',
  'dropout.c',
  'example.c',
  'explain.c',
  'fold.c',
  'graph.c',
  'op.c',
  'variables.c',
)
