engine_sources += files(
  'allowance.c',
  'headroom.c',
)
