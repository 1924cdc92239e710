engine_sources += files(
  'dtype.c',
  'elements.c',
  'error.c',
  'json.c',
  'keywords.c',
  'literal.c',
  'memory.c',
  'shape.c',
  'spares.c',
  'tensor.c',
  'text.c',
  'transfer.c',
)
