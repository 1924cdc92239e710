"""The peers' side of compare-speed, run by an interpreter that has the peer. It prints one number.

usage: speed_peers.py torch|torch-nhwc|tf NETWORK   images a second in training, on Fashion-MNIST held in memory
       speed_peers.py session                       microseconds for TensorFlow's Session.run of three nodes
       speed_peers.py onnxruntime FILE              milliseconds for one picture
"""

import gzip
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DATA_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")
# ("conv", filters, size, padding) | ("max",) | ("avg",) | ("dense", units) | ("drop",)
NETWORKS: dict[str, list[tuple[Any, ...]]] = {
    "toolbox": [("conv", 6, 5, "VALID"), ("avg",), ("conv", 12, 5, "VALID"), ("avg",)],
    "lenet": [("conv", 6, 5, "SAME"), ("max",), ("conv", 16, 5, "VALID"), ("max",), ("dense", 120), ("dense", 84)],
    "deep-mnist": [("conv", 32, 5, "SAME"), ("max",), ("conv", 64, 5, "SAME"), ("max",), ("dense", 1024), ("drop",)],
    "small-vgg": [
        ("conv", 32, 3, "SAME"),
        ("conv", 32, 3, "SAME"),
        ("max",),
        ("conv", 64, 3, "SAME"),
        ("conv", 64, 3, "SAME"),
        ("max",),
        ("dense", 128),
    ],
}
BATCH_SIZE = 64

Step = Callable[[int], object]


def read_idx(name: str, header_size: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((DATA_DIRECTORY / name).read_bytes()), np.uint8, offset=header_size)


def load_batches() -> list[tuple[NDArray[np.float32], NDArray[np.int64]]]:
    images = read_idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1).astype(np.float32) / np.float32(255)
    labels = read_idx("t10k-labels-idx1-ubyte.gz", 8).astype(np.int64)
    return [(images[i : i + BATCH_SIZE], labels[i : i + BATCH_SIZE]) for i in range(0, 9984, BATCH_SIZE)]


def list_layers(network: str) -> list[tuple[Any, ...]]:
    """The layers of NETWORKS[network], with ("flatten",) before the first dense layer and ("out",) at the end."""
    layers = [*NETWORKS[network], ("out",)]
    first_dense_index = next(index for index, layer in enumerate(layers) if layer[0] in ("dense", "out"))
    layers.insert(first_dense_index, ("flatten",))
    return layers


def create_torch_step(mode: str, network: str) -> Step:
    import torch
    from torch import nn

    activation = nn.Sigmoid if network == "toolbox" else nn.ReLU
    factories: dict[str, Callable[..., list[nn.Module]]] = {
        "conv": lambda filters, size, padding: [
            nn.LazyConv2d(filters, size, padding=size // 2 * (padding == "SAME")),
            activation(),
        ],
        "max": lambda: [nn.MaxPool2d(2)],
        "avg": lambda: [nn.AvgPool2d(2)],
        "flatten": lambda: [nn.Flatten()],
        "dense": lambda units: [nn.LazyLinear(units), activation()],
        "drop": lambda: [nn.Dropout(0.5)],
        "out": lambda: [nn.LazyLinear(10)],
    }
    model = nn.Sequential(
        *(module for kind, *arguments in list_layers(network) for module in factories[kind](*arguments))
    )
    model(torch.zeros(1, 1, 28, 28))
    layout = torch.contiguous_format if mode == "torch" else torch.channels_last
    model = model.to(memory_format=layout)
    if network == "toolbox":
        optimizer = torch.optim.SGD(model.parameters(), 1.0, fused=True)
    else:
        optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

    def compute_loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        if network == "toolbox":
            return ((model(x).sigmoid() - nn.functional.one_hot(y, 10)) ** 2).sum() / (2 * BATCH_SIZE)
        return nn.functional.cross_entropy(model(x), y)

    data = [
        (torch.tensor(x).permute(0, 3, 1, 2).contiguous(memory_format=layout), torch.tensor(y))
        for x, y in load_batches()
    ]

    def step(i: int) -> None:
        optimizer.zero_grad()
        compute_loss(*data[i % len(data)]).backward()
        optimizer.step()

    return step


def create_tensorflow_step(network: str) -> Step:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # up to four times faster, and off by default on AMD
    import tensorflow as tf

    activation = "sigmoid" if network == "toolbox" else "relu"
    layers = tf.keras.layers
    factories: dict[str, Callable[..., object]] = {
        "conv": lambda filters, size, padding: layers.Conv2D(
            filters, size, padding=padding.lower(), activation=activation
        ),
        "max": lambda: layers.MaxPool2D(2),
        "avg": lambda: layers.AvgPool2D(2),
        "flatten": layers.Flatten,
        "dense": lambda units: layers.Dense(units, activation=activation),
        "drop": lambda: layers.Dropout(0.5),
        "out": lambda: layers.Dense(10),
    }
    model = tf.keras.Sequential(
        [layers.Input((28, 28, 1)), *(factories[kind](*arguments) for kind, *arguments in list_layers(network))]
    )
    optimizer = tf.keras.optimizers.SGD(1.0) if network == "toolbox" else tf.keras.optimizers.Adam(1e-3)

    def train_on_batch(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            out = model(x, training=True)
            if network == "toolbox":
                loss = tf.reduce_sum((tf.sigmoid(out) - tf.one_hot(y, 10)) ** 2) / (2 * BATCH_SIZE)
            else:
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, out))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    data = [(tf.constant(x), tf.constant(y)) for x, y in load_batches()]
    compiled_step = tf.function(train_on_batch)
    return lambda i: compiled_step(*data[i % len(data)]).numpy()


def create_session_step() -> Step:
    import tensorflow.compat.v1 as tf

    tf.disable_eager_execution()
    x = tf.placeholder(tf.float32)
    total = x + tf.constant(4.0)
    session = tf.Session()
    return lambda i: session.run(total, {x: 3.0})


def create_onnxruntime_step(path: str) -> Step:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    feeds = {session.get_inputs()[0].name: np.random.rand(1, 3, 224, 224).astype(np.float32)}
    return lambda i: session.run(None, feeds)


def time_step(step: Step) -> float:
    """Seconds: the median of five equal intervals, after a warm-up."""
    for i in range(5):
        step(i)
    step_durations = []
    for _ in range(5):
        start, step_count = time.perf_counter(), 0
        while time.perf_counter() - start < 0.6:
            step(step_count)
            step_count += 1
        step_durations.append((time.perf_counter() - start) / step_count)
    return statistics.median(step_durations)


def main() -> None:
    mode = sys.argv[1]
    if mode == "session":
        print(time_step(create_session_step()) * 1e6)
    elif mode == "onnxruntime":
        print(time_step(create_onnxruntime_step(sys.argv[2])) * 1e3)
    else:
        print(
            BATCH_SIZE
            / time_step(create_tensorflow_step(sys.argv[2]) if mode == "tf" else create_torch_step(mode, sys.argv[2]))
        )


if __name__ == "__main__":
    main()
