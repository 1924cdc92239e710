/* The Feature Maps options and their analysis jobs. */
#include "ui/model/feature-map-options.h"

#include "engine/graph/variables.h"
#include "engine/lowering/network.h"
#include "engine/lowering/variable-io.h"

struct _TwFeatureMapOptions
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;
  TwInputSample *input;
  TwSessionProxy *session;
  TwViewState *view;

  TwFeatureMapMode mode;
  char *slice;
  bool is_sorted;
  int64_t class_index;
  int64_t channel;
  TwAnalysisJob *attribution_job;
  TwAnalysisJob *statistics_job;
  bool is_analyzing;
  const TwAnalysisJob *running_job;
  GCancellable *cancellable; /* of running_job */
};

G_DEFINE_FINAL_TYPE (TwFeatureMapOptions, tw_feature_map_options, G_TYPE_OBJECT)

enum
{
  PROP_MODE = 1,
  PROP_SLICE,
  PROP_SORTED,
  PROP_CLASS_INDEX,
  PROP_CHANNEL,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

static void
clear_job (TwAnalysisJob *analysis)
{
  tw_lowering_unref (analysis->lowering);
  g_hash_table_unref (analysis->weights);
  tw_tensor_unref (analysis->image);
  g_clear_pointer (&analysis->dataset, tw_dataset_unref);
  json_decref (analysis->preprocessing);
  g_clear_pointer (&analysis->attribution, tw_attribution_free);
  g_clear_pointer (&analysis->statistics, tw_activation_statistics_free);
  g_clear_error (&analysis->error);
}

TwAnalysisJob *
tw_analysis_job_ref (const TwAnalysisJob *analysis)
{
  return g_atomic_rc_box_acquire ((TwAnalysisJob *) analysis);
}

void
tw_analysis_job_unref (TwAnalysisJob *analysis)
{
  g_atomic_rc_box_release_full (analysis, (GDestroyNotify) clear_job);
}

static void
emit_change (TwFeatureMapOptions *self, guint property_id)
{
  g_object_notify_by_pspec (G_OBJECT (self), properties[property_id]);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_PROBES);
}

void
tw_feature_map_options_set_mode (TwFeatureMapOptions *self, TwFeatureMapMode mode)
{
  self->mode = mode;
  emit_change (self, PROP_MODE);
}

void
tw_feature_map_options_set_slice (TwFeatureMapOptions *self, const char *slice)
{
  g_autofree char *old_slice = self->slice;

  self->slice = g_strdup (slice);
  emit_change (self, PROP_SLICE);
}

void
tw_feature_map_options_set_sorted (TwFeatureMapOptions *self, bool is_sorted)
{
  self->is_sorted = is_sorted;
  emit_change (self, PROP_SORTED);
}

void
tw_feature_map_options_set_class_index (TwFeatureMapOptions *self, int64_t class_index)
{
  self->class_index = class_index;
  emit_change (self, PROP_CLASS_INDEX);
}

void
tw_feature_map_options_set_channel (TwFeatureMapOptions *self, int64_t channel)
{
  self->channel = channel;
  emit_change (self, PROP_CHANNEL);
}

void
tw_feature_map_options_adjust_channel (TwFeatureMapOptions *self, int64_t channel)
{
  if (channel == self->channel)
    return;
  self->channel = channel;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_CHANNEL]);
}

void
tw_feature_map_options_reset_class_index (TwFeatureMapOptions *self)
{
  self->class_index = TW_PREDICTED_CLASS;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_CLASS_INDEX]);
}

void
tw_feature_map_options_restore_scene (TwFeatureMapOptions *self, const TwLessonScene *scene)
{
  g_free (self->slice);
  self->slice = g_strdup (scene->slice != NULL ? scene->slice : "");
  self->mode = scene->feature_map_mode;
  self->is_sorted = scene->is_sorted;
  self->class_index = scene->class_index;
  self->channel = scene->channel;
  for (guint id = PROP_MODE; id <= PROP_CHANNEL; id++)
    g_object_notify_by_pspec (G_OBJECT (self), properties[id]);
}

