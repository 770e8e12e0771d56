engine_sources += files('outlet.c', 'plain.c')
