engine_sources += files(
  'coordinator.c',
  'executor.c',
  'fused-step.c',
  'fusion.c',
  'placement.c',
  'plan.c',
  'session.c',
  'step-record.c',
  'step.c',
  'undo-log.c',
)
