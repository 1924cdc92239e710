# build-aux/fuzz builds and runs these.
fuzz_lib = static_library(
  'fuzz',
  files(
    'class-seeds.c',
    'data-seeds.c',
    'document-seeds.c',
    'import-seeds.c',
    'lessons.c',
    'libfuzzer.c',
    'mutate-json.c',
    'mutate-protobuf.c',
    'mutate.c',
    'parts.c',
    'targets.c',
    'use-data.c',
    'use-model.c',
    'dictionary.c',
    'wrappers.c',
  ),
  c_args: '-DSOURCE_ROOT="@0@/"'.format(meson.project_source_root()),
  dependencies: support_dep,
)
executable('seeded', 'seeded.c', link_with: fuzz_lib, dependencies: support_dep)

if cc.get_id() == 'clang'
  executable(
    'guided',
    link_whole: fuzz_lib,
    link_args: '-fsanitize=fuzzer',
    dependencies: support_dep,
    build_by_default: false,
  )
endif
