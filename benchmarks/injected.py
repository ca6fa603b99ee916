"""Plant seeded slips in a green Maven project, one at a time, and see how many are repaired.

python -m benchmarks.injected PROJECT --count 50 --seed 1
"""

import asyncio
import random
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from unidiff import PatchSet

from benchmarks.harness import Row, parser_for, publish, repair_copy, repair_options
from benchmarks.slips import SLIPS, plant
from compileloop_lsp import Outcome, RepairStatus, Task
from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, split_lines
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.syntax.lexer import spellings, tokenize
from compileloop_lsp.system.host import HostExecutor

RESULTS = ("restored", "verified but different", "different, not built", "unfixed")
RESTORED, DIFFERENT, UNBUILT, UNFIXED = RESULTS
_TRIES_PER_SLIP = 12
_MOST_BUILDS = 5


@dataclass(frozen=True)
class Defect:
    kind: str
    name: str
    snapshot: Snapshot


async def defects(
    compiler: Compiler, green: Snapshot, layout: Layout, seed: int, count: int
) -> AsyncIterator[Defect]:
    """The kinds take turns. A slip that still compiles is drawn again."""
    chance = random.Random(seed)
    paths = sorted(filter(layout.is_main, green.files))
    sizes = [len(tokenize(green.text(path))) for path in paths]
    for kind in islice(cycle(chance.sample(sorted(SLIPS), len(SLIPS))), count * len(SLIPS)):
        for path in chance.choices(paths, sizes, k=_TRIES_PER_SLIP):
            if planted := plant(kind, green.text(path), chance):
                text, offset = planted
                broken = green.with_texts({path: text})
                if any(problem.is_error for problem in await compiler.compile_only(broken, layout, [path])):
                    yield Defect(
                        kind, f"{kind} in {Path(path).name}:{Lines(text).line_of(offset) + 1}", broken
                    )
                    count -= 1
                    break
        if not count:
            return


def is_restored(repaired: Snapshot, green: Snapshot) -> bool:
    """Token for token, imports and their order included. Layout and comments do not count."""
    return all(
        path in green.files and spellings(repaired.text(path)) == spellings(green.text(path))
        for path in repaired.paths_differing_from(green)
    )


async def repair_quickly(
    compiler: Compiler,
    defect: Defect,
    green: Snapshot,
    layout: Layout,
    passes: Callable[[Snapshot], Awaitable[bool]] | None,
) -> tuple[str, str, str]:
    """The rules alone. A candidate that is the green project again needs no build, and every other gets one."""
    problems = await compiler.compile(defect.snapshot, layout) or ()
    report = Report(defect.snapshot, Outcome.FAILED, problems, layout=layout)
    builds = 0
    for target in report.errors[:1]:
        async with aclosing(RuleProposer(compiler).propose(Task(report, target))) as candidates:
            async for candidate in candidates:
                repaired = candidate.patch.apply(defect.snapshot)
                if is_restored(repaired, green):
                    return RESTORED, f"identical, after {builds} failed builds", candidate.summary
                remaining = await compiler.compile(repaired, layout) or ()
                if any(problem.is_error for problem in remaining) or not all(
                    map(layout.is_main, candidate.patch.paths)
                ):
                    continue
                if not passes:
                    return UNBUILT, "compiles", _changed_lines(Patch.between(green, repaired))
                if await passes(repaired):
                    return DIFFERENT, "Maven passed", _changed_lines(Patch.between(green, repaired))
                if (builds := builds + 1) == _MOST_BUILDS:
                    break
    return UNFIXED, f"{builds} failed builds", report.errors[0].headline if report.errors else ""


async def repair_fully(defect: Defect, green: Snapshot, options: dict) -> tuple[str, str, str]:
    result = await repair_copy(defect.snapshot, options)
    if result.status is not RepairStatus.VERIFIED_CANDIDATE:
        return UNFIXED, result.status, result.message.partition("\n")[0]
    repaired = apply_diff(result.diff or "", defect.snapshot)
    return RESTORED if is_restored(repaired, green) else DIFFERENT, result.status, result.steps[0].summary


def apply_diff(diff: str, snapshot: Snapshot) -> Snapshot:
    texts = {}
    for file in PatchSet(diff):
        path = file.target_file.removeprefix("b/")
        lines = split_lines(snapshot.text(path)) if path in snapshot.files else []
        for hunk in reversed(file):
            first = max(hunk.source_start - 1, 0)
            lines[first : first + hunk.source_length] = [line.value for line in hunk.target_lines()]
        texts[path] = "".join(lines)
    return snapshot.with_texts(texts)


def _changed_lines(patch: Patch) -> str:
    lines = (
        line
        for line in readable_diff(patch).splitlines()
        if line[:1] in "+-" and line[:3] not in ("---", "+++")
    )
    return " ".join(f"`{line[0]} {line[1:].strip()}`" for line in islice(lines, 6))


async def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--end-to-end",
        type=int,
        metavar="N",
        help="run only the first N defects through the whole product (default: all). For the others, ask the "
        "rules directly, and run Maven only on a repair that differs from the original",
    )
    parser.add_argument(
        "--no-builds",
        action="store_true",
        help="past the first N, run no Maven at all: the first repair that compiles counts, restored or not",
    )
    arguments = parser.parse_args()
    options, rows = repair_options(arguments), []
    async with (
        aclosing(open_project(arguments.project, **options)) as project,
        aclosing(Compiler(HostExecutor(), print)) as compiler,
    ):

        async def build(snapshot: Snapshot) -> Report:
            return await project.build(snapshot, Tests.ALL, lambda step: None)

        async def passes(snapshot: Snapshot) -> bool:
            report = await build(snapshot)
            return report.outcome is Outcome.PASSED and report.tests == baseline.tests

        green = await project.snapshot()
        baseline = await build(green)
        if baseline.outcome is not Outcome.PASSED:
            print(f"{arguments.project} must pass its build first: {baseline.summary}", file=sys.stderr)
            return 1
        await compiler.compile(green, baseline.layout)
        async for defect in defects(compiler, green, baseline.layout, arguments.seed, arguments.count):
            started = time.monotonic()
            if arguments.end_to_end is None or len(rows) < arguments.end_to_end:
                result, reason, detail = await repair_fully(defect, green, options)
            else:
                result, reason, detail = await repair_quickly(
                    compiler, defect, green, baseline.layout, None if arguments.no_builds else passes
                )
            rows.append(Row(defect.name, defect.kind, result, time.monotonic() - started, reason, detail))
            print(f"{len(rows)}. {defect.name}: {result}. {detail}", file=sys.stderr, flush=True)
    publish(
        f"Slips injected into {arguments.project.resolve().name}, seed {arguments.seed}",
        rows,
        RESULTS,
        arguments.output,
    )
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
