"""Reads the rules' example files, and lists the rules from them.

python -m tests.java.rule_examples    rewrites the list in docs/reference/rules.md

A file in `examples/` has a title line, then for each rule:

    ## name_of_rule: what it fixes
    Java in which «broken¦fixed» marks the repair
    -- fixes: what another example shows
    More such Java
    -- declines: why the rule must offer nothing here
    Java with an error

A rule has any number of both, and at least one of each. The page shows the first of each.

`// file: path` starts another file, and `// was: path` a file of the last good snapshot. Code before
any such line goes into `main/A.java`, inside a class unless it declares one.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

FOLDER = Path(__file__).parent / "examples"
PAGE = Path(__file__).parents[2] / "docs" / "reference" / "rules.md"
_LIST_HEADING = "\n## The rules\n"
_CHANGE = re.compile("«(.*?)¦(.*?)»", re.DOTALL)


@dataclass(frozen=True)
class Example:
    group: str
    rule: str
    declines: bool
    about: str
    code: str


def examples() -> list[Example]:
    found = []
    for file in sorted(FOLDER.glob("*.txt")):
        title, *sections = re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for section in sections:
            rule, _, cases = section.partition(": ")
            parts = ["fixes", *re.split(r"^-- (fixes|declines): ", cases, flags=re.MULTILINE)]
            for kind, case in zip(parts[::2], parts[1::2], strict=True):
                about, _, code = case.partition("\n")
                found.append(Example(title.strip(), rule, kind == "declines", about, code.rstrip() + "\n"))
    return found


def files_of(code: str, *, fixed: bool = False, marker: str = "file") -> dict[str, str]:
    first, *rest = re.split(
        r"^// (file|was): (.+)\n", _CHANGE.sub(r"\2" if fixed else r"\1", code), flags=re.MULTILINE
    )
    files = {
        path: text
        for kind, path, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        if kind == marker
    }
    if first and marker == "file":
        whole = re.search(r"\b(class|interface) A\b|^import ", first, re.MULTILINE)
        members = "".join(f"    {line}" if line.strip() else line for line in first.splitlines(keepends=True))
        files["main/A.java"] = first if whole else f"import java.util.*;\n\nclass A {{\n{members}}}\n"
    return files


def page() -> str:
    """The page as it should be: its introduction, then the list."""
    text = PAGE.read_text(encoding="utf-8").partition(_LIST_HEADING)[0] + _LIST_HEADING
    text += "\nListed from `tests/java/examples/` by `python -m tests.java.rule_examples`.\n"
    for group, own in groupby(examples(), lambda example: example.group):
        text += f"\n### {group}\n\n| Rule | Fixes | Before | After | Declines |\n|---|---|---|---|---|\n"
        for rule, (first, *rest) in groupby(own, lambda example: example.rule):
            before, after = shown(first.code)
            reason = next(example.about for example in rest if example.declines)
            text += f"| `{rule}` | {first.about} | {before} | {after} | {reason} |\n"
    return text


def shown(code: str) -> list[str]:
    """The changed lines before and after, with the lines around them where they alone say little."""
    sides = [
        [line for line in _CHANGE.sub(side, code).splitlines() if line.strip()] for side in (r"\1", r"\2")
    ]
    for context in (0, 1):
        hunks = list(SequenceMatcher(None, *sides).get_grouped_opcodes(context))
        quotes = [
            [" ".join(" ".join(lines[hunk[0][at] : hunk[-1][at + 1]]).split()) for hunk in hunks]
            for lines, at in zip(sides, (1, 3), strict=True)
        ]
        if all(len(quote.split()) > 1 for side in quotes for quote in side):
            break
    return ["<br>".join(f"`{quote}`" for quote in side).replace("|", "\\|") for side in quotes]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
