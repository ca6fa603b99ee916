"""How often a model's first prompt holds the body of the faulty member. It needs no model, and one build.

python -m benchmarks.first_prompt PROJECT --count 20 --seed 1
python -m benchmarks.first_prompt PROJECT --defects FILE.json

Every other planted bug lies in another module than its failing test, where the project has such code. The prompt
knows nothing of the edit that planted the bug, and has no stack trace.
"""

import argparse
import asyncio
import json
import random
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks.logic_bugs import BUGS
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.runner import Limit, Line
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay, JvmRunners
from compileloop_lsp.languages.jvm.search.edits import JavaEdits
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.jvm.syntax.lexer import tokenize
from compileloop_lsp.models.context import gather_typed, region_at
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.prompt import build_prompt
from compileloop_lsp.models.sources import Sources
from compileloop_lsp.search.baseline import Baseline, WatchedRunner, baseline_of
from compileloop_lsp.search.location import suspect_lines, with_suspects
from compileloop_lsp.system.host import HostExecutor

TOKENS = 8000
_TRIES_PER_BUG = 8


@dataclass
class Suite:
    """One module's tests in the warm runner."""

    green: Report
    module: str
    runner: WatchedRunner[ClassOverlay]
    baseline: Baseline
    edits: JavaEdits

    def lines(self, *, own: bool) -> set[Line]:
        covered = {line for lines in self.baseline.covered.values() for line in lines}
        paths = {path for path, _ in covered}
        paths = {path for path in paths if (self.green.layout.module_of(path).name == self.module) is own}
        return {line for line in covered if line[0] in paths}

    async def task(self, bug: Patch) -> Task | None:
        """To repair the first test that fails. None if the bug does not compile, or no test notices it."""
        broken, before = bug.apply(self.green.snapshot), self.baseline
        if not (overlay := await self.edits.overlay(broken)):
            return None
        tests = [t for t, lines in before.covered.items() if any(path in bug.paths for path, _ in lines)]
        limits = {t: Limit(10**6 + 30 * before.results[t].steps, 10) for t in sorted(tests or before.results)}
        after = Baseline({**before.results, **await self.runner.run(limits, overlay, coverage=True)})
        if not (failing := sorted(set(after.failing) - set(before.failing))):
            return None
        name = next(name for name in self.green.tests if self.runner.runner.test_of(name) == failing[0])
        message = after.results[failing[0]].failure or "timed out"
        failure = Problem(Category.TEST, message, failing[0].path, module=self.module, test=name)
        report = Report(broken, Outcome.FAILED, (failure,), layout=self.green.layout)
        scores = suspect_lines(after, failing[0], failure, Java(), Task(report, failure).change)
        failure = with_suspects(failure, scores, broken)
        return Task(replace(report, problems=(failure,)), failure)


async def planted(suites: list[Suite], seed: int, count: int) -> AsyncIterator[tuple[str, Patch, Task]]:
    """The modules and the kinds take turns."""
    chance, snapshot, found = random.Random(seed), suites[0].green.snapshot, set()
    downstream = [suite for suite in suites if suite.lines(own=False)]
    kinds = cycle(chance.sample(sorted(BUGS), len(BUGS)))
    for kind in islice(kinds, count * _TRIES_PER_BUG):
        is_far = bool(downstream and len(found) % 2)
        suite = chance.choice(downstream if is_far else suites)
        lines = suite.lines(own=not is_far)
        places = [
            (path, change)
            for path in sorted({path for path, _ in lines})
            for change in BUGS[kind](tokenize(snapshot.text(path)))
            if (path, snapshot.lines(path).line_of(change[0])) in lines
        ]
        if not places:
            continue
        path, (start, end, new) = chance.choice(places)
        text = snapshot.text(path)
        # Lines keep their numbers, so what the other tests ran stays true.
        new += "\n" * text.count("\n", start, end)
        bug = Patch.from_texts(snapshot, {path: text[:start] + new + text[end:]})
        if bug.id not in found and (task := await suite.task(bug)):
            found.add(bug.id)
            yield f"{kind} {Path(path).name}:{snapshot.lines(path).line_of(start) + 1}", bug, task
            if len(found) == count:
                return


async def listed(suites: list[Suite], file: Path) -> AsyncIterator[tuple[str, Patch, Task]]:
    snapshot = suites[0].green.snapshot
    for defect in (d for d in json.loads(file.read_text("utf-8")) if d["kind"] == "logic"):
        texts = {}
        for edit in defect["edits"]:
            text = texts.get(edit["file"]) or snapshot.text(edit["file"])
            texts[edit["file"]] = text.replace(edit["old"], edit["new"], 1)
        bug = Patch.from_texts(snapshot, texts)
        tasks = [task for suite in suites if (task := await suite.task(bug))]
        assert tasks, f"no test notices {defect['id']}"
        yield defect["id"], bug, tasks[0]


async def is_shown(name: str, bug: Patch, task: Task, compiler: Compiler) -> bool:
    sources = Sources(task, Java())
    context = await gather_typed(sources, compiler.uses)
    prompt = build_prompt(sources, context, "code", 32_768)
    faulty = [region_at(sources, c.path, span) for c in bug.changes for span in c.changed_spans]
    tokens, words = estimate_tokens(prompt.system + prompt.user), "".join(prompt.user.split())
    shown = tokens <= TOKENS and all("".join(sources.code(r.path, r.span).split()) in words for r in faulty)
    functions = [region for region in context.suspects if not region.is_value or region in faulty]
    rank = next((at for at, region in enumerate(functions, 1) if region.holds(faulty[0])), "-")
    is_far = task.report.layout.module_of(faulty[0].path).name != task.target.module
    print(
        f"{'shown' if shown else 'MISSED':7}{'other' if is_far else 'same':6}{tokens:5} tokens, "
        f"suspect {rank} of {len(functions)}  {name}",
        flush=True,
    )
    return shown


async def measure(arguments: argparse.Namespace) -> None:
    root, machine = arguments.project.resolve(), HostExecutor()
    async with aclosing(open_project(root, maven_args=arguments.maven_args, timeout=1800)) as project:
        green = await project.build(await project.snapshot(), Tests.ALL, lambda step: None)
    print(green.summary, *map(green.describe, green.errors[:5]), sep="\n", flush=True)
    async with AsyncExitStack() as stack:
        compiler = await stack.enter_async_context(aclosing(Compiler(machine, print)))
        runners, suites = JvmRunners(compiler, machine, MirrorPool(root)), []
        edits = JavaEdits(compiler, Task(green, Problem(Category.TEST, "")))
        for module, first in {name.module: name for name in green.tests}.items():
            try:
                runner = WatchedRunner(await stack.enter_async_context(runners.open(green, module)))
                suites.append(
                    Suite(green, module, runner, await baseline_of(runner, green, first, 600, None), edits)
                )
            except InfrastructureError as error:
                print(f"{module} is left out: {error}")
        bugs = (
            listed(suites, arguments.defects)
            if arguments.defects
            else planted(suites, arguments.seed, arguments.count)
        )
        shown = [await is_shown(*bug, compiler) async for bug in bugs]
    print(
        f"The faulty member was in the first prompt, within {TOKENS} tokens, for {sum(shown)} of {len(shown)}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--defects", type=Path, help='a list of {"id", "kind": "logic", "edits": [{"file", "old", "new"}]}'
    )
    parser.add_argument("--maven-arg", action="append", dest="maven_args", default=[])
    asyncio.run(measure(parser.parse_args()))
