# These tests use only the public headers and the shared library.
foreach name : [
  'test-graphs',
  'test-threads',
  'test-variables',
]
  program = executable(name, name + '.c', 'checks.c', dependencies: [libtensorwalk_dep, math_dep])
  test('api/' + name, program, suite: 'api', kwargs: test_options)
endforeach

# A program that loads a sanitized library has to be sanitized too.
sanitizers = get_option('b_sanitize') == 'none' ? [] : ['-fsanitize=' + get_option('b_sanitize')]
test(
  'api/test-install',
  find_program('test-install'),
  args: [meson.project_source_root(), meson.project_build_root(), cc.cmd_array(), sanitizers],
  depends: libtensorwalk,
  suite: 'api',
  kwargs: test_options,
)
