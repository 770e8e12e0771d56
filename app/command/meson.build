app_sources += files(
  'audit.c',
  'benches.c',
  'calc.c',
  'conclude.c',
  'config.c',
  'emulate.c',
  'generate.c',
  'list.c',
  'options.c',
  'run.c',
  'signals.c',
)
