/* An independent reader of TensorBoard event files, so that the tests also check the framing and the schema's field
 * numbers. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Returns the records of all files in directory, in order, as GBytes. Asserts that their lengths and checksums are
 * valid. */
GPtrArray *events_read (const char *directory);

/* Returns the bytes of the first field at a path of field numbers such as "5.1.2", or NULL if there is none. */
GBytes *event_find_field (GBytes *message, const char *path);
/* The same as a number. The field must exist. */
int64_t event_get_integer (GBytes *message, const char *path);
double event_get_real (GBytes *message, const char *path);

#define EVENT_STEP "2"
#define EVENT_GRAPH "4"
#define EVENT_SCALAR "5.1.2"
#define EVENT_IMAGE "5.1.4"
#define EVENT_HISTOGRAM "5.1.5"

/* Returns the events that have a value with this tag. The elements are borrowed. */
GPtrArray *events_filter_by_tag (const GPtrArray *events, const char *tag);
/* Asserts that the steps of those events equal steps, such as "0 100 130". */
void expect_event_steps (const GPtrArray *events, const char *tag, const char *steps);
