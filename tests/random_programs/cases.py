"""One random shader with its data, and how the engines differ on it."""

import random
import traceback

import numpy as np

import shdr

from .array_kernels import ArrayStatements, ArrayWorld
from .dialects import DIALECTS
from .statements import Statements
from .world import MARGIN, World

FAMILIES = {"control": (World, Statements), "arrays": (ArrayWorld, ArrayStatements)}


class Case:
    def __init__(self, language, seed, family="control"):
        world, statements = FAMILIES[family]
        self.name = f"{language} seed {seed}"
        self.world = world(random.Random(self.name), DIALECTS[language])
        self.uniforms, self.buffers = self.world.data()
        self.tree = statements(self.world).shader()

    def __str__(self):
        lengths = {each.name: each.length for each in self.world.buffers}
        return f"// {self.name}: {self.world.launch}\n// uniforms {self.uniforms}\n// lengths {lengths}\n{self.tree}"

    def run(self, engine, **options):
        """The buffers afterwards, and the checker's findings."""
        launch = self.world.launch
        options |= {"kind": self.world.dialect.kind, "subgroup_size": launch.subgroup_size, "timeout": 60}
        kernel = shdr.compile(str(self), engine=engine, **options)
        buffers = {name: array.copy() for name, array in self.buffers.items()}
        arrays = {name: array[MARGIN:-MARGIN].reshape(-1) for name, array in buffers.items()}
        arrays |= {alias: arrays[name] for alias, name in self.world.aliases.items()}
        try:
            kernel.over(*launch.size, local_size=launch.local_size)(**arrays, **self.uniforms)
        except shdr.CheckError as error:
            return buffers, error.findings
        return buffers, []

    def fault(self, engine="numba", check=False):
        """None, or what is wrong: a few words that shrinking must preserve, and the details.

        Under the checker the results must stay the same, and nothing may be taken for a race.
        """
        try:
            expected, _ = self.run("python")
            actual, findings = self.run(engine, check=check)
        except shdr.CompileError as error:
            return f"refused: {error.message}", str(error)
        except Exception as error:
            return (
                f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}",
                traceback.format_exc(),
            )
        if races := [finding for finding in findings if finding.kind == "race"]:
            return "false alarm", str(races[0])
        differences = [text for name in expected if (text := _difference(name, expected[name], actual[name]))]
        return ("results differ", "\n".join(differences)) if differences else None


def _difference(name, expected, actual):
    bits = f"u{expected.itemsize}"
    wrong = (expected.view(bits) != actual.view(bits)) & ((expected == expected) | (actual == actual))
    rows = np.flatnonzero(wrong.any(axis=1))
    if len(rows):
        shown = rows[:8]
        values = f"{actual[shown].squeeze().tolist()}, not {expected[shown].squeeze().tolist()}"
        return f"{name}: {len(rows)} elements differ; those at {(shown - MARGIN).tolist()} are {values}"
    return None
