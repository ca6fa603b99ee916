"""Fixes that choose between versions of the code, where only the tests can say which is wanted."""

from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import FileChange, Patch, apply_edits
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.languages.jvm.rules.chains import Chain
from compileloop_lsp.languages.jvm.rules.trials import Trials


async def with_rivals(candidate: Candidate, state: Chain, trials: Trials) -> Candidate:
    """`candidate` with the rivals that the build must rule out, or as a guess if the build could not."""
    if candidate.confidence.is_guess:
        return candidate
    if _has_lost_text(state):
        return replace(candidate, confidence=doubted("it changes code that it was meant to keep"))
    rivals = []
    try:
        for fix, swap in _swaps(state):
            problems = await trials.compiler.compile(swap.apply(state.snapshot), trials.layout) or ()
            if sum(problem.is_error for problem in problems) <= len(state.errors):
                rivals.append(replace(candidate, patch=state.patch.then(swap), summary=f"{fix.summary}."))
            elif not fix.keeps_all:
                return replace(
                    candidate,
                    confidence=doubted("the other choice does not compile, so no test has ruled it out"),
                )
    except PatchError:
        return replace(candidate, confidence=doubted("it both makes a choice and rewrites what it chose"))
    return replace(candidate, rivals=tuple(rivals))


def _has_lost_text(state: Chain) -> bool:
    edits = (edit for step in state.steps if step.fix.keeps_all for edit in step.fix.edits)
    return any(edit.text not in state.snapshot.text(edit.path) for edit in edits)


def _swaps(state: Chain) -> Iterator[tuple[Fix, Patch]]:
    """Each rival of a step, with the patch that puts it in that step's place after all the others."""
    for step in state.steps:
        for rival in step.fix.rivals:
            own = step.patch.changes[0]
            instead = FileChange(own.path, own.after, apply_edits(own.before or "", rival.edits))
            later = FileChange(own.path, own.after, state.snapshot.text(own.path))
            yield rival, Patch.from_texts(state.snapshot, {own.path: later.merged(instead)})
