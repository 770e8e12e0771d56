app_sources += files(
  'cell.c',
  'cell_devices.c',
  'link_kinds.c',
  'profile_text.c',
  'sonic.c',
  'sonic_qos.c',
)
