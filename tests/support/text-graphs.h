/* Small TensorFlow graphs in text format, for the importer tests and as fuzzer seeds. */
#pragma once

extern const char unusual_syntax_graph[];
extern const char keras_flatten_graph[];
extern const char tutorial_graph[];
extern const char saved_model[];
extern const char unknown_shape_graph[];
extern const char queue_input_graph[];
extern const char channels_first_graph[];
extern const char unbatched_image_graph[];
extern const char iterator_input_graph[];
extern const char recursive_call_graph[];
