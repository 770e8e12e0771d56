app_sources += files(
  'quantity.c',
  'spaces.c',
  'spelling.c',
  'text.c',
  'text_file.c',
)
