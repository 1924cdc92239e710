/* Every class file format is parsed to JSON, then ordered by index, then split into identifiers and names. */
#include "engine/datasets/class-names.h"

#include "engine/datasets/class-lines.h"
#include "engine/datasets/class-mapping.h"
#include "engine/io/file.h"
#include "engine/io/python-literal.h"

#include <string.h>

/* WordNet synset ids, as in ImageNet, and Knowledge Graph ids, as in Open Images. */
#define CLASS_ID_PATTERN "^(n[0-9]{8}|/[mg]/[0-9a-z_]+)(?:[\\s,:;]+(\\S.*))?$"

/* Returns the member of a configuration object that holds the classes, or json itself. */
static const json_t *
find_class_member (const json_t *json)
{
  static const char *const keys[] = { "id2label", "idx_to_class", "label_names", "class_names",  "names",
                                      "classes",  "labels",       "label2id",    "class_to_idx", "class_indices" };

  for (size_t i = 0; i < G_N_ELEMENTS (keys); i++)
    {
      const json_t *const member = json_object_get (json, keys[i]);

      if (json_is_array (member) || json_is_object (member))
        return member;
    }
  return json;
}

/* Returns a list of the values of {index: value}, or of the keys of {name: index} if is_inverse. Returns NULL unless
 * the indices are 0 to size - 1, with *missing_index the first that is absent, or -1 if they are not all integers. */
static json_t *
order_by_index (const json_t *object, bool is_inverse, int64_t *missing_index)
{
  const int64_t count = (int64_t) json_object_size (object);
  g_autoptr (json_t) entries = json_array ();
  const char *key = NULL;
  json_t *value = NULL;

  *missing_index = -1;
  for (int64_t i = 0; i < count; i++)
    json_array_append_new (entries, json_null ());
  json_object_foreach ((json_t *) object, key, value)
    {
      gint64 index = json_integer_value (value);

      if (is_inverse ? !json_is_integer (value) : !g_ascii_string_to_signed (key, 10, 0, G_MAXINT64, &index, NULL))
        return NULL;
      if (index >= 0 && index < count)
        json_array_set_new (entries, index, is_inverse ? json_string (key) : json_incref (value));
    }
  for (*missing_index = 0; *missing_index < count; ++*missing_index)
    if (json_is_null (json_array_get (entries, *missing_index)))
      return NULL;
  return g_steal_pointer (&entries);
}

/* Returns the [identifier, name] pairs of {"n01440764": "tench"} in file order, or NULL for any other object. */
static json_t *
list_identified_names (const json_t *object, const GRegex *id_regex)
{
  g_autoptr (json_t) entries = json_array ();
  const char *key = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) object, key, value)
    {
      if (!g_regex_match (id_regex, key, G_REGEX_MATCH_DEFAULT, NULL))
        return NULL;
      json_array_append_new (entries, json_pack ("[sO]", key, value));
    }
  return g_steal_pointer (&entries);
}

/* Returns a list with one entry for each class, in output order. */
static json_t *
list_entries (const json_t *json, const GRegex *id_regex, GError **error)
{
  int64_t missing_value = -1;
  int64_t missing_key = -1;
  json_t *entries = json_is_array (json) ? json_incref ((json_t *) json) : order_by_index (json, true, &missing_value);

  if (entries == NULL)
    entries = order_by_index (json, false, &missing_key);
  if (entries == NULL)
    entries = list_identified_names (json, id_regex);
  if (entries == NULL && MAX (missing_value, missing_key) >= 0)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("Class index %lld is missing. Number the classes as the model’s outputs, from 0 to %lld."),
             (long long) (missing_value >= 0 ? missing_value : missing_key), (long long) json_object_size (json) - 1);
  else if (entries == NULL)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("The JSON object maps neither class indices to names nor class names to indices."));
  return entries;
}

/* Returns a new string for a name or an integer label, or NULL. */
static json_t *
convert_to_name (const json_t *value)
{
  if (json_is_integer (value))
    return json_sprintf ("%lld", (long long) json_integer_value (value));
  return json_is_string (value) ? json_incref ((json_t *) value) : NULL;
}

/* Appends the name in entry to names, and its identifier, if it has one, to ids. An entry is "name",
 * "identifier name" or [identifier, name]. */
