"""A statement that is missing, surplus or of the wrong kind."""

from collections.abc import Iterator
from itertools import islice, product
from math import sqrt

from compileloop_lsp.core.spelling import likeness
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.edits.code import Code, edit_rule
from compileloop_lsp.languages.jvm.edits.values import free_variables
from compileloop_lsp.languages.jvm.semantics.kinds import JUMPS, LOOPS
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import COLLECTION, MAP, STRING, Symbol, Type
from compileloop_lsp.search.edits import Change

_FILLING = ("add", "put", "push", "offer", "merge", "compute", "append")
_COMMANDS = (*_FILLING, "remove", "poll", "pop", "delete", "drop", "set", "update", "save", "release")
_LONGEST_BORROWED = 300
_MOST_RENAMINGS = 4
_MOST_NEW_STATEMENTS = 30


@edit_rule()
def other_keyword(code: Code, node: Node) -> Iterator[Change]:
    if node.has_kind("BREAK", "CONTINUE") and node.enclosing(*LOOPS):
        yield Change(node.span, "continue;" if node.kind == "BREAK" else "break;", 0.7)
    elif node.kind == "RETURN" and not node.children and node.enclosing(*LOOPS):
        yield from (Change(node.span, jump, 0.5) for jump in ("continue;", "break;"))
    elif node.kind == "WHILE_LOOP":
        yield _with_keyword(code, node, "while", "if", 0.1)
    elif node.kind == "IF":
        if not node.child("ElseStatement") and not node.children[1].ends_in_jump:
            yield _with_keyword(code, node, "if", "while", 0.4)
        yield from _else_added_or_removed(code, node)


def _with_keyword(code: Code, node: Node, old: str, new: str, weight: float) -> Change:
    head = Span(node.start, node.children[0].end)
    return Change(head, new + code[head].removeprefix(old), weight)


def _else_added_or_removed(code: Code, branch: Node) -> Iterator[Change]:
    if branch.role == "ElseStatement" and branch.parent:
        gap = Span(branch.parent.children[1].end, branch.start)
        yield Change(gap, code.line_break(branch.parent), 0.15, "Make `else if` an `if` of its own")
    last = _neighbour(branch, -1)
    if last and last.kind == "IF" and not last.child("ElseStatement"):
        gap = Span(last.end, branch.start)
        if code[gap].isspace():
            yield Change(gap, " else ", 0.15, "Make `if` an `else if`")


@edit_rule()
def missing_jump(code: Code, node: Node) -> Iterator[Change]:
    if node.role != "Statements" or node.kind in JUMPS or _neighbour(node, 1) or not node.parent:
        return
    if node.parent.kind == "CASE":
        yield code.insert_after(node, "break;", 1.0)
    elif node.parent.is_in("IF"):
        for jump in ("break;", "continue;") if node.enclosing(*LOOPS) else ():
            yield code.insert_after(node, jump, 0.15)
        if node.method and node.method.result.kind == "VOID":
            yield code.insert_after(node, "return;", 0.15)


@edit_rule("EXPRESSION_STATEMENT", "BREAK", "CONTINUE")
def surplus_statement(code: Code, node: Node) -> Iterator[Change]:
    """Never a check, nor all that a block does: most wrong patches that pass delete behaviour."""
    before, after = _neighbour(node, -1), _neighbour(node, 1)
    if before or after:
        span = Span(before.end, node.end) if before else Span(node.start, after.start if after else node.end)
        if code[span].strip() == code[node]:  # no comment goes with it
            twice = any(other and code[other] == code[node] for other in (before, after))
            yield Change(span, "", 0.8 if twice else 0.03)


