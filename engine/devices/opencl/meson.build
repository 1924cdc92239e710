# CLBlast is loaded when the first matrices are multiplied, so only its header is needed here.
opencl_dep = dependency('OpenCL', required: get_option('opencl'))
clblast_dep = dependency('clblast', required: get_option('opencl'))
has_opencl = opencl_dep.found() and clblast_dep.found()

if has_opencl
  engine_deps += [opencl_dep, clblast_dep.partial_dependency(compile_args: true, includes: true), dependency('dl')]
  engine_sources += [
    opencl_resources,
    files('elementwise-ops.c', 'discovery.c', 'gpu.c', 'launch.c', 'nn-ops.c', 'gemm.c', 'variable-ops.c', 'reduction-ops.c', 'strided-layout.c'),
  ]
  # Never built, but it tells clang-tidy how that file is compiled.
  static_library('without-opencl', 'stub.c', include_directories: engine_include, dependencies: engine_deps, build_by_default: false)
else
  engine_sources += files('stub.c')
endif
