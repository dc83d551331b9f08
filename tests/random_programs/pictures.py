"""Random fragment and compute shaders that sample textures, in any format and with any sampler."""

import numpy as np

import shdr

from .tree import Body, statement
from .world import Launch

DTYPES = ("uint8", "uint8", "uint8", "float32", "float32", "float16", "uint16", "int8")


class PictureWorld:
    def __init__(self, rng, dialect):
        self.rng, self.dialect, self.kind = rng, dialect, rng.choice(("fragment", "fragment", "compute"))
        width, height = rng.choice(((16, 2), (9, 5), (40, 1), (3, 7), (34, 2)))
        self.launch = Launch((width, height, 1), None, None)
        self.sampler = {
            "filter": rng.choice(("linear", "nearest")),
            "wrap": rng.choice(("clamp", "clamp", "repeat", "mirror", "border")),
            "mipmaps": rng.random() < 0.15,
        }

    def data(self):
        rng, numbers = self.rng, np.random.default_rng(self.rng.getrandbits(32))
        width, height, _ = self.launch.size

        def picture(height, width):
            dtype = np.dtype(rng.choice(DTYPES))
            values = numbers.integers(0, 120, (height, width, rng.choice((1, 2, 3, 4, 4))))
            return (values / 100 if dtype.kind == "f" else values).astype(dtype)

        source = picture(*rng.choice(((height, width), (1, 1), (8, 8), (3, 50))))
        uniforms = {"taps": rng.randrange(4), "scale": rng.choice((1.0, 0.5, 3.0, -1.0, 1e9))}
        return uniforms, {"source": source, "target": picture(height, width)}

    def arguments(self, buffers):
        return buffers | {"source": shdr.Texture(buffers["source"], **self.sampler)}


class PictureStatements:
    def __init__(self, world):
        self.world, self.rng, self.is_fragment = world, world.rng, world.kind == "fragment"

    def shader(self):
        width, height, _ = self.world.launch.size
        lines = ["#version 450", "uniform sampler2D source; uniform int taps; uniform float scale;"]
        if self.is_fragment:
            lines.append("out vec4 target;")
            position, ending = "gl_FragCoord.xy", "target = sum;"
        else:
            lines.append("layout(local_size_x = 8, local_size_y = 2) in; writeonly uniform image2D target;")
            position, ending = "gl_GlobalInvocationID.xy", "imageStore(target, at, sum);"
        lines.append("vec4 tap(vec2 uv) { return sqrt(abs(texture(source, uv))) * scale; }")
        lines.append(
            f"void main() {{ ivec2 at = ivec2({position}); vec2 uv = (vec2(at) + 0.5) / vec2({width}, {height});"
        )
        lines.append(f"    vec4 sum = vec4(0.125); int k = 1;$    {ending}\n}}\n")
        body = Body([self.statement(nests=True) for _ in range(self.rng.randrange(1, 3))])
        return statement("\n".join(lines), body)

    def coordinate(self):
        forms = ("uv", "uv.yx", "uv * scale", "uv + vec2(k, 0) / 16.0", "uv * 2.0 - 0.5", "sum.xy", "vec2(scale)")
        return self.rng.choice((*forms, "uv / (uv - uv)", "uv + sin(uv.yx * 9.0) * 0.1"))

    def sample(self):
        uv = self.coordinate()
        texel = self.rng.choice(("at", "at + k", "at.yx", "at * taps - 1", "ivec2(uv * scale * 8.0)", "at / 2"))
        forms = [f"texture(source, {uv})", f"tap({uv})", f"texelFetch(source, {texel}, 0)"] * 2
        forms += [f"textureLod(source, {uv}, uv.x * 3.0)", f"textureGather(source, {uv})"]
        forms += [f"textureOffset(source, {uv}, ivec2(-1, 2))"]
        forms += ["dFdx(sum)", f"fwidth({uv}).xyxy", "dFdy(sum * uv.y)"] if self.is_fragment else []
        return self.rng.choice(forms)

    def statement(self, nests):
        rng = self.rng
        condition = rng.choice(("at.x % 3 == 1", "uv.x < 0.6", "sum.x > 0.4", "taps > 1", "at.y == 0"))
        if nests and rng.random() < 0.4:
            loops = ("for (k = 0; k < taps; k++)", "for (k = -1; k < 1; k++)", "for (k = 0; k < at.x % 3; k++)")
            return statement(rng.choice((f"if ({condition})", *loops)) + " {$}", Body([self.statement(nests=False)]))
        if rng.random() < 0.15:
            return statement(f"if ({condition}) {'discard' if self.is_fragment else 'return'};")
        return statement(f"sum = sum * 0.5 + {self.sample()};")
