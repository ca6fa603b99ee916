"""Which compile errors a patch is to blame for."""

from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Phase, Problem, Report


def compile_faults(before: Report, after: Report, patch: Patch, target: Problem) -> list[str]:
    """Compile errors that rule a patch out: its own, and the one that it was meant to clear."""
    errors = compare(before.problems, after.problems, patch, after.layout)
    if target.category is not Category.COMPILE:
        own = [error for error in (*errors.introduced, *errors.unmasked) if not _was_unreached(error, before)]
        return [after.describe(error) for error in own]
    # Only an error of a later pass can have been hiding where the patch wrote.
    suspect = [e for e in errors.unmasked if e.stage <= target.stage and _touches_change(e, patch)]
    faults = [after.describe(error) for error in (*errors.introduced, *suspect)]
    if target in errors.kept:
        faults.append(after.describe(errors.kept[target]))
    elif target in errors.hidden:
        faults.append("the compiler no longer gets as far as the error")
    return faults


def _touches_change(error: Problem, patch: Patch) -> bool:
    change, span = patch.change(error.path), error.span
    return bool(change and span and any(map(span.touches, change.changed_spans)))


def _was_unreached(error: Problem, before: Report) -> bool:
    return before.phases.get(error.module or "") is Phase.NOT_REACHED
