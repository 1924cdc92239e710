/* Tests each input limit in each file format. The executable must name the limit, within tight memory and CPU time
 * limits. */
#include "engine/graph/graph.h"
#include "engine/io/archive.h"
#include "tests/app/program.h"
#include "tests/support/onnx.h"

#include <unistd.h>

/* AddressSanitizer reserves terabytes of address space, so its RSS limit is used instead of prlimit --data. */
#ifdef __SANITIZE_ADDRESS__
#define RESOURCE_LIMITS "env ASAN_OPTIONS=hard_rss_limit_mb=1024:quarantine_size_mb=16 prlimit --cpu=30"
#else
#define RESOURCE_LIMITS "env OPENBLAS_NUM_THREADS=1 prlimit --cpu=10 --data=400000000"
#endif

#define EXHAUSTED "resource-exhausted"
#define INVALID "invalid-argument"
#define DOCUMENT "{'format': 'tensorwalk', 'version': 1, 'nodes': ["
#define NINE_ONES "1,1,1,1,1,1,1,1,1"
constexpr int MEBI = 1 << 20;

/* FILE is replaced by the file name. */
#define AS_MODEL "info FILE"
#define AS_WEIGHTS "info linear --weights FILE"
#define AS_DATA "eval toolbox --data FILE"
#define AS_FEED "run toolbox --feed input=@FILE"

/* Replaces ' with ". */
static GString *
make_text (const char *characters)
{
  GString *string = g_string_new (characters);

  g_strdelimit (string->str, "'", '"');
  return string;
}

/* In each copy, # is replaced by its index and @ by the next index. */
static GString *
repeat_pattern (const char *pattern_text, int count)
{
  g_autoptr (GString) pattern = make_text (pattern_text);
  GString *copies = g_string_new (NULL);

  for (int i = 0; i < count; i++)
    for (const char *c = pattern->str; *c != '\0'; c++)
      if (*c == '#' || *c == '@')
        g_string_append_printf (copies, "%d", i + (*c == '@'));
      else
        g_string_append_c (copies, *c);
  return copies;
}

/* This and the following functions take ownership of their GString arguments. */
static GString *
repeat_bytes (GString *bytes, int count)
{
  g_autoptr (GString) unit = bytes;
  GString *copies = g_string_new (NULL);

  for (int i = 0; i < count; i++)
    g_string_append_len (copies, unit->str, (gssize) unit->len);
  return copies;
}

#define BINARY(literal) g_string_new_len ((literal), sizeof (literal) - 1)

static GString *
make_zeros (int mebibytes)
{
  return repeat_bytes (repeat_bytes (BINARY ("\0\0\0\0\0\0\0\0"), MEBI / 8), mebibytes);
}

static GString *
bytes_to_string (GBytes *bytes)
{
  g_autoptr (GBytes) owned = bytes;

  return g_string_new_len (g_bytes_get_data (owned, NULL), (gssize) g_bytes_get_size (owned));
}

static GString *
make_gzip (GString *contents)
{
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (contents);

  return bytes_to_string (compress_gzip (bytes));
}

static GString *
make_safetensors (GString *header)
{
  const uint64_t length = header->len;

  return CONCAT (g_string_new_len ((const char *) &length, sizeof length), header, BINARY ("\0\0\0\0"));
}

/* An archive of an empty document, with the member called name added or replaced. */
static GString *
make_zip (const char *name, GString *contents)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();

  g_hash_table_insert (members, g_strdup ("graph.json"), g_string_free_to_bytes (make_text (DOCUMENT "]}")));
  g_hash_table_insert (members, g_strdup ("variables.safetensors"), BYTES_OF ("\2\0\0\0\0\0\0\0{}"));
  g_hash_table_insert (members, g_strdup (name), g_string_free_to_bytes (contents));
  return bytes_to_string (tw_zip_serialize (members, NULL));
}

static GString *
make_tar_member (int mebibytes)
{
  char header[512] = "data_batch_1.bin";
  unsigned int sum = 8 * ' ';

  g_snprintf (header + 124, 12, "%011o", (unsigned int) mebibytes * MEBI);
  g_strlcpy (header + 257, "ustar  ", 8);
  for (size_t i = 0; i < sizeof header; i++)
    sum += (unsigned char) header[i];
  g_snprintf (header + 148, 8, "%06o", sum);
  return CONCAT (g_string_new_len (header, sizeof header), make_zeros (mebibytes));
}

