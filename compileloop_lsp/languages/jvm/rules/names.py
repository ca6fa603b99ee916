"""Names that do not resolve because they are misspelt, misremembered or incomplete."""

from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.spelling import is_same_name, likeness_cost, typo_cost, words_of
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import INAPPLICABLE, UNRESOLVED, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.imports import import_cost, named
from compileloop_lsp.languages.jvm.rules.values import getters
from compileloop_lsp.languages.jvm.semantics.kinds import SWITCHES, Role
from compileloop_lsp.languages.jvm.semantics.scope import variables_among
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, UNKNOWN, Symbol, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import PRIMITIVES

BAD_NAME = (*UNRESOLVED, "enum.label.must.be")
_NEGATIONS = ("un", "in", "im", "non", "not", "no", "dis", "de")
_TYPE_ROLES: tuple[Role, ...] = (
    *("Type", "ReturnType", "TypeArguments", "Throws", "Identifier", "TypeAlternatives", "Bounds"),
    *("ExtendsClause", "ImplementsClause", "PermitsClause", "AnnotationType", "Bound", "QualifiedIdentifier"),
)


def is_type_position(node: Node) -> bool:
    return node.has_role(*_TYPE_ROLES)


def could_be_type(node: Node) -> bool:
    return is_type_position(node) or node.is_in("MEMBER_SELECT", "MEMBER_REFERENCE")


def reachable(here: TypedContext) -> list[Symbol]:
    """The variables, methods and nested types that could stand where the name does."""
    node = here.node
    if here.receiver:
        return [m for m in here.members(here.receiver.type) if m.kind != "CONSTRUCTOR"]
    switch = node.enclosing(*SWITCHES) if node.role == "Expressions" and node.is_in("CASE") else None
    if switch and (constants := switch.children[0].type.constants):
        return constants
    return here.visible if node.kind == "IDENTIFIER" else []


def suits(here: TypedContext, symbol: Symbol) -> bool:
    """Whether `symbol` is the sort of thing that the code uses the name as."""
    if here.call:
        return symbol.is_method and symbol.takes(len(here.call.arguments))
    if here.node.kind == "MEMBER_REFERENCE":
        return symbol.is_method
    if here.node.enclosing("IMPORT"):
        return True
    if symbol.is_type:
        return could_be_type(here.node)
    return symbol.is_variable and not is_type_position(here.node)


def same_mistakes(here: TypedContext) -> list[Edit]:
    """Every use of this unresolved name that javac rejects in the same way, as edits without text."""
    name, family = here.name, tuple(f"compiler.err.{code}" for code in BAD_NAME)
    found = {Edit(here.path, here.node.name_span, "")}
    for error in here.errors:
        if error.path and error.span and (error.code or "").startswith(family):
            text, start = here.snapshot.text(error.path), error.span.end - len(name)
            if text[start : error.span.end] == name and not f"_{text[start - 1]}".isidentifier():
                found.add(Edit(error.path, Span(start, error.span.end), ""))
    return sorted(found)


def renamings(here: TypedContext, summary: str, cost: float, new: str) -> Iterator[Fix]:
    """Change the name wherever it fails, and in case those are different things, here alone."""
    everywhere = [Edit(edit.path, edit.span, new) for edit in same_mistakes(here)]
    fix = here.fix(summary, cost, *everywhere, needs_a_test=not is_same_name(here.name, new))
    yield fix
    if len(everywhere) > 1:
        yield replace(fix, cost=cost + 0.6, edits=(here.replace(here.node.name_span, new),))


@typed_rule(*BAD_NAME)
@choosing
def misspelt_name(here: TypedContext) -> Iterator[Fix]:
    written = here.name
    for symbol in reachable(here):
        if is_opposite(written, symbol.name):
            continue
        if suits(here, symbol) and (cost := likeness_cost(written, symbol.name)):
            # Of two similar names, one that nothing uses yet is the likelier.
            unused = not symbol.owner and not here.references(symbol)
            cost += 0.5 * symbol.deprecated - 0.3 * unused
            guess = _no_typo(here, here.call or here.node, written) if symbol.owner else ""
            for fix in renamings(here, f"Correct `{written}` to `{symbol.name}`", cost, symbol.name):
                yield replace(fix, confidence=doubted(guess))


