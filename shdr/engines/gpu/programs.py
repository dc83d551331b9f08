"""Has the driver compile an export, and points its complaints at the user's source."""

from __future__ import annotations

import re
import weakref
from contextlib import suppress
from typing import Any

from shdr.engines.gpu.device import Device, submit
from shdr.engines.gpu.uniforms import active_uniforms
from shdr.front.glsl.export import Exported
from shdr.front.glsl.export.pixels import POSITION
from shdr.ir.frame import FrameLayout
from shdr.support.errors import CompileError, NotForThisGpu, ShdrError

# One triangle that covers the viewport.
_VERTEX_SHADER = f"""#version 430
out vec2 {POSITION};
void main() {{
    {POSITION} = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
    gl_Position = vec4({POSITION} * 2.0 - 1.0, 0.0, 1.0);
}}"""
_LOGGED_ERROR = re.compile(r"^(?:ERROR: )?0[:(](\d+)[():\d ]*(?:error\b[^:\n]*: *)?(?!warning)([^ :()\d].*)", re.M)


class DeviceProgram:
    def __init__(self, device: Device, exported: Exported, layout: FrameLayout, fragment: bool) -> None:
        self.exported = exported
        context = device.context
        for name, span in exported.extensions.items():
            # The driver lists the families of subgroup operations as one extension.
            if re.sub(r"(?<=GL_KHR_shader_subgroup)_.*", "", name) not in context.extensions:
                raise NotForThisGpu(span, f"this needs {name}, which {device.name} lacks")
        try:
            if fragment:
                self.handle: Any = context.program(vertex_shader=_VERTEX_SHADER, fragment_shader=exported.text)
            else:
                self.handle = context.compute_shader(exported.text)
        except Exception as error:  # moderngl's own class cannot be named without importing it
            raise _refusal(device, exported, str(error)) from None
        weakref.finalize(self, _release, self.handle).atexit = False
        self.uniforms = [
            uniform
            for name, port, shape, offset in exported.uniforms
            for uniform in active_uniforms(
                device,
                self.handle.glo,
                name,
                shape,
                layout.uniforms[port.memories[0][0]] + offset,
                exported.survey.name,
            )
        ]

    def set_integers(self, device: Device, name: str, function: str, count: int, values: bytes) -> None:
        """Sets one of the uniforms that the export added. OpenGL ignores those that the driver dropped."""
        device.call(function, device.call("GetUniformLocation", self.handle.glo, name.encode()), count, values)


def _release(handle: Any) -> None:
    with suppress(ShdrError):  # after a fork
        submit(lambda device: handle.release())


def _refusal(device: Device, exported: Exported, log: str) -> ShdrError:
    match = _LOGGED_ERROR.search(log)
    lines = exported.lines[max(int(match[1]) - 1, 0) :] if match else []
    if match and (span := next((line.span for line in lines if line.span), None)):
        return CompileError(span, f"{device.name} refuses this shader: {match[2]}")
    return ShdrError(f"{device.name} refuses this shader: {log.strip()}")