static GString *
make_onnx (GString *graph)
{
  return CONCAT (encode_int (1, 7), encode_message (7, graph), encode_message (8, encode_int (2, 13)));
}

static GString *
make_graphdef_node (const char *name, const char *op, GString *extra_fields)
{
  return encode_message (1, CONCAT (encode_string (1, name), encode_string (2, op), extra_fields));
}

#define CALL(name, function)                                                                                           \
  "{name: '" name "' op: 'PartitionedCall' attr {key: 'f' value {func {name: '" function "'}}}}"

/* Each function calls the next twice, and the last has this body. */
static GString *
make_doubling_calls (int levels, GString *body)
{
  g_autofree char *last = g_strdup_printf ("function {signature {name: 'f%d'} ", levels);

  return CONCAT (
      make_text ("node " CALL ("c", "f0") " library {"),
      repeat_pattern ("function {signature {name: 'f#'} node_def " CALL ("a", "f@") " node_def " CALL ("b", "f@") "}",
                      levels),
      make_text (last), body, make_text ("}}"));
}

static void
write_file (const char *name, GString *contents)
{
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (contents);

  write_temp_file (name, bytes);
}

/* The options and the expected error message of the current test. */
static const char *memory_option;
static const char *expected_message;

static void
expect_limit_error (const char *command, const char *name, const char *code)
{
  g_autoptr (GString) arguments = g_string_new (command);

  g_string_replace (arguments, "FILE", name, 0);
  g_string_append (arguments, memory_option);
  g_test_message ("%s", arguments->str);
  expect_failure (arguments->str, 1, code, expected_message);
}

static void
expect_limit (const char *command, const char *name, const char *code, GString *contents)
{
  write_file (name, contents);
  expect_limit_error (command, name, code);
}

static void
set_expected_error (const char *message, const char *options)
{
  expected_message = message;
  memory_option = options;
}

static void
write_oversized_file (const char *name, GString *prefix)
{
  write_file (name, prefix);
  g_assert_cmpint (truncate (get_temp_path (name), (INT64_C (2) << 30) + 1), ==, 0);
}

static void
test_file_size (void)
{
  static const char *const cases[][2] = {
    { AS_MODEL, "a.twalk" }, { AS_MODEL, "a.onnx" },  { AS_MODEL, "saved/saved_model.pb" }, { AS_MODEL, "a.meta" },
    { AS_FEED, "a.npy" },    { AS_FEED, "a.png" },    { AS_WEIGHTS, "a.safetensors" },      { AS_DATA, "a.npz" },
    { AS_DATA, "a.csv" },    { AS_DATA, "a.tar.gz" },
  };

  set_expected_error ("larger than the limit of 2 GiB", "");
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      write_oversized_file (cases[i][1], make_text (""));
      expect_limit_error (cases[i][0], cases[i][1], EXHAUSTED);
    }

  write_oversized_file ("m.index", make_text (""));
  expect_limit (AS_MODEL, "m.meta", EXHAUSTED,
                CONCAT (encode_message (1, encode_string (5, "1.15")),
                        encode_message (2, make_graphdef_node ("w", "VariableV2", make_text ("")))));
  write_oversized_file ("weights", make_text (""));
  expect_limit (AS_MODEL, "b.onnx", EXHAUSTED,
                make_onnx (CONCAT (
                    encode_message (5, CONCAT (encode_int (2, ONNX_FLOAT), encode_string (8, "w"), encode_int (14, 1),
                                               encode_message (13, CONCAT (encode_string (1, "location"),
                                                                           encode_string (2, "weights"))))),
                    onnx_encode_output ("w"))));
}

static GString *
make_oversized_document (void)
{
  return CONCAT (make_text (DOCUMENT), repeat_pattern ("{'name':'n#','type':'NoOp'},", TW_MAX_NODES),
                 make_text ("{}]}"));
}

