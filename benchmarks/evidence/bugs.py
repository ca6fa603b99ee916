"""Bugs for a green project: planted ones, fixes from its history taken back, and those of a file."""

import json
import random
import re
import subprocess
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, cycle, pairwise
from pathlib import Path

from compileloop_lsp.core.outline import Language, Token
from compileloop_lsp.core.runner import Line
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines

_EXCHANGES = {
    "boundary": "< <=, <= <, > >=, >= >",
    "condition": "== !=, != ==, && ||, || &&, and or, or and",
    "arithmetic": "+ -, - +, * /, += -=, -= +=, ++ --, -- ++, += =",
    "lost-negation": "! , not ",
    "other-method": "min max, max min, startsWith endsWith, startswith endswith, indexOf lastIndexOf, "
    "add remove, append extend, any all, lower upper, strip lstrip, break continue, continue break",
}
_BOOLEANS = {"true": "false", "false": "true", "True": "False", "False": "True"}
_MOST_HUNKS = 3
_MOST_FIX_LINES = 16


@dataclass(frozen=True)
class Bug:
    kind: str
    path: str
    text: str  # of the whole file
    name: str = ""


def planted(green: Snapshot, language: Language, covered: Collection[Line], seed: int) -> Iterator[list[Bug]]:
    """For one kind after another, a few bugs to choose from. They share no code with the search's edits."""
    places: dict[str, list[tuple[str, int, int, str]]] = {}
    for path in sorted({path for path, _ in covered}):
        lines = Lines(green.text(path))
        tokens = [t for t in language.tokens(lines.text) if not t.is_comment and t.end > t.start]
        slips = sorted(
            (slip for slip in slips_in(lines, tokens) if (path, lines.line_of(slip[1])) in covered),
            key=lambda slip: slip[1],
        )
        for kind, start, end, new in (*slips, *_twice(lines, slips)):
            places.setdefault(kind, []).append((path, start, end, new))
    chance = random.Random(seed)
    for own in places.values():
        chance.shuffle(own)
    for kind in cycle(chance.sample(sorted(places), len(places))):
        if not any(places.values()):
            return
        some, places[kind] = places[kind][:4], places[kind][4:]
        yield [Bug(kind, p, green.text(p)[:start] + new + green.text(p)[end:]) for p, start, end, new in some]


def slips_in(lines: Lines, tokens: Sequence[Token]) -> Iterator[tuple[str, int, int, str]]:
    tables = {kind: dict(pair.split(" ") for pair in pairs.split(", ")) for kind, pairs in _EXCHANGES.items()}
    arguments = []
    for before, token, after, second, third in zip(*(tokens[at:] for at in range(5)), strict=False):
        for kind, table in tables.items():
            # The brackets of a generic type have no spaces around them.
            if token.text in table and (
                kind != "boundary" or before.end < token.start < token.end < after.start
            ):
                yield kind, token.start, token.end, table[token.text]
        if token.text.isdigit() or token.text in _BOOLEANS:
            yield "literal", token.start, token.end, _BOOLEANS.get(token.text) or str(int(token.text) + 1)
        if token.text.isidentifier() and before.text in ("(", ",", "[") and after.text in (")", ",", "]"):
            arguments.append(token)
            if after.text == "," and third.text in (",", ")") and token.text != second.text:
                yield "swapped-arguments", token.start, second.end, f"{second.text}, {token.text}"
    for one, other in pairwise(arguments):
        if one.text != other.text:
            yield "other-variable", other.start, other.end, one.text
    for number in range(len(lines) - 1):
        start, code = lines.span(number).start, lines.code_span(number)
        if re.fullmatch(r"[\w.\[\]]+(\(.*\)| [-+]?= .*[^,(\[{]|\+\+);?", lines.text[code.start : code.end]):
            yield "lost-statement", start, lines.span(number + 1).start, ""
    for guard in re.finditer(
        r"(?m)^( +)if\b.*[{:]\r?\n(\1 .*\n){1,2}(\1\}\r?\n|(?!\1 |\1el|\1\}))", lines.text
    ):
        yield "lost-branch", guard.start(), guard.end(), ""


def _twice(lines: Lines, slips: Sequence[tuple[str, int, int, str]]) -> Iterator[tuple[str, int, int, str]]:
    """Two mistakes a few lines apart, or the same one in two lines that are alike."""

    def line(offset: int) -> str:
        span = lines.code_span(lines.line_of(offset))
        return lines.text[span.start : span.end]

    for (_, start, end, new), (_, later, last, other) in combinations(slips[:300], 2):
        apart, text = lines.line_of(later) - lines.line_of(end), new + lines.text[end:later] + other
        if apart > 0 and new == other and line(start) == line(later):
            yield "copied", start, last, text
        elif 0 < apart < 4 and new and other:
            yield "two-mistakes", start, last, text


def taken_back(root: Path, green: Snapshot, paths: Collection[str], commits: Sequence[str]) -> Iterator[Bug]:
    """Small fixes of one main file, undone in today's code. Without `commits`, those that also changed a test."""

    def git(*arguments: str) -> str:
        run = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
        return run.stdout.decode(errors="replace")

    for commit in commits or git("log", "--no-merges", "--format=%h", "--", "*[tT]est*").split():
        hunks = re.split(r"(?m)^@@.*\n", git("show", "--format=", "-U1", commit, "--", *paths))[1:]
        changed = sum(line.startswith(("+", "-")) for hunk in hunks for line in hunk.split("\n"))
        if not 0 < len(hunks) <= _MOST_HUNKS or changed > _MOST_FIX_LINES:
            continue
        for path in paths:
            text = green.text(path)
            for hunk in hunks:
                old, new = ("".join(re.findall(rf"(?m)^[ {mark}](.*\n)", hunk)) for mark in "-+")
                text = text.replace(new, old) if text.count(new) == 1 else ""
            if text:
                yield Bug("real", path, text, commit)


def listed(file: Path, green: Snapshot) -> Iterator[Bug]:
    """From a JSON list of objects with an `id` and one of `edits`, which has `file`, `old` and `new`."""
    for entry in json.loads(file.read_text(encoding="utf-8")):
        (edit,) = entry["edits"]
        yield Bug(
            "listed", edit["file"], green.text(edit["file"]).replace(edit["old"], edit["new"]), entry["id"]
        )
