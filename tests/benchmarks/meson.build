# meson test -C build --benchmark -v prints the measurements. No test fails on a timing.
foreach name : [
  'canvas',
  'drawing',
  'live-training',
  'startup',
]
  program = executable('benchmark-' + name, name + '.c', dependencies: driver_dep)
  benchmark(name, with_display, args: program, env: test_env, timeout: 300)
endforeach

benchmark('hover', executable('benchmark-pointing', 'hover.c', dependencies: [support_dep, render_dep]))

foreach name : [
  'inference',
  'training',
]
  benchmark(name, executable('benchmark-' + name, name + '.c', dependencies: support_dep), timeout: 300)
endforeach

scaling_sources = files('scaling/engine.c', 'scaling/main.c', 'scaling/networks.c', 'scaling/window.c')
program = executable('benchmark-scaling', scaling_sources, dependencies: driver_dep)
benchmark('scaling', with_display, args: program, env: test_env, timeout: 600)

program = executable(
  'benchmark-long-training',
  'long-training.c',
  c_args: '-DPROGRAM="@0@"'.format(tensorwalk.full_path()),
  dependencies: driver_dep,
)
benchmark('long-training', with_display, args: program, depends: tensorwalk, env: test_env, timeout: 1800)
