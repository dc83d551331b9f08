"""Random GLSL by way of SPIR-V, which must give the same bits as from source. Odd seeds also go through spirv-opt.

Those tools may do as they like with what is undefined or not `precise`, so these shaders have neither.
"""

import random
import subprocess
import tempfile
from pathlib import Path

import shdr

from .cases import Case
from .dialects import DIALECTS
from .statements import Statements
from .tree import BOOL, FLOAT, expression, statement
from .world import World

TOOLS = ("glslangValidator", "spirv-opt")

_FLOAT_OPERATORS = {"$ + $": "sum", "$ - $": "difference", "$ * $": "product", "$ / $": "quotient"}


class DefinedStatements(Statements):
    def __init__(self, world):
        super().__init__(world)
        self.globals = {}

    def shader(self):
        tree = super().shader()
        tree.children[0].children[:0] = map(statement, self.globals)
        return tree

    def literal(self, type, value=None):
        """Any but a chosen value is hidden from glslang, which folds constants in other widths than they have."""
        if value is None and type.count == 1 and (type.kind, type.bits) == ("f", 16):  # which it rounds towards zero
            return self.converted(type, self.literal(FLOAT))
        result = super().literal(type, value)
        if value is not None or type.count > 1:
            return result
        name = self.fresh("k")
        self.globals[f"{self.dialect.name(type)} {name} = u0 < 99u ? {result} : {self.dialect.cast(type, 0)};"] = None
        return expression(type, name)

    def converted(self, type, value):
        """A float is hidden too, as spirv-opt wraps one that does not fit an integer."""
        if value.type.kind == "f" and type.kind in ("i", "u") and value.type.count == type.count:
            value = expression(value.type, f"(u0 < 99u ? $ : {self.dialect.cast(value.type, 0)})", value)
        return super().converted(type, value)

    def operation(self, type, template, *operands):
        name, cast = self.dialect.name(type), self.dialect.cast
        if type.kind == "f" and template in _FLOAT_OPERATORS:
            function, result = _FLOAT_OPERATORS[template], template.replace("$", "a", 1).replace("$", "b")
            self.globals[f"{name} {function}({name} a, {name} b) {{ precise {name} c = {result}; return c; }}"] = None
            template = f"{function}($, $)"
        elif template == "clamp($, $, $)":  # its bounds may be the wrong way round
            template = "min(max($, $), $)"
        elif template in ("$ << $", "$ >> $"):
            template = f"{template[:-1]}($ & {cast(type, type.bits - 1)})"
        elif template in ("$ / $", "$ % $") and type != BOOL:
            left = f"max($, {cast(type, 0)})" if "%" in template else "$"
            template = f"{left} {template[2]} max($, {cast(type, 1)})"
        return super().operation(type, template, *operands)


class SpirvCase(Case):
    def __init__(self, seed):
        super().__init__("glsl", seed, "control")
        self.name, self.is_optimised = f"spirv seed {seed}", seed % 2 == 1
        self.world = World(random.Random(self.name), DIALECTS["glsl"])
        self.uniforms, self.buffers = self.world.data()
        self.tree = DefinedStatements(self.world).shader()

    def load(self, engine, is_reference=False, **options):
        if is_reference:
            return super().load(engine, is_reference, **options)
        with tempfile.TemporaryDirectory() as folder:
            source, module = Path(folder, "random.comp"), Path(folder, "random.spv")
            source.write_text(self.text())
            loose_uniforms = ["-R", "--set-default-uniform-block", "Loose", "0", "1"]
            commands = [
                [TOOLS[0], "--target-env", "vulkan1.1", *loose_uniforms, source],
                [TOOLS[1], "-O", "--preserve-bindings", module],
            ]
            for command in commands[: 1 + self.is_optimised]:
                done = subprocess.run([*command, "-o", module], capture_output=True, text=True, check=False)
                assert done.returncode == 0, done.stdout + done.stderr
            options |= {"subgroup_size": self.world.launch.subgroup_size, "threads": self.settings.threads}
            return shdr.compile(module.read_bytes(), engine=engine, timeout=60, **options)
