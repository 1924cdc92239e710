#!/usr/bin/env python3
"""Copies MNIST without the bundled test digits, which all come from its training split.

A network trained on the copy has seen none of the digits that Tensorwalk tests it on.
"""

import argparse
from pathlib import Path

import mnist_idx

BUNDLED_DIGITS_DIRECTORY = Path(__file__).resolve().parent.parent / "data" / "digits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", type=Path, help="a directory with MNIST's four gzipped files")
    parser.add_argument("out", type=Path, help="the output directory")
    options = parser.parse_args()
    if options.out.resolve() == options.mnist.resolve():
        parser.error("out must differ from mnist")

    held_out = {digit.pixels for digit in mnist_idx.read_digits(BUNDLED_DIGITS_DIRECTORY, "test")}
    train = mnist_idx.read_digits(options.mnist, "train")
    kept = [digit for digit in train if digit.pixels not in held_out]
    removed_count = len(train) - len(kept)
    if removed_count != len(held_out):
        raise SystemExit(
            f"{options.mnist}: expected to find the {len(held_out)} bundled test digits, found {removed_count}"
        )
    mnist_idx.write_digits(options.out, "train", kept)
    mnist_idx.write_digits(options.out, "t10k", mnist_idx.read_digits(options.mnist, "t10k"))
    print(f"{options.out}: {len(kept)} digits to train, {removed_count} removed")


if __name__ == "__main__":
    main()
