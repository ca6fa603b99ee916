"""Whether a patch only adds tests."""

import re
from collections.abc import Iterator

from compileloop_lsp.core.checks import Declaration
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.roles import role_of
from compileloop_lsp.core.snapshot import Snapshot

_SET_UP = re.compile(r"(?:Before|After)\w*|(?i:set_?up|tear_?down)\w*")


def more_than_added_tests(old: Snapshot, new: Snapshot, layout: Layout, language: Language) -> Iterator[str]:
    """The reasons, if it does more."""
    for path in new.paths_differing_from(old):
        if not role_of(path, new, layout).is_for_tests:
            yield f"{path} is no test file and in no test folder, so it must not be written"
        elif path not in old.files:
            continue
        elif path not in new.files or not path.endswith(layout.source_suffix):
            yield f"{path} belongs to the other tests, so it must stay as it is"
        else:
            yield from (f"{path}: {how}" for how in _changes(old.text(path), new.text(path), language))


def _changes(old_text: str, new_text: str, language: Language) -> Iterator[str]:
    old, new = language.tests(old_text), language.tests(new_text)
    if not new.is_whole:  # the compiler says it better
        return
    before, after = ({_all_of(function): function for function in each.functions} for each in (old, new))
    for function in (before[key] for key in before.keys() - after.keys()):
        yield f"`{function.name}` must stay as it is; add a test of your own"
    old_classes = {(), *(each.names for each in old.classes)}
    for function in (after[key] for key in after.keys() - before.keys()):
        if _sets_up(function) and function.owners in old_classes:
            yield f"`{function.name}` would also run around the other tests"
    if not set(old.statements) <= set(new.statements) or not old.imports.items() <= new.imports.items():
        yield "the imports, fields and constants that were there must stay"


def _all_of(function: Declaration) -> object:
    return function.owners, function.name, tuple(function.parameters), function.marks, function.body


def _sets_up(function: Declaration) -> bool:
    is_marked = any(_SET_UP.fullmatch(mark.text) or mark.keyword("autouse") for mark in function.marks)
    return is_marked or (not function.is_test and bool(_SET_UP.fullmatch(function.name)))
