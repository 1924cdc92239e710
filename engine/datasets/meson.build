engine_sources += files(
  'dataset.c',
  'digit.c',
  'idx-folder.c',
  'pixels.c',
  'preprocessing.c',
)
