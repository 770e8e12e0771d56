app_sources += files(
  'figures.c',
  'json.c',
  'live_table.c',
  'out_folder.c',
  'plan.c',
  'progress.c',
  'stored.c',
  'terminal.c',
  'text.c',
)
