engine_sources += files(
  'calibrate.c',
  'delays.c',
  'limits.c',
  'proofs.c',
)
