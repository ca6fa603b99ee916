"""Variables that are unset, declared twice, or captured by a lambda."""

from collections.abc import Iterator, Sequence

from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import is_same_name
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.conversions import IMPLEMENTATIONS
from compileloop_lsp.languages.jvm.semantics.kinds import STEPS, Kinds, NodeKind
from compileloop_lsp.languages.jvm.semantics.tree import Node, returns_of
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, MAP, NUMBERS, STRING, Type, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import spellings

_UNSET = ("var.might.not.have.been.initialized", "var.not.initialized.in.default.constructor")
_CAPTURED = ("cant.ref.non.effectively.final.var", "local.var.accessed.from.icls.needs.final")
_COUNTING: Kinds = (*STEPS, "PLUS_ASSIGNMENT", "MINUS_ASSIGNMENT", "OR_ASSIGNMENT", "XOR_ASSIGNMENT")


@typed_rule(*_UNSET)
def unset_variable(here: TypedContext) -> Iterator[Fix]:
    """Only where the uses show the starting value: a sum, a product, a flag or a collection to fill."""
    declaration = here.declaration(here.symbol)
    if not declaration or declaration.child("Initializer") or declaration.path != here.path:
        return
    name, type, end = declaration.name, declaration.type, here.name_of(declaration).end
    uses = _Uses(here.references(declaration.symbol))
    values, imports = _neutral_values(here, type, uses), []
    if not uses.assigned and type.is_a(COLLECTION, MAP, "java.lang.Appendable"):
        imports = [IMPLEMENTATIONS.get(type.name, type.name)]
        values.append(f"new {simple_name(imports[0])}{'<>' if type.arguments else ''}()")
    if uses.assigned and any(use.null_test for use in uses.nodes):
        values.append("null")
    if not values and (source := _adjusted_variable(type, uses)):
        edit = here.insert(end, f" = {source}")
        note = f"Check that `{name}` is to be `{source}` on the paths that did not set it."
        yield here.fix(f"Start `{name}` at `{source}`", 2.8, edit, note=note, needs_a_test=True)
    for rank, value in enumerate(values):
        edit = here.insert(end, f" = {value}")
        yield here.fix(f"Start `{name}` at `{value}`", 1.2 + 0.3 * rank, edit, imports=imports)


