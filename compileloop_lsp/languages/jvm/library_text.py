"""A class of a library or of the JDK, as the signatures that its users may call."""

import re

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, Symbol, Type, simple_name

_USUAL_PACKAGES = (
    "lang",
    "util",
    "io",
    "time",
    "nio.file",
    "util.function",
    "util.stream",
    "util.concurrent",
)
_THROWABLE = "java.lang.Throwable"
_MOST_MEMBERS = 120
_MOST_NAMESAKES = 20


async def library_class(compiler: Compiler, layout: Layout, name: str) -> str:
    """A name that is gone, or has no package, finds its namesakes. `Class#text` narrows the members.

    Raises CompilerError.
    """
    name, _, wanted = name.replace("$", ".").partition("#")
    sets = (sources for module in layout.modules for sources in (module.main, module.test))
    jars = list(dict.fromkeys(jar for sources in sets for jar in sources.class_path))
    if exact := (await compiler.library(jars, [name])).get(name):
        return _declaration(exact, wanted)
    simple = simple_name(name)
    names = {each for in_jar in (await compiler.classes(jars, [simple])).values() for each in in_jar}
    names |= {f"java.{package}.{simple}" for package in _USUAL_PACKAGES}
    found = await compiler.library(jars, names)
    if len(found) == 1:
        return _declaration(next(iter(found.values())), wanted)
    return "\n".join(["Classes of this name:", *sorted(found)[:_MOST_NAMESAKES]]) if found else ""


def _declaration(library: LibraryClass, wanted: str) -> str:
    symbol = library.symbol
    supertypes = sorted(map(simple_name, symbol.type.supertypes - {library.name, OBJECT}))
    head = f"{symbol.kind.lower()} {library.name}" + (f" : {', '.join(supertypes)}" if supertypes else "")
    # Its own come first, and stand for those that they override.
    distinct = {member.signature: member for member in reversed(library.members)}
    members = [
        member
        for member in library.members
        if distinct[member.signature] is member and member.owner not in {OBJECT, _THROWABLE} - {library.name}
        if wanted.lower() in member.name.lower()
    ]
    lines = [f"  {_signature(member)}" for member in members[:_MOST_MEMBERS]]
    if later := sorted({member.name for member in members[_MOST_MEMBERS:]}):
        lines.append(f"  Ask for {library.name}#name to see: {', '.join(later)}")
    return "\n".join(["@Deprecated " * symbol.deprecated + head, *lines])


def _signature(member: Symbol) -> str:
    words = ["@Deprecated"] * member.deprecated
    words += [word for word in ("protected", "abstract", "static") if word in member.modifiers]
    if member.is_variable:
        return " ".join([*words, _spelt(member.type), member.name])
    names = [*member.parameter_names, *[""] * len(member.parameter_types)]
    parameters = ", ".join(
        _spelt(type) if re.fullmatch(r"(arg\d+)?", name) else f"{_spelt(type)} {name}"
        for type, name in zip(member.parameter_types, names, strict=False)
    )
    if member.varargs:
        parameters = "...".join(parameters.rsplit("[]", 1))
    words += [_spelt(member.type), member.name] if member.is_method else [simple_name(member.owner)]
    thrown = f" throws {', '.join(map(_spelt, member.thrown))}" if member.thrown else ""
    return f"{' '.join(words)}({parameters}){thrown}"


def _spelt(type: Type, depth: int = 3) -> str:
    """A type may be its own argument."""
    inner = [_spelt(argument, depth - 1) for argument in type.arguments] if depth else []
    if type.kind == "ARRAY":
        return f"{''.join(inner)}[]"
    if type.kind == "WILDCARD":
        return " ".join([type.name, *inner])
    return type.simple_name + (f"<{', '.join(inner)}>" if inner and type.kind == "DECLARED" else "")
