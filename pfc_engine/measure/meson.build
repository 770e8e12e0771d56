engine_sources += files(
  'activity.c',
  'cycles.c',
  'distribution.c',
  'latency.c',
  'response.c',
  'stop.c',
)
