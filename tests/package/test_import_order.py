"""Data moves through the stages once, so no stage imports a later one, and no modules import one another."""

import ast
import graphlib
from functools import cache
from pathlib import Path

import shdr

PACKAGE = Path(shdr.__file__).parent
STAGES = [
    {"support"},
    {"ir"},
    {"library"},
    {"lower"},
    {"front"},
    {"instrument"},
    {"lanes"},
    {"engines"},
    {"conventions"},
    {"runtime"},
    {"__init__", "importer", "dask"},
    {"hosts"},
    {"tools"},
    {"cli", "testing", "wgpu", "__main__"},
]
RANKS = {name: rank for rank, names in enumerate(STAGES) for name in names}

# What each part of front/ may import of the others, besides text/. HLSL and Slang are compiled to SPIR-V.
FRONT_IMPORTS = {"__init__": {"glsl"}, "modules": {"languages"}, "hlsl": {"slang"}, "slang": {"spirv"}}

# The syntax of a language is recursive, and so are the checkers that walk it.
RECURSIVE_DESCENT = [
    "glsl.declaring.functions glsl.statements",
    "glsl.declaring.specifiers glsl.evaluating.calls glsl.evaluating.expressions glsl.evaluating.guarded "
    "glsl.evaluating.intrinsics glsl.evaluating.matrices",
    "wgsl.check.calls wgsl.check.expressions wgsl.check.specifiers",
    "wgsl.check.declarations wgsl.check.statements",
    "wgsl.lowering.bodies wgsl.lowering.module",
]


def statements(node):
    """Those inside functions and under `TYPE_CHECKING` count too."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


@cache
def trees():
    """By dotted name within the package: "ir.nodes", "ir.__init__"."""
    return {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts): ast.parse(file.read_text(encoding="utf-8"))
        for file in PACKAGE.rglob("*.py")
    }


@cache
def imports(module):
    """The modules of shdr that one imports."""
    found = set()
    for node in statements(trees()[module]):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module}:{node.lineno}: a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names if alias.name != "__version__"]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, *path in (name.split(".") for name in names):
            choices = [path, [*path, "__init__"], path[:-1], [*path[:-1], "__init__"]] if package == "shdr" else []
            found.update([name for name in map(".".join, choices) if name in trees()][:1])
    return found - {module}


def part(module, depth):
    return module.split(".")[depth]


def test_no_stage_imports_a_later_one():
    pairs = [(module, other) for module in trees() for other in imports(module)]
    assert len(pairs) > 1000
    assert [(module, other) for module, other in pairs if RANKS[part(other, 0)] > RANKS[part(module, 0)]] == []


def test_no_front_end_imports_another():
    front = [module for module in trees() if part(module, 0) == "front"]
    pairs = {(part(module, 1), part(other, 1)) for module in front for other in imports(module) if other in front}
    assert ("glsl", "text") in pairs
    assert [(one, other) for one, other in pairs if other not in {one, "text", *FRONT_IMPORTS.get(one, ())}] == []


def test_the_only_circles_are_those_of_a_recursive_descent():
    merged = {f"front.{name}": group for group in RECURSIVE_DESCENT for name in group.split()}
    assert merged.keys() <= trees().keys()
    graph = graphlib.TopologicalSorter()
    for module in trees():
        node = merged.get(module, module)
        graph.add(node, *{merged.get(other, other) for other in imports(module)} - {node})
    graph.prepare()  # raises, and names the circle
