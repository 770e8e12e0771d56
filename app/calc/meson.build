app_sources += files(
  'calculation.c',
  'chips.c',
  'ets.c',
  'fc_credits.c',
  'headroom.c',
  'industrial.c',
  'links.c',
  'pool.c',
  'published.c',
  'sizing.c',
  'thresholds.c',
  'timers.c',
)
