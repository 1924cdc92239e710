engine_sources += files(
  'ops.c',
  'output-accessors.c',
  'scope.c',
  'sessions.c',
  'training.c',
  'variables.c',
)
