traffic_sources += files(
  'ethernet.c',
  'filler.c',
  'housekeeping.c',
  'icrc.c',
  'ip.c',
  'lldp.c',
  'pause.c',
  'roce.c',
  'template.c',
)
