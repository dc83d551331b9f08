"""One random shader with its data, and how the engines differ on it."""

import random
import traceback
from typing import NamedTuple

import numpy as np

import shdr

from .array_kernels import ArrayStatements, ArrayWorld
from .dialects import DIALECTS
from .guards import Guarded
from .hot_kernels import HotStatements, HotWorld
from .memory_kernels import MemoryStatements, MemoryWorld
from .pictures import PictureStatements, PictureWorld
from .settings import Settings
from .statements import Statements
from .twins import TwinStatements, TwinWorld, spelled
from .world import World


class Family(NamedTuple):
    world: type  # takes a random generator and a dialect, and chooses the launch and the data
    statements: type  # takes that world, and its `shader()` gives the tree
    languages: tuple
    share: int  # of a mixed run


FAMILIES = {
    "control": Family(World, Statements, ("glsl", "opencl"), 3),
    "arrays": Family(ArrayWorld, ArrayStatements, ("glsl", "opencl"), 4),
    "memory": Family(MemoryWorld, MemoryStatements, ("glsl", "opencl", "opencl"), 11),
    "pictures": Family(PictureWorld, PictureStatements, ("glsl",), 2),
    "hot": Family(HotWorld, HotStatements, ("glsl", "opencl"), 4),
    "twins": Family(TwinWorld, TwinStatements, ("wgsl",), 2),
}


class Fault(NamedTuple):
    kind: str  # a few words, which shrinking must preserve
    details: str


class StrayWrite(Exception):
    pass


class Case:
    """The seed chooses the family and the language too, where they are not given."""

    def __init__(self, language, seed, family=None):
        rng = random.Random(seed)
        fitting = {name: each.share for name, each in FAMILIES.items() if language in (None, *each.languages)}
        family = family or rng.choices(list(fitting), list(fitting.values()))[0]
        language = language or rng.choice(FAMILIES[family].languages)
        self.family, self.name = family, f"{family} {language} seed {seed}"
        self.settings = Settings.chosen(random.Random(f"settings {self.name}"))
        self.world = FAMILIES[family].world(random.Random(self.name), DIALECTS[language])
        self.uniforms, self.buffers = self.world.data()
        self.tree = FAMILIES[family].statements(self.world).shader()
        self.settings = self.settings._replace(force=(*self.settings.force, *getattr(self.world, "force", ())))

    def __str__(self):
        return self.text()

    def text(self, is_reference=False):
        """The reference of a WGSL shader is its twin in GLSL. Any other is its own."""
        shapes = {name: array.shape for name, array in self.buffers.items()}
        notes = [self.name, self.world.launch, self.settings, f"uniforms {self.uniforms}", f"shapes {shapes}"]
        return "".join(f"// {note}\n" for note in notes) + spelled(str(self.tree), "glsl" if is_reference else "wgsl")

    def load(self, engine, is_reference=False, **options):
        world = self.world
        options |= {"kind": world.kind, "subgroup_size": world.launch.subgroup_size, "threads": self.settings.threads}
        return shdr.compile(self.text(is_reference), engine=engine, timeout=60, **options)

    def run(self, engine, **options):
        """The buffers afterwards, and the checker's findings."""
        launch, memories, buffers, findings = self.world.launch, {}, {}, []
        for name, array in self.buffers.items():
            memories[name], buffers[name] = Guarded.copy_of(array, self.settings.guard_ends)
        kernel = self.load(engine, **options)
        try:
            kernel.over(*launch.size, local_size=launch.local_size)(**self.world.arguments(buffers), **self.uniforms)
        except shdr.CheckError as error:
            findings = error.findings
        if strayed := [name for name, memory in memories.items() if not memory.is_intact]:
            raise StrayWrite(f"the bytes beside {strayed} have changed")
        return buffers, findings

    def fault(self, engine="numba", check=False, cpus=("native",)):
        """None, or what is wrong. Under the checker the results must stay the same, and nothing be taken for a race."""
        try:
            expected, _ = self.run("python", is_reference=True)
            for cpu in cpus:
                with self.settings.applied(cpu):
                    actual, findings = self.run(engine, check=check)
                if races := [finding for finding in findings if finding.kind == "race"]:
                    return Fault("false alarm", str(races[0]))
                if texts := [text for name in expected if (text := _difference(name, expected[name], actual[name]))]:
                    return Fault("results differ", "\n".join([f"on the {cpu} CPU", *texts]))
        except shdr.CompileError as error:
            return Fault(f"does not compile: {error.message}", str(error))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1].name
            return Fault(f"{type(error).__name__} in {place}", traceback.format_exc())
        return None


def _difference(name, expected, actual):
    expected, actual, bits = expected.ravel(), actual.ravel(), f"u{expected.itemsize}"
    wrong = np.flatnonzero((expected.view(bits) != actual.view(bits)) & ((expected == expected) | (actual == actual)))
    if not len(wrong):
        return None
    shown = wrong[:8]
    values = f"{actual[shown].tolist()}, not {expected[shown].tolist()}"
    return f"{name}: {len(wrong)} scalars differ; those at {shown.tolist()} are {values}"
