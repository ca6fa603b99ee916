"""Splits Java into tokens. It accepts any text, since the compiler's own lexer gives up on broken code."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from compileloop_lsp.core.text import Span

PRIMITIVES = ("boolean", "byte", "short", "char", "int", "long", "float", "double")
ACCESS = ("public", "protected", "private")
MODIFIERS = (
    *(*ACCESS, "abstract", "default", "static", "final"),
    *("transient", "volatile", "synchronized", "native", "strictfp"),
)
KEYWORDS = frozenset(
    (
        *PRIMITIVES,
        *MODIFIERS,
        *("assert", "break", "case", "catch", "class", "const", "continue", "do", "else", "enum", "extends"),
        *("finally", "for", "goto", "if", "implements", "import", "instanceof", "interface", "new"),
        *("package", "return", "super", "switch", "this", "throw", "throws", "try", "void", "while"),
        *("true", "false", "null"),
    )
)

# `>` is always a token of its own, because only the parser knows whether `>>` closes two type arguments.
_PATTERN = r"""
      (?P<comment> //[^\r\n]* | /\*[\s\S]*?(?:\*/|\Z) )
    | (?P<string> \"\"\"(?:\\[\s\S]|[^\\])*?\"\"\" | "(?:\\.|[^"\\\r\n])*" )
    | (?P<char> '(?:\\.|[^'\\\r\n])*' )
    | (?P<number> 0[xX][\w.]*(?:(?<=[pP])[+-]\w+)? | (?:\d[\d_]*\.?|\.\d)[\d_]*(?:[eE][+-]?\d+)?\w* )
    | (?P<name> non-sealed\b | (?:[^\W\d]|\$)[\w$]* )
    | (?P<symbol> \.\.\. | -> | :: | \+\+ | -- | && | \|\| | <<=? | [-+*/%&|^!=<>]= | {other} )
"""
_TOKEN = re.compile(_PATTERN.format(other=r"[^ \t\f\r\n]"), re.VERBOSE)
_FORGIVING_TOKEN = re.compile(_PATTERN.format(other=r"""["'][^\r\n]* | \S"""), re.VERBOSE)

TokenKind = Literal["comment", "string", "char", "number", "name", "keyword", "symbol"]


class JavaToken(NamedTuple):
    kind: TokenKind
    text: str
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def is_literal(self) -> bool:
        return self.kind in ("string", "char", "number") or self.text in ("true", "false", "null")


def scan(text: str, *, forgiving: bool = False) -> list[JavaToken]:
    """Every token, comments included. If `forgiving`, an open quote takes its line, and odd spaces are skipped."""
    return [
        JavaToken(
            "keyword" if match[0] in KEYWORDS else cast(TokenKind, match.lastgroup), match[0], *match.span()
        )
        for match in (_FORGIVING_TOKEN if forgiving else _TOKEN).finditer(text)
    ]


@lru_cache(maxsize=16)
def tokenize(text: str) -> tuple[JavaToken, ...]:
    """The tokens that the parser sees."""
    return tuple(token for token in scan(text) if token.kind != "comment")


def spellings(text: str) -> list[str]:
    """Equal for texts that differ only in layout and comments."""
    return [token.text for token in scan(text) if token.kind != "comment"]
