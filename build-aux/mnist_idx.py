"""Reads and writes gzipped IDX files of 28×28 digits, under the names that MNIST gives them."""

import gzip
import struct
from pathlib import Path
from typing import NamedTuple

IMAGE_SIZE = 28
PIXEL_COUNT = IMAGE_SIZE * IMAGE_SIZE


class Digit(NamedTuple):
    pixels: bytes
    label: int


def _build_paths(directory: Path, split: str) -> tuple[Path, Path]:
    return directory / f"{split}-images-idx3-ubyte.gz", directory / f"{split}-labels-idx1-ubyte.gz"


def _pack_headers(count: int) -> tuple[bytes, bytes]:
    return struct.pack(">4I", 0x803, count, IMAGE_SIZE, IMAGE_SIZE), struct.pack(">2I", 0x801, count)


def read_digits(directory: Path, split: str) -> list[Digit]:
    """The digits of one split, such as "train"."""
    images, labels = (gzip.decompress(path.read_bytes()) for path in _build_paths(directory, split))
    count = len(labels) - 8
    if (images[:16], labels[:8]) != _pack_headers(count) or len(images) != 16 + count * PIXEL_COUNT:
        raise SystemExit(
            f"{directory}: the {split} files do not hold {IMAGE_SIZE}×{IMAGE_SIZE} digits with a label each"
        )
    return [Digit(images[16 + i * PIXEL_COUNT : 16 + (i + 1) * PIXEL_COUNT], labels[8 + i]) for i in range(count)]


def write_digits(directory: Path, split: str, digits: list[Digit]) -> None:
    """The same digits always give the same files."""
    directory.mkdir(parents=True, exist_ok=True)
    bodies = b"".join(digit.pixels for digit in digits), bytes(digit.label for digit in digits)
    for path, header, body in zip(_build_paths(directory, split), _pack_headers(len(digits)), bodies, strict=True):
        path.write_bytes(gzip.compress(header + body, compresslevel=6, mtime=0))
