<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tensorwalk/Tensorwalk/kernels/opencl">
    <file>arguments.h</file>
    <file>elementwise.cl</file>
    <file>random.cl</file>
    <file>softmax.cl</file>
    <file>reduction.cl</file>
    <file>optimizers.cl</file>
    <file>conv-pool.cl</file>
  </gresource>
</gresources>
