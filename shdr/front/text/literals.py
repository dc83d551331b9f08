"""Finds the string literals of a C, C++, Python or JavaScript program, joined as the host would join them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from shdr.front.text.tokens import Host
from shdr.support import limits
from shdr.support.errors import CompileError
from shdr.support.span import Embedded, SourceFile, Span

_C_TOKEN = re.compile(
    r"""[^\S\n]+|//(?:\\\n|[^\n])*+|/\*[\s\S]*?(?:\*/|\Z)|\\\n
    |(?P<string>(?:u8|[uUL@])?(?:
        (?P<prefix>R)"(?P<fence>[^\s()\\]{0,16})\((?P<long>[\s\S]*?)(?:\)(?P=fence)"|\Z)
        |"(?P<short>(?:[^"\\\n]|\\[\s\S])*+)"?))
    |(?P<conditional>\#[ \t]*(?:if|el|endif)[^\n]*)
    |(?P<name>[A-Za-z_]\w*)
    |(?P<other>\d[\w']*|'(?:[^'\\\n]|\\.){1,10}'|[\s\S])""",
    re.VERBOSE,
)
_PYTHON_TOKEN = re.compile(
    r"""[^\S\n]+|\#[^\n]*|\\\n
    |(?P<string>(?P<prefix>[rRbBuUfF]{0,2})(?:
        (?P<fence>\"{3}|'{3})(?P<long>(?:\\[\s\S]|(?!(?P=fence))[\s\S])*+)(?P=fence)?
        |(?P<quote>["'])(?P<short>(?:\\[\s\S]|(?!(?P=quote))[^\n])*+)(?P=quote)?))
    |(?P<name>[A-Za-z_]\w*)
    |(?P<other>[\s\S])""",
    re.VERBOSE,
)
_EXPRESSION = r"\$\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"  # in a template literal, with braces two deep
_JAVASCRIPT_TOKEN = re.compile(
    rf"""(?P<pattern>(?<=[(,=:&|!?])[ ]*/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n])++/)
    |\s+|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)
    |(?P<string>(?P<tag>[A-Za-z_][\w.]*+)?`(?P<long>(?:\\[\s\S]|{_EXPRESSION}|[^`])*+)`?
        |(?P<quote>["'])(?P<short>(?:\\[\s\S]|(?!(?P=quote))[^\n])*+)(?P=quote)?)
    |(?P<name>[A-Za-z_$][\w$]*)
    |(?P<other>[\s\S])""",
    re.VERBOSE,
)
_TOKENS = {"c": _C_TOKEN, "python": _PYTHON_TOKEN, "javascript": _JAVASCRIPT_TOKEN}
_WHOLE_CONSTANT = re.compile(r"\bconst\s+(\w+)\s*=\s*(0|[1-9]\d*)[ \t]*(?:;|//|$)", re.MULTILINE)
_ESCAPE = (
    r"\\(?:(?P<octal>[0-7]{1,3})|(?:x|u(?=\w{4}))(?P<hex>(?<=x)[0-9a-fA-F]{1,2}|[0-9a-fA-F]{4})|(?P<letter>[\s\S]))"
)
_FIELD = r"(?P<brace>\{\{|\}\})|\{(?P<field>[^{}\n]*)\}"
_LETTERS = {"n": "\n", "t": "\t", "r": " ", "f": " ", "v": " ", "\n": "", "\\": "\\", '"': '"', "'": "'", "?": "?"}
_LETTERS |= {"`": "`", "$": "$"}

_MACRO = re.compile(r"[A-Z_][A-Z0-9_]*")
_STRINGIFIED = re.compile(r"(?:\s*(?P<version>\d{3}(?: +\w+)?)\s*,)?(?P<long>[\s\S]*)")

Piece = tuple[str, int]  # some text, and its offset in the host


class _Token(NamedTuple):
    kind: str | None
    text: str
    match: re.Match[str]


def string_literals(file: SourceFile, host: Host) -> list[Embedded]:
    """Each run of literals, named after what it is assigned to.

    A name between two literals stands for the literal of that name, or else becomes the placeholder `$(name)`. So does
    `${name}` in a template literal, which may also be a `const` with a whole number.
    """
    tokens = list(_tokens(file, host))
    tokens = _with_stringified(tokens) if host == "c" else tokens
    known = _whole_constants(file.text) if host == "javascript" else {}
    found: list[Embedded] = []
    index = size = 0
    while index < len(tokens) and size <= limits.SOURCE_BYTES:
        if tokens[index].kind != "string":
            index += 1
            continue
        start = _start_of_run(tokens, index, known, host)
        pieces, index = _run(tokens, start, known, host)
        name = _assigned_name(tokens, start) or f"literal{len(found) + 1}"
        known[name] = pieces
        found.append(_joined(name, pieces))
        size += len(found[-1].text)
    return found


def _whole_constants(text: str) -> dict[str, list[Piece]]:
    """Those that are declared once, so that no scope is in doubt."""
    declared = Counter(re.findall(r"\b(?:const|let|var)\s+(\w+)", text))
    return {each[1]: [(each[2], each.start(2))] for each in _WHOLE_CONSTANT.finditer(text) if declared[each[1]] == 1}


def _tokens(file: SourceFile, host: Host) -> Iterator[_Token]:
    """Line ends count only where they end a statement of Python or a directive of C."""
    depth, in_directive = 0, False
    for count, match in enumerate(_TOKENS[host].finditer(file.text)):
        if count > limits.TOKENS:
            raise CompileError(Span(file, 1, 1), f"the source is longer than the limit of {limits.TOKENS:,} tokens")
        text = match[0]
        depth += (text in "([{") - (text in ")]}")
        if match.lastgroup and (text != "\n" or (depth <= 0 if host == "python" else in_directive)):
            yield _Token(match.lastgroup, text, match)
        in_directive = text == "#" or (in_directive and text != "\n")


def _with_stringified(tokens: list[_Token]) -> list[_Token]:
    """Makes one string of each value such as `GLSL(330, void main() {...})`, whose macro would quote it."""
    kept: list[_Token] = []
    opened: list[int] = []
    last_code = last_string = -1  # like `opened`, these are places in `kept`
    for token in tokens:
        start = opened.pop() if token.text == ")" and opened else 0
        if start > 1 and last_string < start < last_code and _is_macro_value(*kept[start - 2 : start]):
            match = _STRINGIFIED.match(token.match.string, kept[start].match.end(), token.match.start())
            assert match
            del kept[start - 1 :]
            token = _Token("string", match[0], match)
        if token.kind == "string":
            last_string = len(kept)
        elif token.text == "(":
            opened.append(len(kept))
        elif token.text in (";", "{", "}"):  # in no ordinary argument
            last_code = len(kept)
        kept.append(token)
    return kept


def _is_macro_value(before: _Token, name: _Token) -> bool:
    continues = before.kind == "string" or _MACRO.fullmatch(before.text)
    return bool(_MACRO.fullmatch(name.text) and (continues or before.text in ("=", "(", ",", "return")))


def _start_of_run(tokens: list[_Token], index: int, known: dict[str, list[Piece]], host: Host) -> int:
    """Goes back over named literals that come first, as in `HEADER "void main..."`."""
    while True:
        previous = index - 1 - (index > 0 and tokens[index - 1].text == "+")
        if previous < 0 or tokens[previous].text not in known or tokens[previous - 1].text == "define":
            return index
        if host == "javascript" and previous == index - 1:
            return index
        index = previous


def _run(tokens: list[_Token], index: int, known: dict[str, list[Piece]], host: Host) -> tuple[list[Piece], int]:
    """The text of the run that starts at `index`, and the index after it."""
    pieces: list[Piece] = []
    waiting: list[Piece] = []  # counts only if the run goes on, or closes a conditional
    end, open_conditionals = index + 1, 0
    while index < len(tokens) and len(pieces) <= limits.TOKENS:
        kind, text, match = tokens[index]
        if host == "javascript" and pieces and "+" not in (text, tokens[index - 1].text):
            break  # a line may end a statement
        index += 1
        if kind == "string" and host == "javascript" and match["long"] is not None:
            waiting += _template(match, known)
        elif kind == "string":
            formatted = host == "python" and [token.text for token in tokens[index : index + 2]] == [".", "format"]
            waiting += _decoded(match, formatted)
        elif kind == "name" and text in known:
            waiting += known[text]
        elif kind == "conditional":
            open_conditionals += bool(re.match(r"#\s*if", text)) - ("endif" in text)
            if open_conditionals < 0 or (not open_conditionals and "endif" not in text):
                break
            waiting += [("\n", match.start()), (text + "\n", match.start())]
        elif kind == "name" and (host == "c" or tokens[index - 2].text == "+"):
            name, index = _operand(tokens, index - 1)
            waiting.append((f"$({name})", match.start()))
            continue
        elif text != "+":
            break
        if text != "+" and (kind != "conditional" or not open_conditionals):
            pieces += waiting
            waiting, end = [], index
    return pieces, end


def _operand(tokens: list[_Token], index: int) -> tuple[str, int]:
    """The last name of an operand such as `std::to_string(size.x)`, and the index after the operand."""
    name, depth = tokens[index].text, 0
    for end in range(index + 1, min(index + 40, len(tokens))):
        kind, text, _ = tokens[end]
        if not depth and text not in ("(", ".", ":") and tokens[end - 1].text not in (".", ":"):
            return name, end
        depth += (text == "(") - (text == ")")
        name = text if kind == "name" else name
    return name, index + 1


def _decoded(match: re.Match[str], formatted: bool) -> list[Piece]:
    group = "short" if match["long"] is None else "long"
    body, offset, prefix = match[group], match.start(group), (match.groupdict().get("prefix") or "").lower()
    patterns = [_ESCAPE] * ("r" not in prefix) + [_FIELD] * (formatted or "f" in prefix)
    pieces, done = [], 0
    if version := match.groupdict().get("version"):
        pieces.append((f"#version {version}\n", match.start("version")))
    for special in re.finditer("|".join(patterns) or "(?!)", body):
        pieces += [(body[done : special.start()], offset + done), (_meaning(special), offset + special.start())]
        done = special.end()
    return [*pieces, (body[done:], offset + done)]


def _template(match: re.Match[str], known: dict[str, list[Piece]]) -> list[Piece]:
    body, offset = match["long"], match.start("long")
    pieces, done = [], 0
    for special in re.finditer(_EXPRESSION if match["tag"] == "String.raw" else f"{_ESCAPE}|{_EXPRESSION}", body):
        pieces.append((body[done : special.start()], offset + done))
        expression, place = special[0][2:-1].strip(), offset + special.start()
        if special.lastgroup:
            pieces.append((_meaning(special), place))
        else:
            pieces += known.get(expression, [(_placeholder(expression), place)])
        done = special.end()
        if len(pieces) > limits.TOKENS:  # each literal may double the one before
            break
    return [*pieces, (body[done:], offset + done)]


def _meaning(special: re.Match[str]) -> str:
    text = special[special.lastgroup or 0]
    match special.lastgroup:
        case "octal" | "hex":
            return chr(int(text, 8 if special.lastgroup == "octal" else 16)).strip("\0")
        case "letter":
            return _LETTERS.get(text, special[0])
        case "brace":
            return text[0]
    return _placeholder(re.split("[:!]", text)[0])


def _placeholder(expression: str) -> str:
    names = re.findall(r"\w+", expression)
    return f"$({'_'.join(names) or 'field'})"


def _assigned_name(tokens: list[_Token], start: int) -> str | None:
    """The variable, key or macro that the run at `start` is the value of."""
    before = tokens[max(start - 12, 0) : start]
    texts = [token.text for token in before]
    if texts[-3::2] in (["{", ":"], [",", ":"]):
        return texts[-2].strip("\"'")
    for index in reversed(range(len(texts))):
        if texts[index] in (";", "\n", ",", "}"):
            break
        if texts[index] == "define" and index + 1 < len(texts):
            return texts[index + 1]
        if texts[index] == "=":
            target = " ".join(texts[:index]).rpartition("\n")[2]
            match = re.search(r"(\w+) ?(?:\[[^]]*\] ?|: \w+)?$", target)
            return match[1] if match else None
    return next((token.text for token in reversed(before[-2:]) if token.kind == "name"), None)


def _joined(name: str, pieces: list[Piece]) -> Embedded:
    marks, length = {0: 0}, 0
    for text, offset in pieces:
        marks[length] = offset
        length += len(text)
    return Embedded(name, "".join(text for text, _ in pieces), tuple(marks.items()))