static void
test_nodes (void)
{
  set_expected_error ("more nodes than the limit of 100000", "");
  expect_limit (AS_MODEL, "a.json", EXHAUSTED, make_oversized_document ());
  expect_limit (AS_MODEL, "a.twalk", EXHAUSTED, make_zip ("graph.json", make_oversized_document ()));
  expect_limit (AS_MODEL, "a.onnx", EXHAUSTED,
                make_onnx (repeat_bytes (onnx_encode_node ("Relu", "x", "y", ""), TW_MAX_NODES + 1)));
  expect_limit (AS_MODEL, "weights.onnx", EXHAUSTED,
                make_onnx (repeat_bytes (onnx_encode_initializers ("w=float32:1"), TW_MAX_NODES + 1)));
  expect_limit (AS_MODEL, "a.pb", EXHAUSTED,
                repeat_bytes (make_graphdef_node ("x", "NoOp", make_text ("")), TW_MAX_NODES + 1));
  expect_limit (AS_MODEL, "a.pbtxt", EXHAUSTED, repeat_pattern ("node {name: 'n#' op: 'NoOp'}", TW_MAX_NODES + 1));
  expect_limit (AS_MODEL, "calls.pbtxt", EXHAUSTED, make_doubling_calls (60, make_text ("")));
}

static GString *
make_rank_9_npy (void)
{
  const char *const header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" NINE_ONES ")}";

  return CONCAT (g_string_append_c (BINARY ("\x93NUMPY\1\0"), (char) strlen (header)), BINARY ("\0"),
                 g_string_new (header), BINARY ("\0\0\0\0"));
}

static void
test_rank (void)
{
  set_expected_error ("more axes than the limit of 8", "");
  expect_limit ("run FILE --fetch x", "a.json", EXHAUSTED,
                make_text (DOCUMENT "{'name': 'x', 'type': 'Const', 'attrs': {'value': "
                                    "{'dtype': 'int32', 'values': [1], 'shape': [" NINE_ONES "]}}}]}"));
  expect_limit (AS_MODEL, "input.onnx", EXHAUSTED, make_onnx (onnx_encode_input ("x", ONNX_FLOAT, NINE_ONES)));
  expect_limit (AS_MODEL, "weights.onnx", EXHAUSTED,
                make_onnx (CONCAT (encode_message (5, CONCAT (repeat_bytes (encode_int (1, 1), 9),
                                                              encode_int (2, ONNX_FLOAT), encode_string (8, "w"))),
                                   onnx_encode_output ("w"))));
  expect_limit (AS_MODEL, "a.pbtxt", EXHAUSTED,
                CONCAT (make_text ("node {name: 'x' op: 'Placeholder' attr {key: 'shape' value {shape {"),
                        repeat_pattern ("dim {size: 1}", 9), make_text ("}}}}")));
  expect_limit (AS_FEED, "a.npy", INVALID, make_rank_9_npy ());
  expect_limit (AS_WEIGHTS, "a.npz", INVALID, make_zip ("a.npy", make_rank_9_npy ()));
  write_file ("idx/labels", BINARY ("\0\0\x08\1\0\0\0\1\0"));
  expect_limit (AS_DATA, "idx/images", EXHAUSTED,
                CONCAT (BINARY ("\0\0\x08\x09"), repeat_bytes (BINARY ("\0\0\0\1"), 9), BINARY ("\0")));

  set_expected_error ("rank 8", "");
  expect_limit (
      AS_WEIGHTS, "a.safetensors", "data-loss",
      make_safetensors (make_text ("{'w': {'dtype': 'F32', 'data_offsets': [0, 4], 'shape': [" NINE_ONES "]}}")));
  expect_failure ("run toolbox --feed input=[[[[[[[[[1]]]]]]]]]", 1, INVALID, expected_message);
}

