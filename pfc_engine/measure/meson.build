engine_sources += files(
  'activity.c',
  'arcs.c',
  'cycles.c',
  'distribution.c',
  'estimate.c',
  'gate_cycle.c',
  'gate_trace.c',
  'gate_windows.c',
  'latency.c',
  'metrics.c',
  'response.c',
  'stop.c',
)
