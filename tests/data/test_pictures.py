import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from shdr.tools.data import DataError
from shdr.tools.data.files import save
from shdr.tools.data.pictures import openimageio, read_picture, storage_of, write_pictures
from shdr.tools.data.pictures.pixels import rescaled, with_channels

RGB = np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [51, 51, 51], [255, 255, 255]]])


needs_extra = pytest.mark.skipif(not openimageio.is_installed(), reason="needs shdr[pictures]")


def png(width, height, depth, rows, colours=2, *extra):
    """A file of a kind that Pillow cannot write."""
    header = b"IHDR" + struct.pack(">2I5B", width, height, depth, colours, 0, 0, 0)
    chunks = [header, *extra, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_a_palette_gives_its_colours(tmp_path):
    Image.fromarray(RGB).quantize(8).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png", print).tolist() == RGB.tolist()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_rotated_picture_is_turned_upright(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: show it turned clockwise
    Image.fromarray(np.rot90(RGB)).save(tmp_path / name, exif=exif)
    assert read_picture(tmp_path / name, print).tolist() == RGB.tolist()


def test_sixteen_bit_colour_keeps_its_low_bytes(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1, 1, 16, b"\0" + struct.pack(">3H", 1, 0x1234, 65535)))
    assert read_picture(tmp_path / "a.png", print).tolist() == [[[1, 0x1234, 65535]]]


@pytest.mark.parametrize(
    ("name", "pixels"),
    [("a.png", RGB), ("a.tiff", RGB), ("a.png", np.uint16([[[1], [65535]]])), ("a.tif", np.float32([[[-0.5], [7]]]))],
)
def test_pictures_come_back_as_they_were_saved(tmp_path, name, pixels):
    save(tmp_path / name, {"a": pixels})
    np.testing.assert_array_equal(read_picture(tmp_path / name, print), pixels, strict=True)


def test_floats_are_clamped_and_a_jpeg_drops_alpha(tmp_path):
    save(tmp_path / "a.JPG", {"a": np.full((8, 8, 4), [2, 0.5, np.nan, 0.25], np.float32)})
    np.testing.assert_allclose(read_picture(tmp_path / "a.JPG", print)[0, 0], [255, 128, 0], atol=2)


def test_grey_fills_the_colour_channels_and_is_opaque():
    assert with_channels(np.uint8([[[9]]]), 4, print).tolist() == [[[9, 9, 9, 255]]]
    assert with_channels(np.uint8([[[9, 7]]]), 4, print).tolist() == [[[9, 9, 9, 7]]]


def test_brightness_is_kept_across_dtypes():
    assert rescaled(np.uint16([0, 0x3333, 65535]), np.dtype(np.uint8)).tolist() == [0, 0x33, 255]
    assert rescaled(np.uint8([0, 51, 255]), np.dtype(np.float64)).tolist() == [0, 0.2, 1]


def test_wide_integers_are_counts_that_must_fit():
    assert rescaled(np.int32([0, 40]), np.dtype(np.uint8)).tolist() == [0, 40]
    with pytest.raises(DataError, match="does not fit"):
        rescaled(np.int32([300]), np.dtype(np.uint8))


@pytest.mark.parametrize(
    ("content", "message"),
    [(png(12000, 12000, 8, b""), "pixels at most"), (png(9, 9, 8, b"\0")[:-20], "damaged"), (b"text", "not a picture")],
    ids=["huge", "cut short", "text"],
)
def test_a_faulty_picture_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_picture(tmp_path / "a.png", print)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [("a.ppm", RGB), ("a.tga", RGB), ("a.pgm", RGB[..., :1]), ("a.pgm", np.uint16([[[1], [40000]]]))],
)
def test_plain_formats_keep_their_pixels(tmp_path, name, pixels):
    with open(tmp_path / name, "wb") as stream:
        write_pictures(stream, name[1:], [pixels])
    read = read_picture(tmp_path / name, print)
    assert (read.dtype, read.tolist()) == (pixels.dtype, pixels.tolist())


