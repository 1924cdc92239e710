/* Attributes of ops and layers. Their values are a JSON object, which is also the saved form, and a TwAttrSpec table
 * is its schema. Property rows and help are generated from the same table. */
#pragma once

#include "engine/core/dtype.h"
#include "engine/core/json.h"

typedef enum
{
  TW_ATTR_INT,
  TW_ATTR_FLOAT,
  TW_ATTR_BOOL,
  TW_ATTR_STRING,
  TW_ATTR_CHOICE, /* a string from the spec's choices */
  TW_ATTR_DTYPE,  /* a type's name */
  TW_ATTR_SHAPE,  /* see tw_json_to_shape() */
  TW_ATTR_INTS,
  TW_ATTR_DTYPES,
  TW_ATTR_SHAPES,
  TW_ATTR_TENSOR, /* a literal, see tw_tensor_from_json() */
} TwAttrKind;

typedef struct
{
  const char *name; /* NULL ends a table */
  TwAttrKind kind;
  const char *title;         /* marked with N_() */
  const char *default_value; /* the default, as a value in keyword text; NULL if there is none */
  bool optional;             /* may be omitted even without a default_value */
  const char *const *choices;
  double minimum, maximum; /* of a number, or of each number in a list; no limits if they are equal */
  const char *unset_label; /* a short label for an omitted optional attribute; marked with N_() */
} TwAttrSpec;

/* Returns NULL if specs, which may be NULL, has no such attribute. */
const TwAttrSpec *tw_attrs_find (const TwAttrSpec *specs, const char *name);

/* Validates values, which may be NULL, and returns a new object with the defaults added. owner is the node name for
 * error messages. */
[[nodiscard]] json_t *tw_attrs_resolve (const TwAttrSpec *specs, const json_t *values, const char *owner,
                                        GError **error);

/* Returns a new object with the entries of values that specs declares. */
json_t *tw_attrs_select (const TwAttrSpec *specs, const json_t *values);

/* Getters for resolved attributes. */
bool tw_attr_is_set (const json_t *attrs, const char *name);
int64_t tw_attr_int (const json_t *attrs, const char *name);
double tw_attr_float (const json_t *attrs, const char *name);
bool tw_attr_bool (const json_t *attrs, const char *name);
const char *tw_attr_string (const json_t *attrs, const char *name);
bool tw_attr_is (const json_t *attrs, const char *name, const char *choice);
TwDType tw_attr_dtype (const json_t *attrs, const char *name);
TwShape tw_attr_shape (const json_t *attrs, const char *name);

/* Lists. */
int tw_attr_length (const json_t *attrs, const char *name);
int64_t tw_attr_int_at (const json_t *attrs, const char *name, int index);
TwDType tw_attr_dtype_at (const json_t *attrs, const char *name, int index);
TwShape tw_attr_shape_at (const json_t *attrs, const char *name, int index);
