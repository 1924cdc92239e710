# These start the real program.
foreach name : [
  'test-commands',
  'test-data',
  'test-onnx',
  'test-image-export',
  'test-evidence',
  'test-explain',
  'test-limits',
  'test-locale',
  'test-data-loss',
  'test-run',
  'test-signature',
  'test-untrusted-files',
  'test-train',
  'test-train-batches',
  'test-train-log',
  'test-train-weights',
  'test-unknown-keys',
]
  program = executable(
    name.underscorify(),
    [name + '.c', 'program.c'],
    c_args: '-DPROGRAM="@0@"'.format(tensorwalk.full_path()),
    dependencies: support_dep,
  )
  test(name, program, depends: [tensorwalk, comma_locale], suite: 'app', kwargs: test_options)
endforeach

# The launcher's options are Open MPI's.
mpirun = find_program('mpirun.openmpi', 'orterun', required: false)
if mpi_dep.found() and mpirun.found()
  program = executable(
    'test_train_ranks',
    ['test-train-ranks.c', 'program.c'],
    c_args: ['-DPROGRAM="@0@"'.format(tensorwalk.full_path()), '-DMPIRUN="@0@"'.format(mpirun.full_path())],
    dependencies: support_dep,
  )
  test('test-train-ranks', program, depends: [tensorwalk, mpi_module], suite: 'app', kwargs: test_options)
endif

test(
  'test-installed',
  with_display,
  args: [find_program('test-installed').full_path(), meson.project_build_root()],
  depends: [tensorwalk, libtensorwalk, catalogs, command_help, desktop_file, metainfo_file, mime_file]
    + (mpi_dep.found() ? [mpi_module] : []),
  suite: 'app',
  kwargs: test_options,
)
test('test-layer-check', find_program('test-layer-check'), args: meson.project_source_root(), suite: 'app', kwargs: test_options)
test('test-translation-check', find_program('test-translation-check'), args: meson.project_source_root(), suite: 'app', kwargs: test_options)
test('test-embed-kernels', find_program('test-embed-kernels.py'), args: meson.project_source_root(), suite: 'app', kwargs: test_options)
