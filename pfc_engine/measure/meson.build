engine_sources += files(
  'distribution.c',
  'latency.c',
  'response.c',
  'stop.c',
)
