engine_sources += files(
  'allowance.c',
  'buffer.c',
  'chip.c',
  'credits.c',
  'drain.c',
  'ets.c',
  'headroom.c',
  'industrial.c',
  'levels.c',
  'published.c',
  'sonic.c',
)
