traffic_sources += files(
  'ethtool.c',
  'interface.c',
  'netlink.c',
  'settings.c',
  'xdp.c',
)
