"""Follows a method's new result type into its callers, its overrides and the set-ups of its mocks."""

from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import ResultChanged, Template
from compileloop_lsp.languages.jvm.follow.rewrite import Rewrite
from compileloop_lsp.languages.jvm.semantics.tree import Node, returned_values
from compileloop_lsp.languages.jvm.semantics.types import NUMBERS, OPTIONAL, Type

OR_NULL = Template("$0.orElse(null)")
OR_THROW = Template("$0.orElseThrow()")
_STUBBING = ("when", "given")
_ANSWERS = ("thenReturn", "willReturn", "doReturn")


def follow_call(file: Rewrite, call: Node, change: ResultChanged, release: int) -> bool:
    """The caller goes on to get the value that it got before."""
    if (answers := _mocked_answers(call)) is not None:
        return sum(_produce(file, answer, change.type) for answer in answers) > 0
    if not change.as_before:
        return _widen_holder(file, call, change.type)
    if call.is_in("EXPRESSION_STATEMENT"):
        return False
    template = change.as_before
    if template == OR_NULL and (test := call.null_test):
        return file.substitute(test, presence_test(file[call], test, release))
    if template == OR_THROW or (template == OR_NULL and call.is_in("MEMBER_SELECT")):
        template = OR_THROW if release >= 10 else Template("$0.get()")
    after = file.old.tokens[file.old.index_at(call.end)]
    # If the user has added to the call, they have dealt with it.
    is_as_it_was = file.place(Span(file.old.token_before(call.start).start, after.end))
    return bool(is_as_it_was) and file.substitute(call, file.expand(template, [file[call]]))


def presence_test(optional: str, null_test: Node, release: int) -> str:
    """What asks the same of an Optional."""
    if null_test.has_kind("NOT_EQUAL_TO"):
        return f"{optional}.isPresent()"
    return f"{optional}.isEmpty()" if release >= 11 else f"!{optional}.isPresent()"


def follow_override(file: Rewrite, method: Node, change: ResultChanged) -> bool:
    written = method.child("ReturnType") or method.child("Type")  # a record implements it by a component
    is_covariant = (
        not method.result.is_primitive and not change.type.is_primitive and method.result.fits(change.type)
    )
    if not written or is_covariant or not file.replace(written, file.spell(change.type)):
        return False
    for value in returned_values(method):
        passes_on = value.symbol and change.key in (value.symbol.key, *value.symbol.overrides)
        if not passes_on:
            _produce(file, value, change.type)
    return True


def _produce(file: Rewrite, value: Node, type: Type) -> bool:
    if type.name == OPTIONAL and value.type.name != OPTIONAL:
        is_there = value.is_literal or value.type.is_primitive or value.has_kind("NEW_CLASS")
        form = "empty()" if value.has_kind("NULL_LITERAL") else "of($0)" if is_there else "ofNullable($0)"
        return file.replace(value, file.expand(Template(f"Optional.{form}", (OPTIONAL,)), [file[value]]))
    is_boxed = value.has_role("Arguments") or not type.is_primitive
    needs_suffix = is_boxed and value.has_kind("INT_LITERAL") and type.unboxed == "long"
    return needs_suffix and file.replace(value, f"{file[value]}L")


def _widen_holder(file: Rewrite, call: Node, type: Type) -> bool:
    """A variable that holds a number takes the wider type. A cast would lose what the change is for."""
    assignment = call.parent_if("ASSIGNMENT")
    target = assignment.children[0].symbol if assignment else None
    holder = call.parent_if("VARIABLE") or (
        target and next((n for n in file.old.nodes if n.kind == "VARIABLE" and n.symbol is target), None)
    )
    written = holder and not holder.has_role("Parameters") and holder.child("Type")
    if not written or not {written.type.name, type.name} <= {*NUMBERS} or type.fits(written.type):
        return False
    return file.replace(written, type.name)


def _mocked_answers(call: Node) -> list[Node] | None:
    """What `when(call).thenReturn(..)` or `doReturn(..).when(mock).call()` gives. None for any other call."""

    def is_mockito(node: Node | None, names: tuple[str, ...]) -> bool:
        symbol = node.symbol if node else None
        return bool(symbol and symbol.name in names and symbol.package.startswith("org.mockito"))

    if call.has_role("Arguments") and is_mockito(call.parent, _STUBBING):
        chain = list(call.ancestors())
    elif call.receiver and is_mockito(call.receiver, _STUBBING):
        chain = list(call.receiver.walk())
    else:
        return None
    return [value for node in chain if is_mockito(node, _ANSWERS) for value in node.arguments]
