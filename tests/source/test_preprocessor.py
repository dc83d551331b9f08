import pytest

from shdr.front.text.preprocessor import preprocess
from shdr.front.text.reading import read_source
from shdr.front.text.settings import Settings
from shdr.support.errors import CompileError
from shdr.support.span import SourceFile


def run(text, language="glsl", **settings):
    return preprocess(SourceFile("a.comp", text), Settings(**settings), language)


def words(text, language="glsl", **settings):
    return " ".join(token.text for token in run(text, language, **settings).tokens)


def refusal(text, language="glsl", **settings):
    with pytest.raises(CompileError) as caught:
        run(text, language, **settings)
    return caught.value


@pytest.mark.parametrize("language", ["glsl", "opencl"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define A 1.0f\nA+A", "1.0f + 1.0f"),
        ("#define A A B\n#define B A\nA", "A A"),
        ("#define F(x) x\nF F(F)(1)", "F F ( 1 )"),
        ("#define F (x) x\nF", "( x ) x"),
        ("#define F(a, b) b a\nF((1, 2), [3\n])", "[ 3 ] ( 1 , 2 )"),
        ("#define F() 1\n#define G(x) <x>\nF() G()", "1 < >"),
        ("#define F(a) a*G\n#define G(a) F(a)\nF(2)(9)", "2 * 9 * G"),
        ("#define PICK F\n#define F(x) -x\nPICK(1)", "- 1"),
        ("#define CAT(a, b) a ## b\n#define N 4\nCAT(vec, N) CAT(, x) CAT(x,) CAT(<, <=) CAT(1, u)", "vecN x x <<= 1u"),
        ("#define CAT(a, b) a ## b\n#define CAT2(a, b) CAT(a, b)\n#define N 4\nCAT2(vec, N)", "vec4"),
        ("#define CAT(a, b, c) a ## b ## c\n#define xz 1\nCAT(w x, , z y)", "w 1 y"),
        ('#define S(x) #x\nS( a  +"b\\n"/**/c )', r'"a +\"b\\n\" c"'),
        ("#define F(a, ...) a(__VA_ARGS__)\nF(f, 1, 2) F(g)", "f ( 1 , 2 ) g ( )"),
        ("#define F(a, rest...) f(a, ##rest)\nF(1) F(1, 2)", "f ( 1 ) f ( 1 , 2 )"),
        ("#define F(...) f(0 __VA_OPT__(, (1),) __VA_ARGS__)\nF() F(2)", "f ( 0 ) f ( 0 , ( 1 ) , 2 )"),
        ("#define F(x) x\nF(1\n#if 0\n2\n#else\n3\n#endif\n)", "1 3"),
        ("#define A 1\nA\n#undef A\nA", "1 A"),
        ("#define A 1 /* two\nlines */ + 2\nA", "1 + 2"),
        ("fo\\\no // on \\\nand on\nbar", "foo bar"),
        ("#if 0\nit's @ $(X)\n#bogus\n#if 1 +\n#endif\n#elif 1\na\n#elif\nb\n#else\nc\n#endif", "a"),
        ("\n\n__LINE__\n#line 70\n__LINE__", "3 70"),
        ('#define UNROLL _Pragma("unroll 4")\na UNROLL b', "a b"),
        ('#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA', "A 1"),
        ('#include "shdr.h"\n#include <lib/shdr.h>\na', "a"),
    ],
)
def test_expansion(text, expected, language):
    assert words(text, language) == expected


@pytest.mark.parametrize(
    "condition",
    [
        "1 + 2 * 3 == 7",
        "-7 / 2 == -3 && -7 % 2 == -1",
        "!(-1 < 0u)",
        "(1 << 40) >> 40 == 1",
        "010 + 0x10 == 24",
        "~0 == -1",
        "1 || 1 / 0",
        "0 ? 1 / 0 : 2",
        "UNKNOWN == 0",
        "defined ONE && defined(ONE) && !defined TWO",
        "HAS_ONE",
        "(3 & 5 | 8 ^ 1) == 9",
    ],
)
def test_conditions_that_hold(condition):
    text = f"#define ONE 1\n#define HAS_ONE defined(ONE)\n#if {condition}\nyes\n#endif\n#if !({condition})\nno\n#endif"
    assert words(text) == "yes"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a\n#if 1\n", 2, "has no #endif"),
        ("#endif", 1, "has no #if"),
        ("#if 1\n#else\n#elif 1\n#endif", 3, "cannot follow #else"),
        ("#if 1\n#endif X", 2, "unexpected 'X'"),
        ("#if\n#endif", 1, "expected an expression"),
        ("#if 1.0\n#endif", 1, "expected an integer"),
        ("#if 1 2\n#endif", 1, "unexpected '2'"),
        ("#if 1 % 0\n#endif", 1, "division by zero"),
        ("#if AT_LEAST(3)\n#endif", 1, "'AT_LEAST' is not defined"),
        ("#version 300 es\n#if FAST\n#endif", 2, "'FAST' is not defined"),
        ("#define GL_X 1", 1, "reserved"),
        ("#undef __LINE__", 1, "reserved"),
        ("#define A 1\n#define A 2", 2, "already defined"),
        ("#define F(a, a) a", 1, "two parameters"),
        ("#define F(a,) a", 1, "another parameter"),
        ("#define F(a) #b", 1, "followed by a parameter"),
        ("#define F(a) a ##", 1, "each side"),
        ("#define F(a) a ## +\nF(x)", 2, "does not give one token"),
        ("#define F(a) a\nF(1, 2)", 2, "takes 1 argument, not 2"),
        ("#define F(a) a\nF(1", 2, "never closed"),
        ("#version 110\n#define S(a) #a", 2, "no '#' operator"),
        ("#defnie A", 1, "did you mean 'define'"),
        ("\n#error no  way", 2, "#error no way"),
        ("a\n/* b", 2, "never closed"),
        ("int a;\n#version 450", 2, "before everything else"),
        ("#version 451", 1, "no GLSL version"),
        ("#version 300", 1, "#version 300 es"),
        ("#version 130 core", 1, "no profile"),
        ("#extension all : enable", 1, "'warn' or 'disable'"),
        ("#extension GL_FOO_bar : require", 1, "no extension"),
        ("#extension GL_EXT_debug_printf : enabled", 1, "did you mean 'enable'"),
        ("void f() {\n#pragma optimize(off)\n}", 2, "outside functions"),
        ("#line -1", 1, "out of range"),
        ("#include \u201ca.h\u201d", 1, "curly quote"),
        ("a = b \u2212 c;", 1, "did you mean '-'"),
        ("a \\ \nb", 1, "stray backslash"),
    ],
)
def test_refusals(text, line, message):
    error = refusal(text)
    assert error.line == line
    assert message in str(error)