bool
tw_feature_map_options_can_compute_statistics (const TwFeatureMapOptions *self)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self->view);
  const TwNode *const node =
      diagram_node != NULL && diagram_node->output.index != TW_EFFECT ? diagram_node->output.node : NULL;

  if (tw_input_sample_get_feed (self->input) == NULL || !tw_dataset_loader_has_dataset (self->loader) || node == NULL
      || node->phase != TW_PHASE_FORWARD || node->generation > 0 || (node->op->flags & TW_OP_CHANGES_STATE)
      || !tw_dtype_in (tw_output_get_info (diagram_node->output)->dtype, TW_FLOATS))
    return false;

  g_autoptr (GPtrArray) sources = tw_graph_list_ancestors (TW_INPUTS (diagram_node->output), TW_NO_INPUTS, false);
  return g_ptr_array_find (sources, tw_editor_get_lowering (self->editor)->signature.input.node, NULL);
}

bool
tw_feature_map_options_sorts_by_statistics (const TwFeatureMapOptions *self)
{
  return self->is_sorted && tw_input_sample_get_image_name (self->input) == NULL
         && tw_feature_map_options_can_compute_statistics (self);
}

const TwAnalysisJob *
tw_feature_map_options_get_active_statistics (const TwFeatureMapOptions *self)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self->view);
  const TwAnalysisJob *const analysis = self->statistics_job;

  return analysis != NULL && diagram_node != NULL && tw_output_equal (analysis->output, diagram_node->output)
                 && analysis->dataset == tw_dataset_loader_get_dataset (self->loader)
             ? analysis
             : NULL;
}

static GHashTable *
collect_weights (const TwSnapshot *snapshot)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (snapshot->lowering->graph, false);
  GHashTable *weights = tw_tensor_table_new ();

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwTensor *const value = tw_snapshot_get_variable (snapshot, variable);

      if (value != NULL && tw_lowering_get_owner (snapshot->lowering, variable) != NULL)
        g_hash_table_insert (weights, g_strdup (variable->name), tw_tensor_ref (value));
    }
  return weights;
}

/* A job holds references to all its inputs, so equal addresses mean equal values. */
static bool
have_same_inputs (const TwAnalysisJob *a, const TwAnalysisJob *b)
{
  GHashTableIter iter;
  gpointer name = NULL;
  gpointer value = NULL;

  if (a->lowering != b->lowering || a->image != b->image || a->class_index != b->class_index
      || !tw_output_equal (a->output, b->output) || a->dataset != b->dataset || a->preprocessing != b->preprocessing)
    return false;
  g_hash_table_iter_init (&iter, a->weights);
  while (g_hash_table_iter_next (&iter, &name, &value))
    if (g_hash_table_lookup (b->weights, name) != value)
      return false;
  return true;
}

static void
analyze_in_thread (GTask *task, gpointer, gpointer data, GCancellable *cancellable)
{
  TwAnalysisJob *const analysis = data;
  g_autoptr (TwLowering) lowering =
      analysis->image != NULL ? tw_lower (analysis->lowering->document) : tw_lowering_ref (analysis->lowering);
  g_autoptr (TwSession) session =
      tw_weights_open_session (lowering, analysis->weights,
                               &(TwSessionConfig) { .soft_placement = true, .single_caller = true }, &analysis->error);
  TwPreprocessing preprocessing;

  if (session != NULL && analysis->image != NULL)
    analysis->attribution =
        tw_attribution_compute (lowering, session, analysis->image, analysis->class_index, &analysis->error);
  else if (session != NULL && tw_preprocessing_from_json (analysis->preprocessing, &preprocessing, &analysis->error))
    analysis->statistics = tw_activation_statistics_compute (
        lowering, session, analysis->output, &analysis->dataset->test, &preprocessing, cancellable, &analysis->error);
  g_task_return_boolean (task, TRUE);
}

