traffic_sources += files(
  'file_ports.c',
  'file_set.c',
  'frame_ring.c',
  'input.c',
  'mapping.c',
  'pcap_reader.c',
  'pcapng_reader.c',
  'pcapng_writer.c',
  'reader.c',
  'recorder.c',
)
