"""Code that only throws, in the places where the user has yet to decide what should happen."""

from collections.abc import Iterable, Iterator, Sequence

from compileloop_lsp.core.confidence import SKELETON
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import typo_cost, words_of
from compileloop_lsp.languages.jvm.follow.rewrite import written
from compileloop_lsp.languages.jvm.rules.context import TypedContext, skeleton_rule
from compileloop_lsp.languages.jvm.rules.names import is_opposite, reachable, suits
from compileloop_lsp.languages.jvm.rules.switches import constants_of
from compileloop_lsp.languages.jvm.semantics.kinds import (
    ASSIGNMENTS,
    CLASSES,
    CONDITIONALS,
    EQUALITIES,
    ORDERINGS,
    SWITCHES,
    Kinds,
)
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, STRING, UNKNOWN, Symbol, Type
from compileloop_lsp.languages.jvm.syntax.lexer import KEYWORDS, spellings
from compileloop_lsp.languages.jvm.syntax.source import NOT_WRITTEN, stub_lines

_COST = 2.0  # the fix of a plain typo comes first
_ARITHMETIC: Kinds = ("PLUS", "MINUS", "MULTIPLY", "DIVIDE", "REMAINDER")
_COMPARING = ("assertEquals", "assertNotEquals", "assertSame")
_BOOLEAN, _VOID = Type("BOOLEAN", "boolean"), Type("VOID", "void")


@skeleton_rule("cant.resolve")
def unwritten_method(here: TypedContext) -> Iterator[Fix]:
    call, receiver = here.call, here.receiver
    if not call or not here.classes:
        return
    owner = _class_that_lacks_it(here, receiver.type if receiver else here.classes[0].type)
    types, result = [argument.type for argument in call.arguments], _result_wanted(here, call)
    if not owner or not result or not all(t and t.kind != "NULL" for t in types):
        return
    member = here.node.enclosing_role("Members")
    caller = receiver.symbol if receiver else member.symbol if member else None
    is_static = caller and (caller.is_type if receiver else caller.is_static)
    modifiers = ["public"] if receiver else ["private"]
    if owner.kind == "INTERFACE":
        modifiers = [] if is_static else ["default"]
    header = _header(
        [*modifiers, *["static"] * bool(is_static)], result, here.name, types, _names(call.arguments)
    )
    summary = f"Add `{here.name}` to `{owner.name}`"
    yield _with_methods(here, summary, owner, [stub_lines(header)], [result, *types])


@skeleton_rule("cant.resolve")
def unwritten_constant(here: TypedContext) -> Iterator[Fix]:
    """Only of a plain enum: made-up arguments, or one that throws, would spoil all its constants."""
    if here.call or not here.receiver or not here.name.isupper():
        return
    owner = _class_that_lacks_it(here, here.receiver.type)
    members = owner.all("Members") if owner else []
    constants = [member for member in members if member.symbol and member.symbol.kind == "ENUM_CONSTANT"]
    if not owner or not constants:
        return
    file, last = here.file(owner.path), constants[-1]
    if file[last] == last.name:
        gap = file.line_break(last) if file.starts_line(file.index_at(last.start)) else " "
        edit = file.insert(last.end, f",{gap}{here.name}")
        yield Fix(f"Add `{here.name}` to `{owner.name}`", _COST, (edit,), spreads=True, confidence=SKELETON)


@skeleton_rule("does.not.override.abstract")
def unimplemented_methods(here: TypedContext) -> Iterator[Fix]:
    value = here.node.child("Initializer") if here.node.kind == "VARIABLE" else here.node  # an enum constant
    owner = (value and value.child("ClassBody")) or here.node.enclosing(*CLASSES)
    if not owner:
        return
    methods = [member for member in owner.type.members if member.is_method]
    done = {key for method in methods for key in method.overrides}
    concrete = {method.signature for method in methods if "abstract" not in method.modifiers}
    missing = {m.signature: m for m in methods if m.key not in done and m.signature not in concrete}.values()
    stubs = [["@Override", *stub_lines(_overriding(method))] for method in missing]
    types = [type for method in missing for type in (method.type, *method.parameter_types)]
    summary = f"Add {', '.join(f'`{method.name}`' for method in missing)} to `{owner.name or 'the anonymous class'}`"
    if stubs:
        yield _with_methods(here, summary, owner, stubs, types)


@skeleton_rule("not.exhaustive")
def unwritten_case(here: TypedContext) -> Iterator[Fix]:
    switch = here.node.enclosing(*SWITCHES)
    missing = constants_of(switch)[1] if switch else []
    if switch and missing and (cases := switch.all("Cases")):
        mark = " ->" if cases[-1].child("Body") else ":"
        edits = (here.append_line(cases[-1], f"case {name}{mark} {NOT_WRITTEN}") for name in missing)
        yield Fix(
            f"Add a case for {', '.join(f'`{name}`' for name in missing)}",
            _COST,
            tuple(edits),
            confidence=SKELETON,
        )


