"""Variables that are unset, declared twice, or captured by a lambda."""

from collections.abc import Iterator

from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import is_same_name
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.conversions import IMPLEMENTATIONS
from compileloop_lsp.languages.jvm.rules.values import is_compared_with_null, own_nodes
from compileloop_lsp.languages.jvm.semantics.kinds import STEPS, Kinds
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, MAP, NUMBERS, STRING, simple_name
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
    type, uses = declaration.type, here.references(declaration.symbol)
    assigned = [use.parent.children[1] for use in uses if use.role == "Variable" and use.parent]
    feeds_itself = [value for value in assigned if any(node in uses for node in value.walk())]
    updates = [*feeds_itself, *(use.parent for use in uses if use.is_written and use.parent)]
    calls = {use.parent.name for use in uses if use.parent and use.parent.role == "MethodSelect"}
    counts = any(update.has_kind("PLUS", *_COUNTING) for update in updates)
    values, imports = [], []
    if type.name in NUMBERS:
        values += ["0"] if counts else []
        values += ["1"] if any(u.has_kind("MULTIPLY", "MULTIPLY_ASSIGNMENT") for u in updates) else []
    elif type.name == "boolean":
        constants = {here[value] for value in assigned} & {"true", "false"}
        values += (
            ["true"] if constants == {"false"} or any(u.kind == "AND_ASSIGNMENT" for u in updates) else []
        )
        values += (
            ["false"]
            if "true" in constants or counts or any(u.kind == "LOGICAL_COMPLEMENT" for u in updates)
            else []
        )
    elif type.name == STRING and counts:
        values.append('""')
    elif type.package == "java.math" and feeds_itself:
        values.append(f"{type.simple_name}.{'ONE' if 'multiply' in calls and 'add' not in calls else 'ZERO'}")
    elif not assigned and (type.is_a(COLLECTION, MAP, "java.lang.Appendable")):
        imports = [IMPLEMENTATIONS.get(type.name, type.name)]
        values.append(f"new {simple_name(imports[0])}{'<>' if type.arguments else ''}()")
    if assigned and any(map(is_compared_with_null, uses)):
        values.append("null")
    # `if (...) price = base.times(2);` adjusts a value that otherwise stays as it is.
    sources = {
        n.name
        for value in assigned
        for n in value.find("IDENTIFIER")
        if type and n.type is type and n not in uses
    }
    if len(assigned) == len(sources) == 1 and not values and assigned[0].kind != "IDENTIFIER":
        source = sources.pop()
        edit = here.insert(here.name_of(declaration).end, f" = {source}")
        note = f"Check that `{declaration.name}` is to be `{source}` on the paths that did not set it."
        yield here.fix(f"Start `{declaration.name}` at `{source}`", 2.8, edit, note=note, needs_a_test=True)
    for rank, value in enumerate(values):
        edit = here.insert(here.name_of(declaration).end, f" = {value}")
        yield here.fix(f"Start `{declaration.name}` at `{value}`", 1.2 + 0.3 * rank, edit, imports=imports)


@typed_rule(*_UNSET, "final.parameter.may.not.be.assigned", "cant.assign.val.to")
def unassigned_field(here: TypedContext) -> Iterator[Fix]:
    field, method = here.symbol, here.method
    if not field or not method or method.name != "<init>" or not (body := method.child("Body")):
        return
    for node in body.walk():
        if node.kind == "ASSIGNMENT" and here[node.children[0]] == field.name:
            yield here.fix(
                f"Assign the field `{field.name}`, not the parameter", 0.8, here.insert(node.start, "this.")
            )
        elif node.kind == "VARIABLE" and node.name == field.name and node.child("Initializer"):
            edit = here.replace(Span(node.start, node.caret), "this.")
            yield here.fix(f"Assign the field `{field.name}`, not a new variable", 0.9, edit)
    for parameter in method.all("Parameters"):
        if parameter.type.may_fit(field.type) and (
            parameter.name == field.name or not here.references(parameter.symbol)
        ):
            code = f"this.{field.name} = {parameter.name};"
            # Among the other assignments, in the order of the parameters.
            later = [p.symbol for p in method.all("Parameters") if p.start > parameter.start]
            assignments = (s for s in body.children if here[s].startswith("this."))
            following = next((s for s in assignments if any(n.symbol in later for n in s.walk())), None)
            indent = here.indent_at(method.start) + here.indent_step
            edit = here.insert_line(following.start if following else body.end - 1, code, indent)
            yield here.fix(
                f"Set `{field.name}` from the constructor's parameter",
                1.0 if parameter.name == field.name else 1.8,
                edit,
                needs_a_test=not is_same_name(parameter.name, field.name),
            )


@typed_rule("already.defined", "duplicate.class", "repeated.interface")
def duplicate_declaration(here: TypedContext) -> Iterator[Fix]:
    node = here.node
    siblings = node.parent.children if node.parent else []
    earlier = siblings[: siblings.index(node)] if siblings else []
    twins = [other for other in earlier if spellings(here[other]) == spellings(here[node])]
    if twins and (node.role != "Statements" or twins[-1] is earlier[-1]):
        yield here.fix(f"Remove the second copy of `{node.name}`", 0.9, here.delete(node))
    if node.kind != "VARIABLE" or node.role == "Members" or not node.parent:
        return
    if node.role == "Statements" and node.child("Initializer"):
        yield here.fix(
            f"Assign to the existing `{node.name}`", 1.2, here.replace(Span(node.start, node.caret), "")
        )
    taken = {token.text for token in here.tokens_in(here.method or here.tree)}
    fresh = next(
        name
        for name in (*(("j", "k") if node.name == "i" else ()), *(f"{node.name}{n}" for n in range(2, 99)))
        if name not in taken
    )
    uses = [use for use in node.parent.find("IDENTIFIER") if use.name == node.name and use.start > node.end]
    edits = [here.replace(span, fresh) for span in (here.name_of(node), *(use.span for use in uses))]
    yield here.fix(f"Rename the inner `{node.name}` to `{fresh}`", 2.0, *edits)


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
    if len(parameters) != 1 or not select.children or any(n.kind == "RETURN" for n in own_nodes(body)):
        return
    items, indent = here[select.children[0]].removesuffix(".stream()"), here.indent_at(statement.start)
    block = here[body]
    if body.kind != "BLOCK":
        block = f"{{{here.newline}{indent}{here.indent_step}{block};{here.newline}{indent}}}"
    loop = f"for ({here.spell(parameters[0].type)} {parameters[0].name} : {items}) {block}"
    summary = "Use a loop, since a lambda cannot change a local variable"
    yield here.fix(summary, 1.3, here.replace(statement, loop), imports=[parameters[0].type])