static void
test_nesting (void)
{
  g_autoptr (GString) deep_name = CONCAT (repeat_pattern ("a#/", 100000), make_text ("x"));

  set_expected_error ("nested deeper than the limit of 100 levels", "");
  expect_limit (AS_MODEL, "a.json", INVALID, repeat_pattern ("[", MEBI));
  expect_limit (AS_MODEL, "a.twalk", INVALID,
                make_zip ("graph.json", CONCAT (repeat_pattern ("[", 101), repeat_pattern ("]", 101))));
  expect_limit (AS_WEIGHTS, "a.safetensors", INVALID, make_safetensors (repeat_pattern ("{'a':", MEBI)));
  expect_limit (AS_MODEL, "a.pbtxt", EXHAUSTED, CONCAT (make_text ("node {"), repeat_pattern ("a {", MEBI)));
  expect_limit (
      AS_MODEL, "groups.json", EXHAUSTED,
      CONCAT (make_text (DOCUMENT "{'type': 'NoOp', 'name': '"), make_text (deep_name->str), make_text ("'}]}")));
  expect_limit (AS_MODEL, "groups.pb", EXHAUSTED, make_graphdef_node (deep_name->str, "NoOp", make_text ("")));

  set_expected_error ("depth exceeds the limit of 100", "");
  expect_limit (
      AS_MODEL, "calls.pbtxt", EXHAUSTED,
      make_text ("node " CALL ("c", "f") " library {function {signature {name: 'f'} node_def " CALL ("a", "f") "}}"));
}

/* The reader keeps only a few scopes of a name, and never parses a node's subgraphs, so there is no depth limit. */
static void
test_nesting_in_onnx (void)
{
  g_autoptr (GString) deep_node = CONCAT (repeat_pattern ("/a#", 100000), make_text (" Relu"));
  GString *graph = make_text ("");

  for (int level = 0; level < 5000; level++)
    graph = encode_message (
        1, CONCAT (encode_string (2, "z"), encode_string (4, "If"),
                   encode_message (5, CONCAT (encode_string (1, "then_branch"), encode_message (6, graph)))));
  write_file ("a.onnx", make_onnx (CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1"),
                                           onnx_encode_node (deep_node->str, "x", "y", ""), graph)));
  expect_output ("info a.onnx", "Relu");
}

