"""The verdict on a change that somebody else made: a patch, or the working tree against a commit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from compileloop_lsp.builds.git import as_of, commit_named, prefix_of
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.errors import DiffError, InfrastructureError, SettingsError
from compileloop_lsp.core.gaps import Gaps
from compileloop_lsp.core.outcome import Listener, Progress, VerifyStatus
from compileloop_lsp.core.outside_patch import apply_patch
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.engine.affected.selection import reached
from compileloop_lsp.engine.offer import changes_since
from compileloop_lsp.engine.project import Project
from compileloop_lsp.loop.confinement import confinement_advice
from compileloop_lsp.runs.recorder import record_verdict
from compileloop_lsp.runs.records import GapRecord, ProblemRecord, TestCounts, VerifyResult, WeakeningRecord
from compileloop_lsp.system.secret_origins import secrets_of
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.judge import OLD_TESTS, Judge
from compileloop_lsp.verdict.kinds import Kind, Verdict
from compileloop_lsp.verdict.regression import KnownTests


async def verify_change(
    project: Project, patch: bytes | None, base: str | None, listener: Listener
) -> VerifyResult:
    """Keeps a record. Raises SettingsError if there is no such commit."""
    if patch is not None and base is not None:
        raise SettingsError(f"Give {option('patch')} or {option('base')}, not both.")
    started, commit = datetime.now(UTC), None
    if patch is None and not (commit := await asyncio.to_thread(commit_named, project.root, base or "HEAD")):
        raise SettingsError(
            f"{project.root} is in no Git repository that has the commit {base or 'HEAD'}.",
            remedy=f"Name a commit with $setting, and fetch it if the clone is shallow. Or give {option('patch')}.",
            setting="base",
        )
    run = _Verification(project, listener)
    try:
        disk = await project.snapshot()
        fields = await (run.of_commit(disk, commit) if commit else run.of_patch(disk, patch or b""))
    except DiffError as error:
        fields = {"status": VerifyStatus.FAILED, "message": f"The patch cannot be applied: {error}."}
    except InfrastructureError as error:
        fields = {"message": str(error)}
    result = VerifyResult(project=str(project.root), started=started, base=commit, notes=run.notes, **fields)
    return record_verdict(project.root, result, run.files)


@dataclass
class _Verification:
    project: Project
    listener: Listener
    files: dict[str, bytes] = field(default_factory=dict)  # for the record
    notes: list[str] = field(default_factory=list)

    async def of_patch(self, disk: Snapshot, patch: bytes) -> dict[str, Any]:
        masked = secrets_of(disk).in_code(patch.decode(errors="surrogateescape"))
        self.files["change.patch"] = masked.encode(errors="surrogateescape")
        after, outside = apply_patch(disk, patch, prefix_of(self.project.root))
        if outside and after.id == disk.id:
            raise DiffError(f"it changes only files outside the project, such as {outside[0]}")
        self.notes += [f"{path} lies outside the project, and was left out." for path in outside]
        return await self._judge(disk, after, disk)

    async def of_commit(self, disk: Snapshot, commit: str) -> dict[str, Any]:
        root = self.project.root
        if not (before := await asyncio.to_thread(as_of, root, disk, commit, self.project.tools.is_input)):
            raise InfrastructureError(
                f"Git shows no files of {root} in the commit {commit[:12]}.",
                remedy="Commit the project, or name another commit with $setting.",
                setting="base",
            )
        return await self._judge(before, replace(disk, altered=True), disk)

    async def _judge(self, old: Snapshot, new: Snapshot, disk: Snapshot) -> dict[str, Any]:
        # The user's own code goes first: what it does outside the copy, the changed code may do too.
        before = await self._build(old, "Building without the change", "baseline.log")
        if new.id == old.id:
            after = before
        else:
            after = await self._build(new, "Building with the change", "verification.log")
        judge = Judge(before, self, self.project.tools, self._show, some_tests=self)
        verdict = await judge.of_change(after)
        status, reason = await self._status(verdict, before, after, disk)
        self._note_limits(before, after, verdict)
        evidence = evidence_of(after, _sources_changed(old, new, after), KnownTests(before.tests))
        places = f" ({plural(len(verdict.weakened), 'weakening')})" if verdict.weakened else ""
        gaps = Gaps()
        if status is VerifyStatus.VERIFIED and self.project.settings.test_gaps:
            text = disk if disk.id == new.id else new  # so that the test map of the user's own code serves
            gaps = await self.project.gaps.beside_a_verdict(old, text, after.layout, self.listener)
        self.notes += gaps.notes
        return {
            "gaps": [*map(GapRecord.of, gaps.found)],
            "status": status,
            "message": f"Not verified: {reason}{places}." if reason else f"Verified. {evidence.summary}.",
            "changed": new.paths_differing_from(old),
            "weakened": [*map(WeakeningRecord.of, verdict.weakened)],
            "tests": TestCounts.of(after),
            "problems": [ProblemRecord.of(error, new) for error in after.errors],
            "evidence": evidence if status is VerifyStatus.VERIFIED else None,
        }

    async def check(self, snapshot: Snapshot, tests: Tests, progress: Callable[[str], None]) -> Report:
        """The judge's own builds, which are those of the old tests."""
        report = await self.project.build_other(snapshot, progress)
        self.files["old-tests.log"] = report.log.encode(errors="replace")
        return report

    async def unaffected(self, before: Snapshot, now: Snapshot) -> set[TestId]:
        tests = self.project.tests
        await tests.ready(now)
        if not tests.fits_the_worker(now):
            return set()
        return {test for test in tests.declared(now) if not reached(tests.board, test, before, now)}

    async def build(self, snapshot: Snapshot, tests: Sequence[TestId]) -> Report:
        self._show(OLD_TESTS)
        functions = sorted(set(map(self.project.tools.finder.function_of, tests)))
        report = await self.project.builds.check_only(snapshot, functions)
        self.files["old-tests.log"] = report.log.encode(errors="replace")
        return report

    async def _status(
        self, verdict: Verdict, before: Report, after: Report, disk: Snapshot
    ) -> tuple[VerifyStatus, str]:
        if obstacle := _not_due_to_the_change(before, after):
            return VerifyStatus.INFRASTRUCTURE_ERROR, obstacle
        if verdict.status is AttemptStatus.WEAKENED:
            return VerifyStatus.WEAKENED, f"{after.tool} passed, but the tests ask less than before"
        if verdict.kind is not Kind.MET:
            return VerifyStatus.FAILED, verdict.reasons[0]
        if changed := changes_since(disk, after, await self.project.snapshot()):
            return VerifyStatus.FAILED, f"{changed} changed meanwhile. Verify again"
        return VerifyStatus.VERIFIED, ""

    def _note_limits(self, before: Report, after: Report, verdict: Verdict) -> None:
        if after is before:
            self.notes.append("Nothing that the build reads has changed.")
            return
        self.notes += verdict.notes
        if not before.tested_everything:
            self.notes.append("Not all tests ran without the change, so only their text could be compared.")
        has_failed = verdict.kind is not Kind.MET and verdict.status is not AttemptStatus.WEAKENED
        if has_failed and (advice := confinement_advice(after)):
            self.notes.append(advice)

    async def _build(self, snapshot: Snapshot, title: str, log: str) -> Report:
        self._show(title)
        report = await self.project.build_other(snapshot, lambda step: self._show(f"{title}: {step}"))
        self.files[log] = report.log.encode(errors="replace")
        return report

    def _show(self, step: str) -> None:
        self.listener(Progress(step))


def _not_due_to_the_change(before: Report, after: Report) -> str | None:
    if all(any(error.category is Category.DEPENDENCY for error in r.errors) for r in (before, after)):
        return "a dependency is missing also without the change"
    if before.outcome is after.outcome is Outcome.TIMED_OUT:
        return f"the build runs out of time also without the change. Give it longer with {option('timeout')}"
    return None


def _sources_changed(old: Snapshot, new: Snapshot, after: Report) -> Patch:
    paths = (
        path for path in new.paths_differing_from(old) if path in new.files and after.layout.is_main(path)
    )
    return Patch.from_texts(old, {path: new.text(path) for path in paths})
