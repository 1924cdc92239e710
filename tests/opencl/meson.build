# These need an OpenCL device, and PoCL provides two on the CPU. Compiling CLBlast there takes many seconds, so the
# engine's tests start first and leave PoCL's cache warm for the window's.
opencl_env = test_env
# PoCL's compiler gives its thread an alternate signal stack, which AddressSanitizer would then try to unmap.
opencl_env.set('ASAN_OPTIONS', 'use_sigaltstack=0')
opencl_env.set('OCL_ICD_VENDORS', '/etc/OpenCL/vendors')
opencl_env.set('POCL_DEVICES', 'pthread pthread')
opencl_env.set('TENSORWALK_OPENCL', 'any')
opencl_options = test_options + {'env': opencl_env}

program = executable(
  'test-opencl',
  ['test-opencl.c', 'kernels.c', 'failures.c', 'spy.c'],
  dependencies: support_dep,
)
test('test-opencl', program, suite: 'opencl', priority: 10, kwargs: opencl_options)

program = executable('test-device-chooser', ['test-device-chooser.c', 'spy.c'], dependencies: driver_dep)
test('test-device-chooser', with_display, args: program, depends: schema, suite: 'opencl', priority: -10, kwargs: opencl_options)
