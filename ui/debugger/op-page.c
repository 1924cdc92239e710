/* The help page of one op. */
#include "ui/debugger/op-page.h"

#include "engine/core/json.h"
#include "engine/debugger/op-example-run.h"
#include "ui/debugger/source-snippets.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

struct _TwOpPage
{
  GtkBox parent;

  TwWorkspace *workspace;
  const TwOp *op;
  char *node_name;
  const char *gpu_functions; /* the OpenCL functions of the last run; NULL on the CPU */

  GtkLabel *title, *name, *summary, *formula, *last_run, *attributes, *source_heading;
  GtkBox *example, *source;
};

G_DEFINE_FINAL_TYPE (TwOpPage, tw_op_page, GTK_TYPE_BOX)

static void
clear_box (GtkBox *box)
{
  for (GtkWidget *child = NULL; (child = gtk_widget_get_first_child (GTK_WIDGET (box))) != NULL;)
    gtk_box_remove (box, child);
}

static GtkWidget *
create_caption_label (const char *text)
{
  return g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0F, "css-classes", TW_NAMES ("caption", "dim-label"),
                       NULL);
}

static GtkWidget *
create_code_label (const char *markup)
{
  return g_object_new (GTK_TYPE_LABEL, "label", markup, "use-markup", TRUE, "xalign", 0.0F, "yalign", 0.0F,
                       "selectable", TRUE, "css-classes", TW_NAMES ("monospace", "code"), NULL);
}

/* value is NULL for a queue and for an untaken branch. */
static void
append_value (TwOpPage *self, const char *name, const TwTensor *value)
{
  if (value == NULL)
    return;

  GtkBox *column = GTK_BOX (gtk_box_new (GTK_ORIENTATION_VERTICAL, 4));
  g_autofree char *caption = g_strdup_printf ("%s %s", name, tw_shape_format (&value->shape).text);
  g_autofree char *text = tw_op_example_run_format (value);
  g_autofree char *markup = g_markup_escape_text (text, -1);
  gtk_box_append (column, create_caption_label (caption));
  gtk_box_append (column, create_code_label (markup));
  gtk_box_append (self->example, GTK_WIDGET (column));
}

static void
show_call (TwOpPage *self, const TwOpContext *context)
{
  g_autofree char *attributes = tw_json_dump (context->attrs, 0);

  for (int i = 0; i < context->n_in; i++)
    append_value (self, tw_op_get_input_port (self->op, i, context->n_in)->name, context->in[i].value);
  gtk_box_append (self->example,
                  g_object_new (GTK_TYPE_LABEL, "label", "→", "css-classes", TW_NAMES ("title-2"), NULL));
  for (int i = 0; i < context->n_out; i++)
    append_value (self, tw_op_get_output_name (self->op, i), context->out[i].value);
  if (context->n_out == 0 || (context->n_out == 1 && context->out[0].value == NULL))
    gtk_box_append (self->example, create_caption_label (_ ("a side effect, and no value")));
  gtk_label_set_text (self->attributes, attributes);
  gtk_widget_set_visible (GTK_WIDGET (self->attributes), json_object_size (context->attrs) > 0);
}

static void
run_example (GTask *task, gpointer page, gpointer op, GCancellable *cancellable)
{
  GError *error = NULL;
  TwOpExampleRun *example_run = tw_op_example_run_new (op, &(TwSessionConfig) { .threads = 1 }, &error);

  if (example_run != NULL)
    g_task_return_pointer (task, example_run, (GDestroyNotify) tw_op_example_run_free);
  else
    g_task_return_error (task, error);
}

static void
on_example_run (GObject *page, GAsyncResult *result, gpointer op)
{
  TwOpPage *const self = TW_OP_PAGE (page);
  g_autoptr (GError) error = NULL;
  g_autoptr (TwOpExampleRun) example_run = g_task_propagate_pointer (G_TASK (result), &error);

  if (op != self->op || gtk_widget_get_root (GTK_WIDGET (self)) == NULL)
    return;
  clear_box (self->example);
  gtk_widget_set_visible (GTK_WIDGET (self->attributes), FALSE);
  if (example_run != NULL && example_run->record != NULL)
    show_call (self, &example_run->record->context);
  else
    gtk_box_append (self->example,
                    create_caption_label (error != NULL ? error->message : _ ("Alone, it has no value.")));
}

static void
append_snippet (TwOpPage *self, const TwSourceSnippet *snippet)
{
  g_autofree char *location = g_strdup_printf ("%s:%d", snippet->file, snippet->line);
  g_autofree char *markup =
      tw_source_snippet_to_markup (snippet, adw_style_manager_get_dark (adw_style_manager_get_default ()));
  GtkWidget *code = create_code_label (markup);

  gtk_widget_set_margin_bottom (code, 10);
  gtk_box_append (self->source, create_caption_label (location));
  gtk_box_append (self->source, code);
}

