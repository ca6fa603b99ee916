"""The strict `diff` reply format: one JSON object that holds a unified diff."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import DiffError
from compileloop_lsp.core.hunks import apply_hunks
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.unified_diff import Extra, FileDiff, parse_diff
from compileloop_lsp.models.replies.refusal import against_policy, did_not_apply, invalid
from compileloop_lsp.verdict.policy import Policy

_SHAPE = 'one JSON object with "summary", "diff" and optionally "assumptions", and nothing around it'


class DiffReply(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    summary: str
    diff: str
    assumptions: list[str] = Field(default_factory=list)


def read_diff_reply(text: str) -> DiffReply:
    """Raises RefusedReplyError for anything but exactly the object."""
    if not text.strip():
        raise invalid(f"the reply is empty; it must be {_SHAPE}")
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair could not be stored
    except (ValueError, RecursionError) as error:
        raise invalid(f"the reply must be {_SHAPE}: {_json_fault(text, error)}") from None
    if not isinstance(value, dict):
        raise invalid(f"the reply must be {_SHAPE}")
    try:
        reply = DiffReply.model_validate(value)
    except ValidationError as error:
        raise invalid(*(f'field "{e["loc"][0]}": {e["msg"].lower()}' for e in error.errors()[:10])) from None
    if not reply.summary.strip():
        raise invalid('field "summary": it is empty')
    return reply


def patch_from_diff(diff: str, task: Task) -> Patch:
    """All of the diff, or RefusedReplyError. The caller still owes the patch its policy check."""
    try:
        files = parse_diff(diff)
    except DiffError as error:
        raise invalid(*error.reasons) from None
    violations = list(dict.fromkeys(found for file in files for found in _violations(file, task)))
    if any(_refused_extras(file) or any(map(path_violations, file.paths)) for file in files):
        raise against_policy(*violations)
    try:
        patch = _patch(files, task.snapshot)
    except DiffError as error:
        raise (against_policy(*violations) if violations else did_not_apply(*error.reasons)) from None
    if not patch:
        raise invalid("the diff changes nothing")
    return patch


def _patch(files: list[FileDiff], snapshot: Snapshot) -> Patch:
    texts, reasons = dict[str, str | None](), list[str]()
    for path in dict.fromkeys(path for file in files for path in file.paths):
        sections = [file for file in files if path in file.paths]
        try:
            texts[path] = _text_after(path, sections, snapshot)
        except DiffError as error:
            reasons += error.reasons
    if reasons:
        raise DiffError(*dict.fromkeys(reasons))
    moves = {file.paths[0]: file.paths[1] for file in files if len(file.paths) == 2}
    return Patch.from_texts(snapshot, texts, moves)


def _text_after(path: str, sections: list[FileDiff], snapshot: Snapshot) -> str | None:
    """None if the diff deletes the file, or moves it away."""
    old, new = sections[0].old_path, sections[0].new_path
    if len(sections) > 1 and any(section.old_path != section.new_path for section in sections):
        raise DiffError(f"{path}: a file that the diff creates, moves or deletes may appear only once in it")
    if new != old and new in snapshot.files:
        raise DiffError(f"{new}: the diff creates this file, but it exists")
    if old and old not in snapshot.files:
        raise DiffError(f"{old}: there is no such file; a new one starts with `--- /dev/null`")
    hunks = [hunk for section in sections for hunk in section.hunks]
    text = apply_hunks(old or path, snapshot.text(old) if old else "", hunks)
    if not new and hunks and text:
        raise DiffError(f"{path}: the diff deletes it, but it has more lines than the diff shows")
    return text if path == new else None


def _refused_extras(file: FileDiff) -> list[Extra]:
    return [extra for extra in file.extras if extra not in (Extra.RENAME, Extra.DELETION)]


def _violations(file: FileDiff, task: Task) -> Iterator[str]:
    """What only a diff can ask for, and what the policy can tell without applying it."""
    for extra in _refused_extras(file):
        yield f"{file.path}: {extra} {'is' if extra is Extra.BINARY else 'are'} refused"
    added = "".join(line.value for hunk in file.hunks for line in hunk if line.is_added)
    policy = Policy(task.allow_test_changes, max_lines=sys.maxsize, max_bytes=sys.maxsize)
    for path in file.paths:
        change = FileChange(path, "" if path in task.snapshot.files else None, added)
        yield from policy.violations(Patch((change,)), task.snapshot, task.report.layout)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a field appears twice")
    return fields


def _json_fault(text: str, error: Exception) -> str:
    if text.lstrip().startswith("```"):
        return "it is wrapped in a code fence"
    if text.lstrip().startswith(("--- ", "diff ")):
        return 'it is a bare diff, which belongs in the "diff" field'
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.lower().removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    return "it is not valid Unicode" if isinstance(error, UnicodeError) else str(error)
