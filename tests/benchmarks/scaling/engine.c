/* Scaling benchmarks that need no window. */
#include "engine/editing/edit.h"
#include "engine/interactive/session-controller.h"
#include "engine/interop/export.h"
#include "engine/interop/model-import.h"
#include "engine/io/npy.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/trainer.h"
#include "tests/benchmarks/scaling/scaling.h"
#include "tests/support/scratch.h"
#include "ui/render/image-export.h"
#include "ui/render/tensor-slice-view.h"

static const TwSessionConfig one_thread = { .threads = 1 };

static TwTrainer *
make_trainer (const TwLowering *lowering, const TwDataset *dataset)
{
  g_autoptr (GError) error = NULL;
  TwTrainingSettings settings;

  g_assert_true (tw_training_settings_from_json (NULL, &settings, NULL));

  TwTrainer *trainer = tw_trainer_new (lowering, dataset, &settings, NULL, &one_thread, &error);
  g_assert_no_error (error);
  return trainer;
}

static TwRunSpec *
make_run_spec (const TwLowering *lowering)
{
  g_autoptr (TwTensor) image = tw_tensor_new (TW_FLOAT32, TW_SHAPE (1, 28, 28, 1), NULL);

  for (int64_t i = 0; i < image->size; i++)
    ((float *) image->data)[i] = (float) (i % 13) / 13;
  return tw_run_spec_new_for_document (lowering, image, NULL);
}

static GHashTable *
collect_variables (TwSessionController *controller)
{
  tw_training_controller_sync_store (controller->training);
  return tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
}

static void
run_until_idle (TwSessionController *controller)
{
  while (tw_session_controller_advance (controller) == 0)
    continue;
  g_assert_null (tw_session_controller_pop_error (controller));
}

/* Stores the resulting variables in model. */
static void
benchmark_stepping (TwModel *model, const TwLowering *lowering)
{
  TwSessionController *controller = tw_session_controller_new (&one_thread);

  begin_measurement ();
  g_autoptr (TwRunSpec) run_spec = make_run_spec (lowering);
  tw_session_controller_open_document (controller, lowering, model->variables, NULL);
  tw_session_controller_initialize_variables (controller);
  tw_session_controller_start_run (controller, run_spec, 0, false);
  end_measurement ("plan");

  begin_measurement ();
  tw_run_scheduler_seek (controller->scheduler, TW_POSITION_END);
  run_until_idle (controller);
  g_autoptr (TwSnapshot) snapshot = tw_session_controller_take_snapshot (controller);
  g_assert_no_error (snapshot->error);
  for (int position = snapshot->n_steps; position >= 0; position--)
    tw_run_scheduler_seek (controller->scheduler, position);
  end_measurement ("step through and back");

  begin_measurement ();
  g_autoptr (TwDiagram) diagram = tw_diagram_new (lowering, model->document, "");
  tw_diagram_apply_snapshot (diagram, snapshot);
  end_measurement ("lay out");

  begin_measurement ();
  diagram->scale_mode = TW_COLOR_SCALE_GLOBAL;
  g_assert_true (tw_export_diagram (get_temp_path ("scene.pdf"), diagram, NULL, NULL, NULL));
  end_measurement ("draw as PDF");

  g_hash_table_unref (model->variables);
  model->variables = collect_variables (controller);
  tw_session_controller_free (controller);
}

static void
benchmark_files (const TwModel *model)
{
  static const char *const files[] = { "network.onnx", "network.pb", "keras.py", "torch.py" };
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GError) error = NULL;

  begin_measurement ();
  g_assert_true (tw_model_save (model, get_temp_path ("network.twalk"), NULL));
  end_measurement ("save");
  begin_measurement ();
  tw_model_free (tw_model_open (get_temp_path ("network.twalk"), &error));
  end_measurement ("open");

  for (TwExportFormat format = TW_EXPORT_ONNX; format <= TW_EXPORT_PYTORCH; format++)
    {
      g_autofree char *export_label = g_strconcat ("export ", files[format], NULL);
      g_autofree char *import_label = g_strconcat ("import ", files[format], NULL);

      begin_measurement ();
      (void) tw_export_model (model, format, get_temp_path (files[format]), NULL, warnings, &error);
      g_assert_no_error (error);
      end_measurement (export_label);
      if (format > TW_EXPORT_GRAPHDEF)
        continue;

      begin_measurement ();
      g_autoptr (TwModel) imported = tw_model_open (get_temp_path (files[format]), &error);
      g_assert_no_error (error);
      g_autoptr (TwDocument) adapted = tw_edit_adapt_to_images (imported->document);
      g_autoptr (TwDocument) trainable = tw_edit_prepare_training (adapted);
      g_autoptr (TwLowering) lowering = tw_lower (trainable);
      tw_diagram_free (tw_diagram_new (lowering, trainable, ""));
      end_measurement (import_label);
    }
}

