app_sources += files(
  'calibration.c',
  'device.c',
  'shell.c',
  'tour.c',
)