def test_without_the_extra_a_deep_ppm_says_what_it_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(openimageio, "is_installed", lambda: False)
    (tmp_path / "a.ppm").write_bytes(b"P6 1 1 65535\n" + struct.pack(">3H", 0, 0x3333, 65535))
    notes = []
    assert read_picture(tmp_path / "a.ppm", notes.append).tolist() == [[[0, 51, 255]]]
    assert "only 8 of its 16 bits" in notes[0]


@pytest.mark.parametrize(
    ("content", "pixels"),
    [
        (png(2, 1, 8, b"\0\7\x09", 0, b"tRNS\0\7"), [[7, 0], [9, 255]]),
        (png(2, 1, 4, b"\0\x3f", 0, b"tRNS\0\3"), [[51, 0], [255, 255]]),
        (png(2, 1, 16, b"\0\1\2\1\3", 0, b"tRNS\1\2"), [[258, 0], [259, 65535]]),
        (png(1, 1, 16, b"\0\1\2\3\4", 4), [[258, 772]]),
        (png(1, 1, 16, b"\0\0\1\0\2\0\3", 2, b"tRNS\0\1\0\2\0\3"), [[1, 2, 3, 0]]),
    ],
    ids=["grey", "4 bits", "16 bits", "16 bits with alpha", "16-bit colour"],
)
def test_transparency_in_a_png(tmp_path, content, pixels):
    (tmp_path / "a.png").write_bytes(content)
    assert read_picture(tmp_path / "a.png", print).tolist() == [pixels]


@pytest.mark.parametrize(
    ("content", "number", "brightness"),
    [(b"P5 1 1 4095\n\x08\x00", 2048, 2048 / 4095), (b"P2\n# 255\n1 1\n100\n40", 40, 0.4)],
)
def test_a_narrow_pgm_keeps_its_numbers_and_its_brightness(tmp_path, content, number, brightness):
    (tmp_path / "a.pgm").write_bytes(content)
    assert read_picture(tmp_path / "a.pgm", print, numbers=True).item() == number
    assert rescaled(read_picture(tmp_path / "a.pgm", print), np.dtype(float)).item() == pytest.approx(brightness, 1e-4)


@needs_extra
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        *((suffix, np.uint16([1, 258, 65535, 9])) for suffix in (".png", ".tif")),
        *((".tif", np.array([-1, 0.5, 7, 0.25], dtype)) for dtype in "efd"),
        *((".exr", np.array([-1, 0.5, 7, 0.25], dtype)) for dtype in "ef"),
        *((".tif", np.array([-100, 0, 100, 1], dtype)) for dtype in "bhi"),
        (".tif", np.uint32([3_000_000_000, 0, 1, 2])),
    ],
)
def test_deep_pictures_keep_every_bit(tmp_path, suffix, values, channels):
    pixels = np.stack([values[:channels], values[::-1][:channels]]).reshape(2, 1, channels)
    with open(tmp_path / f"a{suffix}", "wb") as stream:
        write_pictures(stream, suffix, [pixels], depth=pixels.dtype, notify=pytest.fail)
    assert read_picture(tmp_path / f"a{suffix}", pytest.fail).tolist() == pixels.tolist()


@needs_extra
def test_a_radiance_picture_keeps_its_range(tmp_path):
    save(tmp_path / "a.hdr", {"a": np.float32([[[64, 32, 16, 1]], [[0.5, 0.25, 0, 1]]])})
    assert (tmp_path / "a.hdr").read_bytes().startswith(b"#?RADIANCE")
    np.testing.assert_allclose(read_picture(tmp_path / "a.hdr", print)[:, 0], [[64, 32, 16], [0.5, 0.25, 0]], rtol=0.01)


CLEAR_RED = np.uint8([[[255, 0, 0, 0], [0, 9, 0, 128]]])
MANY_COLOURS = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)