def test_numbers_end_where_each_language_says():
    assert words("0xE+1 1.5e-3f 1.0.x a^^b") == "0xE + 1 1.5e-3f 1.0 . x a ^^ b"
    assert words("0x1.8p-3f 1.0h 'a' p->x", "opencl") == "0x1.8p-3f 1.0h 'a' p -> x"


def test_opencl_tolerates_what_c_compilers_only_warn_of():
    assert words("#define A 1\n#define A 2\n#if 'a' == 97\nA\n#endif A", "opencl") == "2"


def test_version_and_extension_macros():
    text = "#version 310 es\n#extension GL_KHR_cooperative_matrix : require\n"
    source = run(text + "__VERSION__ GL_ES GL_KHR_cooperative_matrix GL_NV_cooperative_matrix2")
    assert [token.text for token in source.tokens] == ["310", "1", "1", "GL_NV_cooperative_matrix2"]
    assert (source.version, source.profile, source.enabled("GL_KHR_cooperative_matrix")) == (310, "es", True)
    assert words("__VERSION__ GL_ES") == "110 GL_ES"


def test_defines_come_after_the_version_and_may_take_arguments():
    assert words("#version 450\nSQ(N)", defines={"SQ(x)": "x*x", "N": "3"}) == "3 * 3"


def test_a_define_that_the_shader_overrides_is_not_lost_in_silence():
    assert "#ifndef TILE" in str(refusal("#define TILE 8", defines={"TILE": "16"}))


def test_placeholders_are_filled_as_text():
    text = "#define N ($(N))\nconst int W = $(W); vec$(C) v = N; // $(UNUSED)"
    assert words(text, defines={"N": "1", "W": "2", "C": "3"}) == "const int W = 2 ; vec3 v = ( 1 ) ;"


def test_every_missing_placeholder_is_named():
    error = refusal("#define A $(A)\n#define B $(B)\n$(A) $(C)", defines={"C": "1"})
    assert [each.message for each in error.diagnostics] == ["$(A) has no value", "$(B) has no value"]


def test_tokens_keep_their_places():
    text = "#define F(x) \\\n  x + 1\n/* a\n b */ $(LONG_NAME) F(y)"
    _, argument, plus, _ = run(text, defines={"LONG_NAME": "z"}).tokens
    assert argument.span[1:] == (4, 22, 1, None)
    assert plus.span[1:3] == (4, 20)
    assert plus.span.origin[1:3] == (2, 5)


def test_line_renames_and_renumbers_but_shows_the_real_text():
    error = refusal('#version 450\n#line 40 "lib.glsl"\n\nint @;')
    assert (error.file, error.line) == ("lib.glsl", 41)
    assert "int @;" in str(error)
    assert words("#version 150\n#line 40 7\n__LINE__ __FILE__") == "41 7"


@pytest.fixture
def project(tmp_path):
    files = {
        "main.comp": '#include "lib\\a.h"\n#define B <b.h>\n#include B\n#include "lib/../lib/a.h"',
        "lib/a.h": '#pragma once\n#include "b.h"\na',
        "lib/b.h": "beside",
        "extra/b.h": "searched",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return read_source(tmp_path / "main.comp"), Settings(include_dirs=(str(tmp_path / "extra"),))


def test_includes_are_sought_beside_the_file_and_then_in_the_folders_given(project):
    assert [token.text for token in preprocess(*project, "glsl").tokens] == ["beside", "a", "searched"]


def test_includes_once_read_need_no_files(project, tmp_path):
    first = preprocess(*project, "glsl").tokens
    for header in tmp_path.glob("*/*.h"):
        header.unlink()
    assert [token.text for token in preprocess(*project, "glsl").tokens] == [token.text for token in first]


def test_a_misspelt_include_gets_a_suggestion(tmp_path):
    (tmp_path / "noise.glsl").write_text("")
    assert refusal('#include "noize.glsl"', include_dirs=(str(tmp_path),)).hint == "did you mean 'noise.glsl'?"
