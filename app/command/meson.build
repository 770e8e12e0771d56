app_sources += files(
  'audit.c',
  'analyze.c',
  'analyze_settings.c',
  'calc.c',
  'calibrate.c',
  'compare.c',
  'config.c',
  'emulate.c',
  'generate.c',
  'list.c',
  'report.c',
  'run.c',
)
