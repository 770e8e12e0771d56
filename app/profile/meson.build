app_sources += files(
  'built_in.c',
  'keys.c',
  'overrides.c',
  'peer_file.c',
  'profile.c',
  'quantity.c',
  'reader.c',
  'resolve.c',
  'source.c',
  'spelling.c',
  'streams.c',
  'value.c',
)
