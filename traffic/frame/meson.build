traffic_sources += files(
  'cyclic.c',
  'ethercat.c',
  'ethernet.c',
  'filler.c',
  'housekeeping.c',
  'icrc.c',
  'ip.c',
  'lldp.c',
  'pause.c',
  'profinet.c',
  'roce.c',
  'template.c',
)
