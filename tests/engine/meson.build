foreach name : [
  'core/test-literal',
  'core/test-tensor',
  'lowering/test-lower',
  'datasets/test-class-names',
  'datasets/test-dataset',
  'datasets/test-readers',
  'datasets/test-transforms',
  'datasets/test-preprocessing',
  'datasets/test-split',
  'datasets/test-csv-reader',
  'editing/test-edit',
  'layers/test-layers',
  'editing/test-random-edits',
  'debugger/test-attribution',
  'debugger/test-debug-run',
  'debugger/test-slice',
  'explain/test-receptive-field',
  'interop/test-export',
  'ops/test-control-flow',
  'ops/test-math',
  'ops/test-nn',
  'ops/test-random',
  'ops/test-array',
  'ops/test-sweep',
  'runtime/test-executor',
  'runtime/test-fusion',
  'interactive/test-worker',
  'io/test-arrays',
  'io/test-file',
  'interop/test-graphdef',
  'model/test-model',
  'interop/test-onnx',
  'io/test-image',
  'interop/test-tensorflow',
  'runtime/test-queue',
  'training/test-batches',
  'training/test-diagnosis',
  'training/test-loss',
  'training/test-optimizer',
  'training/test-trainer',
]
  program = executable(name.underscorify(), name + '.c', dependencies: support_dep)
  test(name, program, suite: 'engine', kwargs: test_options)
endforeach

program = executable(
  'ops_test_op_tables',
  'ops/test-op-tables.c',
  c_args: has_opencl ? ['-DHAVE_OPENCL'] : [],
  dependencies: support_dep,
)
test('ops/test-op-tables', program, suite: 'engine', kwargs: test_options)

program = executable('datasets_test_download', 'datasets/test-download.c', dependencies: [support_dep, download_dep])
test('datasets/test-download', program, suite: 'engine', kwargs: test_options)

# These tests wrap the listed functions to inject failures.
foreach name, functions : {
  'io/test-atomic-write': ['open64', 'write', 'fsync', 'linkat', 'rename'],
  'training/test-no-memory': ['tw_memory_allocate'],
}
  program = executable(
    name.underscorify(),
    name + '.c',
    link_args: '-Wl,--wrap=' + ',--wrap='.join(functions),
    dependencies: support_dep,
  )
  test(name, program, suite: 'engine', kwargs: test_options)
endforeach
