import pytest

from shdr.front import languages
from shdr.front.text.loading import includes_shdr_header
from shdr.front.text.preprocessor import preprocess
from shdr.front.text.settings import Settings
from shdr.support.errors import BindingError, CompileError


def from_text(content, settings, name="<shader>"):
    source = languages.identify(name, content, settings, None, None)
    return source.file, source.kind


def tokens(text, name, **options):
    settings = Settings(**options)
    return preprocess(from_text(text, settings, name=name)[0], settings, "glsl").tokens


def words(text, name, **options):
    return " ".join(token.text for token in tokens(text, name, **options))


CLEAN = "#define N 2 // {}\nint a = N;\nint b;"


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.format("é").encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        CLEAN.format("café").encode("latin-1"),
        CLEAN.format("乗").encode("gbk"),  # ends in the byte of a backslash
        CLEAN.format("表").encode("shift-jis"),  # likewise
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.replace(" ", "\xa0").encode("latin-1"),
        CLEAN.encode() + b"\n\0",
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    path = tmp_path / "mes données.COMP"
    path.write_bytes(content)
    file, kind = from_text(languages.read(path), Settings())
    found = [(token.text, token.span.line) for token in preprocess(file, Settings(), "glsl").tokens]
    assert found == [("int", 2), ("a", 2), ("=", 2), ("2", 2), (";", 2), ("int", 3), ("b", 3), (";", 3)]
    assert kind == "compute"


@pytest.mark.parametrize(
    ("name", "content", "language"),
    [
        ("a.comp.spv", b"", "spirv"),
        ("a.bin", b"\x07\x23\x02\x03", "spirv"),
        ("a.WGSL", "", "wgsl"),
        ("<shader>", "@compute @workgroup_size(1) fn main() {}", "wgsl"),
        ("<shader>", "// @compute\nvoid main() {}", "glsl"),
        ("<shader>", "[numthreads(1, 1, 1)] void main() {}", "hlsl"),
        ("<shader>", "import maths;\n[numthreads(1, 1, 1)] void main() {}", "slang"),
        ("<shader>", "kernel void f() {}", "opencl"),
        ("a.compute", "#pragma kernel Main", "hlsl"),
        ("a.compute", "#version 430\nvoid main() {}", "glsl"),
        ("a.slang", "", "slang"),
        ("a.slang", "#pragma stage fragment", "glsl"),
        ("a.cpp", 'auto a = "[numthreads(1, 1, 1)]", b = "void main() {}";', "glsl"),
    ],
)
def test_the_language_follows_the_suffix_and_then_the_content(name, content, language):
    assert languages.identify(name, content, Settings(), None, None).language == language


def test_the_language_option_overrules_both():
    assert languages.identify("a.hlsl", "int __global;", Settings(), "glsl", None)[1:] == ("glsl", "compute")
    with pytest.raises(BindingError, match="contradict"):
        languages.identify("a.cl", "", Settings(), "opencl", "fragment")


@pytest.mark.parametrize(
    ("content", "named"), [(b"DXBC\0\0\1\0", "DirectX"), (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file")]
)
def test_binaries_are_named(content, named):
    with pytest.raises(CompileError, match=named):
        from_text(content, Settings())


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.CL", "", "opencl"),
        ("a.frag.glsl", "", "fragment"),
        ("a.comp", "in vec2 uv;", "compute"),
        ("a.glsl", "kernel void f(global int *p) {}", "opencl"),
        ("a.glsl", "layout(local_size_x = 1) in;", "compute"),
        ("a.glsl", "layout(location = 0) out highp vec4 colour;", "fragment"),
        ("a.glsl", "out float a[2], b;", "fragment"),
        ("a.txt", "void mainImage(out vec4 c, in vec2 p) {}", "fragment"),
        ("a.glsl", "// discard\nvoid f(in float a,\n out vec4 b) {}", "compute"),
        ("a.cpp", '#include "shdr.h"\nvoid main() { debugPrintfEXT("hello"); }', "compute"),
    ],
)
def test_kind_follows_the_suffix_and_then_the_content(name, text, kind):
    assert from_text(text, Settings(), name=name)[1] == kind


@pytest.mark.parametrize(("name", "text"), [("a.vert", ""), ("a.glsl", "void main() { gl_Position = vec4(0); }")])
def test_vertex_shaders_are_refused(name, text):
    with pytest.raises(CompileError, match="vertex shaders are not supported"):
        from_text(text, Settings(), name=name)


