traffic_sources += files(
  'device.c',
  'drivers.c',
  'eal.c',
  'ethdev_port.c',
  'ethdev_setup.c',
  'packet_fanout.c',
  'stamps.c',
  'system_clock.c',
)
