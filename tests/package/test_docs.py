"""Runs the `python` and `sh` blocks of the README and the manual, a page at a time, beside a copy of the examples.

A comment on the line above a block changes what is done with it:
`<!-- file: NAME -->` saves it, `<!-- fails -->` expects an error, `<!-- not run: REASON -->` leaves it out, and
`<!-- output -->` requires each of its lines in what the block before it printed; `...` there stands for any text.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shdr

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- (.*?) -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
SET_UP = re.compile(r"python3 -m venv .* && \.venv/bin/pip install [^&]*&& (?:\\\n)?\s*\.venv/bin/")

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_shell(code, fails):
    """The README's first command is run less its installation."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", SET_UP.sub("", code)],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == int(fails), f"{code}\n{done.stdout}"
    return done.stdout


def run_python(code, fails, namespace, capsys):
    if not fails:
        exec(code, namespace)
        return capsys.readouterr().out
    with pytest.raises(shdr.ShdrError) as caught:
        exec(code, namespace)
    return capsys.readouterr().out + str(caught.value)


@pytest.mark.skipif(not shutil.which("bash"), reason="the commands are written for bash")
@pages
def test_the_blocks_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace, printed = {"__name__": "docs"}, ""
    for comment, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        action, _, name = comment.partition(": ")
        assert action in ("", "file", "fails", "not run", "output")
        if action == "file":
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(code, encoding="utf-8")
        elif action == "output":
            for line in code.splitlines():
                assert re.search(".*".join(map(re.escape, line.strip().split("..."))), printed), printed
        elif action != "not run" and language == "sh":
            printed = run_shell(code, action == "fails")
        elif action != "not run" and language == "python":
            printed = run_python(code, action == "fails", namespace, capsys)


@pages
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
