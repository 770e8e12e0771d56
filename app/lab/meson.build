app_sources += files(
  'benches.c',
  'calibration.c',
  'device.c',
  'rehearsal.c',
  'shell.c',
  'tour.c',
)
