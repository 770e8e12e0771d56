engine_sources += files('industrial.c')
