engine_sources += files(
  'device_counters.c',
  'evidence.c',
  'pause_activity.c',
  'procedure.c',
  'run.c',
  'timed_pause.c',
  'timing.c',
  'trial.c',
)
