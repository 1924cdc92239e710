datadir = get_option('datadir')

# Like i18n.merge_file(), except that the output is rebuilt when a catalog changes.
po_dir = meson.project_source_root() / 'po'
translate = [find_program('msgfmt'), '--template', '@INPUT@', '-d', po_dir, '-o', '@OUTPUT@']
po_files = [po_dir / 'LINGUAS']
foreach line : import('fs').read(po_dir / 'LINGUAS').strip().split('\n')
  if not line.startswith('#')
    po_files += po_dir / line + '.po'
  endif
endforeach

# Exec uses the program's absolute path, since the prefix may not be on PATH.
desktop_file = custom_target(
  input: configure_file(
    input: app_id + '.desktop.in',
    output: app_id + '.desktop.in',
    configuration: {'PROGRAM': get_option('prefix') / get_option('bindir') / 'tensorwalk'},
  ),
  output: app_id + '.desktop',
  command: translate + '--desktop',
  depend_files: po_files,
  install: true,
  install_dir: datadir / 'applications',
)
metainfo_file = custom_target(
  input: app_id + '.metainfo.xml.in',
  output: app_id + '.metainfo.xml',
  command: translate + '--xml',
  depend_files: po_files,
  install: true,
  install_dir: datadir / 'metainfo',
)
mime_file = custom_target(
  input: app_id + '.mime.xml.in',
  output: app_id + '.xml',
  command: translate + '--xml',
  depend_files: po_files,
  install: true,
  install_dir: datadir / 'mime' / 'packages',
)

install_data('../../ui/icon.svg', rename: app_id + '.svg', install_dir: datadir / 'icons' / 'hicolor' / 'scalable' / 'apps')
install_data(app_id + '-symbolic.svg', install_dir: datadir / 'icons' / 'hicolor' / 'symbolic' / 'apps')

# The program reads a private compiled schema, which it finds under any prefix. The standard copy is for the gsettings tool.
schema = custom_target(
  'schema',
  input: app_id + '.gschema.xml',
  output: 'gschemas.compiled',
  command: [find_program('glib-compile-schemas'), '--strict', '--targetdir', '@OUTDIR@', meson.current_source_dir()],
  install: true,
  install_dir: module_dir,
)
install_data(app_id + '.gschema.xml', install_dir: datadir / 'glib-2.0' / 'schemas')

gnome.post_install(
  glib_compile_schemas: true,
  gtk_update_icon_cache: true,
  update_desktop_database: true,
  update_mime_database: true,
)
