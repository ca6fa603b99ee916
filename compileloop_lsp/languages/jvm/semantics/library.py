"""A class in a jar."""

from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from compileloop_lsp.languages.jvm.semantics.class_file import Method, methods_of
from compileloop_lsp.languages.jvm.semantics.facts import read_tables
from compileloop_lsp.languages.jvm.semantics.types import Symbol


@dataclass(frozen=True, eq=False)
class LibraryClass:
    symbol: Symbol
    class_file: bytes = field(repr=False)
    # Of its outermost class. Empty unless the library's sources were downloaded.
    source: str = field(repr=False)

    @property
    def name(self) -> str:
        return self.symbol.type.name

    @cached_property
    def members(self) -> list[Symbol]:
        """The fields, methods and constructors that other code may use, its own first."""
        return [member for member in self.symbol.type.members if member.key and is_exported(member)]

    @cached_property
    def methods(self) -> Mapping[str, Method]:
        return methods_of(self.class_file)


def is_exported(symbol: Symbol) -> bool:
    return not symbol.modifiers.isdisjoint(("public", "protected"))


def read_library(answer: Mapping[str, Any]) -> dict[str, LibraryClass]:
    _, symbols = read_tables(answer)
    return {
        name: LibraryClass(symbols[entry["symbol"]], b64decode(entry["classFile"]), entry["source"])
        for name, entry in answer["classes"].items()
    }
