engine_sources += files('lesson-tensors.c', 'model.c', 'weight-file.c')
