/* The banner that diagnoses a training failure. */
#include "ui/training/diagnosis-banner.h"

#include "ui/training/diagnosis-banner-private.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

struct _TwDiagnosisBanner
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkLabel *text;
  GtkButton *rewind_button, *retry_button;
};

G_DEFINE_FINAL_TYPE (TwDiagnosisBanner, tw_diagnosis_banner, GTK_TYPE_BOX)

static char *
describe_failure (const TwDiagnosis *diagnosis)
{
  switch (diagnosis->failure)
    {
    case TW_FAILURE_OVERFLOW:
      return g_strdup_printf (_ ("The first node to output infinity or NaN was %s."), diagnosis->node->name);
    case TW_FAILURE_DEAD:
      return g_strdup_printf (_ ("%s is dead: it outputs only zeros, so no gradient passes through it."),
                              diagnosis->node->name);
    case TW_FAILURE_SATURATED:
      return g_strdup_printf (_ ("%s is saturated: its output is the same for every sample, so its gradient vanishes."),
                              diagnosis->node->name);
    case TW_FAILURE_CONSTANT_OUTPUT:
      return g_strdup_printf (_ ("From %s on, the activations are the same for every sample."), diagnosis->node->name);
    case TW_FAILURE_DIVERGED:
      return g_strdup (_ ("The loss diverges: the updates overshoot the minimum."));
    case TW_FAILURE_CHANCE_ACCURACY:
    case TW_FAILURE_NONE:
      break;
    }
  return g_strdup (_ ("The accuracy is barely above chance."));
}

static char *
describe_first_bad_step (const TwDiagnosis *diagnosis)
{
  const TwNumberText step = tw_format_count (diagnosis->first_bad_step + 1);
  const TwNumberText before = tw_format_number (diagnosis->loss_before, 2);

  if (diagnosis->loss_after == 0)
    return g_strdup_printf (_ ("The learning rate of %g, used from step %s on, is probably too high."),
                            diagnosis->learning_rate, step.text);
  return g_strdup_printf (_ ("From step %s on, at a learning rate of %g, the loss rose from %s to %s."), step.text,
                          diagnosis->learning_rate, before.text,
                          isinf (diagnosis->loss_after) ? "∞" : tw_format_number (diagnosis->loss_after, 2).text);
}

static char *
describe_diagnosis (const TwDiagnosis *diagnosis)
{
  g_autofree char *failure_text = describe_failure (diagnosis);
  g_autofree char *cause_text =
      tw_diagnosis_is_learning_rate_too_high (diagnosis) ? describe_first_bad_step (diagnosis) : NULL;

  if (cause_text != NULL)
    return g_strjoin ("\n", cause_text, failure_text, NULL);
  return g_strjoin ("\n", failure_text,
                    diagnosis->failure == TW_FAILURE_CHANCE_ACCURACY
                        ? _ ("Try a learning rate ten times as high or as low, or begin again with From Scratch.")
                        : _ ("From Scratch restarts with randomly initialized weights."),
                    NULL);
}

/* Uses the current learning rate if the user has lowered it since. */
static double
get_retry_learning_rate (const TwDiagnosisBanner *self, const TwDiagnosis *diagnosis)
{
  const double current =
      tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace)).learning_rate;

  return current > 0 && current < diagnosis->learning_rate ? current : diagnosis->suggested_learning_rate;
}

static void
on_rewind (TwDiagnosisBanner *self)
{
  const TwDiagnosis *const diagnosis =
      tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (self->workspace));

  if (diagnosis != NULL)
    tw_training_proxy_rewind (tw_workspace_get_training_proxy (self->workspace), diagnosis->first_bad_step);
}

static void
on_retry (TwDiagnosisBanner *self)
{
  const TwDiagnosis *const diagnosis =
      tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (self->workspace));

  if (diagnosis == NULL)
    return;

  const double learning_rate = get_retry_learning_rate (self, diagnosis);
  tw_training_proxy_rewind (tw_workspace_get_training_proxy (self->workspace), diagnosis->first_bad_step);
  if (learning_rate != tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace)).learning_rate)
    tw_training_proxy_set_setting (tw_workspace_get_training_proxy (self->workspace), "rate",
                                   json_real (learning_rate));
  tw_training_proxy_set_running (tw_workspace_get_training_proxy (self->workspace), true);
}

/* An overflow stops training and already has its own message. */
static void
notify_if_pane_hidden (TwDiagnosisBanner *self, const TwDiagnosis *diagnosis)
{
  if (diagnosis->failure != TW_FAILURE_OVERFLOW && !gtk_widget_get_mapped (gtk_widget_get_parent (GTK_WIDGET (self)))
      && tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (self->workspace)) == TW_TRAINING_RUNNING)
    tw_workspace_show_message (self->workspace, _ ("Training is not converging. The Training pane shows the cause."));
}

/* Hidden during a presentation, where the caption explains the failure. */
static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDiagnosisBanner *const self = TW_DIAGNOSIS_BANNER (widget);
  const TwDiagnosis *const diagnosis =
      tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (self->workspace));
  const bool should_show =
      diagnosis != NULL && !tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace));

  if (should_show && !gtk_widget_get_visible (widget))
    notify_if_pane_hidden (self, diagnosis);
  gtk_widget_set_visible (widget, should_show);
  if (diagnosis == NULL || !(change & (TW_CHANGE_TRAINING | TW_CHANGE_DOCUMENT)))
    return;

  g_autofree char *text = describe_diagnosis (diagnosis);
  g_autofree char *rewind_label =
      g_strdup_printf (_ ("Go to Step %s"), tw_format_count (diagnosis->first_bad_step + 1).text);
  g_autofree char *retry_label = g_strdup_printf (_ ("Retry at %g"), get_retry_learning_rate (self, diagnosis));
  gtk_label_set_text (self->text, text);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->text), text);
  gtk_button_set_label (self->rewind_button, rewind_label);
  gtk_button_set_label (self->retry_button, retry_label);
  gtk_widget_set_visible (GTK_WIDGET (self->rewind_button), tw_diagnosis_is_learning_rate_too_high (diagnosis));
  gtk_widget_set_visible (GTK_WIDGET (self->retry_button), tw_diagnosis_is_learning_rate_too_high (diagnosis));
}

const char *
tw_diagnosis_banner_get_text (TwDiagnosisBanner *self)
{
  return gtk_label_get_text (self->text);
}

static void
tw_diagnosis_banner_class_init (TwDiagnosisBannerClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("training/diagnosis-banner.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwDiagnosisBanner, text);
  gtk_widget_class_bind_template_child (widget_class, TwDiagnosisBanner, rewind_button);
  gtk_widget_class_bind_template_child (widget_class, TwDiagnosisBanner, retry_button);
  gtk_widget_class_bind_template_callback (widget_class, on_rewind);
  gtk_widget_class_bind_template_callback (widget_class, on_retry);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwDiagnosisBanner, workspace), on_changed);
}

static void
tw_diagnosis_banner_init (TwDiagnosisBanner *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
