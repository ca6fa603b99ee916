"""Switch statements and expressions."""

from collections.abc import Iterator
from itertools import pairwise

from compileloop_lsp.core.rules import Fix, choosing
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import TypedContext, typed_rule
from compileloop_lsp.languages.jvm.rules.modifiers import add_modifier
from compileloop_lsp.languages.jvm.semantics.kinds import SWITCHES
from compileloop_lsp.languages.jvm.semantics.tree import Node


def _labels(switch: Node) -> list[Node]:
    return [label for case in switch.all("Cases") for label in case.all("Expressions")]


def constants_of(switch: Node) -> tuple[list[str], list[str]]:
    """The constants of the enum that is switched on, and those of them that have no case."""
    constants = [constant.name for constant in switch.children[0].type.constants]
    covered = {label.name for label in _labels(switch)}
    return constants, [name for name in constants if name not in covered]


@typed_rule("not.exhaustive")
def uncovered_constant(here: TypedContext) -> Iterator[Fix]:
    """Only the tests can tell which case the constant belongs to, so each is offered, its neighbours' first."""
    switch = here.node.enclosing(*SWITCHES)
    constants, missing = constants_of(switch) if switch else ([], [])
    if not switch or len(missing) != 1 or not here.corpus.is_tested(missing[0]):
        return
    fixes = []
    for case in switch.all("Cases"):
        labels = [label for label in case.all("Expressions") if label.name in constants]
        if labels:
            gaps = (constants.index(missing[0]) - constants.index(label.name) for label in labels)
            cost = 2.5 + 0.1 * min(gap if gap > 0 else 0.5 - gap for gap in gaps)
            note = (
                f"Nothing but the tests says that `{missing[0]}` is to be treated like `{labels[-1].name}`."
            )
            edit = here.insert(labels[-1].end, f", {missing[0]}")
            fixes.append(here.fix(f"Treat `{missing[0]}` like `{labels[-1].name}`", cost, edit, note=note))
    # With a single case there is no choice for the tests to confirm.
    yield from (fix.against(fixes) for fix in fixes if len(fixes) > 1)


@typed_rule("duplicate.case.label")
@choosing
def duplicate_label(here: TypedContext) -> Iterator[Fix]:
    switch = here.node.enclosing(*SWITCHES)
    if not switch:
        return
    labels = [label for label in _labels(switch) if label.name == here.name]
    for name in constants_of(switch)[1]:
        for rank, label in enumerate(reversed(labels)):
            yield here.fix(
                f"Make the `{label.name}` of line {here.lines.line_of(label.start) + 1} the missing case `{name}`",
                2.0 + 0.2 * rank,
                here.replace(label, name),
            )


@typed_rule("enum.label.must.be")
def qualified_label(here: TypedContext) -> Iterator[Fix]:
    if here.receiver:
        yield here.fix(
            f"Write the case `{here.name}` without its enum",
            0.8,
            here.replace(Span(here.node.start, here.node.name_span.start), ""),
        )


@typed_rule(
    "return.outside.switch.expression", "rule.completes.normally", "switch.expression.completes.normally"
)
def missing_yield(here: TypedContext) -> Iterator[Fix]:
    node, summary = here.node, "Give the switch its value with `yield`"
    if node.kind == "RETURN":
        yield here.fix(summary, 1.0, here.replace(here.tokens_in(node)[0], "yield"))
    elif node.kind == "BLOCK" and node.children and node.children[-1].kind == "EXPRESSION_STATEMENT":
        yield here.fix(summary, 1.2, here.insert(node.children[-1].start, "yield "))


@typed_rule("switch.mixing.case.types")
def mixed_case_kinds(here: TypedContext) -> Iterator[Fix]:
    switch = here.node.enclosing(*SWITCHES)
    cases = switch.all("Cases") if switch else []
    with_colons = [case for case in cases if not case.child("Body")]
    falling = (case for case, below in pairwise(cases) if case in with_colons and below in with_colons)
    if any(len(case.all("Statements")) != 1 for case in with_colons):
        return
    if not all(case.ends_in_jump for case in falling):
        return  # it may be meant to fall through, which an arrow would change
    edits = [here.replace(here.token_before(case.all("Statements")[0].start), " ->") for case in with_colons]
    yield here.fix("Write every case with an arrow", 1.2, *edits)


@typed_rule("const.expr.req", "string.const.req", "pattern.or.enum.req", "attribute.value.must.be.constant")
def variable_as_constant(here: TypedContext) -> Iterator[Fix]:
    declaration = here.declaration(here.node.symbol)
    if declaration and declaration.child("Initializer"):
        yield here.fix(f"Make `{declaration.name}` a constant", 1.2, add_modifier(here, declaration, "final"))
