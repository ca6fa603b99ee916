"""Fixes that are never offered, however well they compile."""

import itertools
from collections import Counter

from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.java.lexer import scan, spellings
from compileloop_lsp.java.rules.rule import Fix
from compileloop_lsp.java.rules.site import Site
from compileloop_lsp.java.rules.spelling import typo_cost

_ASSERTIONS = ("assert", "verify", "expect", "fail")


def undoes_users_work(site: Site, patch: Patch) -> bool:
    """Whether the patch turns a declaration that the user changed back into what it was."""
    return site.previous is not None and any(
        _reverts(site, change, site.previous) for change in patch.changes
    )


def _reverts(site: Site, change: FileChange, previous: Snapshot) -> bool:
    tree = site.facts.trees.get(change.path)
    if not tree or change.path not in previous.files:
        return False
    old, lines = " ".join(spellings(previous.text(change.path))), Lines(change.after)
    for edit, written in zip(change.edits, change.changed_spans, strict=True):
        node = tree.at(edit.span)
        declaration = next(
            (n for n in node.ancestors() if n.role in ("Members", "TypeDecls", "Body", "Initializer")), None
        )
        if (
            declaration
            and declaration.role in ("Members", "TypeDecls")
            and declaration.start <= edit.span.start
        ):
            line = lines.span(lines.line_of(written.start))
            restored = " ".join(spellings(change.after[line.start : line.end]))
            is_header = lines.line_of(written.start) == lines.line_of(written.end) and declaration.name in (
                *spellings(restored),
                "<init>",
            )
            # A word that went missing leaves the rest of the line as it was, so look at what precedes it too.
            lead = " ".join(spellings(change.after[: line.start])[-1:])
            if is_header and restored and f"{lead} {restored}".strip() in old:
                return True
    return False


def alters_test(site: Site, fix: Fix, change: FileChange) -> bool:
    """Whether a change to a test touches an expected value, an assertion's meaning or an annotation."""
    before = change.before or ""
    if _values(before) != _values(change.after):
        return True
    old, new = _checks(before), _checks(change.after)
    for lost in (old - new).elements():
        is_resolved = change.path != site.path or site.node.name != lost.lstrip("@")
        if is_resolved or not any(typo_cost(lost, gained) for gained in new - old):
            return True
    call = site.node.parent if site.node.role in ("Arguments", "MethodSelect") else None
    select = call and call.child("MethodSelect")
    in_assertion = select and select.name.startswith(_ASSERTIONS) and change.path == site.path
    return bool(
        in_assertion and (fix.doubt or "cant.apply" in site.detail.code or "prob.found" in site.detail.code)
    )


def _values(text: str) -> Counter[str]:
    return Counter(token.text for token in scan(text) if token.is_literal and token.text != "null")


def _checks(text: str) -> Counter[str]:
    words = spellings(text)
    pairs = itertools.pairwise(words)
    return Counter(
        f"@{b}" if a == "@" else b
        for a, b in pairs
        if (a == "@" and b != "Override") or b.startswith(_ASSERTIONS)
    )
