"""Proposers that only edit the build."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from compileloop_lsp.builds.libraries.files import BuildFiles
from compileloop_lsp.core.build_edits import JavaRelease, OpenedPackages, PinnedRelease
from compileloop_lsp.core.candidate import Candidate, Task
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.report import Phase, Report
from compileloop_lsp.core.text import listed
from compileloop_lsp.migration.java.knowledge import CureStage
from compileloop_lsp.migration.java.prescribing import Change, Prescriber, Prescription, all_said_by, said_by
from compileloop_lsp.verdict.upgrade import of_other_release

_CLOSED = re.compile(
    r'module ((?:java|jdk)\.[a-z.]+) does not (?:"opens|"?exports?) ([\w.]+)"? to unnamed module'
)
# Where code has swallowed that exception, and goes on to read the field.
_OUT_OF_REACH = re.compile(
    r"cannot access a member of class ([a-z][a-z\d.]*)\.[A-Z][\w$]* \(in module ((?:java|jdk)\.[a-z.]+)\)"
)
_MOST_NAMED = 12


@dataclass(frozen=True)
class BuildEditor:
    """All that a report asks for at once, which spares builds. If that fails, each alone."""

    files: BuildFiles
    prescribe: Callable[[Report], Sequence[Prescription]]
    name: str = "upgrade"
    in_parts: bool = True

    async def propose(self, task: Task) -> AsyncGenerator[Candidate, None]:
        found = await asyncio.to_thread(self.prescribe, task.report)
        for chosen in [found, *([each] for each in found if self.in_parts and len(found) > 1)]:
            edits = tuple(dict.fromkeys(edit for each in chosen for edit in each.edits))
            with suppress(PatchError):
                if patch := self.files.with_dependencies(task.snapshot, task.report.layout, edits):
                    summary = " ".join(map(str, chosen))
                    yield Candidate(patch, summary, dependencies=edits, is_formatted=True)


@dataclass(frozen=True)
class Prescriptions:
    """What each stage would do about a report."""

    files: BuildFiles
    release: int
    jdk: int  # that builds the result. It may be newer than the release

    def for_the_release(self, report: Report) -> list[Prescription]:
        change = Change(JavaRelease(self.release), f"compile for Java {self.release}")
        prescriber = self.prescriber(report)
        own = [] if prescriber.obstacle(change.edit) else [Prescription((change,), "")]
        return [*own, *prescriber.foreseen()]

    def for_old_classes(self, baseline: Report, report: Report) -> list[Prescription]:
        if not of_other_release(baseline, report, self.release):
            return []
        change = Change(
            PinnedRelease(self.release), f"name Java {self.release} in the compiler's own settings"
        )
        return [Prescription((change,), "the build took its release from elsewhere")]

    def for_symptoms(self, stages: Collection[CureStage], report: Report) -> list[Prescription]:
        return self.prescriber(report).needed(stages)

    def for_closed_packages(self, report: Report) -> list[Prescription]:
        if Phase.TEST not in report.phases.values():  # the options would not reach a plugin's JVM
            return []
        in_errors = _closed_packages("\n".join(map(said_by, report.errors)))
        if not (packages := in_errors or _closed_packages(all_said_by(report))):
            return []
        change = Change(OpenedPackages(packages), f"open {listed(packages, _MOST_NAMED)} to the tests")
        return [Prescription((change,), "--add-opens is the last resort for code that reaches into the JDK")]

    def prescriber(self, report: Report) -> Prescriber:
        return Prescriber(self.files, report, self.jdk)


def _closed_packages(said: str) -> tuple[str, ...]:
    """Each as `module/package`."""
    found = [*_CLOSED.findall(said), *((module, package) for package, module in _OUT_OF_REACH.findall(said))]
    return tuple(sorted({"/".join(each) for each in found}))
