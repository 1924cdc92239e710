/* The user's debug configuration for a traced run: breakpoints, break conditions and overrides. It is not part of
 * the document or the session, so it is never saved. Nodes are identified by name, so it remains valid after an
 * edit.
 *
 * A TwDebugConfig is reference-counted, and immutable once shared. To change one, modify a copy. */
#pragma once

#include "engine/lowering/lower.h"

/* Replaces the elements first, first + stride, first + 2·stride and so on of one tensor. This can express one
 * weight, one channel, one filter or the entire tensor. */
typedef struct
{
  char *node;
  int output;
  TwShape shape; /* the tensor's static shape in the graph */
  int64_t first, stride;
  int64_t count;    /* TW_ALL_ELEMENTS extends to the end of the tensor */
  TwTensor *values; /* at least one, in the tensor's dtype; repeated if there are more elements */
  char *label;      /* the display name */
} TwOverride;

#define TW_ALL_ELEMENTS INT64_MAX

typedef enum
{
  TW_SHOW_AFTER,
  TW_SHOW_BEFORE, /* the run ignores the overrides */
  TW_SHOW_DIFFERENCE,
} TwOverrideDisplayMode;

typedef struct
{
  GPtrArray *breakpoints; /* diagram node paths */
  bool breaks_on_non_finite;
  double threshold;  /* a larger magnitude stops the run; 0 for none */
  GArray *overrides; /* of TwOverride; where two overlap, the later one wins */
  TwOverrideDisplayMode display_mode;
} TwDebugConfig;

[[nodiscard]] TwDebugConfig *tw_debug_config_new (void);
[[nodiscard]] TwDebugConfig *tw_debug_config_copy (const TwDebugConfig *debug_config);
TwDebugConfig *tw_debug_config_ref (const TwDebugConfig *debug_config);
void tw_debug_config_unref (TwDebugConfig *debug_config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwDebugConfig, tw_debug_config_unref)

/* Returns a copy for the next revision of a document. It tracks renamed items, and omits entries that no longer
 * apply. */
TwDebugConfig *tw_debug_config_migrate (const TwDebugConfig *debug_config, const TwLowering *from,
                                        const TwLowering *to);

static inline const TwOverride *
tw_debug_config_get_override (const TwDebugConfig *debug_config, guint index)
{
  return &g_array_index (debug_config->overrides, TwOverride, index);
}

/* Both cover the diagram node at path and all its descendants. */
bool tw_debug_config_has_breakpoint_in (const TwDebugConfig *debug_config, const char *path);
bool tw_debug_config_has_override_in (const TwDebugConfig *debug_config, const char *path);

bool tw_debug_config_is_element_overridden (const TwDebugConfig *debug_config, TwOutput output, int64_t index);

/* These require a debug_config that is not shared yet. */

/* Removes all breakpoints at or below path, or sets one at path if there were none. */
void tw_debug_config_toggle_breakpoint (TwDebugConfig *debug_config, const char *path);

/* A strided range of row-major element indices. */
typedef struct
{
  int64_t first, stride, count;
} TwIndexRange;

/* The elements in the same channel as the element at index. The channel axis is last, in feature maps and in dense
 * outputs. */
TwIndexRange tw_index_range_for_channel (const TwTensor *value, int64_t index);

/* Replaces an existing override of the same elements. */
void tw_debug_config_add_override (TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions,
                                   const TwTensor *values, const char *label);
/* The index of the override of exactly these elements, or -1. */
int tw_debug_config_find_override (const TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions);
/* Like tw_debug_config_find_override(), but only if the override sets the elements to zero. */
int tw_debug_config_find_zero_override (const TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions);

/* Replaces *value by a copy with the overrides applied, if output has any. */
[[nodiscard]] bool tw_debug_config_apply_overrides (const TwDebugConfig *debug_config, TwOutput output,
                                                    TwTensor **value, GError **error);
