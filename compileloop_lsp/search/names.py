"""What a name may refer to, judged without types: by which files declare it, and which files know each other."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from compileloop_lsp.core.outline import Kind, Outline, walk

# A variable, function or type, with its scope: a function, a file's path, or None for a library.
Name = tuple[object, str]

_SETS_A_FIELD = re.compile(r"\.(\w+) *(?::[^=\n]+)?=[^=]|\bglobal (\w+)")
# Methods of the libraries' own collections, strings and streams, in either language.
_COMMON = {name for kind in (list, dict, set, str, re.Pattern) for name in dir(kind)}
_COMMON |= {
    "put",
    "size",
    "contains",
    "of",
    "map",
    "filter",
    "equals",
    "read",
    "write",
    "name",
    "start",
    "end",
}


class Declarations:
    """What one file declares and mentions."""

    def __init__(self, path: str, text: str, outline: Outline, is_test: bool) -> None:
        self.path, self.is_test = path, is_test
        types = [member for member in walk(outline.members) if member.kind is Kind.TYPE]
        self.top_level = {member.name for member in outline.declarations}
        inner = [each for member in types for each in member.members]
        self.fields = {"".join(found) for found in _SETS_A_FIELD.findall(text)}
        self.fields |= {
            m.name for m in inner if m.kind is Kind.VALUE or "property" in text[m.span.start : m.header_end]
        }
        self.methods = {member.name for member in inner if member.kind is not Kind.VALUE}
        self.members = self.fields | self.methods
        self.types = {member.name for member in types}
        self.titles = {path.rpartition("/")[2].partition(".")[0], *self.types}
        imports = " ".join(
            text[member.span.start : member.span.end] for member in outline.of_kind(Kind.IMPORT)
        )
        headers = " ".join(text[member.span.start : member.header_end] for member in types)
        self.bases = set(re.findall(r"\b[A-Z]\w+", headers)) - self.titles
        self.words = {*re.findall(r"\b[A-Z]\w*", text), *re.findall(r"\w+", imports), *self.titles}
        self.starred = set(re.findall(r"(\w+)(?:\.| import )\*", imports))
        self.has_helpers = any("Test" not in member.name for member in types)

    def knows(self, other: "Declarations") -> bool:
        return not self.words.isdisjoint(other.titles) or (self.is_test and "conftest" in other.titles)

    def is_kin_of(self, other: "Declarations") -> bool:
        return other is self or bool(other.bases & self.types or other.types & self.bases)

    def has_member_for(self, user: "Declarations", word: str) -> bool:
        """Main code can call into tests only through an object that they hand it."""
        return word in self.members and (user.is_test or not self.is_test or self.has_helpers)


class Names:
    def __init__(self, files: Iterable[Declarations]) -> None:
        self._declaring = defaultdict[str, list[Declarations]](list)
        self._titles = set[str]()
        for file in files:
            self._titles |= file.titles
            for name in file.top_level | file.members:
                self._declaring[name].append(file)
        self.plain, self.member = cache(self._plain), cache(self._member)

    def loaded_by(self, names: Iterable[Name]) -> set[str]:
        """The files that these are types or top-level names of."""
        return {
            file.path
            for scope, word in names
            for file in self._declaring.get(word, ())
            if file.path == scope and (word in file.top_level or word in file.types)
        }

    def everywhere(self, word: str) -> frozenset[Name]:
        return _in(self._declaring.get(word, ()), word) | {(None, word)}

    def _plain(self, file: Declarations, word: str, module: str) -> frozenset[Name]:
        """For a name that stands alone, or after `this` or `self`. `module` is where it is imported from."""
        others = self._declaring.get(word, [])
        if module:
            return _in(_exporters(others, word, module), word)
        kin = [other for other in others if file.is_kin_of(other)]
        known = [other for other in others if word in other.types & file.words or other.titles & file.starred]
        return _in(kin or known or self._further_away(file, word), word)

    def _further_away(self, file: Declarations, word: str) -> list[Declarations]:
        """It may be a fixture, or come from further up among the supertypes."""
        has_supertype = bool(file.bases & self._titles)
        return [
            other
            for other in self._declaring.get(word, [])
            if (file.is_test and other.is_test and word in other.top_level) or (has_supertype and other.types)
        ]

    def _member(
        self, file: Declarations, word: str, receiver: str, imported: bool, is_call: bool
    ) -> frozenset[Name]:
        """For a name after a dot."""
        others = self._declaring.get(word, [])
        if receiver in self._titles and (imported or receiver[:1].isupper()):
            return _in([other for other in others if receiver in other.titles] or others, word)
        if imported and receiver not in self._declaring:  # a library's module, or a package of ours
            inside = [other for other in others if word in other.top_level and receiver in other.path]
            return _in(inside, word)
        return _in(self._of_an_object(file, word, receiver, is_call), word)

    def _of_an_object(
        self, file: Declarations, word: str, receiver: str, is_call: bool
    ) -> list[Declarations]:
        others = [other for other in self._declaring.get(word, []) if other.has_member_for(file, word)]
        others = [other for other in others if word in (other.methods if is_call else other.fields)] or others
        known = [other for other in others if self._is_likely(other, file, receiver)]
        if word in _COMMON:
            return known
        if known and not any("Protocol" in other.bases for other in known):
            return [*known, *(other for other in others if other.is_test)]
        return others

    def _is_likely(self, owner: Declarations, file: Declarations, receiver: str) -> bool:
        """Whether `file` names it or one of its supertypes, or the receiver is called after it."""
        if file.knows(owner) or owner.bases & self._titles & file.words:
            return True
        return len(receiver) > 2 and receiver.strip("_").lower() in " ".join(owner.types).lower()


def _exporters(files: list[Declarations], word: str, module: str) -> list[Declarations]:
    """The module that a name is imported from may only pass it on."""
    exporting = [file for file in files if word in file.top_level]
    own = [file for file in exporting if module in file.titles]
    return own or [file for file in files if module in file.types] or exporting


def _in(files: Iterable[Declarations], word: str) -> frozenset[Name]:
    return frozenset((file.path, word) for file in files) or frozenset({(None, word)})
