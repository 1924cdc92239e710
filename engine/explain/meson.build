engine_sources += files(
  'activation-statistics.c',
  'element-ref.c',
  'numeric-errors.c',
  'receptive-field.c',
  'value-trace.c',
  'window-patch.c',
)
