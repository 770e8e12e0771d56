traffic_sources += files(
  '../frame/dcbx.c',
  '../frame/roce_any.c',
  'foreign.c',
  'input.c',
  'pcap.c',
  'pcapng.c',
  'pcapng_writer.c',
  'reader.c',
  'recorder.c',
)
