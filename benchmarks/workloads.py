"""The benchmark's workloads: each function in WORKLOADS builds one, with seeded inputs."""

from pathlib import Path

import numpy as np
from workload import Workload, between, cover, normal, zeros

SHADERS = Path(__file__).parent / "shaders"


def _convolution(images: int, side: int, depth: int, features: int, taps: int, margin: int) -> Workload:
    count = images * features * (side + 2 * margin - taps + 1) ** 2
    arrays = {
        "images": normal(images * depth * side * side),
        "filters": normal(features * (depth * taps * taps + 1), seed=1),
        "maps": zeros(count),
    }
    uniforms = {"count": count, "side": side, "depth": depth, "features": features, "taps": taps, "margin": margin}
    return Workload(SHADERS / "convolution.comp", (cover(count, 64), 1, 1), (64, 1, 1), arrays, "maps", uniforms)


def conv1() -> Workload:
    return _convolution(256, 28, 1, 6, 5, 2)


def conv2() -> Workload:
    return _convolution(256, 14, 6, 16, 5, 0)


def pooling() -> Workload:
    count = 1024 * 6 * 14 * 14
    arrays = {"planes": normal(4 * count), "pooled": zeros(count)}
    return Workload(
        SHADERS / "pooling.comp", (cover(count, 64), 1, 1), (64, 1, 1), arrays, "pooled", {"count": count, "side": 28}
    )


def normalise() -> Workload:
    side, channels = 112, 256
    arrays = {
        "tensor": normal(channels * side * side),
        "shifts": normal(channels, seed=1),
        "scales": between(0.5, 0.9, channels),
    }
    return Workload(
        SHADERS / "normalise.comp", (14, 14, 64), (8, 8, 4), arrays, "tensor", {"side": side, "channels": channels}
    )


