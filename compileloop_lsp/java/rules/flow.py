"""Missing returns, unreachable code, and variables that are unset, doubled or captured."""

from collections.abc import Iterator

from compileloop_lsp.core.text import Span
from compileloop_lsp.java.facts import Node
from compileloop_lsp.java.lexer import spellings
from compileloop_lsp.java.rules import scope
from compileloop_lsp.java.rules.conversions import IMPLEMENTATIONS
from compileloop_lsp.java.rules.rule import MISMATCH, Fix, rule
from compileloop_lsp.java.rules.scope import NUMBERS, STRING, fits, unboxed
from compileloop_lsp.java.rules.site import Site

_NO_RETURN = ("missing.ret.stmt", *MISMATCH)
_UNSET = ("var.might.not.have.been.initialized", "var.not.initialized.in.default.constructor")
_CAPTURED = ("cant.ref.non.effectively.final.var", "local.var.accessed.from.icls.needs.final")
_COUNTING = ("PLUS_ASSIGNMENT", "MINUS_ASSIGNMENT", "OR_ASSIGNMENT", "XOR_ASSIGNMENT")


def _unfinished_body(site: Site) -> Node | None:
    """The body of the method or lambda that can end without a value."""
    if (site.problem.code or "").endswith("missing.ret.stmt"):
        return site.method.child("Body") if site.method else None
    body = site.node.child("Body") if site.node.kind == "LAMBDA_EXPRESSION" else site.node
    return body if body and body.kind == "BLOCK" and body.role == "Body" else None


def _last_statements(node: Node) -> Iterator[Node]:
    """The statements that may be the last to run."""
    if node.kind in ("BLOCK", "CATCH", "SYNCHRONIZED"):
        inner = node.children[-1:]
    elif node.kind == "CASE":
        inner = node.all("Statements")[-1:]
    else:
        roles = {"IF": ("ThenStatement", "ElseStatement"), "TRY": ("Block", "Catches"), "SWITCH": ("Cases",)}
        inner = [child for child in node.children if child.role in roles.get(node.kind, ())]
    if not inner:
        yield node
    for child in inner:
        yield from _last_statements(child)


@rule(*_NO_RETURN)
def dropped_result(site: Site) -> Iterator[Fix]:
    """The last statement computes the result or the exception, and does nothing with it."""
    body = _unfinished_body(site)
    for statement in _last_statements(body) if body else ():
        if statement.kind == "SWITCH":
            edits = (site.insert(statement.start, "return "), site.insert(statement.end, ";"))
            yield site.fix("Return the value of the switch", 1.2, *edits)
        value = statement.children[0] if statement.kind == "EXPRESSION_STATEMENT" else None
        if value and value.type and value.type.kind != "VOID":
            keyword = "throw" if value.type.is_a("java.lang.Throwable") else "return"
            # `list.add(x)` and `builder.append(x)` are called for their effect.
            for_effect = value.kind != "NEW_CLASS" and (
                not value.symbol
                or not value.symbol.is_method
                or value.symbol.name.startswith(("add", "put", "remove", "append"))
            )
            yield site.fix(
                f"Add the missing `{keyword}`",
                2.2 if for_effect else 1.0,
                site.insert(statement.start, f"{keyword} "),
            )
    if body and body.children and body.children[-1].kind == "SWITCH":
        switch = body.children[-1]
        yield site.fix(
            "Return the value of the switch",
            1.2,
            site.insert(switch.start, "return "),
            site.insert(switch.end, ";"),
        )


