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
from compileloop_lsp.verdict.weakening.functions import File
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
        self._names = cache(_names_in)

    def has_module(self, full_name: str) -> bool:
        """Whether an import is of this project, by the last package or module in its name."""
        return any(f"/{module}/" in self._folders for module in _modules(full_name))

    def has_file(self, class_name: str) -> bool:
        return f"/{class_name.replace('.', '/')}/ " in f"{self._folders} "

    def is_gone(self, name: str, user: File, successors: Collection[str]) -> bool:
        """Whether a name in `user` was misspelt, or was the project's and has given way to one of these."""
        imported, names = user.source.imports.get(name), list(filter(is_name, successors))
        if not is_name(name) or name in _NEED_NO_IMPORT or (imported and not self.has_module(imported)):
            return False
        if self.declares(name):  # a constant may have a namesake elsewhere
            return name.isupper() and self.has_given_way(name, names, user)
        return any(_is_typo(name, each) or self.declares(each) for each in names)

    def has_given_way(self, name: str, successors: Collection[str], user: File) -> bool:
        """Whether one of these is declared, and none beside `name`. The classes that `user` names come first."""
        sources = [source for each in successors for source in self._declaring(each)]
        named = [source for source in sources if any(each.names[-1] in user.text for each in source.classes)]
        return bool(sources) and not any(name in self._names(source) for source in named or sources)

    def demands(self, new: Node, old: Node) -> bool:
        """Whether some file's functions of that name take the new call's arguments, and not the old one's."""
        for source in self._declaring(new.text):
            overloads = [function for function in source.functions if _is_called_by(new.text, function)]
            fits = [any(f.takes(len(call.arguments)) for f in overloads) for call in (old, new)]
            if fits == [False, True] or not overloads:  # a record has no constructor to read
                return True
        return False

    def values_behind(self, names: Collection[str]) -> Iterator[str]:
        for name in filter(is_name, names):
            for source in self._declaring(name):
                yield from values_in(*(each.children[1] for each in _assignments(source, name)))

    def _declares(self, name: str) -> bool:
        return any(True for _ in self._declaring(name))

    def _declaring(self, name: str) -> Iterator[Source]:
        # Where a name is declared, no dot stands before it. That spares most of the files which only use it.
        written = re.compile(rf"{re.escape(name)}(?<![.\w]{re.escape(name)})\b")
        sources = (self._source(path) for path, text in self._texts.items() if written.search(text))
        return (source for source in sources if name in self._names(source))

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: self._snapshot.text(path) for path in self._paths}

    @cached_property
    def _paths(self) -> Sequence[str]:
        return [path for path in self._snapshot.files if self._layout.is_main(path)]

    @cached_property
    def _folders(self) -> str:
        return " ".join(f"/{path.removesuffix(self._layout.source_suffix)}/" for path in self._paths)


def _is_called_by(name: str, function: Declaration) -> bool:
    is_constructor = function.name == "__init__" and name in function.owners[-1:]
    return is_constructor or name == function.name


def _is_typo(written: str, meant: str) -> bool:
    """`UTF_8` is none for `UTF_16`, nor `IOException` for `Exception`."""
    return bool(typo_cost(written, meant)) and not written.endswith(meant) and not re.search(r"\d", written)


def _modules(full_name: str) -> list[str]:
    """Two levels, since `org` or `com` alone says nothing."""
    *packages, _ = full_name.strip(".").split(".")
    is_shared = packages[:1] in (["org"], ["com"], ["io"], ["net"], ["java"], ["javax"])
    return ["/".join(packages[: 1 + 2 * is_shared])] if packages else [full_name.strip(".")]


def _names_in(source: Source) -> set[str]:
    fields = (each.children[0].text for each in source.statements if each.form is Form.ASSIGNMENT)
    return {*(f.name for f in source.functions), *(each.names[-1] for each in source.classes), *fields}


def _assignments(source: Source, name: str) -> list[Node]:
    return [
        each for each in source.statements if each.form is Form.ASSIGNMENT and each.children[0].text == name
    ]
