engine_sources += files(
  'calibrate.c',
  'delays.c',
  'limits.c',
  'obeying.c',
  'proofs.c',
)
