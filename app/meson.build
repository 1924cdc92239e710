app_sources = files(
  'application.c',
  'commands/checkpoint.c',
  'commands/command.c',
  'commands/console.c',
  'commands/convert.c',
  'commands/dataset-option.c',
  'commands/devices.c',
  'commands/download.c',
  'commands/eval.c',
  'commands/explain.c',
  'commands/feed-option.c',
  'commands/info.c',
  'commands/install-paths.c',
  'commands/maps.c',
  'commands/model-loader.c',
  'commands/mpi-launch.c',
  'commands/ops.c',
  'commands/predict.c',
  'commands/preprocessing-options.c',
  'commands/progress.c',
  'commands/registry.c',
  'commands/run.c',
  'commands/train-loop.c',
  'commands/train.c',
  'commands/walk.c',
  'main.c',
)

tensorwalk = executable(
  'tensorwalk',
  app_sources,
  schema, # so that building the program alone is enough to open its window
  c_args: [
    '-DTW_PREFIX="@0@"'.format(get_option('prefix')),
    '-DTW_BINDIR="@0@"'.format(get_option('bindir')),
    '-DTW_LOCALEDIR="@0@"'.format(get_option('localedir')),
    '-DTW_MODULEDIR="@0@"'.format(module_dir),
  ],
  dependencies: [download_dep, ui_dep],
  install: true,
)

command_help = custom_target(
  'command-help',
  output: ['tensorwalk.1', 'tensorwalk.bash'],
  command: [find_program('../build-aux/describe-commands.py'), tensorwalk, '@OUTPUT@'],
  install: true,
  install_dir: [get_option('mandir') / 'man1', get_option('datadir') / 'bash-completion' / 'completions'],
)

mpi_dep = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
if mpi_dep.found()
  mpi_module = shared_module(
    'tensorwalk-mpi',
    'mpi-module.c',
    name_prefix: '',
    dependencies: [mpi_dep, dependency('gio-2.0')],
    include_directories: engine_include,
    install: true,
    install_dir: module_dir,
  )
endif
