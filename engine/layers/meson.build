engine_sources += files(
  'conv-pool-layers.c',
  'core-layers.c',
  'loss-optimizer-layers.c',
  'merge-layers.c',
  'registry.c',
  'regularization-layers.c',
  'variable-queue-layers.c',
)
