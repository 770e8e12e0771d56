plant_source = files('plant.c')
executable('make_capture', 'make_capture.c', plant_source, dependencies: [traffic, quick_link],
  build_by_default: false)
executable('read_capture', 'read_capture.c', dependencies: libpcap, build_by_default: false)
