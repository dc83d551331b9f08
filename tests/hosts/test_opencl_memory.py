import ctypes
import gc

import numpy as np
import pytest

COPY = "kernel void copy(global const int *from, global int *to) { to[get_global_id(0)] = from[get_global_id(0)]; }"


@pytest.fixture
def buffer_of(cl, context):
    return lambda array, flags=cl.mem_flags.COPY_HOST_PTR: cl.Buffer(context, flags, hostbuf=array)


@pytest.fixture
def read(cl, queue):
    def read(buffer, dtype=np.int32):
        cl.enqueue_copy(queue, array := np.empty(buffer.size, np.uint8), buffer)
        return array.view(dtype).tolist()

    return read


def test_sub_buffers_host_memory_and_maps_share_their_bytes(cl, context, queue, buffer_of):
    host = np.arange(64, dtype=np.int32)
    whole = buffer_of(host, cl.mem_flags.USE_HOST_PTR)
    cl.Program(context, COPY).build().copy(queue, (2,), None, whole.get_sub_region(128, 128), whole)
    assert host[:3].tolist() == [32, 33, 2]
    mapped, _ = cl.enqueue_map_buffer(queue, whole.get_sub_region(128, 128), cl.map_flags.WRITE, 4, (1,), np.int32)
    with mapped.base:
        mapped[0] = -1
    assert host[33] == -1


@pytest.mark.parametrize("pattern", [np.uint8(7), np.int32(-2), np.arange(4, dtype=np.int32)])
def test_a_fill_repeats_its_pattern(cl, queue, buffer_of, read, pattern):
    buffer = buffer_of(np.zeros(64, np.uint8))
    cl.enqueue_fill_buffer(queue, buffer, pattern, 16, 32)
    assert bytes(read(buffer, np.uint8)) == bytes(16) + pattern.tobytes() * (32 // pattern.nbytes) + bytes(16)


def test_rectangles_are_read_written_and_copied(cl, queue, buffer_of, read):
    cube = np.arange(64, dtype=np.uint8).reshape(4, 4, 4)
    buffer, part = buffer_of(cube), np.zeros((2, 3, 3), np.uint8)
    sides = {"buffer_pitches": (4, 16), "host_pitches": (3, 9), "region": (2, 2, 2)}
    cl.enqueue_copy(queue, part, buffer, buffer_origin=(1, 2, 1), host_origin=(1, 0, 0), **sides)
    assert np.array_equal(part[:, :2, 1:], cube[1:3, 2:4, 1:3]) and not part[:, 2].any()

    cl.enqueue_copy(queue, buffer, part, buffer_origin=(0, 0, 0), host_origin=(1, 0, 0), **sides)
    cube[:2, :2, :2] = part[:, :2, 1:]
    pitches = {"src_pitches": (4, 16), "dst_pitches": (4, 16)}  # the rows interleave, but do not overlap
    cl.enqueue_copy(queue, buffer, buffer, src_origin=(0, 0, 0), dst_origin=(2, 0, 0), region=(2, 4, 1), **pitches)
    cube[0, :, 2:] = cube[0, :, :2]
    assert read(buffer, np.uint8) == cube.ravel().tolist()


def test_destructors_run_latest_first_once_no_command_needs_the_buffer(cl, context, queue, raw, buffer_of):
    calls, buffer, gate = [], buffer_of(np.zeros(4, np.int32)), cl.UserEvent(context)
    callback = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t)(lambda _, data: calls.append(data))
    for data in (1, 2):
        raw("clSetMemObjectDestructorCallback", buffer, ctypes.cast(callback, ctypes.c_void_p).value, data)
    kernel = cl.Program(context, COPY).build().copy
    kernel(queue, (1,), None, buffer, buffer, wait_for=[gate])
    buffer.release()
    gc.collect()
    assert calls == []
    gate.set_status(0)
    assert calls == [2, 1]
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_ARGS"):
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)


SHIFT = """kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t how, global int *format) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, how, at + (int2)(1, 0)));
    vstore2((int2)(get_image_channel_order(from), get_image_channel_data_type(from)), 0, format);
}"""