@rule(*_NO_RETURN)
def missing_return(site: Site) -> Iterator[Fix]:
    body = _unfinished_body(site)
    if not body or not body.parent or not body.children:
        return
    function, last = body.parent, body.children[-1]
    wanted = function.symbol.type if function.symbol else None
    returned = [
        site.source(n.children[0]) for n in scope.own_nodes(body) if n.kind == "RETURN" and n.children
    ]
    values: dict[str, float] = {}
    mentions = [
        node for node in body.walk() if node.symbol and node.symbol.is_variable and node.symbol.name != "this"
    ]
    visible = {*scope.locals_at(body, body.end - 1)}
    for rank, symbol in enumerate(dict.fromkeys(node.symbol for node in reversed(mentions) if node.symbol)):
        own_field = bool(symbol.owner) and symbol.path == site.path and not symbol.is_static
        if symbol not in visible and not own_field:
            continue
        cost = (1.3 if symbol.kind == "LOCAL_VARIABLE" else 2.3) + min(0.05 * rank, 0.5)
        if fits(symbol.type, wanted) or (not wanted and symbol.kind == "LOCAL_VARIABLE"):
            values.setdefault(symbol.name, cost + 0.3 * (unboxed(symbol.type) != unboxed(wanted)))
        elif symbol.type and symbol.type.is_a(
            "java.lang.StringBuilder",
            "java.lang.StringBuffer",
            "java.util.StringJoiner",
            "java.io.StringWriter",
        ):
            values[f"{symbol.name}.toString()"] = cost - 0.2
    if site.classes and wanted and wanted.name != "java.lang.Object" and fits(site.classes[0].type, wanted):
        values["this"] = 1.6
    # A search that returns early on a hit has one evident answer for a miss.
    if len(set(returned)) == 1 and returned[0] in ("true", "false"):
        values["false" if returned[0] == "true" else "true"] = 1.2
    if returned and all(value.startswith("Optional.of") for value in returned):
        values["Optional.empty()"] = 1.2
    for value, cost in values.items():
        if site.starts_line(site.index_at(body.end - 1)):
            edit = site.insert_line(body.end - 1, f"return {value};", site.indent_at(last.start))
        else:
            edit = site.insert(last.end, f" return {value};")
        yield site.fix(f"Return `{value}` at the end", cost, edit)


@rule(*MISMATCH, "illegal.ref.to.void")
def needless_return_value(site: Site) -> Iterator[Fix]:
    statement, method = site.node.parent, site.method
    if (
        method
        and method.symbol
        and statement
        and statement.kind == "RETURN"
        and site.node.kind == "METHOD_INVOCATION"
    ):
        is_void = method.symbol.type and method.symbol.type.kind == "VOID"
        if is_void and statement.parent and statement.parent.parent is method:
            cost = 1.0 if site.node.type and site.node.type.kind == "VOID" else 2.6
            yield site.fix(
                f"Drop `return`, as `{method.name}` returns nothing",
                cost,
                site.replace(Span(statement.start, site.node.start), ""),
            )


@rule("missing.ret.stmt")
def returns_nothing(site: Site) -> Iterator[Fix]:
    method = site.method
    if method and (result := method.child("ReturnType")) and (body := method.child("Body")) and body.children:
        if not any(node.kind == "RETURN" and node.children for node in scope.own_nodes(body)):
            yield site.fix(
                f"Declare `{method.name}` as `void`, since it returns nothing",
                2.8,
                site.replace(result.span, "void"),
            )


@rule("unreachable.stmt")
def unreachable_statement(site: Site) -> Iterator[Fix]:
    statement = scope.statement_of(site.node)
    if not statement or not statement.parent:
        return
    siblings = statement.parent.all("Statements")
    jump = siblings[siblings.index(statement) - 1]
    if statement.kind in ("BREAK", "EMPTY_STATEMENT") or site.dotted(statement) == site.dotted(jump):
        yield site.fix(
            f"Remove the `{site.source(statement)}` that is never reached", 1.0, site.delete(statement.span)
        )
    elif jump.kind in ("RETURN", "THROW", "BREAK", "CONTINUE") and siblings[-1].kind not in (
        "RETURN",
        "THROW",
    ):
        moved = site.newline + site.indent_at(jump.start) + site.source(jump)
        edits = (site.delete(jump.span), site.insert(site.line_at(siblings[-1].end).end, moved))
        yield site.fix(f"Move the `{jump.kind.lower()}` behind the code that it cut off", 1.6, *edits)


@rule()
def semicolon_as_body(site: Site) -> Iterator[Fix]:
    """`for (...);` or `if (...);` cuts off the block that follows, and with it its variables."""
    for block in site.node.ancestors():
        index = site.index_at(block.start)
        before = site.tree.at(site.tokens[index - 1].span) if index else block
        if before.kind == "EMPTY_STATEMENT" and before.role in ("Statement", "ThenStatement"):
            yield site.fix("Remove the `;` that ends the statement early", 0.7, site.delete(before.span))
    for node in site.node.ancestors():
        siblings = node.parent.children if node.parent else [node]
        for earlier in siblings[max(siblings.index(node) - 2, 0) : siblings.index(node)]:
            if earlier.kind in ("IF", "WHILE_LOOP") and earlier.children[-1].kind == "EMPTY_STATEMENT":
                yield site.fix(
                    "Remove the `;` that ends the statement early",
                    0.8,
                    site.delete(earlier.children[-1].span),
                )
    if (
        site.node.kind == "METHOD"
        and site.text[site.node.end - 1] == ";"
        and site.word(site.index_at(site.node.end)) == "{"
    ):
        yield site.fix(
            "Remove the `;` before the method's body",
            0.5,
            site.delete(Span(site.node.end - 1, site.node.end)),
        )


