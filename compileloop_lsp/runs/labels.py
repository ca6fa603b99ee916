"""A few words that tell one run from another."""

from compileloop_lsp.core.outcome import RepairStatus
from compileloop_lsp.core.report import Category
from compileloop_lsp.runs.records import Result, SolveResult

_OUTCOMES: dict[str, str] = {
    RepairStatus.VERIFIED_CANDIDATE: "verified",
    RepairStatus.NO_PROGRESS: "not fixed",
    RepairStatus.AI_UNAVAILABLE: "model unavailable",
    RepairStatus.INFRASTRUCTURE_ERROR: "cannot build",
}


def outcome_of(run: Result) -> str:
    return _OUTCOMES.get(run.state, run.state.replace("_", " ").lower())


def subject_of(run: Result) -> str:
    """The first problem, with its test, or its file and line. Empty if there was none."""
    if isinstance(run, SolveResult) or not run.problems:
        return ""
    first, others = run.problems[0], len(run.problems) - 1
    place = ":".join(str(part) for part in ((first.file or "").rpartition("/")[2], first.line) if part)
    name = first.test if first.category is Category.TEST and first.test else place
    headline = first.message.partition("\n")[0] + (f" (and {others} more)" if others else "")
    return f"{name}: {headline}" if name else headline
