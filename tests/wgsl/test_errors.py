"""Invalid programs. In each, § marks where the error must point, and after => comes a part of its message."""

import pytest

import shdr
from shdr.support import limits

DECLARED = """
struct Pair { a: i32, b: f32 }
struct Open { count: atomic<u32>, items: array<f32> }
@group(0) @binding(0) var<storage, read_write> open: Open;
@group(0) @binding(1) var<storage> given: array<i32>;
@group(0) @binding(2) var<uniform> pair: Pair;
@group(0) @binding(3) var picture: texture_2d<f32>;
@group(0) @binding(4) var blend: sampler;
@group(0) @binding(5) var canvas: texture_storage_2d<rgba8unorm, write>;
var<private> own: i32;
override knob = 1;
fn nothing() {}
@must_use fn one() -> i32 { return 1; }
fn swap(a: ptr<function, i32>, b: ptr<function, i32>) { let t = *a; *a = *b; *b = t; }
fn peek(p: ptr<private, i32>) { own = *p; }
"""

# Each stands in a function that has `var i: i32; var u: u32; var f: f32; var v: vec3f;`.
STATEMENTS = """
i = 1§ i = 2; => expected ';'
i = §; => expected an expression
i = (1 + 2§; => expected ')'
if i == 0 §i = 1; => expected '{'
float §x = 1.0; => unexpected 'x'
var §filter = 1; => reserved word
let §loop = 1; => keyword
let §__x = 1; => two underscores
i = i§++; => statement of its own
i = true §? 1 : 2; => stray character '?'
i = 1 §\u2212 2; => stray character
i = i & 1 §| 2; => cannot follow '&'
_ = true && false §|| true; => cannot follow '&&'
i = i << 1 §+ 2; => cannot follow '<<'
_ = i == 1 §== true; => cannot follow '=='
_ = i & 1 §== 0; => cannot follow '&'
i §+ 1; => expected an assignment
i = §012; => not a valid number
i = §2147483648i; => i32 cannot hold
i = §9223372036854775808; => abstract int cannot hold
f = §1e39f; => f32 cannot hold
f = §1e39; => f32 cannot hold
f = §0x1.0000001p0f; => exactly
_ = §1h; => extension f16
var h: §vec2h; => extension f16
u = §-1; => u32 cannot hold -1
i = §1.0; => expected i32
f = f §+ i; => cannot be applied to f32 and i32
u = §-u; => cannot be applied to u32
_ = true §^ false; => cannot be applied
_ = v §< 1.0; => cannot be applied
_ = mat2x2f() §* v; => cannot be applied
_ = mat2x2f() §/ 2.0; => cannot be applied
_ = pair §== pair; => cannot be applied to Pair
i = i §<< i; => cannot be applied
i = i §<< 32; => only 32 bits
_ = 1i §<< 31; => i32 cannot hold
_ = 1 §<< 63; => abstract int cannot hold
i = i §/ 0; => by zero
i §%= 0; => by zero
_ = vec2(i) §/ vec2(1, 0); => by zero
_ = i32(-2147483648) §/ -1; => cannot hold the quotient
_ = 9223372036854775807 §+ 1; => cannot hold
_ = 1.0 §/ 0.0; => not a finite
_ = 3e38f §* 2; => not a finite
_ = §sqrt(-1.0); => not a finite
_ = §log(0.0); => no finite value
_ = §bitcast<f32>(0x7f800000); => not a finite
_ = §bitcast<vec2f>(i); => cannot be taken as
_ = §clamp(f, 1, 0); => above its high end
_ = §smoothstep(1, 1, f); => edges
_ = §extractBits(i, 30, 3); => more than 32
_ = ldexp(f, §129); => at most 128
_ = pack2x16float(§vec2(70000.0)); => must be from
_ = §min(i, u); => there is no min(i32, u32)
_ = §normalize(f); => there is no normalize(f32)
_ = §sin(i); => there is no sin(i32)
_ = §determinant(mat2x3f()); => there is no
_ = §sin<f32>(f); => takes 0 template arguments
_ = §vec3(1, 2); => cannot be made of
_ = vec2f(§i, f); => expected f32
_ = §vec2(i, f); => cannot be made of
_ = §mat2x2f(1, 2, vec2f()); => cannot be made of
_ = §f32(v); => cannot be made of
_ = §Pair(1); => made of 2 values
_ = array<i32, 2>(1, §2.5); => expected i32
_ = §array(); => needs its type
_ = §array<i32>(1); => cannot be constructed
_ = v.§w; => no component 'w'
_ = v.§xg; => not a swizzle
_ = f.§x; => no members
_ = pair.§c; => no member 'c'
_ = v[§3]; => outside vec3<f32>
_ = given[§-1]; => outside
_ = v[§f]; => must be an integer
_ = i§[0]; => cannot be indexed
_ = §nothing(); => returns no value
_ = §nothing; => is a function
_ = §f32; => expected a value
_ = §given; => no fixed size
_ = open.§count; => atomic functions
§one(); => must be used
§min(1, 2); => must be used
§vec2(1); => must be used
§nothing(1); => takes 0 arguments
§i(); => cannot be called
§nothign(); => not declared
swap(§i, &i); => expected ptr<function, i32>
swap(&i, §&i); => two arguments point into 'i'
let p = &i; swap(p, §&i); => two arguments point into 'i'
peek(§&own); => also uses by its name
swap(&i, §&own); => expected ptr<function, i32>
_ = §&v.x; => no addresses
_ = §&picture; => texture or a sampler
let k = 1; _ = §&k; => needs a variable
_ = §*i; => needs a pointer
let p = &i; §p = &i; => pointer cannot be changed
var §p = &i; => cannot hold ptr
let k = 1; §k = 2; => is a let
§knob = 2; => is an override
§pair.a = 1; => read-only
§given[0] = 1; => read-only
v.§xy = vec2f(); => swizzle
open.§count = 1; => atomic functions
f§++; => needs an integer
f §+= v; => expected f32
var §i = 1; => already declared
var §x; => needs a type or a value
let §x: i32; => needs a value
const k = §i; => constant expression
const k = §knob; => constant expression
var a: array<i32, §i>; => constants and overrides
var a: §array<i32, knob>; => only in workgroup memory
var a: array<i32, §0>; => positive
var a: §array<i32>; => runtime-sized
var a: §atomic<i32>; => atomics live in
var a: vec3<§Pair>; => cannot hold Pair
var a: mat2x2<§i32>; => cannot hold i32
var a: §vec3; => template argument
var a: §i; => is a variable
var<private> §x: i32; => outside all functions
override §x = 1; => outside all functions
let vec3 = 1; _ = §vec3(1); => cannot be called
if §i { } => expected bool
while §f { } => expected bool
§break; => not in a loop or a switch
switch i { default { §continue; } } => not in a loop
§switch i { case 0 { } } => needs a default
switch i { case 1 { } case 2, §1, default { } } => already has a case 1
switch i { default { } §default { } } => already has a default
switch i { case §1u, default { } } => expected i32
switch i { case §knob, default { } } => constant expression
switch §f { default { } } => must be an integer
§loop { } => never ends
§for (;;) { continue; } => never ends
loop { continuing { §break; } } => cannot leave a continuing block
loop { continuing { §return; } } => cannot leave a continuing block
loop { break; continuing { §continue; } } => cannot leave a continuing block
loop { §break if true; } => last statement of a continuing
loop { §continuing { } break; } => last statement of a 'loop'
loop { if i > 0 { §continue; } let k = 1; continuing { break if k > 0; } } => skips the declaration of 'k'
for (var k = 0; k < 1; k++) { } i = §k; => not declared
§return 1; => cannot return a value
§const_assert 1 > 2; => fails
const_assert i §> 2; => constant expression
@§size(4) { } => cannot have @size
§atomicAdd(&own, 1); => there is no atomicAdd
§atomicAdd(&open.count, i); => there is no atomicAdd
_ = §arrayLength(given[0]); => there is no arrayLength
_ = §workgroupUniformLoad(&own); => there is no
_ = §subgroupAdd(i); => extension subgroups
_ = §textureLoad(picture, vec2(0)); => there is no textureLoad
_ = §textureLoad(canvas, vec2(0)); => there is no textureLoad
§textureStore(canvas, vec2(0), vec4(i)); => there is no textureStore
_ = textureSampleLevel(picture, blend, v.xy, 0, §vec2(i)); => constant expression
_ = textureSampleLevel(picture, blend, v.xy, 0, §vec2(8, 0)); => from -8 to 7
_ = textureGather(§4, picture, blend, v.xy); => from 0 to 3
_ = §textureSampleCompareLevel(picture, blend, v.xy, 0); => there is no
// shdr: printf("%d", §pair); => scalars and vectors
// shdr: assert(§atomicAdd(&open.count, 1) > 0); => has effects
"""

