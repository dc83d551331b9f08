"""The preprocessor's tokens, as pycparser wants to see them."""

from __future__ import annotations

from dataclasses import dataclass

from shdr.front.text import tokens as source
from shdr.support.span import Span

_PUNCTUATORS = """
    ... ELLIPSIS  <<= LSHIFTEQUAL  >>= RSHIFTEQUAL  ++ PLUSPLUS  -- MINUSMINUS  -> ARROW  && LAND  || LOR  << LSHIFT
    >> RSHIFT  <= LE  >= GE  == EQ  != NE  *= TIMESEQUAL  /= DIVEQUAL  %= MODEQUAL  += PLUSEQUAL  -= MINUSEQUAL
    &= ANDEQUAL  |= OREQUAL  ^= XOREQUAL  = EQUALS  + PLUS  - MINUS  * TIMES  / DIVIDE  % MOD  | OR  & AND  ~ NOT
    ^ XOR  ! LNOT  < LT  > GT  ? CONDOP  ( LPAREN  ) RPAREN  [ LBRACKET  ] RBRACKET  { LBRACE  } RBRACE  , COMMA
    . PERIOD  ; SEMI  : COLON
""".split()  # noqa: SIM905
PUNCTUATORS = dict(zip(_PUNCTUATORS[::2], _PUNCTUATORS[1::2], strict=True))

_C_KEYWORDS = """
    auto break case char const continue default do double else enum extern float for goto if inline int long register
    restrict return short signed sizeof static struct switch typedef union unsigned void volatile while
    _Bool _Generic _Noreturn _Static_assert _Atomic _Alignof _Alignas
"""

# OpenCL's own keywords pass for C keywords that stand in the same places; a token keeps its own word as its value.
_QUALIFIERS = ("global", "local", "constant", "private", "read_only", "write_only", "read_write")
_KEYWORDS = {
    **{word: (word.upper(), word) for word in _C_KEYWORDS.split()},
    **{prefix + word: ("VOLATILE", word) for word in _QUALIFIERS for prefix in ("", "__")},
    **{
        f"__{word}{ending}": (word.upper(), word)
        for word in ("const", "inline", "restrict", "signed", "volatile", "typeof")
        for ending in ("", "__")
    },
    **dict.fromkeys(("kernel", "__kernel"), ("INLINE", "kernel")),
    **dict.fromkeys(("__attribute__", "__attribute"), ("ATTRIBUTE_BEGIN", "__attribute__")),
    **dict.fromkeys(("__alignof", "__alignof__"), ("SIZEOF", "_Alignof")),
    **dict.fromkeys(("asm", "__asm", "__asm__"), ("ASM", "asm")),
    "__generic": ("VOLATILE", "generic"),
    "__builtin_offsetof": ("OFFSETOF", "__builtin_offsetof"),
    "typeof": ("TYPEOF", "typeof"),
    "vec_step": ("SIZEOF", "vec_step"),
}
_NEWER_QUALIFIERS = ("generic", "pipe")  # ordinary names in OpenCL 1.2, so keywords only before another word
_LITERALS = {source.NUMBER: "INT_CONST_DEC", source.CHARACTER: "CHAR_CONST", source.STRING: "STRING_LITERAL"}


@dataclass(slots=True)
class Token:
    type: str
    value: str
    span: Span


class TokenStream:
    """Stands in for pycparser's own stream. A token is made when it is first looked at, as many never are."""

    def __init__(self, tokens: list[source.Token]) -> None:
        self._origins = [position for position, token in enumerate(tokens) if token.text != "__extension__"]
        self._source = [tokens[position] for position in self._origins]
        self._made: dict[int, Token] = {}
        self._index = 0

    def peek(self, distance: int = 1) -> Token | None:
        position = self._index + distance - 1
        return self._made.get(position) or self._make(position)

    def next(self) -> Token | None:
        token = self.peek()
        self._index += token is not None
        return token

    def mark(self) -> int:
        return self._index

    def origin(self) -> int:
        """Where the next token stood among the preprocessor's."""
        return self._origins[self._index]

    def reset(self, mark: int) -> None:
        self._index = mark

    def skip_brackets(self) -> bool:
        """Moves past the bracket that closes the next token; stays, and says so, if there is none."""
        steps = {"(": 1, ")": -1} if self._source[self._index].text == "(" else {"{": 1, "}": -1}
        depth = 0
        for position in range(self._index, len(self._source)):
            depth += steps.get(self._source[position].text, 0)
            if not depth:
                self._index = position + 1
                return True
        return False

    def _make(self, position: int) -> Token | None:
        if not 0 <= position < len(self._source):
            return None
        token, *following = self._source[position : position + 2]
        text = token.text
        if token.kind != source.NAME:
            type = _LITERALS.get(token.kind) or PUNCTUATORS.get(text, "STRAY")
        elif text in _NEWER_QUALIFIERS and following and following[0].kind == source.NAME:
            type = "VOLATILE"
        else:
            type, text = _KEYWORDS.get(text) or ("ID", text)
        made = self._made[position] = Token(type, text, token.span)
        return made
