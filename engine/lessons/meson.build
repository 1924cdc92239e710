engine_sources += files(
  'embedded-dataset.c',
  'lesson-scene.c',
  'metrics-json.c',
  'overrides-json.c',
  'queues-json.c',
  'session-state-json.c',
)