MODULES = """
§#import tools => stray character '#'
§/* /* */ => never closed
struct S { a: i32§; } => separated by ','
struct S { §} => expected a name
struct S { a: i32, §a: i32 } => already declared
struct S { §a: array<i32>, b: i32 } => last member
struct S { a: array<i32> } struct T { s: §S } => runtime-sized
struct S { a: §sampler } => cannot be of type sampler
struct S { a: §S } => depends on itself
struct S { @§align(3) a: i32 } => power of two
struct S { @§align(4) a: vec2f } => at least 8
struct S { @§size(2) a: i32 } => at least 4
struct S { @size(4) @§size(4) a: i32 } => given twice
struct S { @§group(0) a: i32 } => cannot have @group
struct S { @location(0) a: f32, @location(0) §b: f32 } => already taken
alias A = §array<array<u32, 65536>, 65536>; => limit
alias A = array<§array<i32>, 2>; => runtime-sized
alias A = ptr<function, i32, §read>; => only the storage address space
alias A = texture_storage_2d<§rgb8unorm, write>; => texel format
alias A = §binding_array<sampler, 2>; => not supported
const a = b; const b = §a; => a -> b -> a
fn f() { g(); } fn g() { §f(); } => depends on itself
const a = 1; fn §a() { } => already declared
const a = 1; §enable f16; => before all declarations
enable §f64; => not a supported extension
requires §f16; => not a supported extension
diagnostic(§loud, derivative_uniformity); => not a severity
diagnostic(off, a); §diagnostic(error, a); => already has the severity
let §a = 1; => only inside a function
var §a = 1; => needs an address space
var<§local> a: i32; => address space
const private = 1; var<§private> a: i32; => is a const
var<private> a = 1; var<private> b = §a; => only inside a function
fn f() -> i32 { return 1; } const a = §f(); => only inside a function
var<workgroup> a = §1; => cannot have an initialiser
var<storage> §a: i32; => @group and @binding
@§group(0) @binding(0) var<private> a: i32; => cannot have @group
@group(§-1) @binding(0) var<storage> a: i32; => at least 0
@group(0) @binding(0) var<storage, §write> a: i32; => never write
@group(0) @binding(0) var<storage> a: §bool; => bool
@group(0) @binding(0) var<storage> a: §atomic<u32>; => read_write
@group(0) @binding(0) var<uniform> a: §array<vec4f>; => runtime-sized
@group(0) @binding(0) var<uniform> a: §array<f32, 4>; => multiple of 16
struct T { x: f32 } struct S { t: T, §y: f32 } @group(0) @binding(0) var<uniform> a: S; => offset 4
@group(0) @binding(0) var<uniform> §t: sampler; => no address space
override §o: vec2f; => must be a scalar
@id(1) override a = 1; @§id(1) override b = 1; => already belongs to 'a'
@id(§65536) override a = 1; => at most 65535
override n = 2; var<workgroup> a: array<i32, -n>; fn f() { let p: ptr<workgroup, array<i32, -n>> = §&a; } => this is
fn f(a: i32) { var §a = 1; } => already declared
fn f(a: i32) { §a = 1; } => is a parameter
fn f(a: §array<i32>) { } => cannot be passed
fn f() -> §ptr<function, i32> { } => cannot be returned
fn f(a: i32) -> i32 { if a > 0 { return 1; } §} => can reach its end
fn f() -> i32 { while true { return 1; } §} => can reach its end
fn f() -> i32 { §return; } => must return i32
fn f(@§location(0) a: i32) { } => no entry point
@§must_use fn f() { } => returns nothing
@§const fn f() { } => cannot have @const
@§comptue fn f() { } => no attribute
@compute fn §f() { } => needs a @workgroup_size
@§workgroup_size(1) fn f() { } => only a @compute
@compute @§fragment @workgroup_size(1) fn f() { } => only one stage
@compute @workgroup_size(§0) fn f() { } => positive
@compute @§workgroup_size(1i, 1u) fn f() { } => all i32 or all u32
@compute @§workgroup_size(128, 128) fn f() { } => invocations
@compute @workgroup_size(1) fn f() -> §i32 { return 1; } => returns nothing
@compute @workgroup_size(1) fn f(§a: u32) { } => all @builtin
@compute @workgroup_size(1) fn f(@builtin(§workgroup_id) a: u32) { } => of type vec3<u32>
@compute @workgroup_size(1) fn f(@builtin(position) §a: vec4f) { } => cannot be a compute input
@compute @workgroup_size(1) fn f(@builtin(§subgroup_size) a: u32) { } => extension subgroups
@compute @workgroup_size(1) fn f() { } fn g() { §f(); } => cannot be called
@compute @workgroup_size(1) fn f() { g(); } fn g() { §discard; } => compute shader cannot use discard
@compute @workgroup_size(1) fn f() { _ = §dpdx(1.0); } => cannot use dpdx
@fragment fn f() { §workgroupBarrier(); } => cannot use workgroupBarrier
var<workgroup> a: i32; @fragment fn f() { §a = 1; } => cannot use the workgroup variable
struct S { @builtin(position) p: vec4f, @location(0) §n: i32 } @vertex fn f() -> S { return S(); } => interpolated
@fragment fn f(§a: f32) { } => needs a @location
@fragment fn f(@location(0) §a: u32) { } => cannot be interpolated
@fragment fn f(@location(0) a: §bool) { } => numbers
@fragment fn f(@location(0) @interpolate(flat, §center) a: f32) { } => not a sampling
@fragment fn f(@location(0) a: f32, @location(0) §b: f32) { } => already taken
@vertex fn §f() { } => must return @builtin(position)
@group(0) @binding(0) var a: sampler; @group(0) @binding(0) var §b: sampler; @fragment fn f() { _ = a; _ = b; } => same
override §n: u32; @compute @workgroup_size(n) fn f() { } => has no value
override n = 0; @compute @workgroup_size(1) fn f() { _ = 1 §/ n; } => by zero
override n = 0; var<workgroup> a: array<i32, §n>; @compute @workgroup_size(1) fn f() { a[0] = 1; } => positive
"""


