engine_sources += files(
  'cycles.c',
  'distribution.c',
  'latency.c',
  'response.c',
  'stop.c',
)
