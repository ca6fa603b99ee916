"""What the judge knows of the Java that is being ported."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from compileloop_lsp.core.checks import Form, Source, nodes_in
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.port import Twin
from compileloop_lsp.verdict.weakening.functions import Function, Library

# The JDK has these too, and Python says them without a name.
_EVERYBODYS = {
    *("size", "length", "get", "set", "put", "add", "remove", "contains", "isempty", "equals", "hashcode"),
    *("tostring", "compareto", "iterator", "next", "hasnext", "append", "of", "valueof", "format", "close"),
    *("charat", "substring", "write", "read", "apply", "getmessage", "containskey", "addall"),
}


class Original:
    def __init__(self, main: Mapping[str, str], tests: Mapping[str, str], java: Language) -> None:
        """Its texts, by path."""
        self._main_texts, self._java = main, java
        self._tests = Library(tests, tests, java)

    @cached_property
    def main(self) -> dict[str, Source]:
        return {path: self._java.tests(text) for path, text in self._main_texts.items()}

    @cached_property
    def names(self) -> frozenset[str]:
        """Of its classes and methods, each as `plain` has it."""
        sources = self.main.values()
        names = [each.names[-1] for source in sources for each in source.classes]
        names += (function.name for source in sources for function in source.functions)
        return frozenset(map(plain, names)) - _EVERYBODYS

    @cached_property
    def test_class_names(self) -> set[str]:
        return {name for _, name in self._test_classes}

    def mentions(self, pattern: str, path: str | None = None) -> bool:
        """In one file of main code, or in any."""
        texts = [self._main_texts[path]] if path else self._main_texts.values()
        return any(re.search(pattern, text) for text in texts)

    def spells(self, literal: str) -> bool:
        """Whether its main code has this value, if only as a part of a text or as the name of a constant."""
        value = value_of(literal)
        if value in self._values or not literal.startswith('"'):
            return value in self._values
        return any(value in own for own in self._values)

    def test_of(self, twin: Twin) -> Function | None:
        """The method itself, which its class may inherit."""
        files = self._tests.files
        lineage = [(twin.source, re.split(r"[.$]", twin.suite)[-1])]
        for path, name in lineage:
            own = (f for f in files[path].functions if f.owners[-1] == name and f.name == twin.method)
            if found := max(own, key=lambda function: function.is_test, default=None):
                return found
            parents = {p for c in files[path].source.classes if c.names[-1] == name for p in c.parents}
            lineage += [each for each in self._test_classes if each[1] in parents and each not in lineage]
        return None

    @cached_property
    def _test_classes(self) -> list[tuple[str, str]]:
        return [(path, c.names[-1]) for path, file in self._tests.files.items() for c in file.source.classes]

    @cached_property
    def _values(self) -> set[str]:
        parts = [part for source in self.main.values() for part in nodes_in(*source.code)]
        constants = {part.text for part in parts if part.form is Form.NAME and part.text.isupper()}
        return constants | {value_of(part.text) for part in parts if part.form is Form.LITERAL}


def plain(name: str) -> str:
    """The same for `totalDue`, `total_due` and `_total_due`."""
    return name.replace("_", "").lower()


def value_of(literal: str) -> str:
    """Alike in both languages: without quotes and white space, and with a pair of surrogates as one character."""
    if literal.startswith('"'):
        text = re.sub(
            r"\\U([0-9a-fA-F]{8})", lambda code: chr(min(int(code[1], 16), 0x10FFFF)), literal[1:-1]
        )
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return "".join(text.split()) or text
    with suppress(ValueError, OverflowError):
        if not literal.lstrip("-").isdigit() and float(literal).is_integer():
            return str(int(float(literal)))
    return literal