def _no_typo(here: TypedContext, node: Node, name: str) -> str:
    """As `Confidence.doubt`."""
    return f"`{name}` was removed, and so is no typo" if here.was_right_before(node, name) else ""


def is_opposite(one: str, other: str) -> bool:
    """`isUnstable` looks like a typo of `isStable`, and means the reverse."""
    short, long = sorted((words_of(one), words_of(other)), key=lambda words: len("".join(words)))
    negated = ([*short[:n], prefix, *short[n:]] for n in range(len(short)) for prefix in _NEGATIONS)
    return "".join(long) in map("".join, negated)


@typed_rule(*UNRESOLVED)
def misspelt_type(here: TypedContext) -> Iterator[Fix]:
    node = _unknown_type(here.node)
    if not node:
        return
    home = here.dotted(node.children[0]) if node.kind == "MEMBER_SELECT" else None
    parameters = [p.name for outer in node.ancestors() for p in outer.all("TypeParameters")]
    for qualified in dict.fromkeys((*here.imports, *parameters, *here.facts.visible_types)):
        package, _, name = qualified.rpartition(".")
        if qualified.startswith("static ") or home not in (None, package):
            continue
        if cost := typo_cost(node.name, name):
            cost += 0 if home or here.sees(qualified) else 0.7
            cost += 0 if here.counts[name] else 0.2
            yield _corrected_type(here, node, name, cost, imports=[] if home else [qualified])


def _unknown_type(node: Node) -> Node | None:
    """The part of an unresolved name that may be a misspelt class."""
    if node.parent and node.parent.role == "QualifiedIdentifier" and node.parent.name[:1].isupper():
        return None
    while node.kind == "MEMBER_SELECT" and not node.children[0].type and not node.enclosing("IMPORT"):
        qualifier = node.children[0]
        if qualifier.kind != "IDENTIFIER" and not qualifier.name[:1].isupper():
            break
        node = qualifier
    is_member = node.kind == "MEMBER_SELECT" and node.children[0].type
    return node if could_be_type(node) and not is_member else None


def _corrected_type(here: TypedContext, node: Node, new: str, cost: float, imports: list[str]) -> Fix:
    old = node.name
    # In lower case, the same spelling may also be a variable's name.
    edits = here.rename(old, new) if old[0].isupper() else [here.replace(node.name_span, new)]
    return here.fix(
        f"Correct `{old}` to `{new}`",
        cost,
        *edits,
        imports=imports,
        guess=_no_typo(here, node, old),
        needs_a_test=not is_same_name(old, new),
    )


@typed_rule(*BAD_NAME, *INAPPLICABLE)
def misspelt_declaration(here: TypedContext) -> Iterator[Fix]:
    written = here.name
    for symbol in reachable(here):
        cost = typo_cost(symbol.name, written) if suits(here, symbol) else None
        if (
            not cost
            or not is_same_name(written, symbol.name)
            or not (declaration := here.declaration(symbol))
        ):
            continue
        unused = not here.references(symbol) and (
            not symbol.owner or here.corpus.uses(symbol.name).total() == 1
        )
        usual, odd = here.corpus.familiarity(written), here.corpus.familiarity(symbol.name)
        if unused and (usual > odd or (usual == odd and len(same_mistakes(here)) > 1)):
            edit = Edit(declaration.path, here.name_of(declaration), written)
            yield here.fix(f"Correct the declaration of `{symbol.name}` to `{written}`", cost - 0.8, edit)