@pytest.mark.parametrize(
    ("suffix", "pixels", "depth", "note"),
    [
        (".webp", CLEAR_RED, None, None),
        (".gif", np.dstack([MANY_COLOURS[:10], np.full((10, 20), 255, np.uint8)]), None, None),
        (".gif", MANY_COLOURS, None, "changes the colours"),
        (".bmp", CLEAR_RED, None, "changes the alpha of 2 pixels"),
        (".png", np.full((1, 2, 4), np.nan), None, "2 of its 2 pixels have a NaN"),
        (".png", RGB, np.dtype("float32"), "cannot hold float32"),
        (".tif", RGB, np.dtype("float32"), "shdr[pictures]"),
    ],
)
def test_what_is_saved_comes_back_or_gets_a_note(tmp_path, monkeypatch, suffix, pixels, depth, note):
    monkeypatch.setattr(openimageio, "is_installed", lambda: False)
    notes = []
    with open(tmp_path / f"a{suffix}", "wb") as stream:
        write_pictures(stream, suffix, [pixels], depth=depth, notify=notes.append)
    if note:
        assert note in notes[0]
    else:
        assert not notes
        assert with_channels(read_picture(tmp_path / f"a{suffix}", print), 4, print).tolist() == pixels.tolist()


def ktx2(format, width, height, levels, faces=1, scheme=0, compress=bytes):
    index, data = b"", b""
    for level in levels:
        index += struct.pack("<3Q", 80 + 24 * len(levels) + len(data), len(compress(level)), len(level))
        data += compress(level)
    header = struct.pack("<9I32x", format, 1, width, height, 0, 0, faces, len(levels), scheme)
    return b"\xabKTX 20\xbb\r\n\x1a\n" + header + index + data


RED_BLOCK = struct.pack("<2HI", 0xF800, 0, 0)  # in BC1, every texel takes the first colour


@pytest.mark.parametrize("scheme", [0, 2, 3])
def test_the_levels_of_a_ktx2_texture(tmp_path, scheme):
    compress = pytest.importorskip("zstandard").compress if scheme == 2 else zlib.compress if scheme else bytes
    (path := tmp_path / "a.ktx2").write_bytes(ktx2(50, 2, 1, [bytes(range(8)), b"abcd"], 1, scheme, compress))
    assert storage_of(path) == (2, True)
    assert read_picture(path, print).tolist() == [[[2, 1, 0, 3], [6, 5, 4, 7]]]
    assert read_picture(path, print, level=1).tobytes() == b"cbad"


@needs_extra
def test_compressed_cube_maps(tmp_path):
    blocks = RED_BLOCK * 5 + struct.pack("<2HI", 0x001F, 0, 0)
    (tmp_path / "a.ktx2").write_bytes(ktx2(133, 4, 4, [blocks], faces=6))
    header = struct.pack("<4s4I56x2I4s20x2I12x", b"DDS ", 124, 0x1007, 4, 4, 32, 4, b"DXT1", 0x1008, 0xFE00)
    (tmp_path / "a.dds").write_bytes(header + blocks)
    for name in ("a.ktx2", "a.dds"):
        faces = read_picture(tmp_path / name, print)
        assert (faces.shape, faces[:, 0, 0].tolist()) == ((6, 4, 4, 4), [[255, 0, 0, 255]] * 5 + [[0, 0, 255, 255]])


@pytest.mark.parametrize(
    ("content", "message"),
    [(ktx2(0, 4, 4, [b""]), "Basis"), (ktx2(37, 4, 4, [b"short"]), "damaged"), (ktx2(157, 4, 4, [b""]), "157")],
    ids=["Basis", "cut short", "ASTC"],
)
def test_a_ktx2_texture_that_cannot_be_read_says_why(tmp_path, content, message):
    (tmp_path / "a.ktx2").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_picture(tmp_path / "a.ktx2", print)