class _Uses:
    """What the code does with one variable."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.assigned = [use.parent.children[1] for use in nodes if use.role == "Variable" and use.parent]
        self.feeds_itself = [value for value in self.assigned if any(node in nodes for node in value.walk())]
        self._writes = [use.parent for use in nodes if use.is_written and use.parent]

    def is_updated_by(self, *kinds: NodeKind) -> bool:
        return any(update.has_kind(*kinds) for update in (*self.feeds_itself, *self._writes))

    def calls(self, method: str) -> bool:
        selects = (use.parent for use in self.nodes if use.parent and use.parent.role == "MethodSelect")
        return any(select.name == method for select in selects)


def _neutral_values(here: TypedContext, type: Type, uses: _Uses) -> list[str]:
    """What a sum, a product or a flag starts at."""
    counts = uses.is_updated_by("PLUS", *_COUNTING)
    is_shown: dict[str, bool] = {}
    if type.name in NUMBERS:
        is_shown = {"0": counts, "1": uses.is_updated_by("MULTIPLY", "MULTIPLY_ASSIGNMENT")}
    elif type.name == "boolean":
        constants = {here[value] for value in uses.assigned} & {"true", "false"}
        is_shown = {
            "true": constants == {"false"} or uses.is_updated_by("AND_ASSIGNMENT"),
            "false": "true" in constants or counts or uses.is_updated_by("LOGICAL_COMPLEMENT"),
        }
    elif type.name == STRING:
        is_shown = {'""': counts}
    elif type.package == "java.math" and uses.feeds_itself:
        is_product = uses.calls("multiply") and not uses.calls("add")
        return [f"{type.simple_name}.{'ONE' if is_product else 'ZERO'}"]
    return [value for value in is_shown if is_shown[value]]


def _adjusted_variable(type: Type, uses: _Uses) -> str | None:
    """`if (...) price = base.times(2);` adjusts a value, `base`, that otherwise stays as it is."""
    if not type or len(uses.assigned) != 1 or uses.assigned[0].kind == "IDENTIFIER":
        return None
    names = uses.assigned[0].find("IDENTIFIER")
    sources = {node.name for node in names if node.type is type and node not in uses.nodes}
    return sources.pop() if len(sources) == 1 else None


@typed_rule(*_UNSET, "final.parameter.may.not.be.assigned", "cant.assign.val.to")
def unassigned_field(here: TypedContext) -> Iterator[Fix]:
    field, method = here.symbol, here.method
    if not field or not method or method.name != "<init>" or not (body := method.child("Body")):
        return
    yield from _assignments_that_miss(here, field.name, body)
    for parameter in method.all("Parameters"):
        is_namesake = parameter.name == field.name
        if parameter.type.may_fit(field.type) and (is_namesake or not here.references(parameter.symbol)):
            place = _place_of_assignment(here, parameter, method, body)
            indent = here.indent_at(method.start) + here.indent_step
            yield here.fix(
                f"Set `{field.name}` from the constructor's parameter",
                1.0 if is_namesake else 1.8,
                here.insert_line(place, f"this.{field.name} = {parameter.name};", indent),
                needs_a_test=not is_same_name(parameter.name, field.name),
            )


def _assignments_that_miss(here: TypedContext, field: str, body: Node) -> Iterator[Fix]:
    for node in body.walk():
        if node.kind == "ASSIGNMENT" and here[node.children[0]] == field:
            edit = here.insert(node.start, "this.")
            yield here.fix(f"Assign the field `{field}`, not the parameter", 0.8, edit)
        elif node.kind == "VARIABLE" and node.name == field and node.child("Initializer"):
            edit = here.replace(Span(node.start, node.caret), "this.")
            yield here.fix(f"Assign the field `{field}`, not a new variable", 0.9, edit)


def _place_of_assignment(here: TypedContext, parameter: Node, constructor: Node, body: Node) -> int:
    """Among the other assignments, in the order of the parameters."""
    later = [other.symbol for other in constructor.all("Parameters") if other.start > parameter.start]
    for statement in body.children:
        if here[statement].startswith("this.") and any(node.symbol in later for node in statement.walk()):
            return statement.start
    return body.end - 1


@typed_rule("already.defined", "duplicate.class", "repeated.interface")
def duplicate_declaration(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    if _is_second_copy(here, node):
        yield here.fix(f"Remove the second copy of `{node.name}`", 0.9, here.delete(node))
    if node.kind != "VARIABLE" or node.role == "Members" or not node.parent:
        return
    if node.role == "Statements" and node.child("Initializer"):
        edit = here.replace(Span(node.start, node.caret), "")
        yield here.fix(f"Assign to the existing `{node.name}`", 1.2, edit)
    fresh = _fresh_name(here, node.name)
    uses = [use for use in node.parent.find("IDENTIFIER") if use.name == node.name and use.start > node.end]
    spans = [here.name_of(node), *(use.span for use in uses)]
    edits = [here.replace(span, fresh) for span in spans]
    yield here.fix(f"Rename the inner `{node.name}` to `{fresh}`", 2.0, *edits)


def _is_second_copy(here: TypedContext, node: Node) -> bool:
    """A statement is one only right after the first."""
    if not node.parent:
        return False
    earlier = node.parent.children[: node.parent.children.index(node)]
    if node.role == "Statements":
        earlier = earlier[-1:]
    return any(spellings(here[other]) == spellings(here[node]) for other in earlier)


def _fresh_name(here: TypedContext, old: str) -> str:
    taken = {token.text for token in here.tokens_in(here.method or here.tree)}
    names = ["j", "k"] if old == "i" else []
    names += (f"{old}{n}" for n in range(2, 99))
    return next(name for name in names if name not in taken)


@typed_rule(*_CAPTURED)
def captured_variable(here: TypedContext) -> Iterator[Fix]:
    variable, declaration = here.node.symbol, here.declaration(here.node.symbol)
    if not variable or not declaration:
        return
    closures = [
        n
        for n in here.node.ancestors()
        if n.has_kind("LAMBDA_EXPRESSION", "CLASS") and n.start > declaration.start
    ]
    if not closures or not (statement := closures[-1].enclosing_role("Statements")):
        return
    uses = here.references(variable)
    inside = [use for use in uses if closures[-1].start <= use.start < closures[-1].end]
    if not any(use.is_written for use in inside):
        copy = f"current{variable.name[0].upper()}{variable.name[1:]}"
        declared = here.insert_line(statement.start, f"{here.spell(variable.type)} {copy} = {variable.name};")
        yield here.fix(
            f"Capture a copy of `{variable.name}`",
            1.4,
            declared,
            *(here.replace(use, copy) for use in inside),
        )
        return
    yield from _for_each_as_loop(here, closures[-1], statement)
    if (written := declaration.child("Type")) and (value := declaration.child("Initializer")):
        edits = [here.insert(written.end, "[]"), here.replace(value, f"{{{here[value]}}}")]
        edits += [here.insert(use.end, "[0]") for use in uses]
        note = "The array is not safe to change from several threads."
        yield here.fix(
            f"Keep `{variable.name}` in an array, which the lambda may change", 3.0, *edits, note=note
        )


def _for_each_as_loop(here: TypedContext, closure: Node, statement: Node) -> Iterator[Fix]:
    call, body, parameters = closure.parent, closure.child("Body"), closure.all("Parameters")
    select = call and call.child("MethodSelect")
    if not call or not select or select.name != "forEach" or call.parent is not statement or not body:
        return
    if len(parameters) != 1 or not select.children or returns_of(closure):
        return
    items, indent = here[select.children[0]].removesuffix(".stream()"), here.indent_at(statement.start)
    block = here[body]
    if body.kind != "BLOCK":
        block = f"{{{here.newline}{indent}{here.indent_step}{block};{here.newline}{indent}}}"
    loop = f"for ({here.spell(parameters[0].type)} {parameters[0].name} : {items}) {block}"
    summary = "Use a loop, since a lambda cannot change a local variable"
    yield here.fix(summary, 1.3, here.replace(statement, loop), imports=[parameters[0].type])
