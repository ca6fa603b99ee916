"""Why a build that passes may still prove nothing."""

from collections.abc import Iterable

from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.effects import unlike
from compileloop_lsp.core.report import Outcome, Phase, Report
from compileloop_lsp.verdict.kinds import Kind, Verdict, rejected


def of_new_effects(before: Report, after: Report) -> Verdict | None:
    """The build was kept from them, but once the patch is accepted nothing would be."""
    new = [effect for effect in unlike(after.refused, before.refused) if not effect.usual]
    if not new:
        return None
    worst = min(new, key=lambda effect: not effect.destroys)
    if before.tested_everything:
        reason = f"it tried to {worst}, which the unchanged code does not"
        return rejected(AttemptStatus.POLICY_REJECTED, [reason])
    if worst.destroys:
        reason = f"the build tried to {worst}, and it is not known whether your own code does that too"
        return Verdict(Kind.INCONCLUSIVE, AttemptStatus.POLICY_REJECTED, (reason,))
    return None


def kept_from_data(after: Report) -> str | None:
    """Tests may pass without their database, and then say nothing of what new logic would do to it."""
    kept_from = [effect for effect in after.refused if effect.uses_data]
    if kept_from:
        return f"the build was not allowed to {kept_from[0]}, so it cannot show what the patch would do there"
    return None


def not_built(after: Report, paths: Iterable[str]) -> str | None:
    """What the build should have covered for a change of these paths, and did not."""
    if not after.ran_tests:
        return "the build did not run the tests"
    needed = after.layout.affected_by(paths)
    if left_out := [module.name for module in needed if not module.selected]:
        return (
            f"the change affects {', '.join(left_out)}, which the build's arguments leave out; "
            "remove -pl or -rf from them"
        )
    if after.outcome is not Outcome.PASSED:
        return None
    built = {name for name, phase in after.phases.items() if phase is Phase.DONE}
    if not built or not built.issuperset(module.name for module in needed):
        return "the build passed without building the changed modules"
    return None