def _class_that_lacks_it(here: TypedContext, type: Type) -> Node | None:
    """The declaration of `type`, if the unresolved name is one that the user has yet to write there."""
    classes = (node for tree in here.facts.trees.values() for node in tree.find(*CLASSES))
    owner = next((node for node in classes if type and node.result.name == type.name), None)
    if not owner or not here.corpus.layout.is_main(owner.path):
        return None
    if here.previous and here.name in spellings(here.previous.text_or_empty(owner.path)):
        return None  # the user has just removed it
    alike = (known for known in reachable(here) if typo_cost(here.name, known.name) and suits(here, known))
    is_misspelt = any(not is_opposite(here.name, known.name) for known in alike)
    return None if is_misspelt else owner


def _result_wanted(here: TypedContext, call: Node) -> Type:
    user = call.parent
    if not user or user.kind == "EXPRESSION_STATEMENT":
        return _VOID
    if _is_passed_on(call, user):
        return _result_wanted(here, user)
    if user.has_kind(*_ARITHMETIC, *ORDERINGS):
        return _operand_wanted(here, call, user)
    if user.kind == "VARIABLE":
        return user.result
    if user.kind in ASSIGNMENTS:
        return user.children[0].type
    if user.kind == "RETURN" and (method := user.enclosing("METHOD", "LAMBDA_EXPRESSION")):
        return method.result
    called = user.children[0].name if call.role == "Arguments" else ""
    if called in _COMPARING or user.has_kind(*EQUALITIES):
        return _type_compared_with(call, user)
    is_test = called in ("assertTrue", "assertFalse") or "Condition" in (call.role, user.role)
    if is_test or user.has_kind("LOGICAL_COMPLEMENT", *CONDITIONALS):
        return _BOOLEAN
    if called and (wanted := _parameter_type(here, called, call, user)):
        return wanted
    return _BOOLEAN if words_of(here.name)[0] in ("is", "has", "can") else UNKNOWN


def _is_passed_on(value: Node, user: Node) -> bool:
    if user.kind == "CONDITIONAL_EXPRESSION":
        return value.role != "Condition"
    return user.has_kind("PARENTHESIZED", "UNARY_MINUS") and user.role != "Condition"


def _type_compared_with(value: Node, comparison: Node) -> Type:
    others = [node.type for node in (comparison.arguments or comparison.children) if node is not value]
    return others[0] if others and others[0].kind != "NULL" else UNKNOWN


def _parameter_type(here: TypedContext, method: str, argument: Node, call: Node) -> Type:
    """Unknown if there are several overloads, or if anything would do."""
    overloads = [
        m for m in here.visible if m.name == method and len(m.parameter_types) == len(call.arguments)
    ]
    if len(overloads) != 1:
        return UNKNOWN
    wanted = overloads[0].parameter_types[call.arguments.index(argument)]
    return UNKNOWN if wanted.kind == "TYPEVAR" or wanted.name == OBJECT else wanted


def _operand_wanted(here: TypedContext, operand: Node, operation: Node) -> Type:
    """That of the whole sum, else of its other side. Anything can be joined to a text."""
    whole = UNKNOWN if operation.kind in ORDERINGS else _result_wanted(here, operation)
    other = next(side.type for side in operation.children if side is not operand)
    return next((type for type in (whole, other) if type.is_number or type.name == STRING), UNKNOWN)


def _names(arguments: Sequence[Node]) -> list[str]:
    names: list[str] = []
    for position, argument in enumerate(arguments, 1):
        name = argument.name if argument.is_variable else argument.type.simple_name
        name = name.lower() if name.isupper() else name[:1].lower() + name[1:]
        name = name if name.isidentifier() and name not in KEYWORDS else "value"
        names.append(f"{name}{position}" if name in names else name)
    return names


def _overriding(method: Symbol) -> str:
    access = [word for word in ("public", "protected") if word in method.modifiers]
    return _header(access, method.type, method.name, method.parameter_types, method.parameter_names)


def _header(
    modifiers: Sequence[str], result: Type, name: str, types: Sequence[Type], names: Sequence[str]
) -> str:
    parameters = ", ".join(f"{written(type).text} {name}" for type, name in zip(types, names, strict=True))
    return " ".join([*modifiers, written(result).text, f"{name}({parameters})"])


def _with_methods(
    here: TypedContext, summary: str, owner: Node, methods: Iterable[Sequence[str]], types: Iterable[Type]
) -> Fix:
    file = here.file(owner.path)
    needed = {name for type in types for name in written(type).imports if not file.sees(name)}
    edits = [file.append_member(owner.end - 1, lines) for lines in methods]
    if owner.kind == "ENUM" and all(
        m.symbol and m.symbol.kind == "ENUM_CONSTANT" for m in owner.all("Members")
    ):
        last = file.token_before(owner.end - 1)
        edits[:0] = [file.insert(last.end, ";")] * (last.text != ";")
    return Fix(summary, _COST, (*edits, *map(file.add_import, sorted(needed))), confidence=SKELETON)
