engine_sources += files('queue.c', 'resource-store.c')
