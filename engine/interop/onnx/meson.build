protobuf_targets += custom_target(input: 'onnx.proto', output: ['onnx.pb-c.c', 'onnx.pb-c.h'], command: protoc)
