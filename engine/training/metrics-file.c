/* The metrics history in a saved model: a safetensors member with three tensors for each series. */
#include "engine/training/metrics-file.h"

#include "engine/io/archive.h"
#include "engine/io/safetensors.h"
#include "engine/model/model.h"

/* The tensors of series 0 are named "0/start", "0/steps" and "0/tests". */
typedef struct
{
  char text[32];
} TensorName;

static TensorName
format_tensor_name (guint series_index, const char *suffix)
{
  TensorName name;

  g_snprintf (name.text, sizeof name.text, "%u/%s", series_index, suffix);
  return name;
}

/* Takes ownership of tensor. Returns false if it is NULL. */
static bool
insert_tensor (GHashTable *tensors, TensorName name, TwTensor *tensor)
{
  return tensor != NULL && g_hash_table_insert (tensors, g_strdup (name.text), tensor);
}

static TwTensor *
create_start_tensor (const TwMetricsSeries *series)
{
  TwTensor *start = tw_tensor_new (TW_INT64, TW_SHAPE (2), NULL);

  if (start != NULL)
    {
      ((int64_t *) start->data)[0] = series->first_step;
      ((int64_t *) start->data)[1] = series->optimizer;
    }
  return start;
}

static GBytes *
serialize_history (const TwMetricsHistory *history)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  for (guint i = 0; i < history->runs->len; i++)
    if (!insert_tensor (tensors, format_tensor_name (i, "start"), create_start_tensor (history->runs->pdata[i]))
        || !insert_tensor (tensors, format_tensor_name (i, "steps"),
                           tw_metrics_series_steps_to_tensor (history->runs->pdata[i], NULL))
        || !insert_tensor (tensors, format_tensor_name (i, "tests"),
                           tw_metrics_series_evaluations_to_tensor (history->runs->pdata[i], NULL)))
      return NULL;
  return tw_safetensors_serialize (tensors, NULL);
}

static void
copy_member (gpointer name, gpointer bytes, gpointer members)
{
  if (!g_str_equal (name, TW_CURVES_MEMBER))
    g_hash_table_insert (members, g_strdup (name), g_bytes_ref (bytes));
}

/* If there is no memory for the metrics, they are omitted, so that the weights can still be saved. */
GHashTable *
tw_metrics_history_attach (const TwMetricsHistory *history, GHashTable *members)
{
  GHashTable *attached = tw_member_table_new ();
  GBytes *bytes = history->runs->len > 0 ? serialize_history (history) : NULL;

  g_hash_table_foreach (members, copy_member, attached);
  if (bytes != NULL)
    g_hash_table_insert (attached, g_strdup (TW_CURVES_MEMBER), bytes);
  return attached;
}

static bool
read_series (TwMetricsHistory *history, GHashTable *tensors, guint index)
{
  const TwTensor *const start = g_hash_table_lookup (tensors, format_tensor_name (index, "start").text);

  if (start == NULL || start->dtype != TW_INT64 || start->size != 2)
    return false;

  const int64_t first = ((const int64_t *) start->data)[0];
  const int64_t optimizer = ((const int64_t *) start->data)[1];
  return optimizer >= 0 && optimizer <= TW_OPTIMIZER_ADAM
         && tw_metrics_history_add_tensors (history, first, (TwOptimizerKind) optimizer,
                                            g_hash_table_lookup (tensors, format_tensor_name (index, "steps").text),
                                            g_hash_table_lookup (tensors, format_tensor_name (index, "tests").text));
}

TwMetricsHistory *
tw_metrics_history_load (GHashTable *members, GHashTable *variables)
{
  GBytes *const bytes = g_hash_table_lookup (members, TW_CURVES_MEMBER);
  const TwTensor *const step = variables != NULL ? g_hash_table_lookup (variables, "global_step") : NULL;
  g_autoptr (GHashTable) tensors = bytes != NULL ? tw_safetensors_parse (bytes, TW_CURVES_MEMBER, NULL) : NULL;
  TwMetricsHistory *history = tw_metrics_history_new ();

  if (tensors == NULL || step == NULL || step->dtype != TW_INT64 || step->size != 1)
    return history;
  for (guint index = 0; read_series (history, tensors, index); index++)
    continue;
  if (!tw_metrics_history_resume_at (history, *(const int64_t *) step->data))
    g_ptr_array_set_size (history->runs, 0);
  return history;
}