@rule(*_UNSET)
def unset_variable(site: Site) -> Iterator[Fix]:
    """Only where the uses show the starting value: a sum, a product, a flag or a collection to fill."""
    declaration = site.declaration(next(iter(site.detail.symbols), None))
    if (
        not declaration
        or not (type := declaration.type)
        or declaration.child("Initializer")
        or declaration.path != site.path
    ):
        return
    uses = site.references(declaration.symbol)
    operations = {use.parent.kind for use in uses if use.parent}
    assigned = [use.parent.children[1] for use in uses if use.role == "Variable" and use.parent]
    feeds_itself = {value.kind for value in assigned if any(node in uses for node in value.walk())}
    calls = {use.parent.name for use in uses if use.parent and use.parent.role == "MethodSelect"}
    counts = (
        not operations.isdisjoint(_COUNTING)
        or any("CREMENT" in kind for kind in operations)
        or "PLUS" in feeds_itself
    )
    values, imports = [], []
    if type.name in NUMBERS:
        values += ["0"] if counts else []
        values += ["1"] if "MULTIPLY_ASSIGNMENT" in operations or "MULTIPLY" in feeds_itself else []
    elif type.name == "boolean":
        constants = {site.source(value) for value in assigned} & {"true", "false"}
        values += ["true"] if constants == {"false"} or "AND_ASSIGNMENT" in operations else []
        values += ["false"] if "true" in constants or counts or "LOGICAL_COMPLEMENT" in feeds_itself else []
    elif type.name == STRING and counts:
        values.append('""')
    elif type.package == "java.math" and feeds_itself:
        values.append(f"{type.simple_name}.{'ONE' if 'multiply' in calls and 'add' not in calls else 'ZERO'}")
    elif not assigned and (type.is_a("java.util.Collection", "java.util.Map", "java.lang.Appendable")):
        imports = [IMPLEMENTATIONS.get(type.name, type.name)]
        values.append(f"new {imports[0].rpartition('.')[2]}{'<>' if type.arguments else ''}()")
    if assigned and any(map(scope.is_compared_with_null, uses)):
        values.append("null")
    for rank, value in enumerate(values):
        edit = site.insert(site.name_of(declaration).end, f" = {value}")
        yield site.fix(f"Start `{declaration.name}` at `{value}`", 1.2 + 0.3 * rank, edit, imports=imports)


@rule(*_UNSET, "final.parameter.may.not.be.assigned", "cant.assign.val.to")
def unassigned_field(site: Site) -> Iterator[Fix]:
    field, method = next(iter(site.detail.symbols), None), site.method
    if not field or not method or method.name != "<init>" or not (body := method.child("Body")):
        return
    for node in body.walk():
        if (
            node.kind == "ASSIGNMENT"
            and node.children[0].kind == "IDENTIFIER"
            and node.children[0].name == field.name
        ):
            yield site.fix(
                f"Assign the field `{field.name}`, not the parameter", 0.8, site.insert(node.start, "this.")
            )
        elif node.kind == "VARIABLE" and node.name == field.name and node.child("Initializer"):
            edit = site.replace(Span(node.start, node.caret), "this.")
            yield site.fix(f"Assign the field `{field.name}`, not a new variable", 0.9, edit)
    for parameter in method.all("Parameters"):
        if fits(parameter.type, field.type) and (
            parameter.name == field.name or not site.references(parameter.symbol)
        ):
            code = f"this.{field.name} = {parameter.name};"
            # Among the other assignments, in the order of the parameters.
            later = [p.symbol for p in method.all("Parameters") if p.start > parameter.start]
            assignments = (s for s in body.children if site.source(s).startswith("this."))
            following = next((s for s in assignments if any(n.symbol in later for n in s.walk())), None)
            indent = site.indent_at(method.start) + site.indent_step
            edit = site.insert_line(following.start if following else body.end - 1, code, indent)
            yield site.fix(
                f"Set `{field.name}` from the constructor's parameter",
                1.0 if parameter.name == field.name else 1.8,
                edit,
            )


