"""Fixes that pick something which merely fits. Only the tests can say that it is what the user meant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import FileChange, Patch, apply_edits
from compileloop_lsp.core.rules import UNCHECKED, Fix
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.blanks import blanked
from compileloop_lsp.languages.jvm.rules.chains import Chain
from compileloop_lsp.languages.jvm.rules.trials import Option, Trials


async def with_rivals(candidate: Candidate, state: Chain, trials: Trials) -> Candidate:
    """`candidate` with the rivals that the tests must rule out, or as a guess if they could not."""
    if candidate.confidence.is_guess or candidate.confidence.is_skeleton:
        return candidate
    rivals = []
    try:
        for at, step in enumerate(state.steps):
            for fix in step.fix.distinct_rivals(step.patch.paths):
                if await _compiles(swap := _swap(step, fix, state), state, trials):
                    rivals.append(replace(candidate, patch=state.patch.then(swap), summary=f"{fix.summary}."))
            if step.fix.needs_a_test:
                blank = await _blank(step, state.steps[at + 1 :], state, trials)
                if not blank or not await _compiles(blank, state, trials):
                    return replace(candidate, confidence=doubted(UNCHECKED))
                summary = "Leave the value out, to see whether a test notices."
                rivals.append(replace(candidate, patch=state.patch.then(blank), summary=summary))
    except PatchError:
        return replace(candidate, confidence=doubted("it both makes a choice and rewrites what it chose"))
    return replace(candidate, rivals=tuple(rivals))


async def _compiles(patch: Patch, state: Chain, trials: Trials) -> bool:
    """As far as the candidate itself does."""
    problems = await trials.compiler.compile(patch.apply(state.snapshot), trials.layout) or ()
    return sum(problem.is_error for problem in problems) <= len(state.errors)


def _swap(step: Option, rival: Fix, state: Chain) -> Patch:
    """The patch that puts `rival` in the step's place, after all the other steps."""
    texts = {}
    for own in step.patch.changes:
        edits = [edit for edit in rival.edits if edit.path == own.path]
        instead = FileChange(own.path, own.after, apply_edits(own.before or "", edits))
        later = FileChange(own.path, own.after, state.snapshot.text(own.path))
        texts[own.path] = later.merged(instead)
    return Patch.from_texts(state.snapshot, texts)


async def _blank(step: Option, later: Sequence[Option], state: Chain, trials: Trials) -> Patch:
    """The patch that takes the effect out of what the step wrote."""
    files = await trials.compiler.typed(state.snapshot, trials.layout, step.patch.paths)
    edits = (edit for path, file in files.items() for edit in blanked(file, _written(step, later, path)))
    return Patch.from_edits(state.snapshot, edits)


def _written(step: Option, later: Sequence[Option], path: str) -> Iterator[Span]:
    """Where the text of the step's edits stands in the end."""
    for span in step.fix.written_in(path):
        for change in filter(None, (each.patch.change(path) for each in later)):
            span = change.follow(span)
        yield span