static void
show_source (TwOpPage *self)
{
  if (self->op == NULL)
    return;

  g_autoptr (GPtrArray) gpu_snippets =
      tw_source_snippets_extract_opencl (self->gpu_functions != NULL ? self->gpu_functions : "");
  gtk_label_set_text (self->source_heading,
                      gpu_snippets->len > 0 ? _ ("OpenCL and Reference Kernels") : _ ("Reference Kernel"));
  clear_box (self->source);
  for (guint i = 0; i < gpu_snippets->len; i++)
    append_snippet (self, gpu_snippets->pdata[i]);
  for (const TwSourceSnippet *const *snippet = tw_source_snippets_find (self->op->name); *snippet != NULL; snippet++)
    append_snippet (self, *snippet);
}

static const char *
find_gpu_functions (const TwRecord *record)
{
  return record != NULL && record->device->kind == TW_DEVICE_GPU && !g_str_equal (record->kernel, "reference")
             ? record->kernel
             : NULL;
}

static const TwRecord *
find_record (const TwOpPage *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  for (int position = snapshot != NULL ? snapshot->position : 0; position-- > 0;)
    if (snapshot->steps[position]->op == self->op && snapshot->records[position]->kernel != NULL
        && (self->node_name == NULL || g_str_equal (snapshot->steps[position]->name, self->node_name)))
      return snapshot->records[position];
  return NULL;
}

static char *
describe_run (const TwRecord *record)
{
  if (record == NULL)
    return g_strdup (_ ("It has not run in the current run."));

  const char *const name = record->context.node->name;
  const TwNumberText time = tw_format_count (MAX (record->microseconds, 1));
  if (g_str_equal (record->kernel, "reference"))
    return g_strdup_printf (_ ("%s ran on %s in %s µs, with the reference kernel below."), name, record->device->name,
                            time.text);
  if (find_gpu_functions (record) != NULL)
    {
      g_auto (GStrv) functions = g_strsplit (record->kernel, " ", -1);
      g_autofree char *function_list = g_strjoinv (" + ", functions);

      return g_strdup_printf (
          _ ("%s ran on %s in %s µs, counting the copy of its result for this window. It used OpenCL (%s), for the values of the reference kernel at the end."),
          name, record->device->name, time.text, function_list);
    }
  return g_strdup_printf (_ ("%s ran on %s in %s µs, with the optimized kernel “%s”. It computes the same values "
                             "as the reference kernel below, faster."),
                          name, record->device->name, time.text, record->kernel);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwOpPage *const self = TW_OP_PAGE (widget);

  if (!(change & TW_CHANGE_VALUES) || self->workspace == NULL)
    return;

  const TwRecord *const record = find_record (self);
  g_autofree char *text = describe_run (record);
  gtk_label_set_text (self->last_run, text);
  if (record != NULL && find_gpu_functions (record) != self->gpu_functions)
    {
      self->gpu_functions = find_gpu_functions (record);
      show_source (self);
    }
}

void
tw_op_page_show (TwOpPage *self, const TwOp *op, const char *node_name)
{
  g_autoptr (GTask) task = g_task_new (self, NULL, on_example_run, (gpointer) op);

  self->op = op;
  self->gpu_functions = NULL;
  g_free (self->node_name);
  self->node_name = g_strdup (node_name);
  gtk_label_set_text (self->title, _ (op->title));
  gtk_label_set_text (self->name, op->name);
  gtk_label_set_text (self->summary, _ (op->summary));
  gtk_label_set_text (self->formula, op->formula != NULL ? _ (op->formula) : "");
  show_source (self);
  on_changed (GTK_WIDGET (self), TW_CHANGE_VALUES);
  g_task_set_task_data (task, (gpointer) op, NULL);
  g_task_run_in_thread (task, run_example);
}

static void
tw_op_page_finalize (GObject *object)
{
  g_free (TW_OP_PAGE (object)->node_name);
  G_OBJECT_CLASS (tw_op_page_parent_class)->finalize (object);
}

static void
tw_op_page_class_init (TwOpPageClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_op_page_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("debugger/op-page.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, title);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, name);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, summary);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, formula);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, last_run);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, attributes);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, example);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, source);
  gtk_widget_class_bind_template_child (widget_class, TwOpPage, source_heading);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwOpPage, workspace), on_changed);
}

static void
tw_op_page_init (TwOpPage *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark", G_CALLBACK (show_source), self,
                           G_CONNECT_SWAPPED);
}
