app_sources += files(
  'captures.c',
  'congestion.c',
  'core.c',
  'formulas.c',
  'industrial.c',
)
