engine_sources += files(
  'event-writer.c',
  'function-inliner.c',
  'graphdef-node.c',
  'graphdef-values.c',
  'graphdef-writer.c',
  'graphdef.c',
  'import.c',
  'inference-subgraph.c',
  'locate-files.c',
  'nchw-to-nhwc.c',
  'restore-checkpoint.c',
  'tensor-bundle.c',
  'text-format.c',
)

protobuf_targets += custom_target(input: 'event.proto', output: ['event.pb-c.c', 'event.pb-c.h'], command: protoc)
protobuf_targets += custom_target(input: 'graphdef.proto', output: ['graphdef.pb-c.c', 'graphdef.pb-c.h'], command: protoc)
