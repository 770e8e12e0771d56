subdir('html')

app_sources += files(
  'comparison.c',
  'csv.c',
  'document.c',
  'figures.c',
  'invocation.c',
  'json.c',
  'junit.c',
  'link_matrix.c',
  'live_table.c',
  'markup.c',
  'metrics.c',
  'omissions.c',
  'pairing.c',
  'progress.c',
  'secrets.c',
  'standard_output.c',
  'terminal.c',
  'terminal_tests.c',
  'terminal_text.c',
)