def test_the_shdr_header_marks_a_cpp_file_as_a_shader(tmp_path):
    (tmp_path / "yes.cpp").write_text('#ifdef __cplusplus\n#include "shdr.h"\n#endif')
    (tmp_path / "no.cpp").write_text('// #include "shdr.h"')
    assert [includes_shdr_header(tmp_path / name) for name in ("yes.cpp", "no.cpp")] == [True, False]


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("a.cc", 'auto s = R"x(#version 450\nvoid main() { f(4); })x";'),
        ("a.c", 'char s[] = "#version 450\\n" // it\'s first\n  "void ma" "in() {\\tf(\\x34); }";'),
        ("a.c", '#define HEAD "#version 450\\n"\nchar *s = HEAD "void main() { f(" STR(N) "); }";'),
        ("a.cpp", 'string s = "void main() { f(" + std::to_string(N) + "); }";'),
        ("a.c", 'char *s = "void main() {"\n#ifdef N\n"f(4);"\n#else\n"g();"\n#endif\n"}";'),
        ("a.cpp", '#include "gl.h"\nconst char *s = SHADER_STRING\n(\n void main() { // :-(\n f(4); }\n);'),
        ("a.cpp", "auto s = GLSL(330 core, void main() { f(4); });"),
        ("a.c", 'char *s = "#version 450\\n" QUOTE(#define M 4\\nvoid main() { f(M); });'),
        ("a.c", 'char *s = QUOTE(void main() { f) "(4)" QUOTE(; });'),
        ("a.cc", '#define HEAD "#version 450\\n"\nchar *s = HEAD QUOTE(void main() { f(4); });'),
        ("a.cc", "auto tail = QUOTE(f(4); });\nauto s = QUOTE(void main() {) + tail;"),
        ("a.py", 'V = "in int a; void main() { b = gl_VertexID; }"\nS = "void main() { f(4); }"'),
        ("a.c", '#define OPEN ELSEWHERE "void "\nchar *s = OPEN "main() { f(4); }";'),
        ("a.py", '"""Doc."""\nS = """\\\n#version 450\nvoid main() { f(4); }"""\nprint("done")'),
        ("a.py", "S = ('void main() {'  # start\n     ' f(4); }')"),
        ("a.py", 'S = f"void main() {{ f({N}); }}"'),
        ("a.py", 'S = "void main() {{ f({N}); }}".format(N=n)'),
    ],
)
def test_embedded_shaders_are_joined_as_the_host_would(name, host):
    assert words(host, name, defines={"N": "4"}) == "void main ( ) { f ( 4 ) ; }"


def test_errors_lie_on_the_hosts_own_lines():
    with pytest.raises(CompileError) as caught:
        tokens('\nchar *s =\n  "void main() {\\n"\n  "\\tint a;\\n  @ }";', "a.c")
    assert (caught.value.file, caught.value.line, caught.value.column) == ("a.c", 4, 16)


SEVERAL = """
const char* Pass::vertex = "void main() { gl_Position = p; }";
static const char blur[] = "void main() { gl_FragColor = a; }";
std::string sharpen{R"(void main() { gl_FragColor = b; })"};
"""


def test_entry_chooses_among_several_embedded_shaders():
    assert words(SEVERAL, "a.cpp", entry="sharpen") == "void main ( ) { gl_FragColor = b ; }"
    with pytest.raises(CompileError, match="several shaders: blur, sharpen"):
        words(SEVERAL, "a.cpp")
    with pytest.raises(CompileError, match="did you mean 'blur'"):
        words(SEVERAL, "a.cpp", entry="blurr")


def test_entry_may_name_an_embedded_opencl_kernel():
    host = 'A = "kernel void add(global int *p) {}"\nB = "__kernel void mul(global int *p) {}"'
    file, kind = from_text(host, Settings(entry="mul"), name="a.py")
    assert (file.embedded.name, kind) == ("B", "opencl")


def test_embedded_shaders_of_one_name_are_numbered():
    host = "\n".join(f'program(fragment="void main() {{ gl_FragColor = {value}; }}")' for value in "ab")
    assert words(host, "a.py", entry="fragment_2") == "void main ( ) { gl_FragColor = b ; }"
    with pytest.raises(CompileError, match="several shaders: fragment, fragment_2"):
        words(host, "a.py")


def test_a_macro_around_a_shaders_own_main_is_no_string():
    text = "#define KEEP(x) x\nint string; KEEP(void main() { f(4); })"
    assert words(text, "a.txt") == "int string ; void main ( ) { f ( 4 ) ; }"


def test_entry_cannot_choose_another_glsl_function():
    with pytest.raises(CompileError, match="starts at main, not at 'helper'"):
        words("void helper() {} void main() {}", "a.comp", entry="helper")
