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
  'omissions.c',
  'out_file.c',
  'out_folder.c',
  'out_room.c',
  'overview.c',
  'progress.c',
  'standard_output.c',
  'stored.c',
  'terminal.c',
)
