# The painters need no GTK, so that exports and their tests work with no display.
paint_sources = files(
  'paint/arrange.c',
  'paint/card-paint.c',
  'paint/export.c',
  'paint/face-paint.c',
  'paint/face.c',
  'paint/maps.c',
  'paint/painter.c',
  'paint/pick.c',
  'paint/planes.c',
  'paint/scale.c',
  'paint/scene-paint.c',
  'paint/scene-values.c',
  'paint/scene.c',
  'paint/sheet.c',
  'paint/theme.c',
)
paint_deps = [engine_dep, dependency('pangocairo'), dependency('cairo-pdf'), dependency('cairo-svg')]
paint_lib = static_library('tensorwalk-paint', paint_sources, dependencies: paint_deps)
paint_dep = declare_dependency(link_with: paint_lib, dependencies: paint_deps)

ui_sources = files(
  'canvas/canvas-drag.c',
  'canvas/canvas-keys.c',
  'canvas/canvas-pointer.c',
  'canvas/canvas-proxies.c',
  'canvas/canvas.c',
  'canvas/level-bar.c',
  'palette/catalogues.c',
  'palette/choice.c',
  'palette/finder.c',
  'palette/offers.c',
  'palette/palette.c',
  'palette/search.c',
  'panes/input-pane.c',
  'panes/maps-pane.c',
  'panes/output-pane.c',
  'state/adding.c',
  'state/arranging.c',
  'state/editor.c',
  'state/input.c',
  'state/saving.c',
  'state/stepper.c',
  'state/steps.c',
  'state/view.c',
  'state/wiring.c',
  'state/workspace.c',
  'stepping/step-bar.c',
  'stepping/timeline.c',
  'widgets/chooser.c',
  'widgets/drawing.c',
  'widgets/pan-zoom.c',
  'window/actions.c',
  'window/edit-actions.c',
  'window/file-actions.c',
  'window/main-window.c',
  'window/search-actions.c',
  'window/session-actions.c',
  'window/view-actions.c',
)
ui_resources = gnome.compile_resources('ui-resources', 'ui.gresource.xml', c_name: 'ui')
ui_deps = [paint_dep, dependency('gtk4', version: '>= 4.8'), dependency('libadwaita-1', version: '>= 1.2')]
ui_lib = static_library('tensorwalk-ui', ui_sources, ui_resources, dependencies: ui_deps)
ui_dep = declare_dependency(link_with: ui_lib, dependencies: ui_deps)