static void
test_pixels (void)
{
  set_expected_error ("20000×20000, which is over the limit of 250 megapixels", "");
  expect_limit (AS_FEED, "a.png", EXHAUSTED,
                BINARY ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0N \0\0N \x08\0\0\0\0\xc6\x1b\x19\xe5\0\0\0\1IDAT"));
  expect_limit (AS_FEED, "a.jpg", EXHAUSTED,
                BINARY ("\xff\xd8\xff\xc0\0\x0b\x08N N \1\1\x11\0\xff\xda\0\x08\1\1\0\0\x3f\0\0\xff\xd9"));
  expect_limit (AS_FEED, "a.gif", EXHAUSTED, BINARY ("GIF89a N N\x80\0\0\0\0\0\1\1\1,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"));
  expect_limit (AS_FEED, "a.bmp", EXHAUSTED,
                CONCAT (BINARY ("BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0 N\0\0 N\0\0\1\0\x18\0"), make_zeros (1)));
  expect_limit (AS_FEED, "a.tga", EXHAUSTED, CONCAT (BINARY ("\0\0\2\0\0\0\0\0\0\0\0\0 N N\x18\0"), make_zeros (1)));
  expect_limit (AS_FEED, "a.tiff", EXHAUSTED,
                CONCAT (BINARY ("II*\0\x08\0\0\0\4\0"
                                "\0\1\3\0\1\0\0\0 N\0\0"
                                "\1\1\3\0\1\0\0\0 N\0\0"
                                "\6\1\3\0\1\0\0\0\1\0\0\0"
                                "\x11\1\4\0\1\0\0\0\x40\0\0\0"),
                        make_zeros (1)));
  expect_limit (AS_FEED, "a.pgm", EXHAUSTED, CONCAT (make_text ("P5 20000 20000 255\n"), make_zeros (1)));
}

#define SMALL_MEMORY_LIMIT "of the 4.0", " --memory 4M"

static void
test_memory_limit_in_models (void)
{
  set_expected_error (SMALL_MEMORY_LIMIT);
  expect_limit (AS_MODEL, "zeros.twalk", EXHAUSTED, make_zip ("a", make_zeros (5)));
  expect_limit (AS_MODEL, "objects.twalk", EXHAUSTED,
                make_zip ("graph.json", CONCAT (make_text ("["), repeat_pattern ("{},", MEBI))));
  expect_limit ("run FILE", "wide.json", EXHAUSTED,
                make_text (DOCUMENT "{'name': 'x', 'type': 'input'}, "
                                    "{'name': 'y', 'type': 'dense', 'attrs': {'units': 1000000}, 'inputs': ['x']}]}"));
  expect_limit (AS_MODEL, "filled.pbtxt", EXHAUSTED,
                make_text ("node {name: 'x' op: 'Const' attr {key: 'value' value {tensor {dtype: DT_FLOAT "
                           "tensor_shape {dim {size: 1000000000}}}}}}"));
  expect_limit (
      AS_MODEL, "wires.pbtxt", EXHAUSTED,
      make_doubling_calls (14, CONCAT (make_text ("node_def {name: 'x' op: 'NoOp'} node_def {name: 'y' op: 'NoOp' "),
                                       repeat_pattern ("input: '^x' ", 2000), make_text ("}"))));
  expect_limit (
      AS_MODEL, "lists.pbtxt", EXHAUSTED,
      make_doubling_calls (14, CONCAT (make_text ("node_def {name: 'x' op: 'Odd' attr {key: 'a' value {list {"),
                                       repeat_pattern ("i: 1 ", 20000), make_text ("}}}}"))));

  set_expected_error ("would exceed the memory limit", " --memory 4M");
  expect_limit (AS_MODEL, "empty-nodes.onnx", EXHAUSTED, make_onnx (repeat_bytes (encode_string (1, ""), MEBI)));
  expect_limit (AS_MODEL, "empty-nodes.pb", EXHAUSTED, repeat_bytes (encode_string (1, ""), MEBI));
}

static void
test_memory_limit_in_data (void)
{
  set_expected_error (SMALL_MEMORY_LIMIT);
  expect_limit (AS_DATA, "a.npz", EXHAUSTED, make_zip ("x.npy", make_zeros (5)));
  expect_limit (AS_DATA, "large.tar.gz", EXHAUSTED, make_gzip (make_tar_member (5)));
  expect_limit (AS_DATA, "repeated.tar.gz", EXHAUSTED, make_gzip (repeat_bytes (make_tar_member (1), 6)));
  expect_limit (AS_DATA, "many.tar.gz", EXHAUSTED, make_gzip (repeat_bytes (make_tar_member (0), 10000)));
  expect_limit (AS_DATA, "large.csv.gz", EXHAUSTED, make_gzip (repeat_pattern ("1,0\n", 2 * MEBI)));
  expect_limit (AS_DATA, "wide.csv", EXHAUSTED, repeat_pattern ("1,", MEBI));
  expect_limit (AS_DATA, "long.csv", EXHAUSTED,
                CONCAT (make_text ("x,label\n"), repeat_pattern ("1,0\n2,1\n", 100000)));
  write_file ("idx/labels", BINARY ("\0\0\x08\1\0\0\0\1\0"));
  expect_limit (AS_DATA, "idx/images.gz", EXHAUSTED,
                make_gzip (CONCAT (BINARY ("\0\0\x08\3\0\0\0\1\0\0\x14\0\0\0\4\0"), make_zeros (5))));
  expect_limit (AS_FEED, "a.pgm", EXHAUSTED, CONCAT (make_text ("P5 10000 10000 255\n"), make_zeros (1)));
}

#ifndef __SANITIZE_ADDRESS__
static void
test_memory_limit_tracks_rlimit (void)
{
  set_expected_error ("of the 190.7", "");
  expect_limit (AS_MODEL, "a.json", EXHAUSTED, CONCAT (make_text ("["), repeat_pattern ("{},", 4 * MEBI)));
}
#endif

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  program_set_launcher (RESOURCE_LIMITS);
  g_test_add_func ("/limits/file-size", test_file_size);
  g_test_add_func ("/limits/nodes", test_nodes);
  g_test_add_func ("/limits/rank", test_rank);
  g_test_add_func ("/limits/nesting", test_nesting);
  g_test_add_func ("/limits/nesting-in-onnx", test_nesting_in_onnx);
  g_test_add_func ("/limits/pixels", test_pixels);
  g_test_add_func ("/limits/memory-limit-in-models", test_memory_limit_in_models);
  g_test_add_func ("/limits/memory-limit-in-data", test_memory_limit_in_data);
#ifndef __SANITIZE_ADDRESS__
  g_test_add_func ("/limits/memory-limit-tracks-rlimit", test_memory_limit_tracks_rlimit);
#endif
  return g_test_run ();
}