static void
on_analysis_finished (GObject *source, GAsyncResult *result, gpointer data)
{
  TwFeatureMapOptions *const self = (TwFeatureMapOptions *) source;
  TwAnalysisJob *const analysis = data;
  TwAnalysisJob **const destination = analysis->image != NULL ? &self->attribution_job : &self->statistics_job;

  if (g_cancellable_is_cancelled (self->cancellable))
    tw_analysis_job_unref (analysis);
  else
    {
      g_clear_pointer (destination, tw_analysis_job_unref);
      *destination = analysis;
    }
  g_clear_object (&self->cancellable);
  self->running_job = NULL;
  self->is_analyzing = false;
  tw_notifier_emit_change (self->notifier, TW_CHANGE_PROBES);
}

static TwAnalysisJob *
create_job (const TwFeatureMapOptions *self, const TwSnapshot *snapshot)
{
  const TwInputSample *const input = self->input;
  TwAnalysisJob *analysis = g_atomic_rc_box_new0 (TwAnalysisJob);

  analysis->lowering = tw_lowering_ref (snapshot->lowering);
  analysis->weights = collect_weights (snapshot);
  if (self->mode == TW_FEATURE_MAP_MODE_ATTRIBUTION)
    {
      analysis->image = tw_tensor_ref (tw_input_sample_get_feed (input));
      analysis->class_index = self->class_index;
      return analysis;
    }
  analysis->output = tw_view_state_get_active_node (self->view)->output;
  analysis->dataset = tw_dataset_ref (tw_dataset_loader_get_dataset (self->loader));
  analysis->preprocessing = json_incref (tw_input_sample_get_preprocessing (input));
  return analysis;
}

static bool
needs_statistics (const TwFeatureMapOptions *self)
{
  return self->mode == TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS
             ? tw_feature_map_options_can_compute_statistics (self)
             : self->mode == TW_FEATURE_MAP_MODE_MAPS && tw_feature_map_options_sorts_by_statistics (self);
}

/* A change of weights does not make a job obsolete; otherwise none would finish during training. */
static bool
is_statistics_job_obsolete (const TwFeatureMapOptions *self, const TwAnalysisJob *analysis)
{
  return analysis->image == NULL
         && (!needs_statistics (self) || analysis->dataset != tw_dataset_loader_get_dataset (self->loader)
             || !tw_output_equal (analysis->output, tw_view_state_get_active_node (self->view)->output));
}

void
tw_feature_map_options_update_analysis (TwFeatureMapOptions *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);
  const bool is_needed = self->mode == TW_FEATURE_MAP_MODE_ATTRIBUTION ? tw_input_sample_get_feed (self->input) != NULL
                                                                       : needs_statistics (self);

  if (self->is_analyzing && is_statistics_job_obsolete (self, self->running_job))
    g_cancellable_cancel (self->cancellable);
  if (self->is_analyzing || snapshot == NULL || !is_needed)
    return;

  const TwAnalysisJob *const last =
      self->mode == TW_FEATURE_MAP_MODE_ATTRIBUTION ? self->attribution_job : self->statistics_job;
  TwAnalysisJob *analysis = create_job (self, snapshot);
  if (last != NULL && have_same_inputs (analysis, last))
    {
      tw_analysis_job_unref (analysis);
      return;
    }

  self->cancellable = g_cancellable_new ();
  g_signal_connect_object (tw_notifier_get_cancellable (self->notifier), "cancelled", G_CALLBACK (g_cancellable_cancel),
                           self->cancellable, G_CONNECT_SWAPPED);

  g_autoptr (GTask) task = g_task_new (self, self->cancellable, on_analysis_finished, analysis);
  self->running_job = analysis;
  self->is_analyzing = true;
  g_task_set_task_data (task, analysis, NULL);
  g_task_run_in_thread (task, analyze_in_thread);
}

TwFeatureMapMode
tw_feature_map_options_get_mode (const TwFeatureMapOptions *self)
{
  return self->mode;
}

const char *
tw_feature_map_options_get_slice (const TwFeatureMapOptions *self)
{
  return self->slice;
}

bool
tw_feature_map_options_get_sorted (const TwFeatureMapOptions *self)
{
  return self->is_sorted;
}

int64_t
tw_feature_map_options_get_class_index (const TwFeatureMapOptions *self)
{
  return self->class_index;
}

int64_t
tw_feature_map_options_get_channel (const TwFeatureMapOptions *self)
{
  return self->channel;
}

