"""Whether a test now gives the code something else, or calls other code."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Set
from itertools import zip_longest

from compileloop_lsp.core.checks import Form, Node
from compileloop_lsp.core.weakening import Way
from compileloop_lsp.reader.trees import is_text
from compileloop_lsp.verdict.weakening.assertions import LOSSY
from compileloop_lsp.verdict.weakening.changes import Change, Finding, short
from compileloop_lsp.verdict.weakening.declarations import Parameter
from compileloop_lsp.verdict.weakening.pairing import by_key
from compileloop_lsp.verdict.weakening.values import PLAIN, bare, calls_in, operations_in, values_in


def changed_inputs(change: Change, retyped: Collection[Parameter]) -> Iterator[Finding]:
    if not change.new or (change.was.code == change.now.code and not change.gains.faked_in_set_up):
        return
    how = next(filter(None, _differences(change, _outdated(change, retyped))), "")
    if how:
        yield Finding(Way.EXPECTATION, how)


def _differences(change: Change, outdated: Set[str]) -> Iterator[str]:
    yield from (find(change, outdated) for find in (_arguments, _operands, _values, _calls))
    yield from (find(change) for find in (_fakes, _steps, _results))


def _outdated(change: Change, retyped: Collection[Parameter]) -> set[str]:
    """The values and calls that the old test gave to these parameters, and to no other."""
    refused, others = list[Node](), list[tuple[Node, Node]]()
    for call in calls_in(*change.was.code) if retyped else ():
        for position, argument in enumerate(call.arguments):
            if Parameter(call.text, len(call.arguments), position) in retyped:
                refused.append(argument)
            elif argument.form is Form.LITERAL:
                others.append((call, argument))
    inner = set(calls_in(*refused))
    still_fit = {bare(literal.text) for call, literal in others if call not in inner}
    return {*map(bare, values_in(*refused)), *(call.text for call in inner)} - still_fit


def _arguments(change: Change, outdated: Set[str]) -> str:
    """The same call with other literals, even if the old ones are still somewhere in the test."""
    old, new = (dict.fromkeys(calls_in(*trace.code)) for trace in (change.was, change.now))
    for was, now in _rewritten(list(old), list(new), _form):
        first, second = _literals(was), _literals(now)
        if _differ(first, second, change, outdated):
            return f"`{was.text}` was given {_listed(first)}, and is now given {_listed(second)}"
    return ""


def _operands(change: Change, outdated: Set[str]) -> str:
    """The same assertion or step with another literal anywhere in it, as in an index or a list."""
    old, new = ([*(check.asked.subject for check in t.checks), *t.steps] for t in (change.was, change.now))
    turned = {each for check in change.now.checks for each in check.asked.expected if each.children}
    for pair in _rewritten([each for each in old if each not in turned], new, _shape):
        first, second = ([part for part in side.walk() if part.form is Form.LITERAL] for side in pair)
        if _differ(first, second, change, outdated):
            return f"it worked with {_listed(first)}, and now works with {_listed(second)}"
    return ""


def _rewritten(
    old: list[Node], new: list[Node], key: Callable[[Node], object]
) -> Iterator[tuple[Node, Node]]:
    """Pairs of one that is gone and one that is new."""
    lost, gained = (
        list((Counter(one) - Counter(other)).elements()) for one, other in ((old, new), (new, old))
    )
    return iter(by_key(lost, gained, key).items())


def _differ(first: list[Node], second: list[Node], change: Change, outdated: Set[str]) -> bool:
    before, after = ([bare(part.text) for part in side] for side in (first, second))
    # Parameters of different types cannot have changed places unless the function's have.
    has_followed = sorted(before) == sorted(after) and _types(first) != _types(second)
    has_moved = not change.gains.values.isdisjoint({*before} - {*after})
    is_changed = any(was != now and was not in outdated for was, now in zip_longest(before, after))
    return is_changed and not has_followed and not has_moved


def _types(literals: list[Node]) -> list[tuple[bool, bool]]:
    """As far as they cannot stand in for each other: a text, one of Java's booleans, or anything else."""
    return [(is_text(each), each.text in ("true", "false")) for each in literals]


