/* Breakpoints, break conditions and overrides. */
#include "ui/model/debugger.h"

struct _TwDebugger
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;

  TwDebugConfig *config;
  TwLowering *lowering; /* whose node names config uses */
};

G_DEFINE_FINAL_TYPE (TwDebugger, tw_debugger, G_TYPE_OBJECT)

enum
{
  PROP_CONFIG = 1,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

enum
{
  SIGNAL_OVERRIDES_CHANGED,
  SIGNAL_COUNT,
};

static guint signals[SIGNAL_COUNT];

static void
take_config (TwDebugger *self, TwDebugConfig *debug_config)
{
  if (debug_config->overrides->len == 0)
    debug_config->display_mode = TW_SHOW_AFTER;
  tw_debug_config_unref (self->config);
  self->config = debug_config;
  g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_CONFIG]);
}

static TwChange
handle_change (TwDebugger *self, TwChange change)
{
  if (!(change & TW_CHANGE_GRAPH))
    return 0;

  g_autoptr (TwLowering) old = self->lowering;
  self->lowering = tw_lowering_ref (tw_editor_get_lowering (self->editor));
  if (change & TW_CHANGE_OPENED)
    {
      TwDebugConfig *empty_config = tw_debug_config_new ();

      empty_config->breaks_on_non_finite = self->config->breaks_on_non_finite;
      take_config (self, empty_config);
    }
  else
    take_config (self, tw_debug_config_migrate (self->config, old, self->lowering));
  return TW_CHANGE_PROBES;
}

void
tw_debugger_set_break_conditions (TwDebugger *self, TwDebugConfig *debug_config)
{
  take_config (self, debug_config);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_PROBES);
}

void
tw_debugger_set_overrides (TwDebugger *self, TwDebugConfig *debug_config)
{
  take_config (self, debug_config);
  g_signal_emit (self, signals[SIGNAL_OVERRIDES_CHANGED], 0);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_PROBES);
}

void
tw_debugger_set_comparison (TwDebugger *self, TwOverrideDisplayMode comparison)
{
  TwDebugConfig *debug_config = tw_debug_config_copy (self->config);

  debug_config->display_mode = comparison;
  tw_debugger_set_overrides (self, debug_config);
}

const TwDebugConfig *
tw_debugger_get_config (const TwDebugger *self)
{
  return self->config;
}

static void
on_propagate (TwDebugger *self, TwChange *change)
{
  *change |= handle_change (self, *change);
}

static void
tw_debugger_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwDebugger *const self = TW_DEBUGGER (object);

  switch (id)
    {
    case PROP_CONFIG:
      g_value_set_pointer (value, (gpointer) tw_debugger_get_config (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_debugger_finalize (GObject *object)
{
  TwDebugger *const self = TW_DEBUGGER (object);

  tw_debug_config_unref (self->config);
  g_clear_pointer (&self->lowering, tw_lowering_unref);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_debugger_parent_class)->finalize (object);
}

static void
tw_debugger_class_init (TwDebuggerClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_debugger_get_property;
  object_class->finalize = tw_debugger_finalize;

  properties[PROP_CONFIG] = g_param_spec_pointer ("config", NULL, NULL, TW_PARAM_READABLE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);

  signals[SIGNAL_OVERRIDES_CHANGED] =
      g_signal_new ("overrides-changed", TW_TYPE_DEBUGGER, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static void
tw_debugger_init (TwDebugger *self)
{
  self->config = tw_debug_config_new ();
  self->config->breaks_on_non_finite = true;
}

TwDebugger *
tw_debugger_new (TwNotifier *notifier, TwEditor *editor)
{
  TwDebugger *self = g_object_new (TW_TYPE_DEBUGGER, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  return self;
}
