"""What `--ignore` and the `ignore` key left out, over all the kernels that a command runs."""

from __future__ import annotations

from shdr.instrument.ignoring import Matches, summary
from shdr.runtime.kernel import Kernel
from shdr.tools.cli.console import notify


class Ignored:
    def __init__(self) -> None:
        self.matches: list[Matches] = []

    def follow(self, kernel: Kernel) -> Kernel:
        self.matches.append(kernel.runner.ignored)
        return kernel

    def say(self) -> None:
        for line in summary(self.matches):
            notify(line)
