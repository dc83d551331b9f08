"""Whatever state the cache is in, results are right."""

import errno
import os
import stat
import subprocess
import sys

import numpy as np
import pytest

import shdr
from shdr.engines.numba import compiler, engine
from shdr.support import cache, files

SOURCE = "buffer Out { int answer; }; void main() { answer = 42; }"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    answer()  # shdr's own native code is loaded by now, so the folder gets kernels alone
    monkeypatch.setenv("SHDR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kernels"


@pytest.fixture
def compiles(folder, monkeypatch):
    seen, compile_variant = [], compiler.compile_variant
    monkeypatch.setattr(compiler, "compile_variant", lambda *args: seen.append(args) or compile_variant(*args))
    return seen


def answer(kernel=None):
    result = np.zeros(1, np.int32)
    (kernel or shdr.compile(SOURCE))[1](result)
    return result[0]


def test_code_is_compiled_once_and_kept_private(folder, compiles):
    assert (answer(), answer(), len(compiles)) == (42, 42, 1)
    assert os.name != "posix" or stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[:-200] + bytes(100) + old[-100:]]
)
def test_a_corrupt_entry_is_replaced(folder, compiles, damage):
    answer()
    for entry in folder.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert (answer(), answer(), len(compiles)) == (42, 42, 2)


def test_an_entry_under_another_s_name_is_ignored(folder):
    answer()
    firsts = sorted(folder.iterdir(), key=os.path.getsize)  # a program and its machine code
    other = SOURCE.replace("42", "7")
    answer(shdr.compile(other))
    for first, second in zip(firsts, sorted(set(folder.iterdir()) - set(firsts), key=os.path.getsize), strict=True):
        first.replace(second)
    assert answer(shdr.compile(other)) == 7


@pytest.mark.parametrize(("module", "name"), [(engine, "host"), (cache, "_fingerprint")])
def test_code_for_another_cpu_or_version_is_not_used(compiles, monkeypatch, module, name):
    answer()
    monkeypatch.setattr(module, name, lambda *_: "another")
    assert (answer(), len(compiles)) == (42, 2)


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk(folder, monkeypatch, number):
    def fail(*args):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "replace", fail)
    assert answer() == 42
    assert not list(folder.iterdir())


def test_a_file_in_the_folder_s_place(folder):
    folder.parent.write_text("in the way")
    assert answer() == 42


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_folder_that_others_can_write_is_not_trusted(folder, compiles):
    answer()
    folder.chmod(0o777)
    assert (answer(), len(compiles)) == (42, 2)


def test_the_oldest_entries_and_a_killed_writer_s_remains_are_dropped(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 50_000)
    folder.mkdir(0o700, parents=True)
    remains = folder / f".abc.def{files.PARTIAL_SUFFIX}"
    remains.write_bytes(b"half an entry")
    foreign = folder / "blur.cl"
    foreign.touch()
    for old in (remains, foreign):
        os.utime(old, (0, 0))
    for number in range(30):
        cache.cached((str(number),), lambda: bytes(5000))
    assert sum(entry.stat().st_size for entry in folder.iterdir()) <= 50_000
    assert (remains.exists(), foreign.exists()) == (False, True)
    assert cache.cached(("29",), lambda: b"made again") == bytes(5000)


def test_an_edited_include_is_noticed(folder, tmp_path):
    (tmp_path / "main.comp").write_text('#include "value.glsl"\n' + SOURCE.replace("42", "VALUE"))
    for value in (1, 2):
        (tmp_path / "value.glsl").write_text(f"#define VALUE {value}\n")
        assert answer(shdr.load(tmp_path / "main.comp")) == value


WRITER = """
import sys
from shdr.support import cache
cache.MOST_BYTES = 1 << 20
for lap in range(int(sys.argv[1])):
    content = bytes([lap % 40]) * 50_000
    assert cache.cached((str(lap % 40),), lambda: content) == content
    if lap == 5:
        print(flush=True)
"""


def test_processes_fill_one_cache_at_once_while_one_is_killed(folder):
    counts = [10**9, 200, 200, 200]
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(laps)], stdout=subprocess.PIPE) for laps in counts]
    writers[0].stdout.readline()
    writers[0].kill()
    for writer in writers:
        writer.communicate(timeout=120)
    assert [writer.returncode for writer in writers[1:]] == [0, 0, 0]