@edit_rule()
def borrowed_statement(code: Code, node: Node) -> Iterator[Change]:
    """One that similar code in the file has, with its local variables replaced by those at hand."""
    if node.role != "Statements" or not node.method:
        return
    options: dict[str, float] = {}
    before, scope = _neighbour(node, -1), code.variables_at(node)
    for donor in code.nodes:
        if not (_is_borrowable(donor) if donor.role == "Statements" else _is_command(donor)):
            continue
        if any(around in (node, before) for around in donor.ancestors()):
            continue  # a copy outside its `if` would make that condition pointless
        # Code is similar if the statement next to the gap looks like the one next to the donor.
        neighbours = [n for n in (_neighbour(donor, -1), _neighbour(donor, 1)) if n]
        similar = max((likeness(code[n], code[node]) for n in neighbours if n is not node), default=0)
        for text, renamed in _adapted(code, donor, scope):
            if node.parent and text not in (code.unindented(s) for s in node.parent.children):
                weight = (0.1 + 0.6 * similar**2) * (0.5 if renamed else 1)
                options[text] = max(options.get(text, 0), weight)
    yield from _inserted(code, node, options)


@edit_rule()
def missing_update(code: Code, node: Node) -> Iterator[Change]:
    """State that the method should have kept up to date."""
    method = node.method
    if node.role != "Statements" or not method:
        return
    variables = code.variables_at(_neighbour(node, 1) or node)
    at_hand = [variable for variable in variables if not variable.owner]
    options: dict[str, float] = {}
    for target in variables:
        need = 0.04 if _is_ever_updated(code, target) else 0.5
        if not target.is_constant:
            for text, weight in _updates(code, target, at_hand):
                options[text] = need * weight
    for own in code.own_methods(node):
        if own.type.unboxed == "void" and own.name != method.name:
            need = 0.06 if any(symbol.name == own.name for symbol in code.reads) else 0.3
            options |= dict.fromkeys(_calls("", own, at_hand), need)
    yield from _inserted(code, node, {text: w for text, w in options.items() if text not in code[method]})


def _inserted(code: Code, node: Node, options: dict[str, float]) -> Iterator[Change]:
    """Before `node`, and after it if it is the last: so each gap of a block is tried once."""
    for rank, text in enumerate(sorted(options, key=lambda text: -options[text])[:_MOST_NEW_STATEMENTS]):
        weight = options[text] / sqrt(1 + rank / 2)
        yield code.insert_before(node, text, weight)
        if not _neighbour(node, 1) and node.kind not in JUMPS:
            yield code.insert_after(node, text, weight)


def _updates(code: Code, target: Symbol, at_hand: list[Symbol]) -> Iterator[tuple[str, float]]:
    name, type = target.name, target.type
    others = [variable for variable in at_hand if variable.name != name]
    if not target.is_final:
        yield from _assignments(name, type, others)
    if type.is_a(COLLECTION, MAP):
        yield from _changes_of_contents(name, type, others)
    elif type.is_a("java.lang.StringBuilder"):
        yield f"{name}.setLength(0);", 1
        yield from ((f"{name}.append({v.name});", 0.6) for v in others if v.type.unboxed in ("char", STRING))
    yield from _commands(code, name, type, others)


def _assignments(name: str, type: Type, others: list[Symbol]) -> Iterator[tuple[str, float]]:
    yield from ((f"{name} = {v.name};", 0.7) for v in others if v.type.same(type))
    if type.is_whole:
        yield from ((f"{name}++;", 1), (f"{name}--;", 0.6), (f"{name} = 0;", 0.5))
        yield from ((f"{name} += {v.name};", 0.5) for v in others if v.type.fits(type))
    elif type.unboxed == "boolean":
        yield from ((f"{name} = true;", 1), (f"{name} = false;", 1))


def _changes_of_contents(name: str, type: Type, others: list[Symbol]) -> Iterator[tuple[str, float]]:
    yield f"{name}.clear();", 0.4
    keys = [v.name for v in others if v.type.fits(type.element)]
    yield from ((f"{name}.remove({key});", 0.6) for key in keys)
    if type.is_a(COLLECTION):
        yield from ((f"{name}.add({key});", 1) for key in keys)
    elif type.arguments:
        values = [v.name for v in others if v.type.fits(type.arguments[-1])]
        yield from ((f"{name}.put({k}, {v});", 1) for k, v in product(keys, values) if k != v)


