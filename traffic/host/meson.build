traffic_sources += files()
