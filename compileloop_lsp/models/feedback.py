"""Tells a model what became of a draft."""

import json
import textwrap

from compileloop_lsp.core.candidate import Attempt, AttemptStatus, Candidate, Task
from compileloop_lsp.core.patch import Patch, changed_ranges
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Problem, Report
from compileloop_lsp.core.text import first_difference, printable
from compileloop_lsp.models.excerpts import code_line, shorten

_MOST_RESULTS = 4
_MOST_RESULTS_OF_A_PORT = 40  # its faults have many causes, and each round costs a request
_MOST_ATTEMPTS = 3
_LONGEST_VALUE = 500
_AFTER_A_REJECTION = (
    "Correct them and finish again. If you see no right repair, finish without another edit and say why; "
    "you need not undo anything."
)
_FATES = {
    AttemptStatus.WEAKENED: "made the tests ask less than before",
    AttemptStatus.REGRESSED: "broke a test that passed",
    AttemptStatus.POLICY_REJECTED: "is not allowed",
    AttemptStatus.PARTIAL: "mended the problem, but now other tests fail",
    AttemptStatus.GUESS: "may not fix the cause",
}


def outcome(attempt: Attempt, baseline: Report) -> str:
    """The answer to a reply."""
    if isinstance(attempt.proposal, Candidate):
        fate = _FATES.get(attempt.status, "did not work")
        lead = f"That {fate}, and was undone: the code is again as it was first shown."
    else:
        lead = "That reply could not be used."
    return "\n".join([lead, *map(item, _results(attempt, baseline))])


def rejection(task: Task) -> str:
    """The answer to the last draft, which stays as it is."""
    attempt, most = task.attempts[-1], _MOST_RESULTS_OF_A_PORT if task.original else _MOST_RESULTS
    lead = f"That {_FATES.get(attempt.status, 'did not work')}. Your edits are still in place."
    return "\n".join([lead, *map(item, _results(attempt, task.report, most)), _AFTER_A_REJECTION])


def left_as_it_was(writer: str, rejected: Candidate) -> str:
    """For the user. Only the writer's words tell whether it insists or has given up."""
    words = " ".join(filter(None, (rejected.reason, *rejected.undecided))) or "it gave no reason."
    return f"{writer} left its rejected patch as it was: {words}"


def earlier_attempts(task: Task) -> str:
    """Those that were made before the model was asked. The likeliest guesses come first, the last failures last."""
    guesses = [attempt for attempt in task.attempts if attempt.status is AttemptStatus.GUESS]
    failures = [attempt for attempt in task.attempts if attempt.status is not AttemptStatus.GUESS]
    lines = []
    for lead, attempts in (
        ("Hints from built-in repair, which may be right or wrong:", guesses[:_MOST_ATTEMPTS]),
        ("These attempts failed. Try something else.", failures[-_MOST_ATTEMPTS:]),
    ):
        if attempts:
            lines += [lead, *(_attempt(attempt, task.report) for attempt in attempts)]
    return "\n".join(lines)


def _attempt(attempt: Attempt, baseline: Report) -> str:
    proposal = attempt.proposal
    if not isinstance(proposal, Candidate):
        tried = proposal.summary
    elif any(map(baseline.snapshot.is_link, proposal.patch.paths)):
        tried = "A file that you cannot read was edited."
    else:
        tried = in_words(proposal.patch)
    return item("\n".join([tried, *(f"Result: {result}" for result in _results(attempt, baseline))]))


def item(text: str) -> str:
    return "- " + textwrap.indent(text, "  ")[2:]


def error_text(error: Problem, report: Report) -> str:
    """With its line breaks, since they tell a compiler's details, and the lines of a value, apart.

    What an upgrade did is the same for many errors, so it is not told here.
    """
    lines = [
        shorten(report.describe(error), 400),
        shorten(error.message.removesuffix(error.upgrade).partition("\n")[2].rstrip(), 800),
        *values(error),
    ]
    path, snapshot = error.path or "", report.snapshot
    if error.span and not error.test and report.layout.is_main(path) and not snapshot.is_link(path):
        lines.append(f"In: {code_line(snapshot.text(path), error.span.start)[1]}")
    return "\n".join(filter(None, lines))


def values(error: Problem) -> list[str]:
    told = [f"Arguments: {shorten(error.arguments, 300)}"] if error.arguments else []
    if error.expected is None and error.actual is None:
        return told
    expected, actual = str(error.expected), str(error.actual)
    start = max(first_difference(expected, actual) - _LONGEST_VALUE // 2, 0)
    start = start if max(len(expected), len(actual)) > _LONGEST_VALUE else 0
    has_breaks = any(mark in expected + actual for mark in "\r\n\t")

    def shown(value: str) -> str:
        """Around the first difference, and as a literal if that may lie in white space."""
        part = value[start : start + _LONGEST_VALUE]
        part = json.dumps(part, ensure_ascii=False) if has_breaks else part
        rest = len(value) - start - _LONGEST_VALUE
        return printable("…" * (start > 0) + part + f" [and {rest} more characters]" * (rest > 0))

    return [*told, f"Expected: {shown(expected)}", f"Actual: {shown(actual)}"]


def in_words(patch: Patch) -> str:
    """In words: a diff here would draw a diff in reply."""
    told = []
    for change in patch.changes:
        old, new = (
            [line.strip() for line in text.split("\n")] for text in (change.before or "", change.after)
        )
        for removed, added in changed_ranges(old, new):
            was, now = (shorten(" ".join(lines).strip(), 200) for lines in (old[removed], new[added]))
            what = (
                f"`{was}` became `{now}`"
                if was and now
                else f"`{now or was}` was {'added' if now else 'removed'}"
            )
            told += [f"In {file_name(change.path)}, {what}."] if was or now else []
    return " ".join(told[:4]) + (f" And {len(told) - 4} more changes." if len(told) > 4 else "")


def _results(attempt: Attempt, baseline: Report, most: int = _MOST_RESULTS) -> list[str]:
    reasons = [shorten(reason, 1200) for reason in attempt.reasons[:most]]
    if not attempt.report:
        return reasons
    known = {(error.test, error.message) for error in baseline.errors}
    fresh = [error for error in attempt.report.errors if (error.test, error.message) not in known]
    errors = [error_text(error, attempt.report) for error in fresh[:_MOST_RESULTS]]
    # A reason may be the first line of an error.
    reasons = [reason for reason in reasons if not any(error.startswith(reason) for error in errors)]
    return [*reasons, *(error for error in errors if not any(error in reason for reason in reasons))]
