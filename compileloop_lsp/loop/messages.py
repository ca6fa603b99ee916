"""What to tell the user when there is no repair."""

from collections.abc import Sequence

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.libraries import Remedy
from compileloop_lsp.core.outcome import Repair, Solution
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.loop.source import ProposerBudget

_FATES = {
    AttemptStatus.INVALID_RESPONSE: "was not a usable reply",
    AttemptStatus.POLICY_REJECTED: "was refused",
    AttemptStatus.DID_NOT_APPLY: "did not apply",
    AttemptStatus.REGRESSED: "broke a test",
    AttemptStatus.TIMED_OUT: "timed out",
    AttemptStatus.WEAKENED: "made the tests ask less",
}


def not_code(baseline: Report) -> str:
    error = baseline.errors[0]
    detail = "".join(error.message.partition("\n")[1:])
    remedy = f"Fix {error.path} first" if error.path else "Fix the build first"
    return (
        f"{remedy}: only compile errors and failing tests can be repaired. {baseline.describe(error)}{detail}"
    )


def why_not_repaired(repair: Repair, *, wanted: str, stalled: bool, wanted_another: bool) -> str:
    attempts = [attempt for attempt in repair.attempts if attempt.status is not AttemptStatus.GUESS]
    if repair.withheld:
        return f"No {wanted} was found but a new dependency. {where_found(repair.withheld)}"
    if repair.needs_test_changes and len(attempts) == 1:
        return f"No {wanted} was found but one that edits tests: {attempts[0].proposal.summary.rstrip('.')}."
    sentences = [
        f"No {'other ' * wanted_another}{wanted} was found.",
        "" if wanted_another else repair.explanation,
    ]
    if attempts:
        last = attempts[-1]
        reason = f": {'; '.join(last.reasons[:3])}".rstrip(".") if last.reasons else ""
        subject = "it" if len(attempts) == 1 else "the last"
        sentences.append(
            f"Tried {plural(len(attempts), 'change')}; {subject} {_FATES.get(last.status, 'failed')}{reason}."
        )
    if stalled:
        sentences.append("Stopped early, because the replies brought nothing new.")
    if repair.needs_test_changes:
        sentences.append("One of them would edit tests.")
    if repair.guesses:
        sentences.append(_only_a_guess(repair.guesses[0]))
    return " ".join(filter(None, sentences))


def what_to_try(repair: Repair, sources: Sequence[ProposerBudget]) -> str:
    """One thing, to follow `why_not_repaired`."""
    if repair.withheld:
        return how_to_add(repair.withheld)
    if repair.needs_test_changes:
        return f"{option('allow_test_changes', True)} lets a repair edit tests."
    if repair.guesses:
        return f"{option('guess', True)} offers it."
    if repair.may_be_intended or any(source.learns or source.is_chosen for source in sources):
        return ""
    return f"To ask a model, name one with {option('model')}, or your coding agent with {option('agent')}."


def where_found(remedy: Remedy) -> str:
    return f"`{remedy.missing.name}` is in {remedy.dependency}."


def how_to_add(remedy: Remedy) -> str:
    return f"{option('allow_build_changes', True)} adds it to {' and '.join(remedy.files)}."


def about_guesses(guesses: Sequence[Solution]) -> str:
    return f"{_only_a_guess(guesses[0])} {option('guess', True)} offers it." if guesses else ""


def _only_a_guess(guess: Solution) -> str:
    doubt = guess.confidence.doubt
    if not guess.is_built:
        partly = "gets past the problem in a quick check, which shows others"
        fate = partly if guess.is_partial else "passes a quick check"
        return f"A patch {fate}, and was not built. It is only a guess, because {doubt}."
    if guess.is_partial:
        return f"A patch gets past the problem, but the build still fails. It is a guess, because {doubt}."
    return f"A patch passes, but is only a guess, because {doubt}."
