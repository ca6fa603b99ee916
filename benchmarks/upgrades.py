"""Upgrades that break compilation, repaired by the rules and printed for a reader to judge.

python -m benchmarks.upgrades CHECKOUT...

In each checkout, HEAD compiles and the build files have been upgraded since. The build tool is asked for both class
paths, which runs its extensions. Then only the warm compiler checks the code: no build runs, and no test.
A dependency that a repair would add is only named.
"""

import asyncio
import difflib
import sys
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.git import with_files_of
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.upgrades.reading import read_upgrade
from compileloop_lsp.system.host import HostExecutor

MOST_STEPS, MOST_TARGETS = 5, 3


async def report_on(compiler, snapshot, layout):
    return Report(snapshot, Outcome.FAILED, await compiler.compile(snapshot, layout) or (), layout=layout)


async def next_state(compiler, change, report):
    """After the first candidate that is neither a guess nor a skeleton, as the loop would take it."""
    for target in report.errors[:MOST_TARGETS]:
        task = Task(
            report,
            target,
            allow_test_changes=True,
            previous=change.before,
            previous_layout=change.layout_before,
        )
        async with aclosing(RuleProposer(compiler).propose(task)) as candidates:
            async for candidate in candidates:
                if not candidate.confidence.doubt and not candidate.confidence.is_skeleton:
                    return candidate.summary, await report_on(
                        compiler, candidate.patch.apply(task.snapshot), report.layout
                    )
    return None


async def judge(compiler, change, tools):
    """The result, and the lines to judge it by."""
    if errors := (await report_on(compiler, change.before, change.layout_before)).errors:
        return "no case: HEAD does not compile", [errors[0].message]
    report = await report_on(compiler, change.now, change.layout)
    if not (errors := report.errors):
        return "no case: it still compiles", []
    upgrade = await read_upgrade(compiler, change, errors)
    causes = [upgrade.cause_of(error, change.now) for error in errors]
    lines = [
        f"{report.describe(e)} <- {cause or '?'}"
        for cause, e in dict(zip(causes[::-1], errors[::-1], strict=True)).items()
    ][::-1]
    remedies = [await tools.remedy_for(error, change) for error in errors[:MOST_TARGETS]]
    lines += (f"dependency: {remedy.title} {remedy.doubt}" for remedy in remedies if remedy)
    for _ in range(MOST_STEPS):
        if not report.errors or not (step := await next_state(compiler, change, report)):
            break
        summary, report = step
        lines.append(f"step: {summary}")
    for path in report.snapshot.paths_differing_from(change.now):
        diff = difflib.unified_diff(
            *(side.text(path).splitlines() for side in (change.now, report.snapshot)), n=0
        )
        lines += (line for line in diff if line[0] in "+-" and line[:3] not in ("+++", "---"))
    lines += (f"left: {report.describe(error)}" for error in report.errors[:3])
    result = "no offer" if report.snapshot is change.now else "partial" if report.errors else "compiles"
    first = "with" if causes[0] else "without"
    return f"{result}; {sum(map(bool, causes))} of {len(errors)} errors explained, {first} the first", [
        *dict.fromkeys(lines)
    ]


async def change_in(root):
    project = Project(root, Settings())
    try:
        now = await project.snapshot()
        before = with_files_of(
            root, "HEAD", now, [p for p in now.files if p.endswith(project.tools.library_files)]
        )
        change = UserChange(before, now, await project.tools.libraries_of(now))
        return replace(change, layout_before=await project.tools.libraries_of(before)), project.tools
    finally:
        await project.aclose()


async def main():
    compiler = Compiler(HostExecutor(), print)
    try:
        for folder in sys.argv[1:] or sys.exit(__doc__):
            change, tools = await change_in(Path(folder).resolve())
            is_described = change.layout and change.layout_before
            result, lines = (
                await judge(compiler, change, tools) if is_described else ("no case: no class path", [])
            )
            print(f"{folder}: {result}", *lines, sep="\n    ", flush=True)
    finally:
        await compiler.aclose()


if __name__ == "__main__":
    asyncio.run(main())
