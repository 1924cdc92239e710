# This compiles and installs the catalogs. build-aux/update-translations updates them.
catalogs = i18n.gettext('tensorwalk')[0]

# "ninja -C build po/tensorwalk.pot", for translators' tools. The script finds the sources, examples and lessons itself.
custom_target(
  'template',
  output: 'tensorwalk.pot',
  command: [find_program('../build-aux/make-template'), '@OUTPUT@'],
  build_always_stale: true,
)
