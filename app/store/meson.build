app_sources += files(
  'manifest.c',
  'out_file.c',
  'out_folder.c',
  'overview.c',
  'stats_file.c',
  'stored_result.c',
)
