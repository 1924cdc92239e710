project(
  'tensorwalk',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  # Meson 1.0 has no "c23". Both supported compilers take "c2x" for the published standard.
  default_options: ['c_std=c2x', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
minimum_compiler_versions = {'gcc': '16', 'clang': '22'}
if cc.get_id() not in minimum_compiler_versions or cc.version().version_compare('<' + minimum_compiler_versions[cc.get_id()])
  error(
    'Tensorwalk is written in C23 and requires GCC 16 or Clang 22, but the C compiler is @0@ @1@.'.format(cc.get_id(), cc.version()),
    'Set CC to one of them (on Debian 12: apt install clang-22, then CC=clang-22), or use build-aux/run, which does so.',
  )
endif

gnome = import('gnome')
i18n = import('i18n')
app_id = 'org.tensorwalk.Tensorwalk'
module_dir = get_option('libdir') / 'tensorwalk'

add_project_arguments(
  '-D_DEFAULT_SOURCE',
  '-DTW_VERSION="@0@"'.format(meson.project_version()),
  '-DTW_APPLICATION_ID="@0@"'.format(app_id),
  '-DG_LOG_DOMAIN="Tensorwalk"',
  '-DGETTEXT_PACKAGE="tensorwalk"',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
  '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
  '-DADW_VERSION_MIN_REQUIRED=ADW_VERSION_1_2',
  '-DADW_VERSION_MAX_ALLOWED=ADW_VERSION_1_2',
  cc.get_supported_arguments(
    # protobuf-c initializes each oneof union with {0}, which since GCC 15 clears only the first member. Its macros
    # expand in our files as well as in the generated ones. Clang always clears the whole union.
    '-fzero-init-padding-bits=unions',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-Wwrite-strings',
    # Tests wait in loops for a callback to set a variable.
    '-Wno-for-loop-analysis',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

# Include paths are relative to the source root, so a file's #include lines show its dependencies.
root_include = include_directories('.')
math_dep = cc.find_library('m')

subdir('data')
subdir('kernels')
subdir('kernels/opencl')
subdir('engine')
subdir('ui')
subdir('app')
subdir('po')
subdir('tests')
