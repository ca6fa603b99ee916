"""The findings of style checks and formatters, whichever build tool ran them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from xml.etree import ElementTree

from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import FORMAT, Category, Problem, Severity
from compileloop_lsp.core.snapshot import File
from compileloop_lsp.core.text import Span

SPOTLESS, SPRING_FORMAT, GOOGLE_FORMAT = "Spotless", "Spring Java Format", "google-java-format"
_SEVERITIES = {"error": 1, "warning": 2, "info": 3}  # Checkstyle's, as ranks like PMD's priorities
_COUNT = re.compile(r"(\d{1,9}) (?:Checkstyle |PMD (?:rule )?)?violation")
_OF_A_CHECK = re.compile(
    r"(?:Checkstyle|PMD)\b.*\bviolation|violation.*\b(?:Checkstyle|PMD)\b", re.IGNORECASE
)
_FORMATTERS = {
    "The following files had format violations": SPOTLESS,
    "Formatting violations found in the following files": SPRING_FORMAT,
    "non-complying file": GOOGLE_FORMAT,
}
_LISTED = re.compile(r"^\s*(?:\* |Non complying file: )?")
_HUNK = re.compile(r"( +)@@ -(\d{1,9})")
_MOST_LINES_SHOWN = 6


def style_problems(failure: str, reports: Iterable[str], folder: str, places: Places) -> list[Problem]:
    """Of a step that failed with this text and left these XML reports. Empty if it failed for another reason."""
    if formatter := next((name for sign, name in _FORMATTERS.items() if sign in failure), None):
        return list(_format_problems(formatter, failure, folder, places))
    if not _OF_A_CHECK.search(failure):
        return []
    ranked = {problem: rank for report in reports for rank, problem in _findings(report, places)}
    # The build counts the findings that fail it. They are the gravest, and the others are warnings.
    counted = _COUNT.search(failure)
    failing = sorted(ranked.values())[: int(counted[1]) if counted else 1]
    least = max(failing, default=0)
    return [p if rank <= least else replace(p, severity=Severity.WARNING) for p, rank in ranked.items()]


def formatted_texts(paths: Iterable[str], places: Places, failure: str | None) -> dict[str, str]:
    """Those that a formatter has rewritten in the copy. It may fail on one file, and still format others."""
    snapshot, files = places.snapshot, {}
    for path in paths:
        try:
            file = File.of((places.copy_root / path).read_bytes())
        except OSError:
            continue
        if file.digest != snapshot.files[path].digest:
            files[path] = file
    if failure and not files:
        raise InfrastructureError(places.in_user_terms(failure).strip().partition("\n")[0][:300])
    rewritten = replace(snapshot, files=files)
    return {path: rewritten.text(path) for path in files}


def _findings(report: str, places: Places) -> Iterator[tuple[int, Problem]]:
    try:
        root = ElementTree.fromstring(report)
    except (ValueError, ElementTree.ParseError):
        return
    for file in root.iterfind("{*}file"):
        if path := places.file(file.get("name", "")):
            for each in (each for each in map(_finding, file) if each.rank):
                message = f"{each.text.strip()} ({each.check}: {each.rule})"
                span, code = places.line(path, _number(each.line) or 1), f"{each.check.lower()}:{each.rule}"
                yield each.rank, Problem(Category.STYLE, message, path, span, code=code)


class _Finding(NamedTuple):
    check: str
    rule: str
    text: str
    line: str
    rank: int  # 0 for none that counts


def _finding(element: ElementTree.Element) -> _Finding:
    told = defaultdict(str, element.attrib)
    if element.tag == "error":
        rule, rank = re.sub(r".*\.|Check$", "", told["source"]), _SEVERITIES.get(told["severity"], 0)
        return _Finding("Checkstyle", rule, told["message"], told["line"], rank)
    return _Finding("PMD", told["rule"], element.text or "", told["beginline"], _number(told["priority"]))


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"\d{1,9}", text, re.ASCII) else 0


@dataclass
class _Difference:
    first: int  # lines of the file as it is, from one
    last: int
    wanted: list[str] = field(default_factory=list)


def _format_problems(formatter: str, failure: str, folder: str, places: Places) -> Iterator[Problem]:
    """Spotless shows a diff for the first files. Any other file is only named."""
    shown: dict[str, list[str]] = {}
    diff: list[str] = []
    for line in re.split(r"\r?\n", failure):
        name = _LISTED.sub("", line).strip().replace("\\", "/")
        if name and (path := places.file(posixpath.join(folder, name)) or places.file(name)):
            diff = shown.setdefault(path, [])
        else:
            diff.append(line)
    for path, diff in shown.items():
        differences = _differences(diff)
        if not differences:
            message = f"{formatter} would reformat this file."
            yield Problem(Category.STYLE, message, path, places.line(path, 1), code=FORMAT)
        for each in differences:
            span = Span(places.line(path, each.first).start, places.line(path, each.last).end)
            wanted = "\n".join(
                each.wanted[:_MOST_LINES_SHOWN] + ["…"] * (len(each.wanted) > _MOST_LINES_SHOWN)
            )
            where = "these lines" if each.last > each.first else "this line"
            message = f"{formatter} would {'reformat' if each.wanted else 'remove'} {where}.\n{wanted}"
            yield Problem(Category.STYLE, message.rstrip(), path, span, code=FORMAT)


def _differences(diff: Iterable[str]) -> list[_Difference]:
    found: list[_Difference] = []
    margin, number, current = None, 0, None
    for line in diff:
        if hunk := _HUNK.match(line):
            margin, number, current = hunk[1], max(int(hunk[2]), 1), None
        elif margin and line.startswith((f"{margin}-", f"{margin}+")):
            if not current:
                found.append(current := _Difference(number, number))
            if line[len(margin)] == "-":
                current.last, number = number, number + 1
            else:
                current.wanted.append(line[len(margin) + 1 :].replace("·", " "))
        else:
            number, current = number + 1, None
    return found
