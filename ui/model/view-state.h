/* Owns the diagram of the scope in view, the selection, and the pinned and hovered elements.
 *
 * Properties: "scope", "selection", "scaling" (writable), "scales-locked" (writable). */
#pragma once

#include "ui/model/editor.h"
#include "ui/model/notifier.h"
#include "ui/model/session-proxy.h"
#include "ui/render/diagram-paint.h"

#define TW_TYPE_VIEW_STATE (tw_view_state_get_type ())
G_DECLARE_FINAL_TYPE (TwViewState, tw_view_state, TW, VIEW_STATE, GObject)

[[nodiscard]] TwViewState *tw_view_state_new (TwNotifier *notifier, TwEditor *editor, TwSessionProxy *session);

/* Replaced with each TW_CHANGE_DIAGRAM. */
TwDiagram *tw_view_state_get_diagram (const TwViewState *self);
/* The path of the scope in view; "" for the root. */
const char *tw_view_state_get_scope (const TwViewState *self);
/* The selected paths in selection order, NULL-terminated. */
GPtrArray *tw_view_state_get_selection (const TwViewState *self);
/* The same paths as a set. */
GHashTable *tw_view_state_get_selected_set (const TwViewState *self);
TwElementRef tw_view_state_get_pinned_element (const TwViewState *self);
TwElementRef tw_view_state_get_hovered_element (const TwViewState *self);
/* That of the hovered element, or else of the pinned one. May be NULL. */
const TwReceptiveField *tw_view_state_get_receptive_field (const TwViewState *self);
/* The index in the batch of a training step. */
int64_t tw_view_state_get_batch_sample (const TwViewState *self);
TwColorScaleMode tw_view_state_get_scaling (const TwViewState *self);
/* The variable that the Weights and Gradients panes show, or NULL. */
const char *tw_view_state_get_selected_variable_name (const TwViewState *self);

/* The last selected node, which the panes show, or NULL. */
TwDiagramNode *tw_view_state_get_active_node (const TwViewState *self);
const char *const *tw_view_state_get_selected_paths (const TwViewState *self);

/* paths is NULL-terminated. NULL clears the selection. */
void tw_view_state_select_paths (TwViewState *self, const char *const *paths);
void tw_view_state_toggle_selected (TwViewState *self, const char *path);

/* Enters the scope of an item, a group or a layer's op, selects it, and requests that it be scrolled into view. */
void tw_view_state_reveal_node (TwViewState *self, const char *path);

/* path is "" for the root. */
void tw_view_state_enter_scope (TwViewState *self, const char *path);

/* Enters the parent scope, and selects the node that was open. */
void tw_view_state_leave_scope (TwViewState *self);

/* An element whose node is NULL clears it. */
void tw_view_state_pin_element (TwViewState *self, TwElementRef element);
void tw_view_state_hover_element (TwViewState *self, TwElementRef element);
void tw_view_state_set_batch_sample (TwViewState *self, int64_t sample);
void tw_view_state_set_scaling (TwViewState *self, TwColorScaleMode scaling);

/* Locked color scales stay constant from sample to sample, so that colors can be compared. */
bool tw_view_state_get_scales_locked (const TwViewState *self);
void tw_view_state_set_scales_locked (TwViewState *self, bool locked);

/* The trainable and frozen variables, as TwNode. */
[[nodiscard]] GPtrArray *tw_view_state_list_variables (const TwViewState *self);

/* Defaults to the first of them. NULL if there is none. */
const TwNode *tw_view_state_get_selected_variable (const TwViewState *self);
void tw_view_state_select_variable (TwViewState *self, const TwNode *variable);

/* Emits no change. */
void tw_view_state_set_selected_variable_name (TwViewState *self, const char *name);
