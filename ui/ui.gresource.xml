<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tensorwalk/Tensorwalk/ui">
    <file>canvas/menus.ui</file>
    <file>datasets/dataset-list.ui</file>
    <file>datasets/dataset-summary.ui</file>
    <file>datasets/dataset-window.ui</file>
    <file>datasets/preprocessing-page.ui</file>
    <file>widgets/debug-menus.ui</file>
    <file>debugger/op-page.ui</file>
    <file>debugger/op-reference-window.ui</file>
    <file>debugger/override-bar.ui</file>
    <file>explanation/explanation-pane.ui</file>
    <file>feature-maps/feature-map-page.ui</file>
    <file>feature-maps/input-pane.ui</file>
    <file>files/gallery-tile.ui</file>
    <file>files/gallery.ui</file>
    <file>lessons/lesson-bar.ui</file>
    <file>lessons/menus.ui</file>
    <file>problems/problems-pane.ui</file>
    <file>properties/prediction-pane.ui</file>
    <file>properties/properties-pane.ui</file>
    <file>properties/tensor-info-pane.ui</file>
    <file>stepping/device-chooser.ui</file>
    <file>stepping/step-bar.ui</file>
    <file>style.css</file>
    <file>training/batch-pane.ui</file>
    <file>training/diagnosis-banner.ui</file>
    <file>training/training-pane.ui</file>
    <file>training/weights-pane.ui</file>
    <file>widgets/search-list.ui</file>
    <file>window/main-window.ui</file>
  </gresource>
  <gresource prefix="/org/tensorwalk/Tensorwalk/icons/scalable/apps">
    <file alias="org.tensorwalk.Tensorwalk.svg">icon.svg</file>
  </gresource>
</gresources>