static bool
append_entry (const json_t *entry, const GRegex *id_regex, json_t *names, json_t *ids)
{
  g_autoptr (GMatchInfo) match = NULL;

  if (json_array_size (entry) == 2)
    return json_array_append_new (ids, convert_to_name (json_array_get (entry, 0))) == 0
           && json_array_append_new (names, convert_to_name (json_array_get (entry, 1))) == 0;
  if (!json_is_string (entry) || !g_regex_match (id_regex, json_string_value (entry), G_REGEX_MATCH_DEFAULT, &match))
    return json_array_append_new (names, convert_to_name (entry)) == 0;

  g_autofree char *id = g_match_info_fetch (match, 1);
  g_autofree char *name = g_match_info_fetch (match, 2);
  json_array_append_new (ids, json_string (id));
  json_array_append_new (names, json_string (name != NULL && name[0] != '\0' ? name : id));
  return true;
}

json_t *
tw_class_names_from_json (const json_t *json, GError **error)
{
  g_autoptr (GRegex) id_regex = g_regex_new (CLASS_ID_PATTERN, G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT, NULL);
  g_autoptr (json_t) entries = list_entries (find_class_member (json), id_regex, error);
  g_autoptr (json_t) names = json_array ();
  g_autoptr (json_t) ids = json_array ();
  bool has_ids = false;

  if (entries == NULL)
    return NULL;
  for (size_t i = 0; i < json_array_size (entries); i++)
    {
      if (!append_entry (json_array_get (entries, i), id_regex, names, ids))
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                   _ ("The entry for class %zu is neither a name nor a pair of an identifier and a name."), i);
          return NULL;
        }
      /* A class without an identifier, such as "background", is identified by its name. */
      if (json_array_size (ids) > i)
        has_ids = true;
      else
        json_array_append (ids, json_array_get (names, i));
    }
  if (json_array_size (names) > 0)
    return json_pack ("{sO sO*}", "classes", names, "class_ids", has_ids ? ids : NULL);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The file contains no class names."));
  return NULL;
}

/* Whether text is JSON or a Python literal. A first line such as "[background]" with more lines after it is a name. */
static bool
is_structured (const char *text)
{
  const size_t line_length = strcspn (text, "\r\n");

  return (text[0] == '{' || text[0] == '[') && (text[line_length] == '\0' || text[line_length - 1] != ']');
}

json_t *
tw_class_names_parse (const char *text, size_t length, GError **error)
{
  if (length > TW_MAX_CLASS_FILE_SIZE)
    {
      tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The class names exceed the limit of %zu MiB."),
               TW_MAX_CLASS_FILE_SIZE >> 20);
      return NULL;
    }
  if (!g_utf8_validate_len (text, length, NULL))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The class names are not UTF-8 text. Save them as UTF-8."));
      return NULL;
    }

  g_autofree char *stripped = g_strstrip (g_strndup (text, length));
  g_autoptr (json_t) json =
      is_structured (stripped) ? tw_python_literal_parse (stripped, error) : tw_class_lines_parse (stripped, error);
  return json != NULL ? tw_class_names_from_json (json, error) : NULL;
}

static json_t *
parse_file (GBytes *bytes, GError **error)
{
  const TwFileType file_type = tw_file_identify (bytes);
  size_t length = 0;
  const char *const text = tw_bytes_get_text (bytes, &length);

  if (file_type == TW_FILE_TYPE_TEXT || file_type == TW_FILE_TYPE_JSON || file_type == TW_FILE_TYPE_UNKNOWN)
    return tw_class_names_parse (text, length, error);
  tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a list of class names. %s"), tw_file_describe (bytes));
  return NULL;
}

json_t *
tw_class_names_read (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  json_t *class_table = bytes != NULL ? parse_file (bytes, error) : NULL;

  if (bytes != NULL && class_table == NULL)
    tw_error_prefix_path (error, path);
  return class_table;
}

void
tw_class_names_apply (const json_t *class_table, TwDocument *draft)
{
  json_decref (tw_document_steal_class_names (draft));
  json_object_update (draft->settings, (json_t *) class_table);
}

/* TensorFlow's ImageNet models have 1001 outputs, the first for "background", and most others have 1000. */
char *
tw_class_names_check_count (const json_t *class_table, int64_t output_count)
{
  const long long count = (long long) tw_class_names_get_count (class_table);

  if (count == output_count || output_count < 0)
    return NULL;
  if (llabs (count - output_count) == 1)
    return g_strdup_printf (_ ("The model has %lld outputs, but the file lists %lld class names. Class indices may "
                               "be offset by 1 (a “background” class)."),
                            (long long) output_count, count);
  return g_strdup_printf (
      _ ("The model has %lld outputs, but the file lists %lld class names. They may belong to another model."),
      (long long) output_count, count);
}
