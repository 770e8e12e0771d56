app_sources += files(
  'bench.c',
  'buffer_tests.c',
  'conformance.c',
  'congestion.c',
  'deployment.c',
  'device.c',
  'industrial.c',
  'lab.c',
  'model_switch.c',
  'model_tester.c',
  'streams.c',
  'waiver.c',
)
