app_sources += files(
  'link_kinds.c',
  'profile_text.c',
  'sonic.c',
  'sonic_qos.c',
)
