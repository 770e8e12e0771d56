traffic_sources += files(
  'foreign.c',
  'input.c',
  'mapping.c',
  'pcap.c',
  'pcapng.c',
  'pcapng_writer.c',
  'reader.c',
  'recorder.c',
)
