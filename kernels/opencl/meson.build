# The driver compiles these when they are first used, so they are embedded as source.
opencl_resources = gnome.compile_resources(
  'opencl-resources',
  'opencl.gresource.xml',
  c_name: 'tw_opencl',
  extra_args: '--internal',
)
