/* Class files in each format, and names that only look like one. */
#include "engine/datasets/class-names.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <string.h>

static json_t *
read_class_table (const char *text, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (text, strlen (text));

  return tw_class_names_read (write_temp_file ("labels", bytes), error);
}

/* Returns the strings of list separated by "|", or NULL if list is NULL. */
static char *
join_strings (const json_t *list)
{
  GString *joined = g_string_new (NULL);

  for (size_t i = 0; i < json_array_size (list); i++)
    g_string_append_printf (joined, "%s%s", i > 0 ? "|" : "", json_string_value (json_array_get (list, i)));
  return g_string_free (joined, list == NULL);
}

static void
expect_classes (const char *text, const char *expected_names, const char *expected_ids)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (json_t) class_table = read_class_table (text, &error);
  g_autofree char *names = join_strings (json_object_get (class_table, "classes"));
  g_autofree char *ids = join_strings (json_object_get (class_table, "class_ids"));

  g_assert_no_error (error);
  g_assert_cmpstr (names, ==, expected_names);
  g_assert_cmpstr (ids, ==, expected_ids);
}

static void
test_formats (void)
{
  static const char *const texts[] = {
    "cat\nsea lion\n",
    "\ufeff cat \r\n\r\nsea lion",
    "0 cat\n1 sea lion\n",
    "1 cat\n2 sea lion\n",
    "1 sea lion\n0 cat\n",
    "0: cat\n1: sea lion\n",
    "0:cat\n1:sea lion\n",
    "0\tcat\n1\tsea lion\n",
    "1. cat\n2. sea lion\n",
    "index,name\n0,\"cat\"\n1,\"sea lion\"\n",
    "Report,\n,\n\"index\",\"name\",\n\"0\",\"cat\",\n,\n\"1\",\"sea lion\",\n",
    "name;index\nsea lion;1\ncat;0\n",
    "names:\n  0: cat\n  1: 'sea lion'\n",
    "[\"cat\", \"sea lion\"]",
    "[\n  \"cat\",\n  \"sea lion\"\n]\n",
    "{\"1\": \"sea lion\", \"0\": \"cat\"}",
    "{\"sea lion\": 1, \"cat\": 0}",
    "{\"class_to_idx\": {\"cat\": 0, \"sea lion\": 1}}",
    "{\"model_type\": \"vit\", \"eps\": 1e-12, \"bias\": true, \"id2label\": {\"0\": \"cat\", \"1\": \"sea lion\"}}",
    "{0: 'cat',\n 1: \"sea lion\",}",
    "[u'cat', 'sea\\x20lion']",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (texts); i++)
    expect_classes (texts[i], "cat|sea lion", NULL);
  expect_classes ("{0: 'jack-o\\'-lantern', 1: 'a \"b\" (c), 2: \\U0001f408'}", "jack-o'-lantern|a \"b\" (c), 2: 🐈",
                  NULL);
  expect_classes ("{\"1\": 0, \"10\": 1, \"2\": 2}", "1|10|2", NULL);
  expect_classes ("0 3\n1 7\n", "3|7", NULL);
  expect_classes ("[3, 7]", "3|7", NULL);
}

static void
test_identifiers (void)
{
  static const char *const texts[] = {
    "n01440764 tench, Tinca tinca\nn01443537 goldfish\n",
    "n01440764\ttench, Tinca tinca\nn01443537\tgoldfish\n",
    "0 n01440764 tench, Tinca tinca\n1 n01443537 goldfish\n",
    "{\"0\": [\"n01440764\", \"tench, Tinca tinca\"], \"1\": [\"n01443537\", \"goldfish\"]}",
    "{\"n01440764\": \"tench, Tinca tinca\", \"n01443537\": \"goldfish\"}",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (texts); i++)
    expect_classes (texts[i], "tench, Tinca tinca|goldfish", "n01440764|n01443537");
  expect_classes ("background\nn01440764 tench\n", "background|tench", "background|n01440764");
}

static void
test_names_that_begin_with_numbers (void)
{
  static const char *const lists[] = {
    "0|1|2",
    "1 euro|5 dollars|10 yuan",
    "1 star|2 stars|3 stars",
    "0 fingers|1 finger|2 fingers",
    "1:1|2:1|3:2",
    "1,000|2,000",
    "0.5 liter|1.5 liters",
    "001.Albatross|002.Auklet",
    "0-2|3-9",
    "class 0|class 1",
    "a|,|;",
    "7 up|cola",
    "water|7 up|3 in 1",
    "[background]|cat",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (lists); i++)
    {
      g_autofree char *text = g_strdelimit (g_strdup (lists[i]), "|", '\n');

      expect_classes (text, lists[i], NULL);
    }
}

static void
test_errors (void)
{
  static const struct
  {
    const char *text, *message;
  } cases[] = {
    { "0: cat\n2: dog\n", "index 1 is missing" },
    { "0: cat\n0: dog\n", "index 0 occurs more than once" },
    { "{\"1\": \"cat\", \"2\": \"dog\"}", "index 0 is missing" },
    { "{\"cat\": 0, \"dog\": 0}", "index 1 is missing" },
    { "{\"cat\": \"dog\"}", "maps neither" },
    { "[\"cat\", null]", "class 1" },
    { "[\"cat\",\n\"dog", "line 2" },
    { "[]", "no class names" },
    { " \n", "no class names" },
    { "\xc1\xe3\n", "UTF-8" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      GError *error = NULL;

      g_assert_null (read_class_table (cases[i].text, &error));
      expect_error (&error, TW_ERROR_INVALID_ARGUMENT, cases[i].message);
    }
}

static void
test_apply_removes_stale_identifiers (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (json_t) with_ids = read_class_table ("n01440764 tench\n", NULL);
  g_autoptr (json_t) without_ids = read_class_table ("cat\n", NULL);

  tw_class_names_apply (with_ids, document);
  g_assert_nonnull (json_object_get (document->settings, "class_ids"));
  tw_class_names_apply (without_ids, document);
  g_assert_true (json_equal (document->settings, without_ids));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/class-names/formats", test_formats);
  g_test_add_func ("/class-names/identifiers", test_identifiers);
  g_test_add_func ("/class-names/names-that-begin-with-numbers", test_names_that_begin_with_numbers);
  g_test_add_func ("/class-names/errors", test_errors);
  g_test_add_func ("/class-names/apply-removes-stale-identifiers", test_apply_removes_stale_identifiers);
  return g_test_run ();
}
