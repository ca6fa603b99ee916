"""Types and symbols, and as much of Java's typing as chooses what to try. The compiler has the last word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES, SymbolKind, TypeKind

OBJECT, STRING = "java.lang.Object", "java.lang.String"
COLLECTION, MAP, STREAM = "java.util.Collection", "java.util.Map", "java.util.stream.BaseStream"
OPTIONAL = "java.util.Optional"
NUMBERS = ("byte", "short", "char", "int", "long", "float", "double")  # the narrowest first
SUFFIXES = {"long": "L", "float": "f", "double": ".0"}  # that make digits a literal of these types
BOXES = {name: name.capitalize() for name in (*NUMBERS, "boolean")} | {"char": "Character", "int": "Integer"}
_UNBOXED = {f"java.lang.{box}": primitive for primitive, box in BOXES.items()}


@dataclass(eq=False)
class Type:
    """What has no type, or one that is in error, has `UNKNOWN`, which is false and fits nothing."""

    kind: TypeKind
    name: str  # qualified, without arguments; "[]" for an array; "?", "? extends" or "? super"
    package: str = ""
    supertypes: frozenset[str] = frozenset()  # qualified names, its own included
    arguments: tuple["Type", ...] = ()  # for an array, its element
    # Known only for types near the inspected range. Inherited members follow its own.
    members: tuple["Symbol", ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return self is not UNKNOWN

    def is_a(self, *names: str) -> bool:
        return self.name in names or not self.supertypes.isdisjoint(names)

    @property
    def simple_name(self) -> str:
        return simple_name(self.name)

    @property
    def name_in_package(self) -> str:
        """`Map.Entry` for `java.util.Map.Entry`."""
        return self.name.removeprefix(f"{self.package}.")

    @property
    def outermost(self) -> str:
        """The qualified name of the top-level class that it is, or lies in."""
        return f"{self.package}.{self.name_in_package.partition('.')[0]}".lstrip(".")

    @property
    def unboxed(self) -> str:
        """The primitive that it is or boxes, else its name."""
        return _UNBOXED.get(self.name, self.name)

    @property
    def is_primitive(self) -> bool:
        return self.name in BOXES

    @property
    def is_whole(self) -> bool:
        return self.unboxed in ("int", "long")

    @property
    def is_number(self) -> bool:
        return self.unboxed in ("int", "long", "float", "double")

    @property
    def is_object(self) -> bool:
        return self.kind == "DECLARED" or self.kind == "ARRAY" or self.kind == "TYPEVAR"

    @property
    def bound(self) -> "Type":
        return self.arguments[0] if self.kind == "WILDCARD" and self.arguments else self

    @property
    def element(self) -> "Type":
        return self.arguments[0].bound if self.arguments else UNKNOWN

    @property
    def constants(self) -> list["Symbol"]:
        return [member for member in self.members if member.kind == "ENUM_CONSTANT"]

    def spelt(self, name_of: Callable[["Type"], str]) -> str:
        """As source code. `name_of` says how to write each class in it."""
        if not self:
            return "Object"
        arguments = ", ".join(argument.spelt(name_of) for argument in self.arguments)
        if self.kind == "ARRAY":
            return f"{arguments}[]"
        if self.kind == "WILDCARD":
            return f"{self.name} {arguments}".strip()
        return f"{name_of(self)}<{arguments}>" if arguments else name_of(self)

    def same(self, other: "Type") -> bool:
        """A primitive counts as its box."""
        return bool(self) and (self is other or (not self.arguments and self.unboxed == other.unboxed))

    def may_fit(self, wanted: "Type") -> bool:
        """As `fits`, where a call is yet to infer the type variables, so that each may become any type."""
        return self.fits(wanted, inferring=True)

    def fits(self, wanted: "Type", *, inferring: bool = False) -> bool:
        """Whether a value of this type can be assigned to `wanted`."""
        found, wanted = self.bound, wanted.bound
        if not found or not wanted or found.kind == "VOID" or wanted.kind == "VOID":
            return found.same(wanted)
        if found.same(wanted) or wanted.name in (OBJECT, "?") or (inferring and wanted.kind == "TYPEVAR"):
            return True
        if found.kind == "NULL":
            return not wanted.is_primitive
        if found.is_primitive or wanted.is_primitive:
            return _widens(found.unboxed, wanted.name)
        if found.kind == wanted.kind == "ARRAY":
            ours, theirs = found.element, wanted.element
            return ours.is_object and theirs.is_object and ours.fits(theirs, inferring=inferring)
        pairs = zip(found.arguments, wanted.arguments, strict=False)
        is_raw = len(found.arguments) != len(wanted.arguments)
        return found.is_a(wanted.name) and (is_raw or all(_agree(*pair, inferring) for pair in pairs))


UNKNOWN = Type("NONE", "")


@dataclass(frozen=True, eq=False)
class Symbol:
    name: str
    kind: SymbolKind
    modifiers: frozenset[str]
    owner: str  # the qualified name of the declaring class; empty for locals and top-level classes
    package: str
    path: str | None  # None outside the project's sources
    type: Type  # for a method, what it returns
    parameter_names: tuple[str, ...] = ()
    parameter_types: tuple[Type, ...] = ()
    varargs: bool = False
    deprecated: bool = False
    # Of a field, method or constructor, the same in every answer: `a.b.C#put(java.util.List,int[])`.
    key: str = ""
    overrides: tuple[str, ...] = ()  # keys; known only in the project
    thrown: tuple[Type, ...] = ()

    @property
    def is_static(self) -> bool:
        return "static" in self.modifiers

    @property
    def is_final(self) -> bool:
        return "final" in self.modifiers

    @property
    def is_constant(self) -> bool:
        return self.is_static and self.is_final

    @property
    def is_method(self) -> bool:
        return self.kind == "METHOD"

    @property
    def is_type(self) -> bool:
        return self.kind in CLASSES

    @property
    def is_variable(self) -> bool:
        return not (self.is_type or self.is_method or self.kind == "CONSTRUCTOR")

    @property
    def signature(self) -> tuple[str, ...]:
        return (self.name, *(type.name for type in self.parameter_types))

    def takes(self, count: int) -> bool:
        return count == len(self.parameter_types) or (self.varargs and count >= len(self.parameter_types) - 1)

    def accepts(self, arguments: Sequence[Type]) -> bool:
        checked = self.parameter_types[:-1] if self.varargs else self.parameter_types
        return self.takes(len(arguments)) and all(map(Type.fits, arguments, checked))


def simple_name(qualified: str) -> str:
    return qualified.rpartition(".")[2]


def home_of(qualified: str) -> str:
    """The package or the class that holds it."""
    return qualified.rpartition(".")[0]


def _widens(found: str, wanted: str) -> bool:
    if wanted == "java.lang.Number":
        return found in NUMBERS and found != "char"
    return found in NUMBERS and wanted in NUMBERS[NUMBERS.index(found) :] and wanted != "char"


def _agree(found: Type, wanted: Type, inferring: bool) -> bool:
    """Of two type arguments: a `List<Integer>` is no `List<Number>`."""
    if not found or not wanted or found.same(wanted) or wanted.kind == "WILDCARD" or wanted.kind == "TYPEVAR":
        return True
    return inferring and (found.kind == "TYPEVAR" or (found.name == wanted.name and found.may_fit(wanted)))
