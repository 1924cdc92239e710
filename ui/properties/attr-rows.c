/* Property rows generated from a TwAttrSpec table. */
#include "engine/core/keyword-arguments.h"
#include "engine/editing/edit.h"
#include "ui/model/value-parser.h"
#include "ui/properties/row-factories.h"

/* The spin button's bound for an attribute without limits. A double still represents integers exactly there. */
constexpr double MAX_SPIN_VALUE = 1e15;

static const char *
get_attr_title (const TwAttrSpec *spec)
{
  return spec->title != NULL ? _ (spec->title) : spec->name;
}

static char *
format_attr (const TwPropertyRow *row)
{
  const TwAttrSpec *const spec = row->target.spec;
  const json_t *const explicit_value = json_object_get (tw_property_row_get_item (row)->attrs, spec->name);
  g_autoptr (json_t) default_value = spec->default_value != NULL ? tw_keywords_parse_value (spec->default_value) : NULL;

  if (explicit_value == NULL && spec->unset_label != NULL && GTK_IS_DROP_DOWN (row->control))
    return g_strdup (_ (spec->unset_label));
  return tw_value_format_attr (spec->kind, explicit_value != NULL ? explicit_value : default_value);
}

/* Empty text resets the attribute to its default. */
static TwDocument *
parse_attr (const TwPropertyRow *row, const char *text, GError **error)
{
  const TwAttrSpec *const spec = row->target.spec;
  g_autofree char *stripped = g_strstrip (g_strdup (text));
  const bool is_unset =
      spec->kind != TW_ATTR_STRING
      && (stripped[0] == '\0' || (spec->unset_label != NULL && g_str_equal (text, _ (spec->unset_label))));
  g_autoptr (json_t) value = is_unset ? NULL : tw_value_parse_attr (spec->kind, text, error);

  if (!is_unset && value == NULL)
    return NULL;
  return tw_edit_set_attr (tw_property_row_get_document (row), row->target.item, spec->name, value, error);
}

/* A variable is initialized from either "value" or "shape", and only random initializers use "spread". */
bool
tw_attr_row_is_applicable (const TwPropertyRow *row)
{
  const TwItem *const item = tw_property_row_get_item (row);
  const char *const explicit_initializer = json_string_value (json_object_get (item->attrs, "initializer"));
  const char *const initializer = explicit_initializer != NULL ? explicit_initializer : "value";

  if (row->target.spec == NULL || !g_str_equal (item->type, "variable"))
    return true;
  if (g_str_equal (row->target.spec->name, "spread"))
    return !g_strv_contains (TW_NAMES ("value", "zeros", "ones"), initializer);
  if (g_str_equal (row->target.spec->name, "shape"))
    return !g_str_equal (initializer, "value");
  return !g_str_equal (row->target.spec->name, "value") || g_str_equal (initializer, "value");
}

static const TwPropertyRowVTable attr_vtable = { format_attr, parse_attr, tw_attr_row_is_applicable };

/* For an optional attribute, minimum - 1 means unset. */
static GtkWidget *
create_spin_button (const TwAttrSpec *spec)
{
  const bool is_limited = spec->minimum != spec->maximum;
  const double lower = is_limited ? spec->minimum - spec->optional : -MAX_SPIN_VALUE;
  GtkWidget *spin = gtk_spin_button_new (
      gtk_adjustment_new (0, lower, is_limited ? MIN (spec->maximum, MAX_SPIN_VALUE) : MAX_SPIN_VALUE, 1, 10, 0), 0, 0);

  g_object_set (spin, "width-chars", 1, "max-width-chars", 1, NULL);
  if (spec->unset_label != NULL)
    gtk_text_set_placeholder_text (GTK_TEXT (gtk_editable_get_delegate (GTK_EDITABLE (spin))), _ (spec->unset_label));
  return spin;
}

static GtkWidget *
create_drop_down (const TwAttrSpec *spec)
{
  GtkStringList *choices = gtk_string_list_new (spec->choices);

  for (TwDType dtype = TW_FLOAT32; spec->kind == TW_ATTR_DTYPE && dtype <= TW_STRING; dtype++)
    gtk_string_list_append (choices, tw_dtype_name (dtype));
  if (spec->unset_label != NULL)
    gtk_string_list_splice (choices, 0, 0, TW_NAMES (_ (spec->unset_label)));
  return gtk_drop_down_new (G_LIST_MODEL (choices), NULL);
}

static GtkWidget *
create_control (const TwAttrSpec *spec, bool is_long_text)
{
  if (is_long_text)
    return g_object_new (GTK_TYPE_TEXT_VIEW, "wrap-mode", GTK_WRAP_WORD_CHAR, "accepts-tab", FALSE, "height-request",
                         140, NULL);
  switch (spec->kind)
    {
    case TW_ATTR_INT:
      return create_spin_button (spec);
    case TW_ATTR_BOOL:
      return gtk_switch_new ();
    case TW_ATTR_CHOICE:
    case TW_ATTR_DTYPE:
      return create_drop_down (spec);
    case TW_ATTR_SHAPE:
      return tw_property_row_create_entry (g_strcmp0 (spec->default_value, "null") == 0 ? _ ("Any shape") : NULL);
    default:
      return tw_property_row_create_entry (spec->unset_label != NULL ? _ (spec->unset_label) : NULL);
    }
}

void
tw_add_attr_rows (GtkBox *box, TwPropertyTarget target)
{
  const TwItem *const item =
      tw_document_get_item (tw_editor_get_document (tw_workspace_get_editor (target.workspace)), target.item);
  const bool is_note = tw_item_is_note (item);

  for (const TwAttrSpec *spec = tw_item_type_find (item->type).attrs; spec != NULL && spec->name != NULL; spec++)
    {
      target.spec = spec;
      if (spec->kind == TW_ATTR_TENSOR)
        tw_add_tensor_rows (box, target, get_attr_title (spec), TW_ROW_BELOW);
      else
        gtk_box_append (box, GTK_WIDGET (tw_property_row_new (&attr_vtable, target, get_attr_title (spec),
                                                              create_control (spec, is_note),
                                                              is_note ? TW_ROW_BELOW : TW_ROW_BESIDE)));
    }
}

void
tw_add_read_only_attr_rows (GtkBox *box, const TwNode *node)
{
  for (const TwAttrSpec *spec = node->op->attrs; spec != NULL && spec->name != NULL; spec++)
    {
      if (!tw_attr_is_set (node->attrs, spec->name))
        continue;

      g_autofree char *text = tw_value_format_attr (spec->kind, json_object_get (node->attrs, spec->name));
      GtkWidget *row_box = g_object_new (GTK_TYPE_BOX, "css-name", "property", "spacing", 8, NULL);

      gtk_box_append (GTK_BOX (row_box), g_object_new (GTK_TYPE_LABEL, "label", get_attr_title (spec), "xalign", 0.0F,
                                                       "ellipsize", PANGO_ELLIPSIZE_END, NULL));
      gtk_box_append (GTK_BOX (row_box),
                      g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 1.0F, "hexpand", TRUE, "ellipsize",
                                    PANGO_ELLIPSIZE_END, "css-classes", TW_NAMES ("dim-label"), NULL));
      gtk_box_append (box, row_box);
    }
}
