"""Imports that are missing, wrong or ambiguous."""

from collections.abc import Iterator

from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import typo_cost
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import UNRESOLVED, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.semantics.facts import Importable
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import STRING, home_of, simple_name
from compileloop_lsp.languages.jvm.syntax.source import SourceText

# Classes whose static members are commonly imported. Those that the project imports from count too.
STATIC_HOSTS = (
    *("java.lang.Math", STRING, "java.lang.Integer", "java.lang.System", "java.util.Objects"),
    *("java.util.Arrays", "java.util.Collections", "java.util.Comparator", "java.util.stream.Collectors"),
    *("java.util.function.Function", "java.util.function.Predicate", "java.util.concurrent.TimeUnit"),
    *("java.nio.charset.StandardCharsets", "java.math.RoundingMode", "java.time.temporal.ChronoUnit"),
    *("org.junit.jupiter.api.Assertions", "org.junit.jupiter.api.Assumptions", "org.junit.Assert"),
    *("org.junit.jupiter.params.provider.Arguments", "org.assertj.core.api.Assertions"),
    *("org.hamcrest.MatcherAssert", "org.hamcrest.Matchers", "org.hamcrest.CoreMatchers"),
    *("org.mockito.Mockito", "org.mockito.ArgumentMatchers", "com.google.common.base.Preconditions"),
)
_EVERYDAY = ("java.util", "java.io", "java.nio", "java.time", "java.math", "java.text", "java.net")
_RARE = ("java.awt", "javax.", "com.sun", "sun.", "jdk.", "org.w3c", "org.xml")


def import_cost(here: TypedContext, found: Importable) -> float:
    """Prefers what the project already uses, then its own classes, then the everyday JDK."""
    if found.in_project:
        cost = 0.9
    elif found.package.startswith(_EVERYDAY):
        cost = 1.0 if found.package == "java.util" else 1.1
    else:
        cost = 1.8 if found.package.startswith(_RARE) or ".internal" in found.package else 1.4
    neighbours = any(home_of(name.removeprefix("static ")) == found.home for name in here.imports)
    return cost - 0.15 * min(found.users, 3) - 0.1 * neighbours


def named(here: TypedContext, name: str) -> list[Importable]:
    return [found for found in here.facts.importable if simple_name(found.name) == name]


@typed_rule(*UNRESOLVED)
def lost_import(here: TypedContext) -> Iterator[Fix]:
    """The user's change shows where the name came from, and whether it came with its whole package."""
    if not here.previous or here.node.enclosing("IMPORT"):
        return
    before = SourceText(here.path, here.previous.text_or_empty(here.path))
    users = SourceText(here.path, here.corpus.snapshot.text_or_empty(here.path))
    name = here.word(here.index_at(here.span.start))
    if not before.counts[name] or users.imports.keys() - before.imports.keys():
        return  # a new name, or new imports that may be meant to replace the old
    for lost in before.imports:
        if lost not in here.imports and simple_name(lost) in (name, "*"):
            yield here.fix(f"Import `{lost.removeprefix('static ')}`", 0.2, here.add_import(lost))


