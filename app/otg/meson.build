app_sources += files(
  'capture.c',
  'config.c',
  'control.c',
  'engine_thread.c',
  'flow.c',
  'header_field.c',
  'metrics.c',
  'names.c',
  'node.c',
  'otg.c',
  'packet.c',
  'tester_faults.c',
)
