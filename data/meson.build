# Compiled into the engine, which reads them with tw_file_read (TW_RESOURCES "...").
engine_resources = gnome.compile_resources(
  'engine-resources',
  'engine.gresource.xml',
  c_name: 'tw_engine',
  extra_args: '--internal',
)

subdir('desktop')