@typed_rule(*UNRESOLVED)
def missing_import(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    while node.kind == "MEMBER_SELECT" and not node.children[0].type:  # `Map.Entry` is taken for a package
        node = node.children[0]
    if node.kind != "IDENTIFIER" or node.enclosing("IMPORT"):
        return
    is_taken = any(other.endswith(f".{node.name}") for other in here.imports)
    for found in named(here, node.name):
        if not is_taken:
            cost = import_cost(here, found) + 0.3 * found.static
            yield here.fix(f"Import `{found.name}`", cost, here.add_import(found.as_imported))
        if found.home != found.package:
            yield _qualified(here, node, found)


def _qualified(here: TypedContext, node: Node, found: Importable) -> Fix:
    """With the class that it is a member of."""
    qualifier = simple_name(found.home)
    uses = [other for other in here.nodes if other.name == node.name]
    bare = [use for use in uses if use.kind == "IDENTIFIER" and not use.symbol] or [node]
    # A file that names the class elsewhere is likely to have meant it here too.
    is_usual = found.home.startswith("java.lang") or _is_named_in_code(here, qualifier)
    is_likely = len(bare) == 1 and is_usual and (found.static or len(uses) > 1)
    cost = import_cost(here, found) + (0.1 if is_likely else 0.8)
    edits = [here.insert(use.start, f"{qualifier}.") for use in bare]
    return here.fix(f"Qualify `{node.name}` with `{qualifier}`", cost, *edits, imports=[found.home])


def _is_named_in_code(here: TypedContext, name: str) -> bool:
    code = here.tokens[here.index_at(here.classes[-1].start) :] if here.classes else ()
    return any(token.text == name for token in code)


@typed_rule(*UNRESOLVED, "not.def.public", "import.requires.canonical", "package.not.visible")
def wrong_import(here: TypedContext) -> Iterator[Fix]:
    clause = here.node.enclosing("IMPORT")
    if not clause:
        return
    target = clause.children[0]
    written, span = here.dotted(target), Span(clause.start + len("import "), target.end)
    for found in named(here, target.name):
        close = 0.4 if typo_cost(written, found.name) else 0
        edit = here.replace(span, found.as_imported)
        if found.package == here.package and found.name == f"{here.package}.{target.name}":
            edit = here.delete(clause)
        yield here.fix(
            f"Import `{target.name}` from `{found.home}`",
            import_cost(here, found) - close,
            edit,
            carries=target.name,
        )
    if target.name == "*":
        for package in {found.package for found in here.facts.importable}:
            if cost := typo_cost(written, f"{package}.*"):
                yield here.fix(
                    f"Correct the package to `{package}`", cost, here.replace(target, f"{package}.*")
                )


@typed_rule(*UNRESOLVED, "not.def.public", "package.not.visible", "illegal.ref.to.restricted.type")
def dead_import(here: TypedContext) -> Iterator[Fix]:
    clause = here.node.enclosing("IMPORT")
    if clause and clause.children[0].name == "var":  # Lombok's, from before Java 10
        yield here.fix("Remove the import of `var`, which Java has itself", 1.0, here.delete(clause))
    elif clause and _is_unused(here, clause.children[0].name):
        yield here.fix("Remove the unused import of what does not exist", 2.2, here.delete(clause))


def _is_unused(here: TypedContext, imported: str) -> bool:
    misses_a_name = any(e.path == here.path and "cant.resolve" in (e.code or "") for e in here.errors)
    return here.counts[imported] == 1 or (imported == "*" and not misses_a_name)


@typed_rule("ref.ambiguous", "already.defined.single.import", "already.defined.static.single.import")
def ambiguous_import(here: TypedContext) -> Iterator[Fix]:
    clause = here.node.enclosing("IMPORT")
    name = (clause.children[0] if clause else here.node).name
    for found in named(here, name):
        own = found.as_imported
        if clause and own in here.imports:
            rivals = (other for other in here.imports if other.endswith(f".{name}") and other != own)
            edits = [here.delete(here.imports[rival]) for rival in rivals]
            yield here.fix(f"Import only `{found.name}`", import_cost(here, found), *edits)
        elif f"{home_of(own)}.*" in here.imports:
            yield here.fix(f"Import `{found.name}` by name", import_cost(here, found), here.add_import(own))


@typed_rule()
def mistaken_import(here: TypedContext) -> Iterator[Fix]:
    """The import resolves, but to a namesake such as `java.awt.List`."""
    for name, clause in here.imports.items():
        for found in named(here, simple_name(name)):
            if found.name != name and not found.static and not name.startswith("static "):
                edit = here.replace(here.tree.at(clause).children[0], found.name)
                unlikely = 0 if name.startswith((*_RARE, "java.sql", "java.lang.reflect")) else 1.2
                yield here.fix(
                    f"Import `{found.name}` in place of `{name}`", import_cost(here, found) + unlikely, edit
                )
