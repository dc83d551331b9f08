"""`#pragma pack`, which limits the alignment of the members of the structs that follow it."""

from __future__ import annotations

import re
from bisect import bisect_right

from shdr.front.text.tokens import Pragma
from shdr.support.errors import CompileError

_FORM = re.compile(r"pack\((?:(push|pop)(?:,|(?=\))))?(0|1|2|4|8|16)?\)")


class Packing:
    def __init__(self, pragmas: list[Pragma]) -> None:
        self._starts, self._limits = [0], [0]
        pushed: list[int] = []
        for tokens, position in pragmas:
            if not tokens or tokens[0].text != "pack":
                continue
            match = _FORM.fullmatch("".join(token.text for token in tokens))
            if not match:
                hint = "use pack(N), pack(push, N), pack(pop) or pack(), where N is 1, 2, 4, 8 or 16"
                raise CompileError(tokens[0].span, "this form of #pragma pack is not supported", hint)
            action, given = match.groups()
            limit = self._limits[-1] if action else 0
            if action == "push":
                pushed.append(limit)
            elif action == "pop" and pushed:
                limit = pushed.pop()
            self._starts.append(position)
            self._limits.append(int(given) if given else limit)

    def limit_at(self, position: int) -> int:
        """At one of the preprocessor's tokens; 0 if there is none."""
        return self._limits[bisect_right(self._starts, position) - 1]
