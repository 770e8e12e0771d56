subdir('html')

app_sources += files(
  'change.c',
  'comparison.c',
  'csv.c',
  'document.c',
  'figures.c',
  'histogram.c',
  'invocation.c',
  'json.c',
  'junit.c',
  'live_table.c',
  'markup.c',
  'out_file.c',
  'out_folder.c',
  'overview.c',
  'plan.c',
  'progress.c',
  'stored.c',
  'terminal.c',
  'text.c',
)
