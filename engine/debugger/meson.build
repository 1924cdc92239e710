engine_sources += files(
  'attribution.c',
  'debug-config.c',
  'debug-run.c',
  'kernel-presets.c',
  'numeric-checks.c',
  'op-example-run.c',
  'snapshot.c',
  'tensor-slice.c',
  'unknown-keys.c',
)
