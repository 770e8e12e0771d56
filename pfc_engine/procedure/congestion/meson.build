engine_sources += files('congestion.c')
