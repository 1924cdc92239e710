engine_include = [root_include, include_directories('include')]
engine_deps = [
  kernels_dep,
  cc.find_library('csv', has_headers: 'csv.h'),
  dependency('gdk-pixbuf-2.0'),
  dependency('gio-2.0', version: '>= 2.74'),
  dependency('jansson', version: '>= 2.14'),
  dependency('libarchive'),
  dependency('libisal'),
  dependency('libprotobuf-c'),
  dependency('snappy'),
]
engine_sources = [engine_resources]
protobuf_targets = [] # each generates a .c and a .h file

subdir('api')
subdir('core')
subdir('datasets')
subdir('debugger')
subdir('devices')
subdir('document')
subdir('editing')
subdir('evidence')
subdir('explain')
subdir('graph')
subdir('interactive')
subdir('interop')
subdir('io')
subdir('layers')
subdir('lessons')
subdir('lowering')
subdir('model')
subdir('ops')
subdir('resources')
subdir('runtime')
subdir('training')

# The program and the tests link this archive and see every header. Library users get only include/.
engine_lib = static_library(
  'tensorwalk-engine',
  engine_sources,
  protobuf_targets,
  include_directories: engine_include,
  dependencies: engine_deps,
  gnu_symbol_visibility: 'hidden',
)
protobuf_headers = []
foreach target : protobuf_targets
  protobuf_headers += target[1]
endforeach
engine_dep = declare_dependency(
  link_with: engine_lib,
  sources: protobuf_headers,
  include_directories: engine_include,
  dependencies: engine_deps,
)

# A separate library, so that libtensorwalk does not load libsoup and its dependencies.
download_lib = static_library('tensorwalk-download', download_sources, dependencies: [engine_dep, dependency('libsoup-3.0')])
download_dep = declare_dependency(link_with: download_lib, dependencies: [engine_dep, dependency('libsoup-3.0')])

# libtensorwalk. Its ABI is only extended, so the major version is constant.
exports_map = meson.current_source_dir() / 'exports.map'
libtensorwalk = shared_library(
  'tensorwalk',
  version: '0.1.0',
  link_whole: engine_lib,
  dependencies: engine_deps,
  # GCC exports multiversioned functions regardless of their visibility.
  link_args: ['-Wl,--version-script=' + exports_map, '-Wl,--exclude-libs=libtensorwalk-kernels.a'],
  link_depends: exports_map,
  install: true,
)
libtensorwalk_dep = declare_dependency(
  link_with: libtensorwalk,
  include_directories: include_directories('include'),
  dependencies: dependency('gio-2.0'),
)
install_subdir('include/tensorwalk', install_dir: get_option('includedir'), install_tag: 'devel')

# The library is passed as flags; otherwise meson would list its private dependencies in the pkg-config file.
import('pkgconfig').generate(
  name: 'Tensorwalk',
  filebase: 'tensorwalk',
  description: 'Dataflow graphs and sessions in the manner of TensorFlow 1',
  libraries: ['-L${libdir}', '-ltensorwalk'],
  requires: 'gio-2.0',
)
