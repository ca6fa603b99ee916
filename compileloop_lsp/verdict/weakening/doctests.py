"""Compares the examples in docstrings. They lie in main code, so no build can run the old ones on the new."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.weakening import Way, Weakening

_EXAMPLE = re.compile(r">>> (.*\n(?:[ \t]*\.\.\..*\n)*)((?:[ \t]*(?!>>>|\"{3}|'{3})\S.*\n)+)")
_SKIPPED = re.compile(r"#\s*doctest:.*\+SKIP")
_VALUE = re.compile(r"""\b\d[\d.]*|(["'])(.*?)\1""")


class _Example(NamedTuple):
    path: str
    start: int
    code: str
    output: str

    @property
    def values(self) -> set[str]:
        return {value[2] if value[1] else value[0] for value in _VALUE.finditer(self.code)}


def weakened_doctests(old: Snapshot, new: Snapshot, paths: Sequence[str]) -> Iterator[Weakening]:
    was, now = list(_examples(old, paths)), list(_examples(new, paths))
    kept = Counter(example.output for example in now)
    old_values, new_values = _values_by_output(was), _values_by_output(now)
    # A value that is only dropped may have been that of a parameter which is gone.
    with_other_values = {output for output, values in new_values.items() if values - old_values[output]}
    for example in was:
        kept[example.output] -= 1
        if kept[example.output] < 0:
            how = f"no longer expects `{example.output}`"
        elif example.output in with_other_values and example.values - new_values[example.output]:
            how = "now has other inputs"
        else:
            continue
        path = example.path
        line = min(old.lines(path).line_of(example.start) + 1, len(new.lines(path)))
        yield Weakening(Way.EXPECTATION, path, path, line, f"the example `{example.code}` {how}")


def _examples(snapshot: Snapshot, paths: Sequence[str]) -> Iterator[_Example]:
    for path in (path for path in paths if path in snapshot.files):
        for found in _EXAMPLE.finditer(snapshot.text(path)):
            code, output = (" ".join(part.split()) for part in found.groups())
            if not _SKIPPED.search(code):
                yield _Example(path, found.start(), code, output)


def _values_by_output(examples: Sequence[_Example]) -> dict[str, set[str]]:
    found = defaultdict[str, set[str]](set)
    for example in examples:
        found[example.output] |= example.values
    return found
