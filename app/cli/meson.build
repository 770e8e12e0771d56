app_sources += files(
  'conclude.c',
  'option_table.c',
  'options.c',
  'remedy.c',
  'signals.c',
  'usage.c',
)
