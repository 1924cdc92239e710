support_lib = static_library(
  'test-support',
  files(
    'bundle.c',
    'comma-locale.c',
    'documents.c',
    'events.c',
    'expect.c',
    'onnx-cases.c',
    'labeled-images.c',
    'onnx.c',
    'photo-classifier.c',
    'protobuf.c',
    'graph-runner.c',
    'scratch.c',
    'server.c',
    'text-graphs.c',
    'traced-run.c',
  ),
  dependencies: engine_dep,
)
support_dep = declare_dependency(link_with: support_lib, dependencies: engine_dep)

# A locale with a decimal comma, for comma-locale.h.
comma_locale = custom_target(
  'comma-locale',
  output: 'de_DE.UTF-8',
  command: ['localedef', '--inputfile=de_DE', '--charmap=UTF-8', '@OUTPUT@'],
)
