foreach name : [
  'test-direct',
  'test-optimized',
  'test-window',
]
  program = executable('kernels_' + name.underscorify(), [name + '.c', 'arrays.c'], dependencies: [kernels_dep, dependency('glib-2.0')])
  test(name, program, suite: 'kernels', kwargs: test_options)
endforeach
