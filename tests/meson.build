# Tests are laid out like the source. Each directory adds its own programs with test_options and test_env.
test_env = environment({
  'G_DEBUG': 'fatal-warnings',
  'G_SLICE': 'always-malloc',
  'G_TEST_BUILDDIR': meson.current_build_dir(),
  'G_TEST_SRCDIR': meson.current_source_dir(),
  'LANGUAGE': 'C',
  'LC_ALL': 'C.UTF-8',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(meson.current_source_dir() / 'lsan.supp'),
  'OCL_ICD_VENDORS': meson.current_build_dir() / 'no-drivers', # only the tests in opencl/ see the machine's GPUs
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  'XDG_STATE_HOME': meson.current_build_dir() / 'state',
})
test_options = {'env': test_env, 'protocol': 'tap', 'timeout': 300}

# A test that opens a window runs as test(name, with_display, args: [program], ...).
with_display = find_program(meson.project_source_root() / 'build-aux' / 'with-display')

subdir('support')
subdir('api')
subdir('app')
subdir('engine')
subdir('kernels')
subdir('ui')
if has_opencl
  subdir('opencl')
endif
subdir('benchmarks')
subdir('fuzz')
subdir('manual')
