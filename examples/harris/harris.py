"""Finds the corners in a picture with five passes: python examples/harris/harris.py [PICTURE] [--out marked.png]

camera.png is Lav Varshney's photograph (CC0) from scikit-image, at half its size.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import shdr

HERE = Path(__file__).parent


def find_corners(picture, threshold=2e-5, **options):
    """The (x, y) of each corner, in order, and the response at every pixel. `picture` is float32, from 0 to 1."""
    height, width = picture.shape
    gradients, smooth, measure, peaks = (
        shdr.load(HERE / f"{name}.comp", **options).over(width, height)
        for name in ("gradients", "smooth", "response", "peaks")
    )
    products, scratch = np.zeros((2, height, width, 4), np.float32)
    response = np.zeros_like(picture)
    count, corners = np.zeros(1, np.uint32), np.zeros((picture.size, 2), np.int32)
    pipeline = (
        gradients.bind(picture, products)
        >> smooth.bind(products, scratch, axis=(1, 0))
        >> smooth.bind(scratch, products, axis=(0, 1))
        >> measure.bind(products, response)
        >> peaks.bind(response, count, corners, threshold=threshold)
    )
    pipeline()
    return sorted(map(tuple, corners[: count[0]].tolist())), response


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default=HERE / "camera.png")
    parser.add_argument("--out", help="a copy of the picture, with rings round the corners")
    arguments = parser.parse_args()
    picture = Image.open(arguments.picture).convert("RGB")
    corners, _ = find_corners(np.asarray(picture.convert("L")) / np.float32(255))
    print(f"{len(corners)} corners")
    if arguments.out:
        pen = ImageDraw.Draw(picture)
        for x, y in corners:
            pen.ellipse((x - 3, y - 3, x + 3, y + 3), outline="red")
        picture.save(arguments.out)


if __name__ == "__main__":
    main()