@typed_rule(*UNRESOLVED, "report.access", "not.def.public.cant.access")
def accessor_style(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    if is_type_position(node) or node.kind == "MEMBER_REFERENCE":
        return
    if node.role == "Variable" and (assignment := node.parent_if("ASSIGNMENT")):
        yield from _setters(here, assignment)
    else:
        yield from _readers(here)
    is_on_array = here.receiver and here.receiver.type.kind == "ARRAY"
    if is_on_array and (cost := _cost_of_name(node.name, "length")):
        edit = here.replace(Span(node.name_span.start, (here.call or node).end), "length")
        yield here.fix("Read the array's `length`", cost, edit)


def _setters(here: TypedContext, assignment: Node) -> Iterator[Fix]:
    for symbol in reachable(here):
        if symbol.is_method and symbol.takes(1) and symbol.name.lower() == f"set{here.name.lower()}":
            java = f"{symbol.name}({here[assignment.children[-1]]})"
            edit = here.replace(Span(here.node.name_span.start, assignment.end), java)
            yield here.fix(f"Set `{here.name}` through `{symbol.name}`", 1.1, edit)


def _readers(here: TypedContext) -> Iterator[Fix]:
    """A method where the code reads a field, and a field where it calls a method."""
    written, span, call = here.name, here.node.name_span, here.call
    for symbol in reachable(here):
        if not (cost := _cost_of_name(written, symbol.name)):
            continue
        is_unlike = not is_same_name(written, symbol.name)
        if not call and symbol.is_method and symbol.takes(0):
            edit = here.replace(span, f"{symbol.name}()")
            summary = f"Call `{symbol.name}()`, as there is no field `{written}` to read"
            yield here.fix(summary, cost + 0.1, edit, needs_a_test=is_unlike)
        elif call and symbol.is_variable and not call.arguments:
            edit = here.replace(Span(span.start, call.end), symbol.name)
            summary = f"Read `{symbol.name}`, as there is no method `{written}()`"
            yield here.fix(summary, cost + 0.2, edit, needs_a_test=is_unlike)


def _cost_of_name(written: str, meant: str) -> float | None:
    return 1.0 if written == meant else likeness_cost(written, meant)


@typed_rule(*UNRESOLVED)
def missing_new(here: TypedContext) -> Iterator[Fix]:
    name = here.name
    if name[:1].isupper() and (here.call or here.node.is_in("ARRAY_ACCESS")):
        summary, edit = f"Add the missing `new` before `{name}`", here.insert(here.node.start, "new ")
        yield here.fix(summary, 0.8, edit)
        for found in named(here, name):
            yield here.fix(summary, 1 + import_cost(here, found), edit, imports=[found.name])


@typed_rule(*UNRESOLVED, *INAPPLICABLE)
@choosing
def missing_receiver(here: TypedContext) -> Iterator[Fix]:
    node, receiver = here.node, here.receiver
    if not node.has_kind("IDENTIFIER", "MEMBER_SELECT"):
        return

    def offers(symbol: Symbol) -> bool:
        return any(m.name == node.name and suits(here, m) for m in here.members(symbol.type))

    for rank, variable in enumerate(filter(offers, variables_among(here.visible))):
        if not receiver:
            edit = here.insert(node.start, f"{variable.name}.")
            yield here.fix(f"Take `{node.name}` from `{variable.name}`", 2.0 + 0.1 * rank, edit)
        elif receiver.kind == "IDENTIFIER" and receiver.name != variable.name:
            edit = here.replace(receiver, variable.name)
            cost = 0.6 + (likeness_cost(receiver.name, variable.name) or 2.8) + 0.1 * rank
            summary = f"Take `{node.name}` from `{variable.name}`, not `{receiver.name}`"
            yield here.fix(summary, cost, edit, needs_a_test=not is_same_name(receiver.name, variable.name))
    if not receiver or not receiver.type:
        return
    steps = [access for access, member in getters(here, receiver.type) if member.path and offers(member)]
    if receiver.type.is_a(COLLECTION):
        steps.append(".stream()")
    for step in steps:
        summary, edit = f"Reach `{node.name}` through `{step[1:]}`", here.insert(receiver.end, step)
        yield here.fix(summary, 2.0, edit, needs_a_test=step != ".stream()")


@typed_rule(*UNRESOLVED)
def joined_names(here: TypedContext) -> Iterator[Fix]:
    """Two names with the dot or the space between them lost."""
    name, start = here.name, here.node.name_span.start
    heads = {symbol.name for symbol in reachable(here) if not symbol.is_method}
    if not here.receiver:
        heads |= {"this", "super", *map(simple_name, (*here.imports, *here.facts.visible_types))}
    for cut in range(1, len(name)):
        head = name[:cut]
        if head in heads:
            yield here.fix(f"Add the missing dot after `{head}`", 1.6, here.insert(start + cut, "."))
        if head in ("new", "return", "throw", *PRIMITIVES) or (head in heads and head[0].isupper()):
            yield here.fix(f"Add the missing space after `{head}`", 1.6, here.insert(start + cut, " "))


@typed_rule(*UNRESOLVED)
def missing_declaration(here: TypedContext) -> Iterator[Fix]:
    node, assignment = here.node, here.node.parent_if("ASSIGNMENT")
    if node.role != "Variable" or not assignment:
        return
    value = assignment.children[-1]
    type = value.type if value.type.kind != "NULL" else UNKNOWN
    later = [use for use in same_mistakes(here) if use.path == here.path and use.span != here.node.name_span]
    if not later:
        return  # a variable that nobody reads would only silence the error
    users_file = here.corpus.snapshot.files.get(here.path)
    is_untouched = here.previous and here.previous.files.get(here.path) == users_file
    if is_untouched and here.was_right_before(assignment, node.name):
        return  # it was a field of another class, whose readers would no longer see the value
    if node.kind == "IDENTIFIER":
        edit = here.insert(node.start, f"{here.spell(type) if type else 'var'} ")
        yield here.fix(f"Declare `{node.name}`", 1.5, edit, imports=[type])
    if type and here.method and (not here.receiver or here[here.receiver] == "this"):
        for final, cost in (("final ", 2.0), ("", 2.1)):
            edit = _new_field(here, f"private {final}{here.spell(type)} {node.name};")
            yield here.fix(f"Declare the field `{node.name}`", cost, edit, imports=[type])


def _new_field(here: TypedContext, code: str) -> Edit:
    members = here.classes[0].all("Members")
    if fields := [member for member in members if member.kind == "VARIABLE"]:
        return here.append_line(fields[-1], code)
    brace = here.token_before(members[0].start)
    return here.insert(brace.end, here.line_break(members[0]) + code + here.newline)


@typed_rule(*UNRESOLVED)
def declared_too_deep(here: TypedContext) -> Iterator[Fix]:
    """A variable is declared inside a `try` or a branch, and used after it."""
    if not here.method or here.node.kind != "IDENTIFIER":
        return
    earlier = [n for n in here.method.find("VARIABLE") if n.name == here.name and n.end < here.span.start]
    if not earlier or any(
        not node.has_role("Statements", "Initializer") or not node.child("Initializer") for node in earlier
    ):
        return
    around = list(here.node.ancestors())
    outer = next(node for node in earlier[0].ancestors() if node.parent in around)
    type = earlier[0].child("Type")
    declared = f"{here[type] if type else here.spell(earlier[0].type)} {here.name};"
    edits = [here.replace(Span(node.start, node.caret), "") for node in earlier]
    summary = f"Declare `{here.name}` before the block that sets it"
    yield here.fix(summary, 1.6, here.insert_line(outer.start, declared), *edits)


@typed_rule(*UNRESOLVED)
def missing_type_parameter(here: TypedContext) -> Iterator[Fix]:
    name, method = here.name, here.method
    if len(name) > 2 or not name.isupper() or not is_type_position(here.node) or not here.classes:
        return
    if method and not method.all("TypeParameters") and (result := method.child("ReturnType")):
        yield here.fix(f"Declare the type parameter `{name}`", 1.2, here.insert(result.start, f"<{name}> "))
    if not (owner := here.classes[0]).all("TypeParameters"):
        yield here.fix(
            f"Declare the type parameter `{name}`", 1.9, here.insert(here.name_of(owner).end, f"<{name}>")
        )
