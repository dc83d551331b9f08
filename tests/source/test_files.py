import os

import pytest

from shdr.support.files import cache_folder, replacing, write_atomically


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_atomically(tmp_path / "out", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"old")]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_cache_is_private_or_unused(tmp_path, monkeypatch):
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path / "cache"))
    folder = cache_folder("kernels")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert cache_folder("kernels") is None


def test_a_cache_that_cannot_be_made_is_unused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path / "file"))
    assert cache_folder("kernels") is None
