import pickle

import pytest

from shdr.support.errors import BindingError, CheckError, CompileError, Timeout, did_you_mean
from shdr.support.span import SourceFile, Span

FILE = SourceFile("a.comp", "#define G gian\n\tz = G * x;")
USE = Span(FILE, 2, 6, 1, origin=Span(FILE, 1, 11, 4))


def test_an_error_shows_the_line_the_hint_and_the_macro():
    assert str(CompileError(USE, "'gian' is not declared", did_you_mean("gian", ["x", "gain"]))).splitlines() == [
        "a.comp:2:6: error: 'gian' is not declared",
        "    z = G * x;",
        "        ^ did you mean 'gain'?",
        "a.comp:1:11: note: the macro expands to this",
        "    #define G gian",
        "              ^^^^",
    ]


def test_several_errors_read_as_the_first_and_print_as_all():
    first, second = CompileError(Span(FILE, 1, 1), "one"), CompileError(Span(FILE, 2, 2), "two")
    both = CompileError.of([first, second, first])
    assert (both.line, str(both)) == (1, f"{first}\n{second}")


def test_a_long_line_is_cut_around_the_caret():
    _, line, carets = str(CompileError(Span(SourceFile("a", "x" * 900 + "!" + "y" * 900), 1, 901), "no")).splitlines()
    assert len(line) < 130
    assert line[carets.index("^")] == "!"


def test_a_shader_cannot_drive_the_terminal():
    hostile = "\x1b[2J\x9b\u202e"
    for error in CompileError(Span(SourceFile(hostile, hostile), 1, 1), hostile, hostile), BindingError(hostile):
        assert not set(str(error)) & {"\x1b", "\x9b", "\u202e"}
        assert r"\x1b[2J" in str(error)


@pytest.mark.parametrize("error", [CompileError(USE, "a", "b"), BindingError("c"), CheckError(["d"]), Timeout("e")])
def test_errors_pickle(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy).keys()) == (type(error), str(error), vars(error).keys())
