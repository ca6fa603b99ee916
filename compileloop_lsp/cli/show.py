"""Results as text for a terminal. Nothing from a build or a model can steer it."""

import io
import json as json_module
import shlex
import subprocess
import sys
from collections.abc import Hashable, Sequence
from textwrap import indent

from rich.console import Console
from rich.text import Text

from compileloop_lsp.cli.inert import inert, inert_json
from compileloop_lsp.cli.options import Format
from compileloop_lsp.core.causes import also_failing, grouped, shared_cause
from compileloop_lsp.core.gaps import GapsStatus
from compileloop_lsp.core.outcome import RepairStatus, VerifyStatus
from compileloop_lsp.core.output import bounded
from compileloop_lsp.core.report import Outcome, Severity
from compileloop_lsp.core.stages import StageStatus
from compileloop_lsp.core.text import plural
from compileloop_lsp.engine.api import build_file_of, place_in_repository
from compileloop_lsp.engine.challenge import Challenge
from compileloop_lsp.engine.doctor import Diagnosis
from compileloop_lsp.runs.annotations import annotations
from compileloop_lsp.runs.records import (
    CheckResult,
    GapsResult,
    MigrateResult,
    ProblemRecord,
    RepairResult,
    Result,
    SolveResult,
    VerifyResult,
)
from compileloop_lsp.runs.sarif import sarif

_MOST_PROBLEMS = 10  # in a repair's report; `test` lists them all
_MOST_RELATED = 5
_MOST_OUTPUT = 2000  # characters
_DIFF_COLOURS = {"+++ ": "1", "--- ": "1", "@@": "36", "+": "32", "-": "31"}
_GAPS_STYLES = {
    GapsStatus.NONE: "bold green",
    GapsStatus.TESTS_WRITTEN: "bold green",
    GapsStatus.GAPS: "bold yellow",
}
_REPAIR_STYLES = {
    RepairStatus.VERIFIED_CANDIDATE: "bold green",
    RepairStatus.ALREADY_PASSING: "bold green",
    RepairStatus.PARTIAL: "bold yellow",
    RepairStatus.PLANNED: "bold",
}
_STAGE_STYLES = {StageStatus.VERIFIED: "green", StageStatus.PARTIAL: "yellow", StageStatus.FAILED: "red"}


