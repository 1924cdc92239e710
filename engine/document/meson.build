engine_sources += files(
  'document.c',
  'graph-json.c',
  'item.c',
  'lesson-scenes.c',
  'name-scope.c',
  'undo-history.c',
)
