app_sources += files(
  'capture.c',
  'capture_devices.c',
  'link_kinds.c',
  'profile_text.c',
  'sonic.c',
  'sonic_qos.c',
)