def _commands(code: Code, name: str, type: Type, others: list[Symbol]) -> Iterator[tuple[str, float]]:
    """Calls of the project's own methods, and of `flush` and `close`. One that the file never makes is likelier."""
    for method in code.usable(type, static=False):
        if not method.is_method or not (method.path or method.name in ("flush", "close")):
            continue
        is_called = any(symbol.name == method.name for symbol in code.reads)
        may_report_success = method.type.unboxed == "boolean" and not method.takes(0)
        if method.type.unboxed == "void" or (may_report_success and not is_called):
            weight = 1.5 if is_called else 4
            yield from ((call, weight) for call in _calls(f"{name}.", method, others))


def _calls(prefix: str, method: Symbol, at_hand: list[Symbol]) -> Iterator[str]:
    choices = [[v for v in at_hand if v.type.fits(wanted)] for wanted in method.parameter_types]
    for arguments in islice(product(*choices), _MOST_RENAMINGS):
        if len(set(arguments)) == len(arguments):
            yield f"{prefix}{method.name}({', '.join(v.name for v in arguments)});"


def _is_ever_updated(code: Code, variable: Symbol) -> bool:
    """False for a counter that nothing assigns, or a collection that nothing adds to."""
    is_container = variable.type.is_a(COLLECTION, MAP)
    if variable.kind == "PARAMETER" or (variable.is_final and not is_container):
        return True
    declared = next((n for n in code.nodes if n.kind == "VARIABLE" and _is(n.symbol, variable)), None)
    if not declared or not _starts_blank(declared, is_container):
        return True
    uses = (node for node in code.nodes if node.is_variable and _is(node.symbol, variable))
    return any(use.is_written or (use.parent and use.parent.name.startswith(_FILLING)) for use in uses)


def _starts_blank(declaration: Node, is_container: bool) -> bool:
    if not declaration.has_role("Members", "Statements"):
        return False
    start = declaration.child("Initializer")
    if not start or start.is_literal:
        return True
    return is_container and start.kind == "NEW_CLASS" and len(start.children) == 1


def _is(symbol: Symbol | None, variable: Symbol) -> bool:
    return symbol is variable or bool(
        symbol and symbol.owner and (symbol.owner, symbol.name) == (variable.owner, variable.name)
    )


def _adapted(code: Code, donor: Node, scope: list[Symbol]) -> Iterator[tuple[str, bool]]:
    """The donor's text for each way to fill in its variables, and whether any had to be renamed."""
    uses = free_variables(donor)
    choices = {}
    for use in uses:
        fitting = [v.name for v in scope if v.type.same(use.type) and not v.is_static]
        choices[use.name] = [use.name] if use.name in fitting else fitting
    for names in islice(product(*choices.values()), _MOST_RENAMINGS):
        renaming, text = dict(zip(choices, names, strict=True)), code[donor]
        for use in sorted(uses, key=lambda use: -use.start):
            text = text[: use.start - donor.start] + renaming[use.name] + text[use.end - donor.start :]
        text += "" if donor.role == "Statements" else ";"
        yield text.replace(code.line_break(donor), "\n"), names != tuple(choices)


def _is_borrowable(statement: Node) -> bool:
    if statement.end - statement.start > _LONGEST_BORROWED:
        return False
    if statement.kind == "IF":  # a check that throws, or a small correction
        return len(statement.children) == 2 and not statement.find("RETURN")
    if statement.kind != "EXPRESSION_STATEMENT":
        return False
    first = statement.children[0].children[0] if statement.children[0].children else statement
    assigns_final = first.role == "Variable" and first.symbol and first.symbol.is_final
    return not assigns_final and first.name not in ("this", "super")


def _is_command(node: Node) -> bool:
    """A call that changes a field's object, and whose result happens to be used where it stands."""
    owner = node.receiver
    if not owner or not node.symbol or node.is_in("EXPRESSION_STATEMENT"):
        return False
    return bool(owner.symbol and owner.symbol.kind == "FIELD" and node.symbol.name.startswith(_COMMANDS))


def _neighbour(statement: Node, step: int) -> Node | None:
    siblings = statement.parent.all("Statements") if statement.parent else []
    position = siblings.index(statement) + step if statement in siblings else -1
    return siblings[position] if 0 <= position < len(siblings) else None
