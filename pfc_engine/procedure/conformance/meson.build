procedures = [
  'pause_duration',
  'pause_resume',
  'pause_override',
  'enable_vector',
  'priority_isolation',
  'lossy_priority',
  'priority_map',
  'global_pause',
  'pause_not_forwarded',
  'pfc_format',
  'watchdog',
]
engine_sources += files(
  'custom_pause.c',
  'pause_storm.c',
  'repeated_trial.c',
  'watchdog_pair.c',
  'watchdog_search.c',
)