const TwAnalysisJob *
tw_feature_map_options_get_attribution_job (const TwFeatureMapOptions *self)
{
  return self->attribution_job;
}

const TwAnalysisJob *
tw_feature_map_options_get_statistics_job (const TwFeatureMapOptions *self)
{
  return self->statistics_job;
}

bool
tw_feature_map_options_is_analyzing (const TwFeatureMapOptions *self)
{
  return self->is_analyzing;
}

void
tw_feature_map_options_reset_slice (TwFeatureMapOptions *self)
{
  self->slice[0] = '\0';
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_SLICE]);
}

static void
tw_feature_map_options_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwFeatureMapOptions *const self = TW_FEATURE_MAP_OPTIONS (object);

  switch (id)
    {
    case PROP_MODE:
      g_value_set_int (value, (int) tw_feature_map_options_get_mode (self));
      break;
    case PROP_SLICE:
      g_value_set_string (value, tw_feature_map_options_get_slice (self));
      break;
    case PROP_SORTED:
      g_value_set_boolean (value, tw_feature_map_options_get_sorted (self));
      break;
    case PROP_CLASS_INDEX:
      g_value_set_int64 (value, tw_feature_map_options_get_class_index (self));
      break;
    case PROP_CHANNEL:
      g_value_set_int64 (value, tw_feature_map_options_get_channel (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_feature_map_options_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwFeatureMapOptions *const self = TW_FEATURE_MAP_OPTIONS (object);

  switch (id)
    {
    case PROP_MODE:
      tw_feature_map_options_set_mode (self, g_value_get_int (value));
      break;
    case PROP_SLICE:
      tw_feature_map_options_set_slice (self, g_value_get_string (value));
      break;
    case PROP_SORTED:
      tw_feature_map_options_set_sorted (self, g_value_get_boolean (value));
      break;
    case PROP_CLASS_INDEX:
      tw_feature_map_options_set_class_index (self, g_value_get_int64 (value));
      break;
    case PROP_CHANNEL:
      tw_feature_map_options_set_channel (self, g_value_get_int64 (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_feature_map_options_finalize (GObject *object)
{
  TwFeatureMapOptions *const self = TW_FEATURE_MAP_OPTIONS (object);

  g_free (self->slice);
  g_clear_pointer (&self->attribution_job, tw_analysis_job_unref);
  g_clear_pointer (&self->statistics_job, tw_analysis_job_unref);
  g_object_unref (self->view);
  g_object_unref (self->session);
  g_object_unref (self->input);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_feature_map_options_parent_class)->finalize (object);
}

static void
tw_feature_map_options_class_init (TwFeatureMapOptionsClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_feature_map_options_get_property;
  object_class->set_property = tw_feature_map_options_set_property;
  object_class->finalize = tw_feature_map_options_finalize;

  properties[PROP_MODE] =
      g_param_spec_int ("mode", NULL, NULL, 0, TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS, 0, TW_PARAM_READWRITE);
  properties[PROP_SLICE] = g_param_spec_string ("slice", NULL, NULL, NULL, TW_PARAM_READWRITE);
  properties[PROP_SORTED] = g_param_spec_boolean ("sorted", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  properties[PROP_CLASS_INDEX] = g_param_spec_int64 ("class-index", NULL, NULL, TW_PREDICTED_CLASS, G_MAXINT64,
                                                     TW_PREDICTED_CLASS, TW_PARAM_READWRITE);
  properties[PROP_CHANNEL] = g_param_spec_int64 ("channel", NULL, NULL, 0, G_MAXINT64, 0, TW_PARAM_READWRITE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_feature_map_options_init (TwFeatureMapOptions *self)
{
  self->slice = g_strdup ("");
  self->class_index = TW_PREDICTED_CLASS;
}

TwFeatureMapOptions *
tw_feature_map_options_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader, TwInputSample *input,
                            TwSessionProxy *session, TwViewState *view)
{
  TwFeatureMapOptions *self = g_object_new (TW_TYPE_FEATURE_MAP_OPTIONS, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->loader = g_object_ref (loader);
  self->input = g_object_ref (input);
  self->session = g_object_ref (session);
  self->view = g_object_ref (view);
  return self;
}
