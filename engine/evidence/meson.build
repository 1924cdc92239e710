engine_sources += files(
  'evidence.c',
  'imagenet.c',
  'input-range.c',
  'metadata.c',
  'sidecar-files.c',
)
