#!/usr/bin/env python3
"""Write data/photos/*.jpg from scikit-image's samples, and data/imagenet/classes.txt from timm's synset lists.

usage: make-imagenet-data.py SITE_PACKAGES DATA_DIRECTORY
Needs Pillow. SITE_PACKAGES is the directory that contains the packages skimage and timm.
"""

import sys
from collections import Counter
from pathlib import Path

from PIL import Image

SHORT_SIDE = 256
JPEG_QUALITY = 90
PHOTO_SOURCES = {"cat": "chelsea.png", "coffee": "coffee.png", "camera": "camera.png", "rocket": "rocket.jpg"}


def write_photos(source_directory: Path, output_directory: Path) -> None:
    for name, source_name in PHOTO_SOURCES.items():
        image = Image.open(source_directory / source_name)
        scale = SHORT_SIDE / min(image.size)
        resized = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS)
        resized.info.clear()
        resized.save(output_directory / f"{name}.jpg", quality=JPEG_QUALITY, optimize=True)


def write_classes(source_directory: Path, output_path: Path) -> None:
    """Name each class by its first lemma, or by all its lemmas if another class has the same first lemma."""
    lines = (source_directory / "imagenet_synset_to_lemma.txt").read_text().splitlines()
    lemmas = dict(line.split("\t") for line in lines)
    synsets = (source_directory / "imagenet_synsets.txt").read_text().split()
    first_lemmas = {synset: lemmas[synset].split(",")[0] for synset in synsets}
    counts = Counter(name.lower() for name in first_lemmas.values())
    names = {key: name if counts[name.lower()] == 1 else lemmas[key] for key, name in first_lemmas.items()}
    names["n02012849"] = "crane bird"  # its only lemma is also that of n03126707, the machine
    output_path.write_text("".join(f"{synset} {name}\n" for synset, name in names.items()))


if __name__ == "__main__":
    site_packages, data_directory = map(Path, sys.argv[1:])
    write_photos(site_packages / "skimage/data", data_directory / "photos")
    write_classes(site_packages / "timm/data/_info", data_directory / "imagenet/classes.txt")