def _values(change: Change, outdated: Set[str]) -> str:
    was, now = ([*map(bare, values_in(*trace.code))] for trace in (change.was, change.now))
    now += (cell for row in change.now.rows for cell in row)
    in_rows = {cell for row in change.was.rows for cell in row}
    in_checks = {bare(value) for check in change.was.checks for value in values_in(*check.asked.expected)}
    settled = in_rows | in_checks | {*map(bare, PLAIN)}
    if lost := [value for value in change.lost(was, now) if value not in settled]:
        excused = change.gains.values | {*map(bare, change.dropped_arguments)} | outdated
        lost = [value for value in lost if value not in excused]
    return f"it no longer uses {short(', '.join(lost))}" if lost else ""


def _calls(change: Change, outdated: Set[str]) -> str:
    now = {call.text for call in calls_in(*change.now.code)}
    was = {call.text for call in calls_in(*change.was.code) if _may_be_the_projects(call, change)}
    lost = sorted(name for name in was - now - change.gains.calls - outdated if change.product.declares(name))
    if not lost or not change.old.is_test:
        return ""
    # A function that was renamed may have a namesake elsewhere.
    fresh = now - {call.text for call in calls_in(*change.was.code)}
    given_way = [name for name in lost if change.product.has_given_way(name, fresh, change.old.file)]
    renamed = given_way[: len(fresh)]
    return next((f"it no longer calls `{name}`" for name in lost if name not in renamed), "")


def _fakes(change: Change) -> str:
    faked = (change.now.faked | change.gains.faked_in_set_up) - change.was.faked
    # Java's mocks are handed in, as for a new parameter. Python's reach into the code.
    patched = sorted(filter(change.product.declares, faked)) if change.old.path.endswith(".py") else []
    return f"it now replaces `{patched[0]}`" if patched else ""


def _steps(change: Change) -> str:
    """A call that sets the very thing up which an old assertion then looks at."""
    known = {step.text for step in change.was.steps}
    added = [(at, step) for at, step in enumerate(change.now.steps) if step.text not in known]
    if len(change.now.steps) <= len(change.was.steps):
        return ""
    kept = by_key(change.now.checks, change.was.checks, lambda check: check.identity)
    last_asked = {link: check.steps for check in kept for link in check.asked.subject.chain()[:-1]}
    for at, step in added:
        if at < last_asked.get(step.receiver, 0) and change.product.declares(step.text):
            return f"it now calls `{step.text}` before it checks"
    return ""


def _results(change: Change) -> str:
    """Of a helper, whose callers may be in files that have not changed."""
    if change.old.is_test or change.was.checks:
        return ""
    gained = operations_in(*change.now.code) - operations_in(*change.was.code)
    lossy = sorted(filter(LOSSY.fullmatch, gained - {"size", "len", "?:", "or"}))
    return f"it now uses `{lossy[0]}`, which hides differences" if lossy else ""


def _may_be_the_projects(call: Node, change: Change) -> bool:
    """Not so a library's, which may have a namesake in it, nor a class without a name, which may be a lambda now."""
    imported = change.old.file.source.imports.get(call.chain()[0].text)
    is_anonymous = call.text[:1].isupper() and any(each.form is Form.FUNCTION for each in call.arguments)
    return not is_anonymous and (not imported or change.product.has_module(imported))


def _shape(node: Node) -> object:
    return tuple((part.form, len(part.children)) for part in node.walk())


def _form(call: Node) -> object:
    names = tuple(each.text for each in call.arguments if each.form is Form.KEYWORD)
    return call.text, names, tuple(each.form for each in call.arguments), len(_literals(call))


def _literals(call: Node) -> list[Node]:
    given = (each.children[0] if each.form is Form.KEYWORD else each for each in call.arguments)
    return [each for each in given if each.form is Form.LITERAL]


def _listed(literals: list[Node]) -> str:
    return short(", ".join(each.text for each in literals))
