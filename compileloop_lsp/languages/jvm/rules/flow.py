"""Missing returns and unreachable code."""

from collections.abc import Iterator

from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import MISMATCH, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.semantics.kinds import JUMPS
from compileloop_lsp.languages.jvm.semantics.tree import Node, returned_values
from compileloop_lsp.languages.jvm.semantics.types import OBJECT, Symbol, Type

_NO_RETURN = ("missing.ret.stmt", *MISMATCH)
_TEXT_BUILDERS = (
    "java.lang.StringBuilder",
    "java.lang.StringBuffer",
    "java.util.StringJoiner",
    "java.io.StringWriter",
)


def _unfinished_body(here: TypedContext) -> Node | None:
    """The body of the method or lambda that can end without a value."""
    if here.code.startswith("missing.ret.stmt"):
        return here.method.child("Body") if here.method else None
    body = here.node.child("Body") if here.node.kind == "LAMBDA_EXPRESSION" else here.node
    return body if body and body.kind == "BLOCK" and body.role == "Body" else None


def _last_statements(node: Node) -> Iterator[Node]:
    """The statements that may be the last to run."""
    if node.has_kind("BLOCK", "CATCH", "SYNCHRONIZED"):
        inner = node.children[-1:]
    elif node.kind == "CASE":
        inner = node.all("Statements")[-1:]
    else:
        inner = [
            n
            for n in node.children
            if n.has_role("ThenStatement", "ElseStatement", "Block", "Catches", "Cases")
        ]
    if not inner:
        yield node
    for child in inner:
        yield from _last_statements(child)


@typed_rule(*_NO_RETURN)
def dropped_result(here: TypedContext) -> Iterator[Fix]:
    """The last statement computes the result or the exception, and does nothing with it."""
    body = _unfinished_body(here)
    for statement in _last_statements(body) if body else ():
        value = statement.children[0] if statement.kind == "EXPRESSION_STATEMENT" else None
        if value and value.type and value.type.kind != "VOID":
            keyword = "throw" if value.type.is_a("java.lang.Throwable") else "return"
            # `list.add(x)` and `builder.append(x)` are called for their effect.
            for_effect = value.kind != "NEW_CLASS" and (
                not value.symbol
                or not value.symbol.is_method
                or value.symbol.name.startswith(("add", "put", "remove", "append"))
            )
            yield here.fix(
                f"Add the missing `{keyword}`",
                2.2 if for_effect else 1.0,
                here.insert(statement.start, f"{keyword} "),
                needs_a_test=for_effect,
            )
    if body and body.children and body.children[-1].kind == "SWITCH":
        switch = body.children[-1]
        yield here.fix(
            "Return the value of the switch", 1.2, *here.wrap(switch.start, switch.end, "return ", ";")
        )


@typed_rule(*_NO_RETURN)
@choosing
def missing_return(here: TypedContext) -> Iterator[Fix]:
    body = _unfinished_body(here)
    if not body or not body.parent or not body.children:
        return
    last, evident = body.children[-1], _answer_for_a_miss(here, body.parent)
    costs = _results_at_hand(here, body, body.parent.result)
    if evident:
        costs[evident] = 1.2
    for value, cost in costs.items():
        if here.starts_line(here.index_at(body.end - 1)):
            edit = here.insert_line(body.end - 1, f"return {value};", here.indent_at(last.start))
        else:
            edit = here.insert(last.end, f" return {value};")
        yield here.fix(f"Return `{value}` at the end", cost, edit, needs_a_test=value != evident)


def _answer_for_a_miss(here: TypedContext, function: Node) -> str | None:
    """A search that returns early on a hit has one evident answer for a miss."""
    returned = {here[value] for value in returned_values(function)}
    if returned == {"true"}:
        return "false"
    if returned == {"false"}:
        return "true"
    if returned and all(value.startswith("Optional.of") for value in returned):
        return "Optional.empty()"
    return None


