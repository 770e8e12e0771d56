engine_sources += files(
  'buffer_depth.c',
  'buffer_verdict.c',
  'cell.c',
  'cyclic.c',
  'cyclic_device.c',
  'cyclic_load.c',
  'industrial.c',
  'load.c',
  'overload.c',
  'track.c',
)
