"""Tells which findings of style checks a patch is to blame for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from compileloop_lsp.core.compare import follow, is_same
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Phase, Problem, Report

_SUPPRESSION = re.compile(
    r"@SuppressWarnings|NOPMD|CHECKSTYLE\W+OFF|SUPPRESS CHECKSTYLE|CSOFF|spotless:off|@formatter:off",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class StyleChanges:
    faults: list[str]  # each rules the patch out
    uncovered: list[Problem]  # by a check that did not get to run before, on lines that the patch left alone


def compare_style(before: Report, after: Report, patch: Patch, target: Problem) -> StyleChanges:
    kept = still_found(before.problems, after, patch)
    old = set(kept.values())
    new = [
        e for e in after.errors if e.category is Category.STYLE and e not in old and not is_aside(e, patch)
    ]
    own = [e for e in new if _ran_before(e, before) or (not target.is_format and _is_on_new_code(e, patch))]
    faults = [after.describe(error) for error in own]
    if target in kept:
        faults.append(after.describe(kept[target]))
    if target.category is Category.STYLE and _suppresses(patch):
        faults.append("it switches the check off instead of fixing the code")
    return StyleChanges(faults, [error for error in new if error not in own])


def still_found(problems: Iterable[Problem], after: Report, patch: Patch) -> dict[Problem, Problem]:
    """From each finding before the patch to the same one after it. A formatter judges a file as a whole."""
    unmatched = defaultdict[object, list[Problem]](list)
    for finding in after.problems:
        unmatched[finding.category, finding.path, finding.code].append(finding)
    kept = {}
    for old in (problem for problem in problems if problem.category is Category.STYLE):
        moved, alike = follow(old, patch), unmatched[old.category, old.path, old.code]
        if same := next((new for new in alike if old.is_format or is_same(moved, new)), None):
            alike.remove(same)
            kept[old] = same
    return kept


def is_aside(error: Problem, patch: Patch) -> bool:
    """A formatter lists only the first few files, and no patch can spoil the format of another file."""
    return error.is_format and not patch.change(error.path)


def _ran_before(error: Problem, before: Report) -> bool:
    if before.phases.get(error.module or "", Phase.NOT_REACHED) > error.follows:
        return True
    earlier = (old for old in before.errors if old.category is Category.STYLE and old.path == error.path)
    return not error.is_format and any(_check_of(old) == _check_of(error) for old in earlier)


def _check_of(finding: Problem) -> str:
    return (finding.code or "").partition(":")[0]


def _is_on_new_code(error: Problem, patch: Patch) -> bool:
    change, span = patch.change(error.path), error.span
    if not change or not span:
        return False
    return any(
        span.touches(new)
        and _squeezed(edit.text) != _squeezed((change.before or "")[edit.span.start : edit.span.end])
        for edit, new in zip(change.edits, change.changed_spans, strict=True)
    )


def _squeezed(code: str) -> str:
    return "".join(code.split())


def _suppresses(patch: Patch) -> bool:
    return any(
        len(_SUPPRESSION.findall(change.after)) > len(_SUPPRESSION.findall(change.before or ""))
        for change in patch.files
    )
