engine_sources += files('device.c')

subdir('opencl')
