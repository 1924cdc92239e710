<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/tensorwalk/Tensorwalk">
    <file>digits/test-images-idx3-ubyte.gz</file>
    <file>digits/test-labels-idx1-ubyte.gz</file>
    <file>digits/train-images-idx3-ubyte.gz</file>
    <file>digits/train-labels-idx1-ubyte.gz</file>
    <file>examples/autoencoder.json</file>
    <file>examples/by-hand.json</file>
    <file>examples/deep-mnist.json</file>
    <file>examples/lenet.json</file>
    <file>examples/lenet.safetensors</file>
    <file>examples/linear.json</file>
    <file>examples/queue.json</file>
    <file>examples/resnet.json</file>
    <file>examples/small-vgg.json</file>
    <file>examples/toolbox.json</file>
    <file>examples/toolbox.safetensors</file>
    <file>examples/vgg19.json</file>
    <file>imagenet/classes.txt</file>
    <file>lessons/lesson-1.json</file>
    <file>lessons/lesson-2.json</file>
    <file>lessons/lesson-3.json</file>
    <file>lessons/lesson-4.json</file>
    <file>lessons/lesson-5.json</file>
    <file>lessons/lesson-6.json</file>
    <file alias="lessons/lesson-6.safetensors">examples/toolbox.safetensors</file>
    <file>lessons/lesson-7.json</file>
    <file>lessons/lesson-8.json</file>
    <file>lessons/lesson-9.json</file>
    <file>photos/camera.jpg</file>
    <file>photos/cat.jpg</file>
    <file>photos/coffee.jpg</file>
    <file>photos/rocket.jpg</file>
  </gresource>
</gresources>
