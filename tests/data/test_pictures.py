import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from shdr.tools.data import DataError
from shdr.tools.data.files import save
from shdr.tools.data.pictures import read_picture, rescaled, with_channels, write_pictures

RGB = np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [51, 51, 51], [255, 255, 255]]])


def png(width, height, depth, rows):
    """An RGB file, which Pillow cannot write with 16 bits."""
    chunks = [b"IHDR" + struct.pack(">2I5B", width, height, depth, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND"]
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


def test_a_deep_ppm_says_what_it_lost(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 1 1 65535\n" + struct.pack(">3H", 0, 0x3333, 65535))
    notes = []
    assert read_picture(tmp_path / "a.ppm", notes.append).tolist() == [[[0, 51, 255]]]
    assert "only 8 of its 16 bits" in notes[0]
