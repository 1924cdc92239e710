<?xml version="1.0" encoding="UTF-8"?>
<schemalist gettext-domain="tensorwalk">
  <schema id="org.tensorwalk.Tensorwalk" path="/org/tensorwalk/Tensorwalk/">
    <key name="style" type="s">
      <choices>
        <choice value="system"/>
        <choice value="light"/>
        <choice value="dark"/>
      </choices>
      <default>"system"</default>
      <summary>Style</summary>
    </key>
    <key name="language" type="s">
      <choices>
        <choice value="system"/>
        <choice value="en"/>
        <choice value="zh_CN"/>
        <choice value="zh_TW"/>
      </choices>
      <default>"system"</default>
      <summary>Language</summary>
    </key>
    <key name="threads" type="i">
      <range min="0" max="1024"/>
      <default>0</default>
      <summary>Number of compute threads, or 0 for one per core</summary>
    </key>
    <key name="memory" type="i">
      <range min="0" max="2147483647"/>
      <default>0</default>
      <summary>Memory limit for tensors in MiB, or 0 for half of RAM</summary>
    </key>
    <key name="window-size" type="(ii)">
      <default>(1440, 900)</default>
      <summary>The window’s width and height</summary>
    </key>
    <key name="window-maximized" type="b">
      <default>false</default>
      <summary>Whether the window is maximized</summary>
    </key>
    <key name="canvas-height" type="i">
      <default>-1</default>
      <summary>The height of the canvas, or -1 to let the window choose</summary>
    </key>
    <key name="pane" type="s">
      <default>"maps"</default>
      <summary>The pane that is shown under the canvas</summary>
    </key>
  </schema>
</schemalist>
