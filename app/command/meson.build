app_sources += files(
<<<<<<< Updated upstream
  'audit.c',
=======
  'analyze.c',
  'analyze_settings.c',
>>>>>>> Stashed changes
  'benches.c',
  'calc.c',
  'calibrate.c',
  'conclude.c',
  'config.c',
  'emulate.c',
  'generate.c',
  'list.c',
  'options.c',
  'run.c',
  'signals.c',
)
