app_sources += files(
  'benches.c',
  'calibration.c',
  'device.c',
  'shell.c',
  'tour.c',
)
