"""Reads the rules' example files, and lists the rules from them.

python -m tests.java.rule_examples    rewrites the list in docs/built-in-repair.md

A file in `examples/` has a title line, then for each rule:

    ## name_of_rule: what it mends
    Java in which «broken¦mended» marks the repair
    -- declines: why the rule must offer nothing here
    Java with an error

`// file: path` starts another file, and `// was: path` a file of the last good snapshot. Code before
any such line goes into `main/A.java`, inside a class unless it declares one.
"""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "examples"
PAGE = Path(__file__).parents[2] / "docs" / "built-in-repair.md"
_LIST_HEADING = "\n## The rules\n"
_CHANGE = re.compile("«(.*?)¦(.*?)»", re.DOTALL)


@dataclass(frozen=True)
class Example:
    group: str
    rule: str
    mends: str
    code: str
    declines: str
    declined_code: str


def examples() -> list[Example]:
    found = []
    for file in sorted(FOLDER.glob("*.txt")):
        title, *sections = re.split(r"^## ", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for section in sections:
            (heading, _, code), (reason, _, declined) = (
                part.partition("\n") for part in section.split("-- declines: ")
            )
            rule, _, mends = heading.partition(": ")
            found.append(Example(title.strip(), rule, mends, code, reason, declined.rstrip() + "\n"))
    return found


def files_of(code: str, *, mended: bool = False, marker: str = "file") -> dict[str, str]:
    first, *rest = re.split(
        r"^// (file|was): (.+)\n", _CHANGE.sub(r"\2" if mended else r"\1", code), flags=re.MULTILINE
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
    group = None
    for example in examples():
        if example.group != group:
            group = example.group
            text += f"\n### {group}\n\n| Rule | Mends | Before | After | Declines |\n|---|---|---|---|---|\n"
        before, after = (_changed_line(example.code, side) for side in (1, 2))
        text += f"| `{example.rule}` | {example.mends} | {before} | {after} | {example.declines} |\n"
    return text


def _changed_line(code: str, side: int) -> str:
    """One side of the lines of the example's last change."""
    *_, change = _CHANGE.finditer(code)
    head = _CHANGE.sub(rf"\{side}", code[: change.start()]).rpartition("\n")[2]
    tail = "" if "\n" in (change[1][-1:], change[2][-1:]) else code[change.end() :].partition("\n")[0]
    line = " ".join((head + change[side] + tail).split()).replace("|", "\\|")
    return f"`{line}`" if line else ""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
