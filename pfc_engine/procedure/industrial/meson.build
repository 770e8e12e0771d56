procedures = [
  'cyclic',
  'buffer_depth',
  'gate_schedule',
  'switchover',
]
engine_sources += files(
  'background_load.c',
  'cycle_log.c',
  'cyclic_buffer.c',
  'cyclic_device.c',
  'cyclic_load.c',
  'depth_search.c',
  'fieldbus.c',
  'gate_probe.c',
  'guard_band.c',
  'microburst.c',
  'outage_log.c',
)