static void
benchmark_graph (TwModel *model)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  TwStepResult result;

  begin_measurement ();
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  end_measurement ("lower");
  benchmark_stepping (model, lowering);
  benchmark_files (model);

  begin_measurement ();
  g_autoptr (TwTrainer) trainer = make_trainer (lowering, digits);
  end_measurement ("build the gradients");
  begin_measurement ();
  g_assert_true (tw_trainer_step (trainer, &result, NULL));
  end_measurement ("first training step");
  begin_measurement ();
  g_assert_true (tw_trainer_step (trainer, &result, NULL));
  end_measurement ("next training step");
  tw_model_free (model);
}

void
benchmark_deep_graph (int items)
{
  benchmark_graph (make_deep_network (items));
}

void
benchmark_wide_graph (int items)
{
  benchmark_graph (make_wide_network (items));
}

static const char *
write_arrays (int count)
{
  g_autoptr (GHashTable) arrays = tw_tensor_table_new ();
  TwTensor *images = tw_tensor_new_zeros (TW_UINT8, TW_SHAPE (count, 28, 28), NULL);
  TwTensor *labels = tw_tensor_new (TW_INT32, TW_SHAPE (count), NULL);

  for (int64_t i = 0; i < count; i++)
    {
      ((int32_t *) labels->data)[i] = (int32_t) (i % 10);
      ((uint8_t *) images->data)[i * 28 * 28 + i % 10 * 70] = 255;
    }
  g_hash_table_insert (arrays, g_strdup ("x"), images);
  g_hash_table_insert (arrays, g_strdup ("y"), labels);

  g_autoptr (GBytes) bytes = tw_npz_serialize (arrays, NULL);
  return write_temp_file ("samples.npz", bytes);
}

static const char *
write_table (int count)
{
  g_autoptr (GString) text = g_string_new ("a,b,c,label\n");

  for (int i = 0; i < count; i++)
    g_string_append_printf (text, "%d,%d.5,-%d,kind%d\n", i, i % 97, i % 7, i % 10);

  g_autoptr (GBytes) bytes = g_bytes_new (text->str, text->len);
  return write_temp_file ("samples.csv", bytes);
}

static TwDataset *
benchmark_dataset_open (const char *path, const char *label)
{
  g_autoptr (GError) error = NULL;

  begin_measurement ();
  TwDataset *dataset = tw_dataset_open (path, &error);
  g_assert_no_error (error);
  end_measurement (label);
  return dataset;
}

void
benchmark_samples (int count)
{
  g_autoptr (TwDataset) table = benchmark_dataset_open (write_table (count), "read a table");
  g_autoptr (TwDataset) dataset = benchmark_dataset_open (write_arrays (count), "read arrays");
  g_autoptr (TwModel) model = make_small_network (4);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_auto (TwEvaluation) evaluation = {};
  TwStepResult result;

  begin_measurement ();
  g_autoptr (TwTrainer) trainer = make_trainer (lowering, dataset);
  for (int64_t step = 0; step < tw_batch_sampler_get_steps_per_epoch (&trainer->sampler); step++)
    g_assert_true (tw_trainer_step (trainer, &result, NULL));
  end_measurement ("train for an epoch");
  begin_measurement ();
  g_assert_true (tw_evaluate (trainer->task, trainer->session, NULL, NULL, &evaluation, NULL));
  end_measurement ("evaluate");
}

void
benchmark_channels (int count)
{
  g_autoptr (TwModel) model = make_small_network (count);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, NULL, &one_thread, NULL);
  g_autoptr (TwRunSpec) run_spec = make_run_spec (lowering);
  g_autoptr (TwDiagram) diagram = tw_diagram_new (lowering, model->document, "");
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  const TwDiagramNode *const diagram_node = tw_diagram_find_node (diagram, "conv");
  TwStepResult result;

  begin_measurement ();
  g_autoptr (TwSnapshot) snapshot = tw_snapshot_new_finished (lowering, session, run_spec, NULL);
  tw_diagram_apply_snapshot (diagram, snapshot);
  end_measurement ("run");
  begin_measurement ();
  g_autoptr (TwActivationStatistics) statistics =
      tw_activation_statistics_new_for_value (diagram_node->heatmap->tensor);
  g_autoptr (TwTensorSliceView) slice_view = tw_tensor_slice_view_new (diagram, diagram_node, "", statistics);
  end_measurement ("sort the channels");
  begin_measurement ();
  g_assert_true (tw_export_tensor_slice_view (get_temp_path ("maps.png"), diagram, diagram_node, slice_view, NULL));
  end_measurement ("paint all maps");

  g_autoptr (TwTrainer) trainer = make_trainer (lowering, digits);
  begin_measurement ();
  g_assert_true (tw_trainer_step (trainer, &result, NULL));
  end_measurement ("first training step");
}
