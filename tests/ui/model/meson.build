# These link without GTK, and run without a display.
program = executable('test-workspace', 'test-workspace.c', '../open-model.c', dependencies: [support_dep, model_dep])
test('test-workspace', program, suite: 'model', kwargs: test_options)
