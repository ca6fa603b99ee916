"""The code actions. Editors ask on every cursor move, so this only looks things up."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lsprotocol import types

from compileloop_lsp.core.compare import is_same
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.text import Lines, Span, printable
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.lsp.diagnostics import Converter
from compileloop_lsp.lsp.documents import Documents
from compileloop_lsp.lsp.models import agent_label
from compileloop_lsp.lsp.wording import ACCEPT, INTENDED, MAY_EDIT_TESTS, SHOW_GUESS, UNDO
from compileloop_lsp.reader.updates import updates

_Shown = list[types.Diagnostic] | None  # the squiggles that an action is for


async def code_actions(
    live: LiveProject, file: Path, where: types.Range, documents: Documents
) -> list[types.CodeAction]:
    path = file.relative_to(live.root).as_posix()
    repairable = {name: problem for name, problem in live.problems.items() if problem.is_repairable}
    converter = Converter(documents, live.root, live.current)
    uri, actions = converter.uri(path), []
    # The whole line counts: a missing semicolon has no width to put the cursor on.
    lines = live.current.lines(path)
    here = Span(lines.span(where.start.line).start, lines.span(where.end.line).end)
    on_line = {n: p for n, p in repairable.items() if any(span.touches(here) for span in _spans(p, path))}

    offer = live.repairs.offer
    if offer and (on_line or path in offer.solution.patch.paths):
        actions += offer_actions(offer)
    target = {"uri": uri, "position": {"line": where.start.line, "character": where.start.character}}
    if live.stub_at(path, here):
        actions.append(_action("Implement with CompileLoop", "implement", target))
    for gap in live.gaps.shown:
        if gap.path == path and gap.span.touches(here):
            about, hint = {"uri": uri, "gap": gap.id}, [converter.hint(gap)]
            actions.append(_action("Write the missing test", "writeTest", about, hint))
            actions.append(_action("Dismiss this test gap", "dismissGap", about, hint))
    if name := nearest(on_line, path, lines, documents.span(lines, where).start):
        problem, target = on_line[name], {**target, "problem": name}
        shown = [converter.diagnostic(problem)] if problem.path == path else None
        actions += await _repairs_of(live, problem, target, shown)
        actions += _intended(live, problem, repairable.values(), target, shown)
        actions += _asking_others(live, problem, uri, shown)
        if problem.test and problem.path == path:
            actions.append(_action("Show the test's stack and output", "output", target, shown))
        if len(repairable) > 1:
            actions += _repairs_of_all(live, repairable.values(), uri)
    return actions


async def _repairs_of(
    live: LiveProject, problem: Problem, target: dict[str, Any], shown: _Shown
) -> list[types.CodeAction]:
    actions = []
    if remedy := await live.project.remedies.of(problem, live.current):
        title = printable(f"{remedy.title} (edits {' and '.join(remedy.files)})")
        actions.append(_action(title, "repair", {**target, "allowBuildChanges": True}, shown))
    actions.append(_action("Repair with CompileLoop", "repair", target, shown))
    if live.repairs.may_need_test_changes([problem]):
        actions.append(_action(MAY_EDIT_TESTS, "repair", {**target, "allowTestChanges": True}, shown))
    for guess in live.repairs.guesses:
        title = f"{SHOW_GUESS}: {printable(guess.steps[-1].summary)}"
        actions.append(_action(title, "repair", {**target, "guess": True, "patch": guess.patch.id}, shown))
    return actions


def _intended(
    live: LiveProject, problem: Problem, problems: Iterable[Problem], target: dict[str, Any], shown: _Shown
) -> Iterator[types.CodeAction]:
    if not problem.test or not updates(problem, live.current):
        return
    title = f"{INTENDED}: update the expected values of this test (edits tests)"
    yield _action(title, "repair", {**target, "updateExpectations": True}, shown)
    if sum(bool(other.test) for other in problems) > 1:
        title = f"{INTENDED}: update the expected values of all failing tests (edits tests)"
        yield _action(title, "repairAll", {"uri": target["uri"], "updateExpectations": True}, shown)


def _asking_others(
    live: LiveProject, problem: Problem, uri: str, shown: _Shown
) -> Iterator[types.CodeAction]:
    """Once built-in repair has found nothing for this problem."""
    last = live.repairs.unanswered
    if last and not last.upgrade and (not last.focus or is_same(last.focus, problem)):
        yield _action("Ask a model", "askModel", {"uri": uri}, shown)
        for agent in live.repairs.agents_to_ask:  # also for an editor that cannot show a question
            yield _action(f"Ask {agent_label(agent)}", "askModel", {"uri": uri, "agent": agent.name}, shown)


def _repairs_of_all(live: LiveProject, problems: Iterable[Problem], uri: str) -> Iterator[types.CodeAction]:
    yield _action("Repair all with CompileLoop", "repairAll", {"uri": uri})
    if live.repairs.may_need_test_changes(problems):
        title = "Repair all with CompileLoop (may edit tests)"
        yield _action(title, "repairAll", {"uri": uri, "allowTestChanges": True})


def offer_actions(offer: Offer) -> list[types.CodeAction]:
    title = printable(offer.solution.title) + ("" if offer.verdict == "verified" else f" ({offer.verdict})")
    argument = {"offer": offer.id}
    if offer.state == "failed":
        return [
            _action(f"{UNDO}: {title}", "undo", argument),
            _action(f"Keep CompileLoop repair: {title}", "reject", argument),
        ]
    return [_action(f"{ACCEPT}: {title}", "accept", argument)] if offer.can_accept else []


def nearest(problems: dict[str, Problem], path: str, lines: Lines, offset: int) -> str | None:
    """The id of the problem at `offset` of a file, else the nearest in it: by lines first, then by characters."""

    def distance(span: Span) -> tuple[int, int]:
        closest = min(max(offset, span.start), span.end)
        return abs(lines.line_of(closest) - lines.line_of(offset)), abs(closest - offset)

    in_file = [name for name, problem in problems.items() if _spans(problem, path)]
    return min(in_file, key=lambda name: min(map(distance, _spans(problems[name], path))), default=None)


def _spans(problem: Problem, path: str) -> list[Span]:
    """A failing test can be repaired from its likely causes too."""
    own = [problem.span or Span(0, 0)] if problem.path == path else []
    return own + [place.span for place in problem.related if place.suspect and place.path == path]


def _action(
    title: str, command: str, argument: dict[str, Any], diagnostics: _Shown = None
) -> types.CodeAction:
    # Never an edit: editors apply those without asking, and without checking the version.
    return types.CodeAction(
        title=title,
        kind=types.CodeActionKind.QuickFix,
        diagnostics=diagnostics,
        command=types.Command(title=title, command=f"compileloop.{command}", arguments=[argument]),
    )
