"""What the main code declares. A test that has to change because of that only follows it."""

import builtins
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from compileloop_lsp.core.checks import Declaration, Form, Node, Source
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.spelling import typo_cost
from compileloop_lsp.verdict.weakening.values import is_name, values_in

_JAVA_LANG = (
    "Arithmetic ArrayIndexOutOfBounds ClassCast ClassNotFound IllegalAccess IllegalArgument IllegalState"
    " IndexOutOfBounds Interrupted NullPointer NumberFormat Runtime Security UnsupportedOperation"
)
_NEED_NO_IMPORT = {*dir(builtins), *(f"{name}Exception" for name in _JAVA_LANG.split()), "Throwable", "Error"}


class Product:
    """It reads only the files that mention a name which it is asked about."""

    def __init__(self, snapshot: Snapshot, layout: Layout, language: Language) -> None:
        self._snapshot, self._layout = snapshot, layout
        self._source = cache(lambda path: language.tests(snapshot.text(path)))
        self.declares = cache(self._declares)
        self.overloads = cache(self._overloads)

    def has_module(self, full_name: str) -> bool:
        """Whether an import is of this project, by the last package or module in its name."""
        return any(f"/{module}/" in self._folders for module in _modules(full_name))

    def is_gone(self, name: str, source: Source, successors: Collection[str]) -> bool:
        """Whether a name in `source` was misspelt, or was the project's and has given way to one of these."""
        imported = source.imports.get(name)
        if not is_name(name) or name in _NEED_NO_IMPORT or self.declares(name):
            return False
        if imported and not self.has_module(imported):
            return False
        return any(_is_typo(name, each) or self.declares(each) for each in filter(is_name, successors))

    def refuses(self, call: Node) -> bool:
        """Whether no function of its name takes so many arguments."""
        return not any(function.takes(len(call.arguments)) for function in self.overloads(call.text))

    def values_behind(self, names: Collection[str]) -> Iterator[str]:
        for name in filter(is_name, names):
            for source in self._mentioning(name):
                yield from values_in(*(each.children[1] for each in _assignments(source, name)))

    def _declares(self, name: str) -> bool:
        return any(
            any(function.name == name for function in source.functions)
            or any(each.names[-1] == name for each in source.classes)
            or _assignments(source, name)
            for source in self._mentioning(name)
        )

    def _overloads(self, name: str) -> list[Declaration]:
        return [
            function
            for source in self._mentioning(name)
            for function in source.functions
            if function.name == name or (function.name == "__init__" and function.owners[-1:] == (name,))
        ]

    def _mentioning(self, name: str) -> Iterator[Source]:
        return (self._source(path) for path, text in self._texts.items() if name in text)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: self._snapshot.text(path) for path in self._paths}

    @cached_property
    def _paths(self) -> Sequence[str]:
        return [path for path in self._snapshot.files if self._layout.is_main(path)]

    @cached_property
    def _folders(self) -> str:
        return " ".join(f"/{path.removesuffix(self._layout.source_suffix)}/" for path in self._paths)


def _is_typo(written: str, meant: str) -> bool:
    """`UTF_8` is none for `UTF_16`, nor `IOException` for `Exception`."""
    return bool(typo_cost(written, meant)) and not written.endswith(meant) and not re.search(r"\d", written)


def _modules(full_name: str) -> list[str]:
    """Two levels, since `org` or `com` alone says nothing."""
    *packages, _ = full_name.strip(".").split(".")
    is_shared = packages[:1] in (["org"], ["com"], ["io"], ["net"], ["java"], ["javax"])
    return ["/".join(packages[: 1 + 2 * is_shared])] if packages else [full_name.strip(".")]


def _assignments(source: Source, name: str) -> list[Node]:
    return [each for each in source.statements if each.form is Form.ASSIGNMENT and each.children[0].text == name]
