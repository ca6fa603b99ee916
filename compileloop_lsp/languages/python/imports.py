"""Reads import statements, and puts a new one in its usual place."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import takewhile

from compileloop_lsp.core.text import Lines, newline_of
from compileloop_lsp.languages.python.lexer import LogicalLine, logical_lines


def bound_names(words: Sequence[str]) -> list[str]:
    """The names that an import statement with these tokens binds."""
    if "import" not in words:
        return []
    listed = " ".join(word for word in words[words.index("import") + 1 :] if word not in ("(", ")"))
    parts = [part.split() for part in listed.split(",")]
    return [part[-1] if "as" in part else part[0] for part in parts if part]


def with_import(text: str, statement: str) -> str:
    """`text` with this import, unless it binds nothing that the text uses and lacks."""
    lines, parsed = logical_lines(text), logical_lines(statement)
    if not parsed:
        return text
    new = parsed[0]
    imports = [line for line in lines if _is_import(line) and not line.indent]
    used = _names_in(line for line in lines if line not in imports)
    if old := next((old for old in imports if _corrects(new, old, used)), None):
        is_same = _names(old) == _names(new) and _module(old) == _module(new)
        return text if is_same else _put(text, old, statement)
    wanted = sorted((_names(new) & used) - _defined(lines).union(*map(_names, imports)))
    if not wanted:
        return text
    if new.words[0] == "from" and "as" not in new.words:
        if old := next((old for old in imports if _takes_more(old, _module(new))), None):
            return _put(text, old, _extended(old, wanted))
        statement = f"from {_module(new)} import {', '.join(wanted)}"
    return _inserted(text, lines, logical_lines(statement)[0], statement.strip())


def _is_import(line: LogicalLine) -> bool:
    return line.words[0] in ("import", "from")


def _names(statement: LogicalLine) -> set[str]:
    return set(bound_names(statement.words))


def _names_in(lines: Iterable[LogicalLine]) -> set[str]:
    """Also those in strings, which may be annotations or formatted."""
    return set(re.findall(r"\w+", " ".join(word for line in lines for word in line.words)))


def _defined(lines: Iterable[LogicalLine]) -> set[str]:
    return {line.words[1] for line in lines if line.words[0] in ("def", "class") and len(line.words) > 1}


def _corrects(new: LogicalLine, old: LogicalLine, used: set[str]) -> bool:
    """Whether it is another version of a statement with several names, whose place it takes."""
    had, names = _names(old), _names(new)
    if len(had) < 2 or not old.words[0] == new.words[0] == "from":
        return False
    if had == names:
        return True
    is_pruned = bool(had & names and had - names) and had & used <= names
    return is_pruned and _module(old) == _module(new)


def _takes_more(old: LogicalLine, module: str) -> bool:
    return old.words[0] == "from" and _module(old) == module and not {"(", "*", "as"} & set(old.words)


def _extended(old: LogicalLine, names: list[str]) -> str:
    """A sorted list stays sorted."""
    had = bound_names(old.words)
    listed = sorted(had + names) if had == sorted(had) else had + names
    return f"from {_module(old)} import {', '.join(listed)}"


def _inserted(text: str, lines: Sequence[LogicalLine], new: LogicalLine, statement: str) -> str:
    newline, places = newline_of(text), Lines(text)
    documentation = [line for line in lines[:1] if line.is_string]
    body = lines[len(documentation) :]
    head = list(takewhile(_is_import, body))
    if not head:
        if not documentation:
            # Below a licence or an encoding line, but above a comment on the first statement.
            at = (body[0].comments_start or body[0].start) if body else 0
            blank = 2 if body and body[0].words[0] in ("def", "class", "async", "@") else 1
            return text[:at] + statement + newline * (1 + blank) + text[at:]
        at = places.span(places.line_of(documentation[0].end)).end
        return text[:at] + newline * 2 + statement + text[at:]
    alike = [line for line in head if _order(line)[0] == _order(new)[0]]
    above = [line for line in alike or head if _order(line) < _order(new)]
    gap = newline * (1 if alike else 2)
    if above:
        at = places.span(places.line_of(above[-1].end)).end
        return text[:at] + gap + statement + text[at:]
    at = (alike or head)[0].start
    return text[:at] + statement + gap + text[at:]


def _order(line: LogicalLine) -> tuple[int, bool, str]:
    module = _module(line)
    top = module.partition(".")[0]
    group = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 2 if top else 3
    return group, line.words[0] == "from", module.lower()


def _module(line: LogicalLine) -> str:
    return "".join(takewhile(lambda word: word not in ("import", "as", ","), line.words[1:]))


def _put(text: str, old: LogicalLine, statement: str) -> str:
    return text[: old.start] + statement.strip().replace("\n", newline_of(text)) + text[old.end :]
