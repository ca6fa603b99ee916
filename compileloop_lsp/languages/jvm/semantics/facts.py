"""What the compiler knows about a file: its tree, and the types and symbols in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import UNKNOWN, Symbol, Type, home_of


@dataclass(frozen=True)
class Detail:
    """The arguments of a diagnostic's message, nested messages included, in order."""

    code: str
    span: Span
    codes: tuple[str, ...]
    types: tuple[Type, ...]
    symbols: tuple[Symbol, ...]


@dataclass(frozen=True)
class Importable:
    name: str  # qualified
    package: str
    static: bool
    in_project: bool
    users: int  # how many of the project's files import it

    @property
    def home(self) -> str:
        return home_of(self.name)

    @property
    def as_imported(self) -> str:
        return f"static {self.name}" if self.static else self.name


@dataclass(frozen=True)
class Facts:
    # The inspected file, and without their bodies the files that declare what the range uses.
    trees: Mapping[str, Node]
    details: Sequence[Detail]
    importable: Sequence[Importable]
    visible_types: Sequence[str]  # qualified: the project's, and those of packages that the file uses


def read_tables(answer: Mapping[str, Any]) -> tuple[Mapping[int | None, Type], Mapping[int, Symbol]]:
    """The types and symbols of an answer, by their numbers."""
    described = [
        Type(entry["kind"], entry["name"], entry["package"], frozenset(entry["supertypes"]))
        for entry in answer["types"]
    ]
    types = dict[int | None, Type]([(None, UNKNOWN), *enumerate(described)])
    symbols = {number: _symbol(entry, types) for number, entry in enumerate(answer["symbols"])}
    for type, entry in zip(described, answer["types"], strict=True):
        type.arguments = tuple(types[number] for number in entry["arguments"])
        type.members = tuple(symbols[number] for number in entry.get("members", ()))
    return types, symbols


def read_facts(answer: Mapping[str, Any]) -> Facts:
    types, symbols = read_tables(answer)

    def tree(path: str, root: list[Any]) -> Node:
        nodes: list[Node] = []
        pending: list[tuple[list[Any], Node | None]] = [(root, None)]
        for (kind, role, start, end, caret, name, type, symbol, children), parent in pending:
            node = Node(kind, role, path, start, end, caret, name, types[type], symbols.get(symbol), parent)
            (parent.children if parent else nodes).append(node)
            pending.extend((child, node) for child in children)
        return nodes[0]

    return Facts(
        trees={path: tree(path, root) for path, root in answer["trees"].items()},
        details=[
            Detail(
                entry["code"],
                Span(entry["start"], entry["end"]),
                tuple(entry["codes"]),
                tuple(types[number] for number in entry["types"]),
                tuple(symbols[number] for number in entry["symbols"]),
            )
            for entry in answer["details"]
        ],
        importable=[
            Importable(entry["name"], entry["package"], entry["static"], entry["inProject"], entry["users"])
            for entry in answer["importable"]
        ],
        visible_types=answer["visibleTypes"],
    )


def _symbol(entry: Mapping[str, Any], types: Mapping[int | None, Type]) -> Symbol:
    return Symbol(
        name=entry["name"],
        kind=entry["kind"],
        modifiers=frozenset(entry["modifiers"]),
        owner=entry["owner"],
        package=entry["package"],
        path=entry["path"],
        type=types[entry["type"]],
        parameter_names=tuple(entry.get("parameterNames", ())),
        parameter_types=tuple(types[number] for number in entry.get("parameterTypes", ())),
        varargs=entry.get("varargs", False),
        deprecated=entry["deprecated"],
        key=entry.get("key", ""),
        overrides=tuple(entry.get("overrides", ())),
        thrown=tuple(types[number] for number in entry.get("thrown", ())),
    )