def resize() -> Workload:
    planes, small, large = 32, 96, 256
    arrays = {"small": normal(planes * small * small), "large": zeros(planes * large * large)}
    defines = {"PLANES": str(planes), "SMALL": str(small), "LARGE": str(large)}
    return Workload(SHADERS / "resize.cl", (large, large // 32, 1), (1, 32, 1), arrays, "large", defines=defines)


def saxpy() -> Workload:
    count = 1 << 23
    arrays = {"x": normal(count), "y": normal(count, seed=1), "z": zeros(count)}
    return Workload(
        SHADERS / "saxpy.comp", (count // 256, 1, 1), (256, 1, 1), arrays, "z", {"count": count, "gain": 1.5}
    )


def matmul() -> Workload:
    n = 512
    arrays = {"a": normal(n * n), "b": normal(n * n, seed=1), "c": zeros(n * n)}
    return Workload(SHADERS / "matmul.comp", (n // 16, n // 16, 1), (16, 16, 1), arrays, "c", {"n": n})


def reduce() -> Workload:
    count = 1 << 22
    arrays = {"values": normal(count), "sums": zeros(count // 256)}
    return Workload(SHADERS / "reduce.comp", (count // 256, 1, 1), (256, 1, 1), arrays, "sums", {"count": count})


def histogram() -> Workload:
    count = 1 << 21
    arrays = {"words": between(0, 2**32 - 1, count, dtype=np.uint32), "bins": zeros(256, dtype=np.uint32)}
    return Workload(SHADERS / "histogram.comp", (128, 1, 1), (256, 1, 1), arrays, "bins", {"count": count}, tolerance=0)


def mandelbrot() -> Workload:
    arrays = {"steps": zeros(1024 * 768, dtype=np.uint32)}
    uniforms = {"width": 1024, "height": 768, "most": 256}
    return Workload(SHADERS / "mandelbrot.comp", (64, 48, 1), (16, 16, 1), arrays, "steps", uniforms, outliers=0.01)


def nbody() -> Workload:
    count = 4096
    arrays = {"bodies": between(0, 4, count, 4), "pulls": zeros(count, 4)}
    return Workload(
        SHADERS / "nbody.comp", (count // 64, 1, 1), (64, 1, 1), arrays, "pulls", {"count": count}, tolerance=5e-3
    )


def options() -> Workload:
    count = 1 << 21
    arrays = {
        "spot": between(5, 30, count),
        "strike": between(1, 100, count, seed=1),
        "years": between(0.25, 10, count, seed=2),
        "price": zeros(count),
    }
    uniforms = {"count": count, "rate": 0.02, "sigma": 0.3}
    return Workload(SHADERS / "options.comp", (count // 128, 1, 1), (128, 1, 1), arrays, "price", uniforms)


def raymarch() -> Workload:
    arrays = {"shade": zeros(960 * 544)}
    return Workload(
        SHADERS / "raymarch.comp",
        (120, 68, 1),
        (8, 8, 1),
        arrays,
        "shade",
        {"width": 960, "height": 544},
        outliers=0.005,
    )


def blur() -> Workload:
    arrays = {"source": between(0, 256, 720, 1280, 4, dtype=np.uint8), "target": zeros(720, 1280, 4, dtype=np.uint8)}
    return Workload(SHADERS / "blur.comp", (80, 45, 1), (16, 16, 1), arrays, "target", {"radius": 2}, tolerance=0.02)


def stencil() -> Workload:
    side = 1536
    arrays = {"before": normal(side * side), "after": zeros(side * side)}
    return Workload(SHADERS / "stencil.comp", (side // 16, side // 16, 1), (16, 16, 1), arrays, "after", {"side": side})


def _words(count: int, below: int = 2**32 - 1) -> np.ndarray:
    return between(0, below, count, dtype=np.uint32)


def scan() -> Workload:
    count = 1 << 21
    arrays = {"values": _words(count, 1000), "sums": zeros(count, dtype=np.uint32)}
    return Workload(SHADERS / "scan.comp", (count // 256, 1, 1), (256, 1, 1), arrays, "sums", tolerance=0)


def sort() -> Workload:
    count = 1 << 19
    arrays = {"keys": _words(count), "sorted": zeros(count, dtype=np.uint32)}
    return Workload(SHADERS / "sort.comp", (count // 256, 1, 1), (256, 1, 1), arrays, "sorted", tolerance=0)


def sparse() -> Workload:
    rows = 1 << 17
    starts = np.cumsum(np.concatenate([[0], 8 + _words(rows, 17)]), dtype=np.uint32)
    filled = int(starts[-1])
    arrays = {
        "starts": starts,
        "columns": _words(filled, rows),
        "entries": normal(filled),
        "x": normal(rows, seed=1),
        "y": zeros(rows),
    }
    return Workload(SHADERS / "sparse.comp", (rows // 64, 1, 1), (64, 1, 1), arrays, "y")


def hashing() -> Workload:
    count = 1 << 20
    arrays = {"seeds": _words(count), "digests": zeros(count, dtype=np.uint32)}
    return Workload(
        SHADERS / "hash.comp", (count // 128, 1, 1), (128, 1, 1), arrays, "digests", {"rounds": 64}, tolerance=0
    )


def transpose() -> Workload:
    side = 1600
    arrays = {"source": normal(side * side), "target": zeros(side * side)}
    return Workload(
        SHADERS / "transpose.comp", (side // 16, side // 16, 1), (16, 16, 1), arrays, "target", {"side": side}
    )


def softmax() -> Workload:
    rows, columns = 2048, 1000
    arrays = {"scores": normal(rows * columns), "weights": zeros(rows * columns)}
    return Workload(SHADERS / "softmax.comp", (rows, 1, 1), (64, 1, 1), arrays, "weights", {"columns": columns})


def dense() -> Workload:
    rows, columns = 4096, 1000
    arrays = {"weights": normal(rows * columns), "x": normal(columns, seed=1), "y": zeros(rows)}
    return Workload(SHADERS / "dense.comp", (rows // 64, 1, 1), (64, 1, 1), arrays, "y", {"columns": columns})


def quantised() -> Workload:
    rows, count = 4096, 128
    blocks = between(-128, 128, rows * count, 18, dtype=np.int8)
    blocks[:, :2] = between(0.01, 0.02, rows * count, 1, dtype=np.float16).view(np.int8)
    arrays = {"blocks": blocks.ravel(), "x": normal(32 * count), "y": zeros(rows)}
    return Workload(
        SHADERS / "quantised.cl", (rows // 64, 1, 1), (64, 1, 1), arrays, "y", defines={"BLOCKS": str(count)}
    )


def lens() -> Workload:
    # No dark texels: llvmpipe filters in 8 bits, up to two levels off, which is beyond a relative tolerance near black.
    arrays = {"scene": between(64, 256, 720, 1280, 4, dtype=np.uint8), "color": zeros(720, 1280, 4, dtype=np.uint8)}
    return Workload(
        SHADERS / "lens.frag", (1280, 720, 1), (1, 1, 1), arrays, "color", {"strength": 0.3}, tolerance=0.05
    )


def gram() -> Workload:
    count, length = 512, 400
    arrays = {"rows": normal(count * length), "products": zeros(count * count)}
    defines = {"COUNT": str(count), "LENGTH": str(length)}
    return Workload(SHADERS / "gram.cl", (count // 32, count // 8, 1), (32, 8, 1), arrays, "products", defines=defines)


def frontier() -> Workload:
    count = 1 << 19
    starts = between(1, 12, count + 1, dtype=np.int32).cumsum(dtype=np.int32)
    arrays = {
        "starts": starts,
        "edges": between(0, count, starts[-1], seed=1, dtype=np.int32),
        "levels": between(0, 3, count, seed=2, dtype=np.int32),
        "reached": zeros(count, dtype=np.int32),
    }
    return Workload(SHADERS / "frontier.cl", (count // 64, 1, 1), (64, 1, 1), arrays, "reached")


def intervals() -> Workload:
    leaves, count = 1 << 14, 1 << 16
    lows, highs = zeros(2 * leaves), zeros(2 * leaves)
    lows[leaves:] = np.sort(between(0, 1, leaves))
    highs[leaves:] = lows[leaves:] + between(0, 6 / leaves, leaves, seed=1)
    for node in range(leaves - 1, 0, -1):
        lows[node], highs[node] = lows[2 * node], highs[2 * node : 2 * node + 2].max()
    arrays = {
        "lows": lows,
        "highs": highs,
        "points": between(0, 1, count, seed=2),
        "counts": zeros(count, dtype=np.int32),
    }
    defines = {"LEAVES": str(leaves)}
    return Workload(SHADERS / "intervals.cl", (count // 64, 1, 1), (64, 1, 1), arrays, "counts", defines=defines)


def scatter() -> Workload:
    count = 1 << 21
    keys = between(0, 256, count, dtype=np.uint8)
    sizes = np.bincount(keys)
    starts, places = sizes.cumsum() - sizes, keys.argsort(kind="stable").argsort()
    arrays = {
        "keys": keys,
        "ranks": (places - starts[keys]).astype(np.int32),
        "starts": starts.astype(np.int32),
        "values": normal(count),
        "sorted": zeros(count),
    }
    return Workload(SHADERS / "scatter.cl", (count // 64, 1, 1), (64, 1, 1), arrays, "sorted", tolerance=0)


def recurrence() -> Workload:
    rows, length = 2048, 1024
    arrays = {"lower": between(0, 0.5, rows * length), "given": normal(rows * length), "solved": zeros(rows * length)}
    defines = {"LENGTH": str(length)}
    return Workload(SHADERS / "recurrence.cl", (rows // 64, 1, 1), (64, 1, 1), arrays, "solved", defines=defines)


def smear() -> Workload:
    width, height, taps = 1280, 720, 15
    arrays = {
        "picture": normal(height * (width + taps) * 4),
        "weights": between(0, 1, taps, seed=1),
        "smeared": zeros(height * width * 4),
    }
    defines = {"TAPS": str(taps)}
    return Workload(SHADERS / "smear.cl", (width // 64, height, 1), (64, 1, 1), arrays, "smeared", defines=defines)


def commonest() -> Workload:
    width, height = 512, 256
    arrays = {
        "grey": between(0, 256, (height + 6) * (width + 6), dtype=np.uint8),
        "modes": zeros(height * width, dtype=np.int32),
    }
    return Workload(SHADERS / "commonest.cl", (width // 64, height, 1), (64, 1, 1), arrays, "modes")


def tiles() -> Workload:
    side = 512
    arrays = {"a": normal(side * side), "b": normal(side * side, seed=1), "product": zeros(side * side)}
    groups = (side // 64, side // 64, 1)
    return Workload(SHADERS / "tiles.cl", groups, (16, 8, 1), arrays, "product", defines={"SIDE": str(side)})


def glow() -> Workload:
    arrays = {"scene": between(64, 256, 480, 640, 4, dtype=np.uint8), "color": zeros(480, 640, 4, dtype=np.uint8)}
    return Workload(SHADERS / "glow.frag", (640, 480, 1), (1, 1, 1), arrays, "color", {"gamma": 2.2}, tolerance=0.05)


def corners() -> Workload:
    scene = between(64, 256, 90, 160, 4, dtype=np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    arrays = {"scene": scene, "color": zeros(720, 1280, 4, dtype=np.uint8)}
    return Workload(SHADERS / "corners.frag", (1280, 720, 1), (1, 1, 1), arrays, "color", tolerance=0.05)


WORKLOADS = [
    conv1,
    conv2,
    pooling,
    normalise,
    resize,
    saxpy,
    matmul,
    reduce,
    histogram,
    mandelbrot,
    nbody,
    options,
    raymarch,
    blur,
    stencil,
    scan,
    sort,
    sparse,
    hashing,
    transpose,
    softmax,
    dense,
    quantised,
    lens,
    gram,
    frontier,
    intervals,
    scatter,
    recurrence,
    smear,
    commonest,
    tiles,
    glow,
    corners,
]