def test_images_with_a_row_pitch_and_with_blue_first(cl, context, queue, read):
    flags, order, type = cl.mem_flags, cl.channel_order, cl.channel_type
    padded = np.arange(2 * 4 * 4, dtype=np.uint8).reshape(2, 4, 4)
    bgra, rgba = cl.ImageFormat(order.BGRA, type.UNORM_INT8), cl.ImageFormat(order.RGBA, type.UNORM_INT8)
    source = cl.create_image(context, flags.USE_HOST_PTR, bgra, (3, 2), (16,), padded)
    kernel, format = cl.Program(context, SHIFT).build().shift, cl.Buffer(context, 0, 8)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    for target_format, channels in (rgba, [2, 1, 0, 3]), (bgra, [0, 1, 2, 3]):
        target, got = cl.create_image(context, flags.WRITE_ONLY, target_format, (3, 2)), np.ones((2, 3, 4), np.uint8)
        kernel(queue, (3, 2), None, source, target, sampler, format)
        cl.enqueue_copy(queue, got, target, origin=(0, 0), region=(3, 2))
        assert np.array_equal(got[:, :2], padded[:, 1:3, channels]) and not got[:, 2].any()
    assert read(format) == [order.BGRA, type.UNORM_INT8]


@pytest.mark.parametrize(
    ("type", "dtype", "colour", "stored"),
    [
        ("UNORM_INT8", "u1", np.float32([0.5, -1, 2, np.nan]), [128, 0, 255, 0]),
        ("SNORM_INT16", "i2", np.float32([1, -1, -2, 0]), [32767, -32767, -32767, 0]),
        ("SIGNED_INT8", "i1", np.int32([300, -300, 5, 0]), [127, -128, 5, 0]),
        ("UNSIGNED_INT16", "u2", np.uint32([70000, 1, 2, 3]), [65535, 1, 2, 3]),
        ("HALF_FLOAT", "f2", np.float32([1.5, -2, 1e9, 0]), [1.5, -2, np.inf, 0]),
    ],
)
def test_an_image_is_filled_in_its_format(cl, context, queue, read, type, dtype, colour, stored):
    format = cl.ImageFormat(cl.channel_order.RGBA, getattr(cl.channel_type, type))
    image, buffer = cl.create_image(context, 0, format, (2, 2, 2)), cl.Buffer(context, 0, 8 * np.dtype(dtype).itemsize)
    cl.enqueue_fill_image(queue, image, colour, (1, 1, 1), (1, 1, 1))
    cl.enqueue_copy(queue, buffer, image, offset=0, origin=(0, 1, 1), region=(2, 1, 1))
    assert read(buffer, dtype) == [0, 0, 0, 0, *stored]


def test_layers_and_images_of_buffers(cl, context, queue, raw, buffer_of, read):
    source = """kernel void sum(image1d_array_t rows, image1d_buffer_t line, global uint *out) {
        out[0] = read_imageui(rows, (int2)(1, 2)).x + read_imageui(line, 3).x;
        out[1] = get_image_array_size(rows);
        out[2] = get_image_channel_data_type(line);
    }"""
    format, rows = np.uint32([cl.channel_order.R, cl.channel_type.UNSIGNED_INT8]), np.arange(12, dtype=np.uint8)
    line, out, images = buffer_of(np.uint8([0, 0, 0, 100])), cl.Buffer(context, 0, 12), []
    for flags, description, host in (
        (cl.mem_flags.COPY_HOST_PTR, [cl.mem_object_type.IMAGE1D_ARRAY, 2, 0, 0, 3, 0, 4, 0, 0], rows),
        (0, [cl.mem_object_type.IMAGE1D_BUFFER, 4, 0, 0, 0, 0, 0, 0, line.int_ptr], 0),
    ):
        assert raw("clCreateImage", context, flags, format, description, host, ...) == 0
        images.append(cl.Image.from_int_ptr(raw.result, retain=False))
    cl.Program(context, source).build().sum(queue, (1,), None, *images, out)
    assert read(out) == [109, 3, cl.channel_type.UNSIGNED_INT8]
    assert (images[0].width, images[0].height, images[0].array_size, images[0].slice_pitch) == (2, 0, 3, 2)
