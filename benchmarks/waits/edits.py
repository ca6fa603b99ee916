"""Seeded edits of a project's main code. They know tokens only."""

import random
import re
from dataclasses import dataclass
from itertools import count

from benchmarks.logic_bugs import BUGS
from benchmarks.slips import plant
from compileloop_lsp.languages.jvm.syntax.lexer import spellings, tokenize

_TYPOS = ("missing-import", "missing-semicolon", "misspelt-name")
_STATEMENT = re.compile(r"([ \t]+)(?:return |if \(|[a-z][\w.]* [-+]?= )")
_HARMLESS = re.compile(r"int edit\d+ = \d+;")
_serial = count()


@dataclass(frozen=True)
class Edit:
    path: str
    text: str  # as committed
    line_start: int  # of a statement
    bug: tuple[int, int, str]  # in that statement
    typo: str
    is_in_a_leaf: bool

    @property
    def place(self):
        line = self.text.count("\n", 0, self.line_start) + 1
        return f"{self.path}:{line}"

    def is_above(self, other):
        return self.path == other.path and self.line_start < other.line_start

    def harmless(self, text=None):
        """With a new line before the statement, so that no earlier result holds for its method."""
        text, number = text or self.text, next(_serial)
        indent = _STATEMENT.match(self.text, self.line_start)[1]
        return f"{text[: self.line_start]}{indent}int edit{number} = {number};\n{text[self.line_start :]}"

    def with_bug(self):
        start, end, new = self.bug
        return self.harmless(self.text[:start] + new + self.text[end:])

    def is_restored(self, text):
        """But for the harmless line, and the order of imports."""
        committed, found = (sorted(spellings(_HARMLESS.sub("", each))) for each in (self.text, text))
        return committed == found

    def with_typo(self):
        text = self.harmless()
        planted = (plant(kind, text, random.Random(self.line_start)) for kind in (self.typo, *_TYPOS))
        return next(filter(None, planted))[0]


def edits_in(root, folders, seed, *, are_leaves):
    """In a random order, and at most one in a method's statement."""
    chance, found = random.Random(seed), []
    files = sorted(file for folder in folders for file in (root / folder).glob("src/main/java/**/*.java"))
    for file in files:
        text = file.read_bytes().decode()
        tokens, places = tokenize(text), {}
        for bug in (bug for find in BUGS.values() for bug in find(tokens)):
            start = text.rfind("\n", 0, bug[0]) + 1
            if _STATEMENT.match(text, start) and text[:start].rstrip()[-1] in "{;}":
                places.setdefault(start, []).append(bug)
        path = file.relative_to(root).as_posix()
        found += (
            Edit(path, text, start, chance.choice(bugs), chance.choice(_TYPOS), are_leaves)
            for start, bugs in places.items()
        )
    return iter(chance.sample(found, len(found)))


def with_twin(text, method):
    """A test class with a copy of one method, and the copy's name."""
    name = f"{method}Twin{next(_serial)}"
    tokens = tokenize(text)
    at = next(n for n, token in enumerate(tokens) if token.text == method and tokens[n - 1].text == "void")
    first, depth = at, 0
    while depth or tokens[first - 1].text not in ("{", "}", ";"):  # an annotation may hold braces
        first -= 1
        depth += {")": 1, "(": -1}.get(tokens[first].text, 0)
    for last in tokens[at:]:
        depth += {"{": 1, "}": -1}.get(last.text, 0)
        if last.text == "}" and not depth:
            break
    start = text.rfind("\n", 0, tokens[first].start)
    twin = text[start : tokens[at].start] + name + text[tokens[at].end : last.end]
    return f"{text[: last.end]}\n{twin}{text[last.end :]}", name
