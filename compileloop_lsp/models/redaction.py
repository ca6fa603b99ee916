"""Keeps keys out of everything that is shown or stored."""

import re
from collections.abc import Iterable

HIDDEN = "[key hidden]"
_SHORTEST_KEY = 8  # shorter ones are stand-ins for local servers, such as "ollama", and are ordinary words
_MASKED = re.compile(r"([\w-]*)(?:\*{2,}|\.{3}|…|•{2,})([\w-]*)")


class Redactor:
    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = [key for key in keys if key]

    def code(self, text: str) -> str:
        """For prompts and replies, where a short match with a key is chance and must stay."""
        for key in self._keys:
            if len(key) >= _SHORTEST_KEY:
                text = _hide_runs(_hide_masked(text, key), key, min(len(key), 12))
        return text

    def message(self, text: str) -> str:
        """For what a server says, which may quote any part of the key."""
        for key in self._keys:
            text = _hide_masked(text, key)
            if len(key) >= _SHORTEST_KEY:
                text = _hide_runs(text, key, 6)
            for end in (key[:5], key[:4], key[-5:], key[-4:], key):
                text = re.sub(rf"(?<![\w\[]){re.escape(end)}(?![\w\]])", HIDDEN, text)
        return text


def _hide_masked(text: str, key: str) -> str:
    """Such as `sk-ab***wxyz`."""

    def hide(match: re.Match[str]) -> str:
        fits = key.startswith(match[1]) and key.endswith(match[2])
        return HIDDEN if fits and len(match[1] + match[2]) >= 4 else match[0]

    return re.sub(rf"(?<![\w-]){_MASKED.pattern}", hide, text)


def _hide_runs(text: str, key: str, least: int) -> str:
    """Hides every stretch that has `least` characters in a row in common with the key."""
    pieces = {re.escape(key[at : at + least]) for at in range(len(key) - least + 1)}
    parts, done = list[str](), 0
    for match in re.finditer(f"(?=(?:{'|'.join(pieces)}))", text):
        if match.start() > done or not parts:
            parts += [text[done : match.start()], HIDDEN]
        done = match.start() + least
    return "".join(parts) + text[done:]
