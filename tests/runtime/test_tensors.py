"""PyTorch and JAX, which are not among the test dependencies."""

import numpy as np
import pytest

import shdr

SCALE = """readonly buffer X { float x[]; }; buffer Y { float y[]; };
    void main() { uint i = gl_GlobalInvocationID.x; y[i] = 2.0 * x[i]; }"""
FIRST_WORD = "readonly buffer X { uint x[]; }; buffer Y { uint y[]; }; void main() { y[0] = x[0]; }"
NARROW = {"bfloat16": 0x40003F80, "float8_e4m3fn": 0x48444038, "float8_e5m2": 0x4442403C}  # the start of 1, 2, 3, 4


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def scale():
    return shdr.compile(SCALE, engine="python")


def test_a_tensor_that_requires_a_gradient_is_taken_only_where_gradients_are_off(torch, scale):
    x, y = torch.ones(2, requires_grad=True), torch.zeros(2)
    with pytest.raises(shdr.BindingError, match="requires a gradient"):
        scale(x, y)
    with torch.no_grad():
        scale(x, y)
        scale(y, x)
    assert (y.tolist(), x.tolist()) == ([2, 2], [4, 4])


def test_a_custom_op_may_read_its_inputs(torch, scale):
    @torch.library.custom_op("shdr_tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        scale(x, y := torch.empty_like(x))
        return y

    twice.register_autograd(lambda ctx, dy: twice(dy))
    x = torch.ones(2, requires_grad=True)
    twice(x).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_autograd_refuses_a_backward_pass_after_a_write_but_not_after_a_read(torch, scale):
    weight, saved = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (weight * saved).sum()
    scale(saved, np.zeros(2, np.float32))
    loss.backward(retain_graph=True)
    scale(np.ones(1, np.float32), saved[1:])
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


WRITERS = {
    "array": ("buffer Y { float y[]; }; void main() { y[0] = 1.0; }", "float32", (2,)),
    "matrix": ("buffer Y { mat3 y; }; void main() { y = mat3(1); }", "float32", (3, 3)),
    "image": ("layout(r32f) uniform image2D y; void main() { imageStore(y, ivec2(0), vec4(1)); }", "float32", (1, 1)),
    "counters": (
        "layout(binding = 0) uniform atomic_uint y[2]; void main() { atomicCounterIncrement(y[0]); }",
        "uint32",
        (2,),
    ),
    "reference": (
        """#extension GL_EXT_buffer_reference : enable
        layout(buffer_reference) buffer Y { float at[]; }; layout(push_constant) uniform P { Y y; };
        void main() { y.at[0] = 1.0; }""",
        "float32",
        (2,),
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_run_that_writes_a_tensor_counts(torch, kind):
    source, dtype, shape = WRITERS[kind]
    launch, y = shdr.compile(source, engine="python")[1], torch.zeros(shape, dtype=getattr(torch, dtype))
    step = launch.bind(y=y)
    for run in lambda: launch(y=y), lambda: launch(y=y), step, step, step >> step, lambda: step.submit().result():
        version = y._version
        run()
        assert y._version > version
    assert y.flatten()[0].item() > 0


def test_a_tensor_made_in_inference_mode_may_be_written(torch, scale):
    with torch.inference_mode():
        scale(torch.ones(2), y := torch.zeros(2))
    assert y.tolist() == [2, 2]


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_raw_takes_floats_that_numpy_lacks(library, dtype):
    module, kernel = pytest.importorskip(library), shdr.compile(FIRST_WORD, engine="python")
    x, y = module.asarray([1, 2, 3, 4], dtype=getattr(module, dtype)), np.zeros(1, np.uint32)
    kernel[1](shdr.Raw(x), y)
    assert y[0] == NARROW[dtype]
    with pytest.raises(shdr.BindingError, match=rf"{dtype}.*shdr\.Raw"):
        kernel[1](x, y)


def test_a_raw_tensor_is_written_in_place(torch):
    y = torch.zeros(2, dtype=torch.bfloat16)
    shdr.compile(FIRST_WORD, engine="python")[1](np.uint32([NARROW["bfloat16"]]), shdr.Raw(y))
    assert (y.tolist(), y._version) == ([1, 2], 1)