def _results_at_hand(here: TypedContext, body: Node, wanted: Type) -> dict[str, float]:
    """Each with its cost."""
    costs: dict[str, float] = {}
    visible = {*here.in_scope(body, body.end - 1)}
    for rank, symbol in enumerate(_variables_last_first(body)):
        is_own_field = bool(symbol.owner) and symbol.path == here.path and not symbol.is_static
        if symbol not in visible and not is_own_field:
            continue
        is_local = symbol.kind == "LOCAL_VARIABLE"
        cost = (1.3 if is_local else 2.3) + min(0.05 * rank, 0.5)
        if symbol.type.may_fit(wanted) or (is_local and not wanted):
            costs.setdefault(symbol.name, cost + 0.3 * (symbol.type.unboxed != wanted.unboxed))
        elif symbol.type.is_a(*_TEXT_BUILDERS):
            costs[f"{symbol.name}.toString()"] = cost - 0.2
    if here.classes and wanted and wanted.name != OBJECT and here.classes[0].type.may_fit(wanted):
        costs["this"] = 1.6
    return costs


def _variables_last_first(body: Node) -> list[Symbol]:
    symbols = [node.symbol for node in body.walk() if node.symbol]
    variables = [symbol for symbol in symbols if symbol.is_variable and symbol.name != "this"]
    return list(dict.fromkeys(reversed(variables)))


@typed_rule(*MISMATCH, "illegal.ref.to.void")
def needless_return_value(here: TypedContext) -> Iterator[Fix]:
    statement, method = here.node.parent_if("RETURN"), here.method
    if not statement or not method or method.result.kind != "VOID" or here.node.kind != "METHOD_INVOCATION":
        return
    if statement.parent in method.children:
        cost = 1.0 if here.node.type.kind == "VOID" else 2.6
        edit = here.replace(Span(statement.start, here.node.start), "")
        yield here.fix(f"Drop `return`, as `{method.name}` returns nothing", cost, edit)


@typed_rule("missing.ret.stmt")
def returns_nothing(here: TypedContext) -> Iterator[Fix]:
    method = here.method
    if not method or not (result := method.child("ReturnType")) or not (body := method.child("Body")):
        return
    if body.children and not returned_values(method):
        summary = f"Declare `{method.name}` as `void`, since it returns nothing"
        guess = f"`{method.name}` may as well be unfinished"
        yield here.fix(summary, 2.8, here.replace(result, "void"), guess=guess)


@typed_rule("unreachable.stmt")
def unreachable_statement(here: TypedContext) -> Iterator[Fix]:
    statement = here.node.enclosing_role("Statements")
    if not statement or not statement.parent:
        return
    siblings = statement.parent.all("Statements")
    jump = siblings[siblings.index(statement) - 1]
    if statement.has_kind("BREAK", "EMPTY_STATEMENT") or here.dotted(statement) == here.dotted(jump):
        yield here.fix(f"Remove the `{here[statement]}` that is never reached", 1.0, here.delete(statement))
    elif jump.kind in JUMPS and not siblings[-1].has_kind("RETURN", "THROW"):
        edits = (here.delete(jump), here.append_line(siblings[-1], here[jump]))
        move = here.fix(f"Move the `{jump.kind.lower()}` behind the code that it cut off", 1.6, *edits)
        # That code may as well be left over, and to run it may change the result.
        removal = here.replace(Span(jump.end, siblings[-1].end), "")
        yield move.against([here.fix("Remove the code that is never reached", 1.6, removal)])


@typed_rule()
def semicolon_as_body(here: TypedContext) -> Iterator[Fix]:
    """`for (...);` or `if (...);` cuts off the block that follows, and with it its variables."""
    for block in here.node.ancestors():
        index = here.index_at(block.start)
        before = here.tree.at(here.tokens[index - 1].span) if index else block
        if before.kind == "EMPTY_STATEMENT" and before.has_role("Statement", "ThenStatement"):
            yield here.fix("Remove the `;` that ends the statement early", 0.7, here.delete(before))
    for node in here.node.ancestors():
        siblings = node.parent.children if node.parent else [node]
        for earlier in siblings[max(siblings.index(node) - 2, 0) : siblings.index(node)]:
            if earlier.has_kind("IF", "WHILE_LOOP") and earlier.children[-1].kind == "EMPTY_STATEMENT":
                yield here.fix(
                    "Remove the `;` that ends the statement early", 0.8, here.delete(earlier.children[-1])
                )
    last = here.token_before(here.node.end)
    if here.node.kind == "METHOD" and last.text == ";" and here.word(here.index_at(last.end)) == "{":
        yield here.fix("Remove the `;` before the method's body", 0.5, here.delete(last))
