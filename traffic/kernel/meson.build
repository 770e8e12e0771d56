traffic_sources += files(
  'interface.c',
)
