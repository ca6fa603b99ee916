"""What stands for what in a port from Java to Python."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from compileloop_lsp.core.calls import Replay

PACKAGE_CHECK = "tests/test_imports.py"  # ours: every module of the port must load


@dataclass(frozen=True)
class PortedClass:
    java: str  # the binary name
    source: str  # the path of its Java file
    module: str
    name: str  # within the module, as `Outer.Inner`
    methods: Mapping[str, str]  # by their Java names, so overloads share one

    @property
    def file(self) -> str:
        return f"{self.module.replace('.', '/')}.py"


@dataclass(frozen=True)
class Twin:
    """A Java test, and the Python test that takes its place."""

    suite: str  # the binary name of the class that runs it
    method: str
    source: str  # the path of that class's file
    file: str
    function: str
    cases: int = 1  # how often the Java test ran

    @property
    def java(self) -> str:
        return f"{self.suite}.{self.method}"

    @property
    def python(self) -> str:
        return f"{self.file}::{self.function}"


class Flaw(StrEnum):
    MISSING = "missing"  # a class, a method or a twin
    STUB = "stub"
    FAILS = "fails"
    ASKS_LESS = "asks_less"
    DIFFERS = "differs"  # from a recorded call
    FORBIDDEN = "forbidden"  # such code is never kept


@dataclass(frozen=True)
class Fault:
    flaw: Flaw
    owner: str  # the Java class, method or test that it concerns, if any
    text: str = field(compare=False)
    detail: str = ""  # tells the faults of one owner apart, and is the same from one draft to the next


@dataclass(frozen=True)
class Ported:
    """All that a port must have by the end of a stage."""

    classes: tuple[PortedClass, ...] = ()
    twins: tuple[Twin, ...] = ()
    waiting: frozenset[str] = frozenset()  # modules that cannot load before the rest of their circle is there

    @property
    def owners(self) -> set[str]:
        return {each.java for each in self.classes} | {twin.java for twin in self.twins}


@dataclass(frozen=True)
class Findings:
    """How a port compares with its original."""

    faults: tuple[Fault, ...]
    twins: int  # that pass, and ask no less
    replay: Replay
