"""What the judge cannot hold against a patch, although it speaks against it."""

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases


def answers_the_test(patch: Patch, task: Task, language: Language) -> str:
    """As `Confidence.doubt` says it, or empty. A new entry of a table looks the same, so it is no weakening."""
    if not task.target.test:
        return ""
    return SpecialCases(task.snapshot, patch.apply(task.snapshot), task.report.layout, language).doubt()
