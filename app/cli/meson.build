app_sources += files(
  'conclude.c',
  'options.c',
  'signals.c',
)
