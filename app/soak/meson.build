app_sources += files(
  'soak.c',
  'summary.c',
)
