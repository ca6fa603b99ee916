"""Cuts text that the filter for secrets has yet to see. It knows a key only as a whole, so none is cut in two."""

import string

from compileloop_lsp.core.secrets.signs import generated_parts

_IN_A_KEY = f"{string.ascii_letters}{string.digits}_+/=.~-"


def safe_start(text: str, most: int) -> str:
    """Its first `most` characters, without a last word that may be the start of a key."""
    start = text[:most]
    before_word = start.rstrip(_IN_A_KEY)
    return before_word if generated_parts(start[len(before_word) :]) else start


def clipped(text: str, most: int) -> str:
    """On one line, with at most so many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{safe_start(line, most - 1)}…"
