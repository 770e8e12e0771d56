engine_sources += files(
  'device.c',
  'egress.c',
  'emulator.c',
  'faults.c',
  'host.c',
  'ingress.c',
  'model.c',
  'nic.c',
  'packet.c',
  'sim.c',
  'switch.c',
  'world.c',
)
