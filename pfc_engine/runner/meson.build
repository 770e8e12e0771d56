engine_sources += files(
  'counter_changes.c',
  'health_check.c',
  'preflight.c',
  'runner.c',
  'timing_choice.c',
)
