# These open the real window on a display of their own, and use it through the X server's test extension.
driver_deps = [support_dep, ui_dep, dependency('gtk4-x11'), dependency('x11'), dependency('xi'), dependency('xtst')]
driver_lib = static_library('test-driver', 'add-layer.c', 'captions.c', 'driver.c', 'open-model.c', 'rows.c', 'scenes.c', dependencies: driver_deps)
driver_dep = declare_dependency(link_with: driver_lib, dependencies: driver_deps)

foreach name : [
  'test-accessibility',
  'test-building',
  'test-desktop',
  'test-editing',
  'test-journeys',
  'test-lessons',
  'test-names',
  'test-weight-history',
  'test-palette',
  'test-photos',
  'test-prediction',
  'test-properties',
  'test-scenes',
  'test-session',
  'test-files',
  'test-focus',
  'test-import',
  'test-imported-weights',
  'test-recovery',
  'test-data',
  'test-debugger',
  'test-stepping',
  'test-tooltips',
  'test-training',
  'test-explanation',
  'test-attribution',
  'test-overrides',
]
  link_args = name == 'test-recovery' ? ['-Wl,--wrap=tw_model_save_cancellable'] : []
  program = executable(name, name + '.c', link_args: link_args, dependencies: driver_dep)
  test(name, with_display, args: program, depends: [catalogs, comma_locale, schema], suite: 'window', kwargs: test_options)
endforeach

program = executable(
  'test-random',
  files('random/actions.c', 'random/nodes.c', 'random/checks.c', 'random/files.c'),
  files('random/test-random.c', 'random/widgets.c', 'random/worker.c'),
  link_args: [
    '-Wl,--wrap=tw_file_dialog_show,--wrap=tw_catalog_entry_download',
    '-Wl,--wrap=gtk_file_filter_add_pixbuf_formats,--wrap=cairo_surface_finish',
  ],
  dependencies: driver_dep,
)
test('test-random', with_display, args: program, depends: schema, suite: 'window', kwargs: test_options)

# The painters need no display.
program = executable('test-figures', 'test-figures.c', dependencies: [support_dep, render_dep])
test('test-figures', program, suite: 'window', kwargs: test_options)

subdir('model')