def assert_refused(wgsl, marked, message):
    before = marked[: marked.index("§")]
    with pytest.raises(shdr.CompileError) as caught:
        wgsl(marked.replace("§", ""))
    assert message in caught.value.message
    assert (caught.value.line, caught.value.column) == (before.count("\n") + 1, len(before) - before.rfind("\n"))
    assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize("case", STATEMENTS.strip().splitlines())
def test_an_invalid_statement(wgsl, case):
    statement, message = case.split(" => ")
    function = f"fn test() {{ var i: i32; var u: u32; var f: f32; var v: vec3f;\n{statement}\n}}"
    assert_refused(wgsl, DECLARED + function, message)


@pytest.mark.parametrize("case", MODULES.strip().splitlines())
def test_an_invalid_module(wgsl, case):
    assert_refused(wgsl, *case.split(" => "))


def test_errors_come_together_in_order_and_a_bad_declaration_silences_its_uses(wgsl):
    source = """fn first() -> f32 { return second(1.5, wrong); }
        const wrong: u32 = -1;
        fn second(x: f32) -> f32 {
            let y = lenght(x);
            if x { return y + true; }
            return x + 1u;
        }
        fn third() -> f32 { }"""
    with pytest.raises(shdr.CompileError) as caught:
        wgsl(source)
    assert [each.span.line for each in caught.value.diagnostics] == [2, 4, 5, 6, 8]
    assert caught.value.diagnostics[1].hint == "did you mean 'length'?"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("const a = " + "(" * 300 + "1" + ")" * 300 + ";", "nested deeper"),
        ("const a = 1" + " + 1" * (limits.TREE_DEPTH + 1) + ";", "nested deeper"),
        ("alias A = " + "array<" * 300 + "i32" + ", 1>" * 300 + ";", "nested deeper"),
        ("const a = " + "9" * 5000 + ";", "longer than"),
        ("const a = array<i32, 1000000>();", "components"),
        ("fn f() { var a: array<i32, 100000000>; }", "limit of 16 MiB"),
        ("".join(f"const a{n} = a{n + 1};" for n in range(3000)) + "const a3000 = 1;", "deeper than"),
        (
            "fn f0(p: ptr<workgroup, i32>) { }"
            + "".join(f"fn f{n + 1}(p: ptr<workgroup, i32>) {{ {'{' * 99} f{n}(p); {'}' * 99} }}" for n in range(110)),
            "nested deeper",
        ),
        ("struct S0 { a: i32 }" + "".join(f"struct S{n + 1} {{ a: S{n}, b: S{n} }}" for n in range(40)), "members"),
    ],
    ids=lambda text: text[:20],
)
def test_a_source_past_a_limit_is_refused(wgsl, source, message):
    with pytest.raises(shdr.CompileError, match=message):
        wgsl(source)


def test_at_most_so_many_errors_are_reported(wgsl):
    with pytest.raises(shdr.CompileError) as caught:
        wgsl("fn f() {" + "x = 1;\n" * 100 + "}")
    assert len(caught.value.diagnostics) == limits.ERRORS
