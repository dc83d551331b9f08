import os
import pickle

import numpy as np
import pytest

from shdr.tools.data import DataError
from shdr.tools.data.files import read_array, save
from shdr.tools.data.seeded import seeded, split_mix

FLOAT, INT = np.dtype(np.float32), np.dtype(np.int32)
PARTICLE = np.dtype({"names": ["at", "hits"], "formats": ["3f4", "u4"], "offsets": [0, 16], "itemsize": 32})


@pytest.fixture
def through_npy(tmp_path):
    def through_npy(array, dtype):
        np.save(tmp_path / "a.npy", array)
        return read_array(tmp_path / "a.npy", dtype, through_npy.notices.append)

    through_npy.notices = []
    return through_npy


def test_fortran_order_and_big_endian_read_as_clean_files_do(through_npy):
    clean = np.float32([[1, 2, 3], [4, 5, 6]])
    for dtype in FLOAT, None:
        assert through_npy(np.asfortranarray(clean).astype(">f4"), dtype).data.tobytes("A") == clean.tobytes()
    assert not through_npy.notices


def test_wide_values_are_converted_with_a_notice(through_npy):
    assert through_npy(np.array([0.5, np.inf]), FLOAT).tolist() == [0.5, np.inf]
    assert through_npy(np.array([-(2**31), 7]), INT).tolist() == [-(2**31), 7]
    assert through_npy.notices == ["converted float64 to float32", "converted int64 to int32"]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1e39, "float32"),
        (2**31, "int32"),
        (-1, "uint32"),
        (-1, "uint64"),
        (0.5, "int32"),
        (np.nan, "int32"),
        (2**24 + 1, "float32"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(through_npy, value, dtype):
    with pytest.raises(DataError, match=rf"at \[1\] does not fit in {dtype}"):
        through_npy(np.array([0, value]), np.dtype(dtype))


def test_structs_come_from_packed_records_or_from_columns(through_npy):
    for given in np.array([([1, 2, 3], 4)], [("at", "3f8"), ("hits", "i8")]), np.array([[1.0, 2, 3, 4]]):
        particles = through_npy(given, PARTICLE)
        assert (particles.dtype, particles["at"].tolist(), particles["hits"].tolist()) == (PARTICLE, [[1, 2, 3]], [4])
    with pytest.raises(DataError, match=r"takes 4 values: at\[3\], hits"):
        through_npy(np.zeros((4, 3)), PARTICLE)


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["objects.npy", "objects.npz", "pickle.npy"])
def test_nothing_is_ever_unpickled(tmp_path, name):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "objects.npy", trap)
    np.savez(tmp_path / "objects.npz", trap)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(trap))
    with pytest.raises(DataError, match="pickle"):
        read_array(tmp_path / name, FLOAT, print)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_every_truncated_file_is_refused(tmp_path, name):
    save(tmp_path / name, {"a": np.float32([1, 2])})
    content = (tmp_path / name).read_bytes()
    for length in range(0, len(content), 3):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(DataError):
            read_array(tmp_path / name, FLOAT, print)


@pytest.mark.parametrize("header", ["{[1]: 2}", "{'descr': ('f4',), 'fortran_order': False, 'shape': (2,)}"])
def test_a_garbled_header_is_refused(tmp_path, header):
    (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header.encode())
    with pytest.raises(DataError, match="damaged"):
        read_array(tmp_path / "a.npy", FLOAT, print)


def test_an_archive_gives_the_array_asked_for(tmp_path):
    save(tmp_path / "a.npz", {"file": np.int32([1]), "allow_pickle": np.int32([2])})
    assert read_array(tmp_path / "a.npz", INT, print, ("allow_pickle", "")).tolist() == [2]
    with pytest.raises(DataError, match="it has file, allow_pickle"):
        read_array(tmp_path / "a.npz", INT, print, ("other", ""))


def test_raw_files_hold_whole_elements(tmp_path):
    save(tmp_path / "a.bin", {"a": np.int16([1, 0, 2])})
    assert read_array(tmp_path / "a.bin", np.dtype(np.int16), print).tolist() == [1, 0, 2]
    with pytest.raises(DataError, match="6 bytes"):
        read_array(tmp_path / "a.bin", INT, print)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(DataError, match="shape"):
        save(tmp_path / "a.png", {"a": np.zeros(3)})
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.png", b"old")]


def test_seeds_follow_the_published_split_mix_sequence():
    assert split_mix(0, 2).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert seeded(0, (1,), FLOAT, (-1, 1)) == np.float32(0xE220A8397B1DCDAF / 2**63 - 1)
    assert seeded(0, (2,), INT, None).tolist() == [0xAF, 0xF4]


def test_seeded_integers_include_both_bounds():
    assert set(seeded(1, (99,), INT, (-2, 1)).tolist()) == {-2, -1, 0, 1}
    with pytest.raises(DataError, match="uint8"):
        seeded(1, (1,), np.dtype(np.uint8), (-1, 1))
