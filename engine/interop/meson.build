engine_sources += files('mapping/elementwise-map.c')
