# As system headers, DPDK's stay out of our -Wconversion.
dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
libm = cc.find_library('m')
libmnl = dependency('libmnl')
libpcap = dependency('pcap')
zlib = dependency('zlib')

traffic_library = static_library('traffic',
  files(
    'dpdk/device.c', 'dpdk/drivers.c', 'dpdk/eal.c', 'dpdk/ethdev_port.c', 'dpdk/ethdev_setup.c',
    'dpdk/packet_fanout.c', 'dpdk/stamps.c', 'dpdk/system_clock.c',
    'frame/ethernet.c', 'frame/filler.c', 'frame/housekeeping.c', 'frame/icrc.c', 'frame/ip.c', 'frame/lldp.c', 'frame/pause.c',
    'frame/roce.c', 'frame/template.c',
    'kernel/interface.c',
    'capture_writer.c', 'error.c', 'pacer.c', 'port.c', 'random.c', 'rate.c', 'sink.c', 'stream.c',
    'timetable.c', 'units.c', 'wire_clock.c'),
  c_args: '-DALLOW_EXPERIMENTAL_API',
  include_directories: root,
  dependencies: [dpdk, libm, libmnl, libpcap, zlib])

traffic = declare_dependency(link_with: traffic_library, include_directories: root,
  dependencies: libm)