def write_every_character() -> None:
    """A pipe gets UTF-8, where Windows would use its code page and spoil a diff."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def error(message: str) -> None:
    Console(stderr=True, soft_wrap=True).print(Text("error: ", "bold red") + Text(inert(message)))


def json(value: object) -> None:
    print(inert_json(json_module.dumps(value, indent=2)))


def json_line(run: Result) -> None:
    print(inert_json(json_module.dumps(run.model_dump(mode="json"))), flush=True)


def result(run: Result | GapsResult, form: Format) -> None:
    if form is Format.TEXT:
        _as_text(run)
    elif form is Format.GITHUB:
        print("\n".join(annotations(run, place_in_repository(run.project))))
    elif form is Format.SARIF:
        json(sarif(run, place_in_repository(run.project), build_file_of(run.project)))
    else:
        json(run.model_dump(mode="json"))


def _as_text(run: Result | GapsResult) -> None:
    match run:
        case CheckResult():
            _check(run)
        case MigrateResult():
            _migration(run)
        case RepairResult():
            _repair(run)
        case SolveResult():
            _solve(run)
        case VerifyResult():
            _verify(run)
        case GapsResult():
            _gaps_and_their_tests(run)
    if run.problems_not_stored:
        _line((f"{plural(run.problems_not_stored, 'further problem')} had no room in the record.", "dim"))
    if run.run_dir:
        _line((f"Record: {run.run_dir}", "dim"))


def runs(found: Sequence[Result]) -> None:
    if not found:
        _line("No runs yet. `compileloop test` and `compileloop repair` each leave one.")
    for run in found:
        when = f"{run.started.astimezone():%Y-%m-%d %H:%M:%S}"
        _line((f"{when}  {run.kind:6}  {run.state:20}", "bold"), f"  {run.project}")
        _line((f"    {run.run_dir}", "dim"))


def challenges(found: Sequence[Challenge]) -> None:
    for challenge in found:
        _line((f"{challenge.name:20}", "bold"), challenge.description.strip().partition("\n")[0])


def findings(found: Sequence[Diagnosis]) -> None:
    for finding in found:
        if finding.ok:
            mark = "ok     ", "green"
        else:
            mark = ("missing", "bold red") if finding.required else ("note   ", "yellow")
        _line(mark, (f" {finding.name}: ", "bold"), finding.detail)
        if finding.remedy:
            _line(f"        {finding.remedy}")


def _check(run: CheckResult) -> None:
    _problems(run.problems)
    if run.unrecognised:
        _line(("Error lines that nothing explained:", "bold"))
        _line("\n".join(f"  {line}" for line in run.unrecognised))
    for left in run.not_run[:_MOST_PROBLEMS]:
        _line((f"not run: {left.test}", "dim"))
    _notes(run)
    passed = "bold yellow" if run.not_run else "bold green"
    _line((run.message, passed if run.outcome is Outcome.PASSED else "bold red"))


def _repair(run: RepairResult) -> None:
    if run.status is not RepairStatus.INFRASTRUCTURE_ERROR or run.attempts:
        _problems(run.problems, _MOST_PROBLEMS)
    _change(run)
    if run.suspects and not run.patch_file:
        _line(("Likeliest lines:", "bold"))
        _line("\n".join(f"  {suspect.text}" for suspect in run.suspects))
    for guess in run.guesses:
        _line(("Guess, not offered: ", "bold"), guess.summary)
    _turned_down(run)
    _gaps(run)
    _ending(run)


def _migration(run: MigrateResult) -> None:
    if run.output:  # a port is a folder of its own, and no patch for the project
        run = run.model_copy(update={"diff": None, "patch_file": None, "partial_patch_file": None})
    _change(run)
    for number, stage in enumerate(run.stages, 1):
        status = (stage.status.word, _STAGE_STYLES.get(stage.status, "dim"))
        _line((f"{number}. {stage.name}", "bold"), " (", status, f"): {stage.summary}")
    for title, items in run.account.items():
        _line((f"{title}:", "bold"))
        _line("\n".join(f"  {item}" for item in items))
    _turned_down(run)
    if run.cost.builds:
        _line((f"Cost: {run.cost}.", "dim"))
    _ending(run)


def _change(run: RepairResult) -> None:
    if run.diff:
        _line()
        for step in run.steps:
            _line((step.summary, "bold"), (f" ({step.proposer})", "dim"))
            for remark in step.remarks:
                _line(f"  {remark}")
        _line()
        _diff(run.diff)
        _line()
        for difference in run.differences:
            _line(difference)
    if run.remaining:
        _line(("Problems that remain:", "bold"))
        _problems(run.remaining, _MOST_PROBLEMS)


def _ending(run: RepairResult) -> None:
    _notes(run)
    _line((run.message, "bold yellow" if run.is_guess else _REPAIR_STYLES.get(run.status, "bold red")))
    if run.evidence and run.evidence.protection:
        _line((f"The altered code was {run.evidence.protection}.", "dim"))
    if patch := run.patch_file or run.partial_patch_file:
        _how_to_apply(patch, run.project)


def _how_to_apply(patch: str, project: str) -> None:
    command = ["git", "-C", project, "apply", patch]
    _line("Nothing has been changed. To apply it:")
    _line(
        "  ", (subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command), "cyan")
    )


def _gaps_and_their_tests(run: GapsResult) -> None:
    _gaps(run)
    if run.diff:
        _line()
        _diff(run.diff)
        _line()
    _notes(run)
    _line((run.message, _GAPS_STYLES.get(run.status, "bold red")))
    if run.patch_file:
        _how_to_apply(run.patch_file, run.project)


def _verify(run: VerifyResult) -> None:
    _problems(run.problems, _MOST_PROBLEMS)
    _weakened(run)
    _gaps(run)
    _notes(run)
    _line((run.message, "bold green" if run.status is VerifyStatus.VERIFIED else "bold red"))
    if run.evidence and run.evidence.protection and run.changed:
        _line((f"The changed code was {run.evidence.protection}.", "dim"))


def _gaps(run: RepairResult | VerifyResult | GapsResult) -> None:
    for gap in run.gaps:
        _line((f"{gap.where}: ", "bold"), ("gap: ", "bold cyan"), gap.message)


def _notes(run: Result | GapsResult) -> None:
    for note in run.notes:
        _line((note, "yellow"))


def _turned_down(run: RepairResult) -> None:
    if run.weakened:
        _line(("Patches were turned down, because they weaken tests:", "bold"))
        _weakened(run)


def _weakened(run: RepairResult | VerifyResult) -> None:
    for found in run.weakened:
        _line((f"{found.where or run.project}: ", "bold"), ("weakened: ", "bold yellow"), found.message)


def _solve(run: SolveResult) -> None:
    if run.code:
        print(f"\n{inert(run.code)}")
    _notes(run)
    _line((run.message, "bold green" if run.verified else "bold red"))
    if run.solution_file:
        _line("Saved as " if run.verified else "Saved, marked UNVERIFIED, as ", (run.solution_file, "cyan"))


def _problems(problems: Sequence[ProblemRecord], most: int | None = None) -> None:
    def cause(problem: ProblemRecord) -> Hashable | None:
        origin = [place.where for place in problem.related[:1] if problem.test]
        return shared_cause(problem.message, problem.code, problem.file, tuple(origin))

    groups = grouped(problems, cause)
    for problem, *others in groups[:most]:
        style = "bold red" if problem.severity is Severity.ERROR else "bold yellow"
        test = f"{problem.test}{also_failing(len(others))}: " if problem.test else ""
        message = problem.message.replace("\n", "\n  ")
        _line((f"{problem.where}: ", "bold"), (f"{problem.severity}: ", style), test + message)
        for place in problem.related[:_MOST_RELATED]:
            _line((f"    {place.where}: {place.message}", "dim"))
        if problem.output:
            _line(("    It printed:", "dim"))
            _line((indent(bounded(problem.output, _MOST_OUTPUT).rstrip(), "      "), "dim"))
    if most and len(groups) > most:
        _line((f"and {len(groups) - most} more", "dim"))


def _diff(diff: str) -> None:
    # Not through rich, which would turn tabs into spaces.
    console = Console()
    coloured = console.color_system is not None and not console.no_color and not console.legacy_windows
    for line in inert(diff).removesuffix("\n").split("\n"):
        colour = next((code for start, code in _DIFF_COLOURS.items() if line.startswith(start)), None)
        print(f"\x1b[{colour}m{line}\x1b[0m" if colour and coloured else line)


def _line(*parts: str | tuple[str, str]) -> None:
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    Console(soft_wrap=True).print(Text.assemble(*((inert(text), style) for text, style in styled)))
