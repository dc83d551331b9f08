"""Data moves through the stages once, so no stage imports a later one."""

import ast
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


def imported_stages(file):
    """Imports inside functions count too."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file}:{node.lineno}: a relative import"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, stage, *_ in (f"{module}.__init__".split(".") for module in modules):
            if package == "shdr" and stage != "__version__":
                yield (stage if stage in RANKS else "__init__"), node.lineno


def test_no_stage_imports_a_later_one():
    imports = [
        (file.relative_to(PACKAGE), line, stage)
        for file in PACKAGE.rglob("*.py")
        for stage, line in imported_stages(file)
    ]
    assert len(imports) > 100
    assert [
        f"{file}:{line} imports {stage}"
        for file, line, stage in imports
        if RANKS[stage] > RANKS[file.parts[0].removesuffix(".py")]
    ] == []
