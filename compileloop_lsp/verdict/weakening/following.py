"""Tests that follow the user's own rename, move or removal. That is no weakening, but the offer lists them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby

from compileloop_lsp.core.outline import Kind, walk
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.text import listed
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.verdict.weakening.analysis import Comparison
from compileloop_lsp.verdict.weakening.declarations import Declarations, names_in
from compileloop_lsp.verdict.weakening.functions import Function

_MOST_NAMED = 12


class Following:
    """`users` is what the user did before the repair began."""

    def __init__(self, comparison: Comparison, users: Declarations) -> None:
        self._before, self._code, self._language = comparison.before, comparison.code, comparison.language
        self._users = users
        self._lost_in, self._missed_in = cache(self._find_lost), cache(self._find_missed)

    def excuses(self, found: Weakening) -> bool:
        return found.way is not Way.SKIPPED and found.test in self._outlived

    def notes(self) -> Iterator[str]:
        heirs = self._code.heirs
        if deleted := [_short(old) for old in self._outlived.values() if old.is_test and old not in heirs]:
            yield f"Deleted, because you removed what they test: {listed(deleted, _MOST_NAMED)}."
        if cut := [_short(old) for old in self._outlived.values() if old in heirs]:
            yield f"These no longer check what you removed: {listed(cut, _MOST_NAMED)}."
        if followers := [*self._followers()]:
            yield f"These tests follow your change, and ask as much as before: {listed(followers, _MOST_NAMED)}."
        if refitted := [_short(old) for old in self._refitted]:
            names = listed(refitted, _MOST_NAMED)
            yield f"These expect the same, but pass other values for parameters whose type you changed: {names}."

    @cached_property
    def changed_inputs(self) -> list[Weakening]:
        """Not the arguments that the user's change has made the compiler refuse."""
        return self._code.changed_inputs(self._users.retyped)

    @cached_property
    def _refitted(self) -> list[Function]:
        if not self._users.retyped:
            return []
        titles = {found.test for found in self._code.changed_inputs()}
        titles -= {found.test for found in self.changed_inputs}
        return [old for old in self._code.old if old.title in titles]

    def _followers(self) -> Iterator[str]:
        """A file stands for its tests if only its imports or helpers changed."""
        listed_already = {old.path for old in (*self._outlived.values(), *self._refitted)}
        for path, functions in groupby(self._code.old, key=lambda function: function.path):
            own = [old for old in functions if old.title not in self._outlived and old not in self._refitted]
            users = [old for old in own if self._users.renamed.intersection(old.words)]
            edited = [old for old in users if old.is_test and self._is_edited(old)]
            if edited:
                yield from map(_short, edited)
            elif users and path not in listed_already:
                yield file_name(path)

    def _is_edited(self, old: Function) -> bool:
        heir = self._code.heirs.get(old)
        return not heir or heir.words != old.words

    @cached_property
    def _outlived(self) -> dict[str, Function]:
        """By title, the functions that have lost only what used a removed declaration."""
        edited = filter(self._is_edited, self._code.old) if self._users.removed else ()
        return {old.title: old for old in edited if self._has_outlived(old)}

    def _has_outlived(self, old: Function) -> bool:
        words = set(old.words)
        lost = ((words - {old.name}) & self._lost_in(old.path)) | (words & self._users.vanished)
        lost |= words & self._reported_in(old)
        if not lost:
            return False
        if not (heir := self._code.heirs.get(old)):
            return True
        kept = Counter(_statements(heir.words))
        for statement in _statements(old.words):
            if lost.intersection(statement):
                lost.update(_assigned_by(statement))
            elif kept[statement]:
                kept[statement] -= 1
            else:
                return False
        return not any(kept.values())

    def _find_lost(self, path: str) -> set[str]:
        """The file's fields, fixtures and helpers that are made of what is declared nowhere any more."""
        text = self._before.snapshot.text(path)
        return {
            member.name
            for member in walk(self._language.outline(text).members)
            if member.kind is not Kind.TYPE
            and member.name
            and names_in(text[member.span.start : member.span.end], self._language) & self._users.vanished
        }

    def _reported_in(self, old: Function) -> set[str]:
        """Where a removed name has a namesake, only the build can tell which of them a test used."""
        missed, whole = self._missed_in(old.path), old.declared.whole
        first, last = (bisect_left(missed, (offset, "")) for offset in (whole.start, whole.end))
        return {name for _, name in missed[first:last]}

    def _find_missed(self, path: str) -> list[tuple[int, str]]:
        """The removed names in the file's errors, each after its offset."""
        return sorted(
            (error.span.start, name)
            for error in self._before.errors
            if error.path == path and error.span
            for name in self._users.removed.intersection(re.findall(r"[\w$]+", error.message))
        )


def _statements(words: Sequence[str]) -> list[tuple[str, ...]]:
    parts = groupby(words, key=lambda word: word == ";")
    return [tuple(part) for is_end, part in parts if not is_end]


def _assigned_by(statement: Sequence[str]) -> Sequence[str]:
    return statement[: statement.index("=")][-1:] if "=" in statement else ()


def _short(function: Function) -> str:
    package = function.file.source.package
    return function.title.removeprefix(f"{package}.") if package else function.title
