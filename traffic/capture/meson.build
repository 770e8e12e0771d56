traffic_sources += files(
  'foreign.c',
  'input.c',
  'pcap.c',
  'pcapng.c',
  'pcapng_writer.c',
  'reader.c',
  'recorder.c',
)
