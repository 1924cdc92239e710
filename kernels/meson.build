kernels_deps = [math_dep, dependency('openblas'), dependency('threads')]

kernels_lib = static_library(
  'tensorwalk-kernels',
  files(
    'cpu/activation.c',
    'cpu/padded-input.c',
    'cpu/bias.c',
    'cpu/blas.c',
    'cpu/channel-reduce.c',
    'cpu/im2col-conv.c',
    'cpu/conv-partition.c',
    'cpu/depthwise.c',
    'cpu/direct-conv-backward.c',
    'cpu/direct-conv.c',
    'cpu/elementwise.c',
    'cpu/filter-gradient.c',
    'cpu/input-gradient.c',
    'cpu/batch-interleave.c',
    'cpu/matmul.c',
    'cpu/pooling-gradient.c',
    'cpu/pooling.c',
    'cpu/scratch.c',
    'cpu/small-gemm.c',
    'cpu/softmax.c',
    'cpu/weight-streaming-conv.c',
    'cpu/thread-pool.c',
    'cpu/gemm-microkernels.c',
    'cpu/optimizers.c',
    'cpu/gemm-microkernels-avx512.c',
    'random.c',
    'reference/batch-norm.c',
    'reference/bias.c',
    'reference/convolution.c',
    'reference/lrn.c',
    'reference/matmul.c',
    'reference/pooling.c',
    'reference/resize.c',
    'reference/softmax.c',
    'window-geometry.c',
  ),
  include_directories: root_include,
  c_args: [
    # Nothing reads errno or the floating-point exception flags, and preserving them would stop the vectorizer at every
    # square root and every conditional. Results are unaffected.
    '-fno-math-errno',
    '-fno-trapping-math',
    # a * b + c may be a fused multiply-add, which rounds once instead of twice.
    '-ffp-contract=fast',
    # Vectors are passed only to inline functions, so no calling convention applies.
    '-Wno-psabi',
  ],
  # The inner loops are written for the vectorizer, which GCC restricts below -O3.
  override_options: get_option('optimization') in ['1', '2'] ? ['optimization=3'] : [],
  dependencies: kernels_deps,
  gnu_symbol_visibility: 'hidden',
)
kernels_dep = declare_dependency(link_with: kernels_lib, include_directories: root_include, dependencies: math_dep)
