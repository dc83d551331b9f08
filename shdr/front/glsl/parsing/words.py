"""Sorts the preprocessor's tokens into the grammar's terminals.

A word that only some versions reserve is a keyword only where it could be nothing else, so one grammar serves them
all. Whether a version lets it name a variable is for `dialect` to say.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shdr.front.glsl import unsupported
from shdr.front.glsl.parsing import spirv
from shdr.front.glsl.parsing.syntax import MATRIX
from shdr.front.glsl.qualifiers import AUXILIARY, INTERPOLATION, MEMORY, PRECISION
from shdr.front.text.parsing import END, Word
from shdr.front.text.tokens import NAME, NUMBER, STRING, Preprocessed, Token
from shdr.lower.builtins import IMAGE_TYPES
from shdr.lower.types import NAMED

_LEVELS = ["||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}

PUNCTUATION = {
    "(": "LPAR",
    ")": "RPAR",
    "[": "OPEN_BRACKET",
    "]": "RSQB",
    "{": "OPEN_BRACE",
    "}": "RBRACE",
    ".": "DOT",
    ",": "COMMA",
    ":": "COLON",
    ";": "SEMICOLON",
    "?": "QUESTION",
    "=": "EQUALS",
}
_TERMINALS = {
    **PUNCTUATION,
    **dict.fromkeys(PRECEDENCE, "OPERATOR"),
    **dict.fromkeys(("+", "-"), "SIGN"),
    **dict.fromkeys(("!", "~"), "PREFIX"),
    **dict.fromkeys(("++", "--"), "STEP"),
    **dict.fromkeys(("+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="), "UPDATE"),
    **dict.fromkeys(("true", "false"), "LITERAL"),
    **dict.fromkeys(("break", "continue", "discard"), "JUMP"),
    **dict.fromkeys(("const", "in", "out", "inout", "uniform"), "QUALIFIER"),
    **{word: word.upper() for word in ("if", "else", "switch", "default", "while", "do", "for", "return", "struct")},
}
_BY_KIND = {NAME: "NAME", NUMBER: "LITERAL", STRING: "STRING"}
_SOFT_QUALIFIERS = (
    AUXILIARY
    | INTERPOLATION
    | MEMORY
    | PRECISION
    | {"attribute", "varying", "buffer", "shared", "invariant", "precise", "nonuniformEXT"}
    | unsupported.QUALIFIERS.keys()
)
_SOFT = _SOFT_QUALIFIERS | {"layout", "precision", "case"}
_BEFORE_A_TYPE = {*";{}():", "const", "in", "out", "uniform", *_SOFT_QUALIFIERS}
_WITH_ARGUMENTS = {
    name for name in (*unsupported.QUALIFIERS, "spirv_type", spirv.EXECUTION_MODE) if name.startswith("spirv_")
}


def words(source: Preprocessed) -> Iterator[Word]:
    end = source.end
    tokens = [
        *_without_leading_commas(list(_simplified(source.tokens, knows_unsigned=source.enabled("GL_EXT_gpu_shader4")))),
        Token(END, "", end),
    ]
    taken: set[str] = set()  # soft keywords that the shader has made the name of a struct or a function
    previous = Word("", "", end)
    in_switch = False
    for position, (kind, text, span, *_) in enumerate(tokens):
        terminal = _TERMINALS.get(text) or _BY_KIND.get(kind, kind)
        if text in _SOFT and text not in taken:
            following = tokens[position + 1]
            if previous.type == "STRUCT" or (previous.type == "NAME" and following.text == "("):
                taken.add(text)
            elif text != "case" or in_switch:
                terminal = _soft_terminal(previous, text, following)
        in_switch = in_switch or text == "switch"
        yield (previous := Word(terminal, text, span))


def _soft_terminal(previous: Word, text: str, following: Token) -> str:
    if text == "layout":
        return "LAYOUT" if following.text == "(" else "NAME"
    if text == "precision":
        return "PRECISION" if following.kind == NAME else "NAME"
    if text == "case":
        return "CASE"
    sets_defaults = text in ("buffer", "shared") and following.text == ";" and previous.type in ("RPAR", "QUALIFIER")
    return "QUALIFIER" if following.kind == NAME or sets_defaults else "NAME"


def _simplified(tokens: Sequence[Token], *, knows_unsigned: bool) -> Iterator[Token]:
    """Drops `[[attributes]]`, which are only hints, and the parameters of what shdr does not support anyway."""
    position, replaced = 0, dict[int, Token]()
    while position < len(tokens):
        token = replaced.get(position) or tokens[position]
        position += 1
        following = tokens[position].text if position < len(tokens) else ""
        if token.text == "[" == following and (after := _past_match(tokens, position - 1, "[", "]")):
            position = after
            continue
        if token.text == "unsigned" and following == "int" and knows_unsigned:
            token, position = token._replace(text="uint"), position + 1
        elif following == "<" and token.text == "coopmat" and (after := _past_match(tokens, position, "<", ">")):
            token = token._replace(text=MATRIX)
            replaced |= {at: tokens[at]._replace(text=text) for at, text in ((position, "("), (after - 1, ")"))}
        elif following == "<" and token.text in unsupported.TYPES:
            position = _past_match(tokens, position, "<", ">") or position
        elif following == "(" and token.text in _WITH_ARGUMENTS and (after := _past_match(tokens, position, "(", ")")):
            arguments, position = tokens[position + 1 : after - 1], after
            if token.text == spirv.EXECUTION_MODE:
                spirv.check_execution_mode(token, arguments)
                continue
        yield token


def _without_leading_commas(tokens: Sequence[Token]) -> Iterator[Token]:
    """A type alone is a declaration, so `float, a, b;` declares two variables. The grammar would see an expression."""
    types = {*NAMED, *IMAGE_TYPES}
    openers: list[int] = []
    starts: dict[int, int] = {}  # where each closing bracket was opened
    for position, token in enumerate(tokens):
        if token.text in ("(", "[", "{"):
            openers.append(position)
        elif token.text in (")", "]", "}") and openers:
            starts[position] = openers.pop()
        elif position and tokens[position - 1].text == "struct":
            types.add(token.text)
        elif token.text == "," and _follows_a_lone_type(tokens, position, types, starts):
            opener = [each.text for each in tokens[max(openers[-1] - 1, 0) : openers[-1] + 1]] if openers else ["{"]
            if opener[-1] == "{" or opener == ["for", "("]:
                continue
        yield token


def _follows_a_lone_type(tokens: Sequence[Token], position: int, types: set[str], starts: dict[int, int]) -> bool:
    def text(at: int) -> str:
        return tokens[at].text if at >= 0 else ";"

    last = position - 1
    while text(last) == "]" and last in starts:
        last = starts[last] - 1
    if text(last) == "}" and last in starts:
        return "struct" in (text(starts[last] - 1), text(starts[last] - 2))
    return text(last) in types and text(last - 1) in _BEFORE_A_TYPE


def _past_match(tokens: Sequence[Token], start: int, opening: str, closing: str) -> int | None:
    depth = parentheses = 0
    for position in range(start, len(tokens)):
        text = tokens[position].text
        if text == ";":
            break
        if opening != "(":
            parentheses += (text == "(") - (text == ")")
        depth += 0 if parentheses else (text == opening) - (text == closing)
        if not depth:
            return position + 1
    return None
