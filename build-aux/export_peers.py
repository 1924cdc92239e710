"""One peer's part of check-exports, run by that peer's interpreter: export_peers.py PEER PROGRAM DIRECTORY MODEL...

ONNX Runtime comes first. The inputs and outputs of its file say what to ask of "tensorwalk run", whose answers are kept
for the other peers.
"""

import io
import json
import logging
import os
import re
import runpy
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of the largest expected value, or of 1 if that is smaller.
TOLERANCE = 1e-4
# Sizes for dynamic axes. They differ, so that a shape identifies its channel axis.
DYNAMIC_SIZES = {4: (3, 45, 38, 41)}

Array = NDArray[Any]
Tensors = dict[str, Array]


@dataclass
class Case:
    program: str
    model: str
    directory: Path

    def run_command(self, *arguments: str | Path) -> str:
        process = subprocess.run([self.program, *arguments], capture_output=True, text=True, check=False)
        if process.returncode != 0:
            raise RuntimeError(process.stderr.strip())
        return process.stdout

    def export(self, name: str, *options: str) -> Path:
        process = subprocess.run(
            [self.program, "convert", self.model, self.directory / name, *options],
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode != 0:
            raise RuntimeError(process.stderr.strip())
        (self.directory / "notices.txt").write_text(process.stderr)
        return self.directory / name

    def load(self, name: str) -> Tensors:
        names = json.loads((self.directory / f"{name}.json").read_text())
        return {item: np.load(self.directory / f"{name}-{i}.npy") for i, item in enumerate(names)}

    def save(self, name: str, tensors: Tensors) -> list[Path]:
        (self.directory / f"{name}.json").write_text(json.dumps(list(tensors)))
        paths = [self.directory / f"{name}-{i}.npy" for i in range(len(tensors))]
        for path, tensor in zip(paths, tensors.values(), strict=True):
            np.save(path, tensor)
        return paths

    def record_expected(self, inputs: Tensors, outputs: list[str]) -> None:
        """Runs the model itself, with the settings that its export has fixed and its variables as they start."""
        feeds = [f"--feed={name}=@{path}" for name, path in zip(inputs, self.save("inputs", inputs), strict=True)]
        settings = re.findall(r"(\S+) is fixed at (\S+),", (self.directory / "notices.txt").read_text())
        feeds += [f"--feed={name}={value}" for name, value in settings]
        ops = {node["name"] for node in json.loads(self.run_command("info", self.model, "--json"))["nodes"]}
        fetches = [f"--fetch={name}:0" if name in ops and not self.is_onnx else f"--fetch={name}" for name in outputs]
        start = ["--fetch=init", "--then"] if self.model == "linear" else []
        response = json.loads(self.run_command("run", self.model, "--json", *start, *feeds, *fetches).splitlines()[-1])
        values = [np.array(item["values"], item["dtype"]).reshape(item["shape"]) for item in response["results"]]
        self.save("outputs", dict(zip(outputs, values, strict=True)))

    @property
    def is_onnx(self) -> bool:
        return ".onnx" in Path(self.model).suffixes


def compute_max_error(actual: list[Array], expected: list[Array]) -> float:
    errors = []
    for expected_value, actual_value in zip(expected, actual, strict=True):
        if expected_value.shape != actual_value.shape:
            raise RuntimeError(f"the shape is {actual_value.shape} instead of {expected_value.shape}")
        errors.append(
            np.abs(actual_value.astype(np.float64) - expected_value).max() / max(1, np.abs(expected_value).max())
        )
    return float(np.max(errors))


def transpose_if(tensor: Array, axes: tuple[int, ...], condition: bool) -> Array:
    return np.ascontiguousarray(tensor.transpose(axes)) if condition and tensor.ndim == 4 else tensor


def check_onnx(case: Case) -> float:
    import onnx
    import onnxruntime

    path = case.export("network.onnx")
    graph = onnx.load(path).graph
    if all(value_info.type.tensor_type.HasField("shape") for value_info in [*graph.input, *graph.output]):
        onnx.checker.check_model(path, full_check=True)

    random = np.random.default_rng(0)
    inputs = {}
    for value_info in graph.input:
        sizes = [size.dim_value for size in value_info.type.tensor_type.shape.dim]
        shape = [
            size or default_size
            for size, default_size in zip(sizes, DYNAMIC_SIZES.get(len(sizes), [3] * len(sizes)), strict=True)
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value_info.type.tensor_type.elem_type)
        inputs[value_info.name] = random.random(shape).astype(dtype)
    case.record_expected(inputs, [value_info.name for value_info in graph.output])

    expected = case.load("outputs")
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return compute_max_error(session.run(list(expected), inputs), list(expected.values()))


def check_graphdef(case: Case) -> float:
    import tensorflow as tf

    graph_def = tf.compat.v1.GraphDef.FromString(case.export("network.pb").read_bytes())
    renamed = dict(re.findall("name “(.*)”, so it is written as “(.*)”", (case.directory / "notices.txt").read_text()))
    expected = case.load("outputs")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        feeds = {f"{renamed.get(name, name)}:0": value for name, value in case.load("inputs").items()}
        actual = session.run([f"{renamed.get(name, name)}:0" for name in expected], feeds)
    return compute_max_error(actual, list(expected.values()))


def check_keras(case: Case) -> float:
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    model = runpy.run_path(str(case.export("for_keras.py", "--framework", "keras")))["load_model"]()

    def convert_to_keras_layout(tensors: Tensors, shapes: list[tuple[int | None, ...]]) -> list[Array]:
        """An ONNX model's feature maps are channels-last in Keras. Its other tensors keep their layout."""
        return [
            transpose_if(
                tensor,
                (0, 2, 3, 1),
                case.is_onnx and any(a not in (None, b) for a, b in zip(shape, tensor.shape, strict=False)),
            )
            for tensor, shape in zip(tensors.values(), shapes, strict=True)
        ]

    inputs = convert_to_keras_layout(case.load("inputs"), [value_info.shape for value_info in model.inputs])
    actual = model.predict_on_batch(inputs if len(inputs) > 1 else inputs[0])
    actual = list(actual) if len(model.outputs) > 1 else [actual]
    return compute_max_error(actual, convert_to_keras_layout(case.load("outputs"), [item.shape for item in actual]))


def check_pytorch(case: Case) -> float:
    import torch

    def convert_to_torch_layout(tensors: Tensors) -> list[Array]:
        return [transpose_if(tensor, (0, 3, 1, 2), not case.is_onnx) for tensor in tensors.values()]

    model = runpy.run_path(str(case.export("for_pytorch.py", "--framework", "pytorch")))["load_model"]()
    with torch.no_grad():
        actual = model(*map(torch.from_numpy, convert_to_torch_layout(case.load("inputs"))))
    actual = actual if isinstance(actual, tuple) else (actual,)
    return compute_max_error([item.numpy() for item in actual], convert_to_torch_layout(case.load("outputs")))


def check_tensorboard(case: Case) -> float:
    """A training log must have the metrics that train printed, and the weights that it saved."""
    from PIL import Image
    from tensorboard.backend.event_processing import event_accumulator

    trained, log = case.directory / "logged.twalk", case.directory / "log"
    output = case.run_command("train", case.model, "--steps", "20", "--json", "--logdir", log, "--out", trained)
    last = json.loads(output.splitlines()[-1])
    case.run_command("run", trained, "--fetch", "conv1/kernel", "--save", case.directory / "kernel.npz")
    (kernel,) = np.load(case.directory / "kernel.npz").values()

    events = event_accumulator.EventAccumulator(str(log), event_accumulator.STORE_EVERYTHING_SIZE_GUIDANCE).Reload()
    image = events.Images(next(tag for tag in events.Tags()["images"] if "conv1" in tag))[-1]
    if Image.open(io.BytesIO(image.encoded_image_string)).convert("RGB").size != (image.width, image.height):
        raise RuntimeError("a feature map image does not have its declared size")
    if not {"Conv2D", "Conv2DBackpropFilter", "ApplyAdam"} <= {node.op for node in events.Graph().node}:
        raise RuntimeError("the logged graph is missing its layers, gradients or updates")

    histogram = events.Histograms("weights/conv1/kernel")[-1].histogram_value
    pairs = [
        (np.mean([item.value for item in events.Scalars("train/loss")]), last["loss"]),
        (events.Scalars("test/accuracy")[-1].value, last["test_accuracy"]),
        (histogram.min, kernel.min()),
        (histogram.max, kernel.max()),
        (histogram.sum, kernel.sum()),
        (sum(histogram.bucket), kernel.size),
    ]
    return compute_max_error(
        [np.array(actual_value) for actual_value, _ in pairs], [np.array(expected_value) for _, expected_value in pairs]
    )


CHECKS: dict[str, dict[str, Callable[[Case], float]]] = {
    "onnx": {"ONNX Runtime": check_onnx},
    "tensorflow": {"TensorFlow": check_graphdef, "Keras": check_keras},
    "pytorch": {"PyTorch": check_pytorch},
    "tensorboard": {"TensorBoard": check_tensorboard},
}


def run_check(title: str, check: Callable[[Case], float], case: Case) -> bool:
    case.directory.mkdir(exist_ok=True)
    try:
        error = check(case)
        passed, outcome = error <= TOLERANCE, f"{error:.1e}"
    except Exception as exception:  # any exception from a peer means that it rejects the file
        passed, outcome = False, f"{type(exception).__name__}: {exception}"
    print(f"{'ok' if passed else 'FAILED':7}{title:14}{Path(case.model).name:36}{outcome}", flush=True)
    return passed


def main() -> int:
    peer, program, directory, *models = sys.argv[1:]
    os.environ.update(LANGUAGE="en", TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")
    if peer == "tensorboard":
        models = ["lenet"]
    cases = [Case(program, model, Path(directory) / f"{i}-{Path(model).name}") for i, model in enumerate(models)]
    results = [run_check(title, check, case) for title, check in CHECKS[peer].items() for case in cases]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
