app_sources += files(
  'benches.c',
  'conclude.c',
  'emulate.c',
  'generate.c',
  'list.c',
  'options.c',
  'run.c',
  'signals.c',
)