@rule("already.defined", "duplicate.class", "repeated.interface")
def duplicate_declaration(site: Site) -> Iterator[Fix]:
    node = site.node
    siblings = node.parent.children if node.parent else []
    earlier = siblings[: siblings.index(node)] if siblings else []
    twins = [other for other in earlier if spellings(site.source(other)) == spellings(site.source(node))]
    if twins and (node.role != "Statements" or twins[-1] is earlier[-1]):
        yield site.fix(f"Remove the second copy of `{node.name}`", 0.9, site.delete(node.span))
    if node.kind != "VARIABLE" or node.role == "Members" or not node.parent:
        return
    if node.role == "Statements" and node.child("Initializer"):
        yield site.fix(
            f"Assign to the existing `{node.name}`", 1.2, site.replace(Span(node.start, node.caret), "")
        )
    taken = {token.text for token in site.tokens_in((site.method or site.tree).span)}
    fresh = next(
        name
        for name in (*(("j", "k") if node.name == "i" else ()), *(f"{node.name}{n}" for n in range(2, 99)))
        if name not in taken
    )
    uses = [
        use
        for use in node.parent.walk()
        if use.kind == "IDENTIFIER" and use.name == node.name and use.start > node.end
    ]
    edits = [site.replace(span, fresh) for span in (site.name_of(node), *(use.span for use in uses))]
    yield site.fix(f"Rename the inner `{node.name}` to `{fresh}`", 2.0, *edits)


@rule(*_CAPTURED)
def captured_variable(site: Site) -> Iterator[Fix]:
    variable, declaration = site.node.symbol, site.declaration(site.node.symbol)
    if not variable or not declaration:
        return
    closures = [
        n
        for n in site.node.ancestors()
        if n.kind in ("LAMBDA_EXPRESSION", "CLASS") and n.start > declaration.start
    ]
    if not closures or not (statement := scope.statement_of(closures[-1])):
        return
    uses = site.references(variable)
    inside = [use for use in uses if closures[-1].start <= use.start < closures[-1].end]
    if not any(use.role == "Variable" or (use.parent and "CREMENT" in use.parent.kind) for use in inside):
        copy = f"current{variable.name[0].upper()}{variable.name[1:]}"
        declared = site.insert_line(statement.start, f"{site.spell(variable.type)} {copy} = {variable.name};")
        yield site.fix(
            f"Capture a copy of `{variable.name}`",
            1.4,
            declared,
            *(site.replace(use.span, copy) for use in inside),
        )
        return
    yield from _for_each_as_loop(site, closures[-1], statement)
    if (written := declaration.child("Type")) and (value := declaration.child("Initializer")):
        edits = [site.insert(written.end, "[]"), site.replace(value.span, f"{{{site.source(value)}}}")]
        edits += [site.insert(use.end, "[0]") for use in uses]
        doubt = "The array is not safe to change from several threads."
        yield site.fix(
            f"Keep `{variable.name}` in an array, which the lambda may change", 3.0, *edits, doubt=doubt
        )


def _for_each_as_loop(site: Site, closure: Node, statement: Node) -> Iterator[Fix]:
    call, body, parameters = closure.parent, closure.child("Body"), closure.all("Parameters")
    select = call and call.child("MethodSelect")
    if not call or not select or select.name != "forEach" or call.parent is not statement or not body:
        return
    if len(parameters) != 1 or not select.children or any(n.kind == "RETURN" for n in scope.own_nodes(body)):
        return
    items, indent = site.source(select.children[0]).removesuffix(".stream()"), site.indent_at(statement.start)
    block = site.source(body)
    if body.kind != "BLOCK":
        block = f"{{{site.newline}{indent}{site.indent_step}{block};{site.newline}{indent}}}"
    loop = f"for ({site.spell(parameters[0].type)} {parameters[0].name} : {items}) {block}"
    summary = "Use a loop, since a lambda cannot change a local variable"
    yield site.fix(
        summary, 1.3, site.replace(statement.span, loop), imports=site.imports_for(parameters[0].type)
    )
