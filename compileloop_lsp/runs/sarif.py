"""A run as SARIF 2.1.0."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from itertools import groupby
from typing import Any
from urllib.parse import quote

from unidiff.patch import Hunk

from compileloop_lsp.core.unified_diff import parse_diff
from compileloop_lsp.runs.findings import Finding, findings_of, from_top, level_of, passing_diff
from compileloop_lsp.runs.records import GapsResult, Place, RepairResult, Result

Json = dict[str, Any]
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_NOT_FINISHED = (
    "NOT_STARTED",
    "TIMED_OUT",
    "INFRASTRUCTURE_ERROR",
    "AI_UNAVAILABLE",
    "CANCELLED",
    "NOT_LOOKED_FOR",
)
_RULES = {
    "compile": "The code does not compile",
    "test": "A test fails",
    "dependency": "A dependency cannot be resolved",
    "build": "The build fails",
    "style": "A style check or a formatter rejects the code",
    "weakened-deleted": "A test was deleted",
    "weakened-skipped": "A test is now skipped",
    "weakened-filtered": "A test no longer runs",
    "weakened-assertion": "An assertion was removed or loosened",
    "weakened-expectation": "A test expects something else",
    "weakened-setting": "A build setting hides failures",
    "weakened-special_case": "Main code recognises a test's input",
    "test-gap": "No test runs a changed line, or none notices a small edit of it",
}


def sarif(run: Result | GapsResult, prefix: str, build_file: str) -> Json:
    findings = findings_of(run)
    results = [_result(finding, prefix, build_file) for finding in findings]
    files = parse_diff(diff, exact=True) if (diff := passing_diff(run)) else []
    only_edits = all(file.hunks and file.old_path in (None, file.new_path) for file in files)
    if results and isinstance(run, RepairResult) and files and only_edits:
        # One fix on one result, since only the whole patch was verified. SARIF cannot move or delete a file.
        changes = [
            {
                "artifactLocation": _artifact(file.path, prefix),
                "replacements": [r for h in file.hunks for r in _replacements(h)],
            }
            for file in files
        ]
        description = _text(" ".join([*(step.summary for step in run.steps), run.message]))
        results[0]["fixes"] = [{"description": description, "artifactChanges": changes}]
    rules = [
        {"id": rule, "shortDescription": {"text": _RULES.get(rule, "The tests ask less than before")}}
        for rule in dict.fromkeys(finding.rule for finding in findings)
    ]
    invocation = {
        "executionSuccessful": run.state not in _NOT_FINISHED,
        "toolExecutionNotifications": [{"level": level_of(run), "message": _text(run.message)}],
    }
    return {
        "$schema": _SCHEMA,
        "version": "2.1.0",
        "runs": [
            {
                "tool": {
                    "driver": {"name": "CompileLoop", "version": version("compileloop-lsp"), "rules": rules}
                },
                "invocations": [invocation],
                "columnKind": "unicodeCodePoints",
                "results": results,
                "properties": {"command": run.kind, "status": run.state},
            }
        ],
    }


def _result(finding: Finding, prefix: str, build_file: str) -> Json:
    # Code scanning refuses the whole file for one result without a location.
    main = finding.place if finding.place.file else Place(file=build_file)
    related = [place for place in finding.related if place.file]
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _text(finding.message),
        "locations": [_location(main, prefix)],
        "relatedLocations": [
            {"id": number, **_location(place, prefix), "message": _text(place.message)}
            for number, place in enumerate(related)
        ],
    }


def _location(place: Place, prefix: str) -> Json:
    region = {
        "startLine": place.line or 1,  # code scanning drops a result without one
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    known = {name: value for name, value in region.items() if value}
    return {"physicalLocation": {"artifactLocation": _artifact(place.file or "", prefix), "region": known}}


def _artifact(path: str, prefix: str) -> Json:
    return {"uri": quote(from_top(path, prefix), errors="replace"), "uriBaseId": "%SRCROOT%"}


def _replacements(hunk: Hunk) -> Iterator[Json]:
    """Whole lines, so that it does not matter how a reader counts columns."""
    lines, at = list(hunk), max(hunk.source_start, 1)
    unended = {id(lines[index - 1]) for index, line in enumerate(lines) if line.line_type == "\\"}
    for is_context, group in groupby(
        (line for line in lines if line.line_type in " +-"), lambda line: line.is_context
    ):
        run = list(group)
        old = [line for line in run if not line.is_added]
        if not is_context:
            region = {"startLine": at, "startColumn": 1, "endLine": at + len(old), "endColumn": 1}
            if old and id(old[-1]) in unended:
                region |= {"endLine": at + len(old) - 1, "endColumn": len(old[-1].value)}
            new = (line.value[:-1] if id(line) in unended else line.value for line in run if line.is_added)
            yield {"deletedRegion": region, "insertedContent": {"text": "".join(new)}}
        at += len(old)


def _text(message: str) -> Json:
    """In a message, `[text](target)` would be a link."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", message) if "](" in message else message}
