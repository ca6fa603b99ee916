"""Fixes that are never offered, or only as a guess, however well they compile."""

import itertools
from collections import Counter
from dataclasses import replace

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.patch import Edit, FileChange, changed_ranges
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.spelling import is_typo_of, typo_cost
from compileloop_lsp.core.text import Lines, split_lines
from compileloop_lsp.languages.jvm.rules.context import TypedContext
from compileloop_lsp.languages.jvm.semantics.kinds import Role
from compileloop_lsp.languages.jvm.syntax.lexer import scan, spellings
from compileloop_lsp.reader.assertions import names_a_check

_DECLARATIONS: tuple[Role, ...] = ("Members", "TypeDecls")
# The rules that write what the new declaration demands. The others pick something that happens to fit.
_FIT_FOR_UPGRADES = (
    *("declare_exception", "declare_exception_in_supertype", "rethrow_unchecked", "dead_import"),
    *("wrong_value_type", "wrong_argument_type", "declared_type"),
    *("member_of_wrapped_value", "accessor_style"),
    *("override_parameters", "override_return_type", "override_visibility", "extends_or_implements"),
)


def after_upgrade(rule: str, fix: Fix) -> Fix:
    """For an error that an upgrade caused, and that the comparison of the jars did not repair."""
    return _unless_fit(
        rule, fix, "nothing in the library's two versions shows that this does what the old code did"
    )


def on_new_jdk(rule: str, fix: Fix) -> Fix:
    """The code compiled as it is, so a name that is missed now is no typo. One that the JDK now has too was ours."""
    if rule == "ambiguous_import" and not any("import java." in edit.text for edit in fix.edits):
        return fix
    return _unless_fit(rule, fix, "nothing shows that this does what the code did on the old JDK")


def _unless_fit(rule: str, fix: Fix, doubt: str) -> Fix:
    is_fit = fix.confidence.is_guess or rule in _FIT_FOR_UPGRADES
    return fix if is_fit else replace(fix, confidence=doubted(doubt))


def undoes_users_work(here: TypedContext, fix: Fix) -> bool:
    """Whether the fix takes back something that the user changed in the header of a class or a member."""
    edits = (edit for edit in fix.edits if not _mends_a_typo(here, edit))
    return any(_reverts(here, edit, here.previous) for edit in edits) if here.previous else False


def _mends_a_typo(here: TypedContext, edit: Edit) -> bool:
    """One letter away from what it must override, a method has a typo, and no new name."""
    written = here.snapshot.text_or_empty(edit.path)[edit.span.start : edit.span.end]
    if not (written.isidentifier() and edit.text.isidentifier()):
        return False
    if "not.override" in here.code:
        return is_typo_of(written, edit.text)
    return here.corpus.is_typo(written, edit.text)


def _reverts(here: TypedContext, edit: Edit, previous: Snapshot) -> bool:
    tree = here.facts.trees.get(edit.path)
    if not tree or edit.path not in previous.files:
        return False
    if edit.path == here.path and here.node.role not in _DECLARATIONS and edit.span.touches(here.span):
        return False  # the change is itself the error
    declaration = tree.at(edit.span).enclosing_role(*_DECLARATIONS, "Body", "Initializer")
    if not declaration or declaration.role not in _DECLARATIONS:
        return False
    text = here.snapshot.text(edit.path)
    old, new = split_lines(previous.text(edit.path)), split_lines(text)
    line = Lines(text).line_of(edit.span.start)
    for was, now in changed_ranges(old, new):
        before, after = _words("".join(old[was])), _words("".join(new[now]))
        is_edited = declaration.name in before or was.stop - was.start == now.stop - now.start
        if now.start <= line < now.stop and is_edited:
            removed, added = _words(text[edit.span.start : edit.span.end]), _words(edit.text)
            return bool((removed - added) & (after - before) or (added - removed) & (before - after))
    return False


def _words(text: str) -> Counter[str]:
    return Counter(token.text for token in scan(text) if token.kind in ("name", "keyword"))


def alters_test(here: TypedContext, fix: Fix, change: FileChange) -> bool:
    """Whether a change to a test touches an expected value, an assertion's meaning or an annotation."""
    before = change.before or ""
    if _values(before) != _values(change.after):
        return True
    old, new = _checks(before), _checks(change.after)
    for lost in (old - new).elements():
        is_resolved = change.path != here.path or here.name != lost.lstrip("@")
        if is_resolved or not any(typo_cost(lost, gained) for gained in new - old):
            return True
    call = here.node.parent if here.node.has_role("Arguments", "MethodSelect") else None
    select = call and call.child("MethodSelect")
    in_assertion = select and names_a_check(select.name) and change.path == here.path
    is_a_choice = fix.note or fix.confidence.is_guess or here.code.startswith(("cant.apply", "prob.found"))
    return bool(in_assertion and is_a_choice)


def _values(text: str) -> Counter[str]:
    return Counter(token.text for token in scan(text) if token.is_literal and token.text != "null")


def _checks(text: str) -> Counter[str]:
    words = spellings(text)
    pairs = itertools.pairwise(words)
    return Counter(
        f"@{b}" if a == "@" else b for a, b in pairs if (a == "@" and b != "Override") or names_a_check(b)
    )
