"""Search each bug under each history, and record every edit that passes. Tests that fail anyway are left out.

python -m benchmarks.evidence.record PROJECT RECORDS.jsonl --planted 12 --fixes 4
"""

import argparse
import asyncio
import json
import re
import statistics
import sys
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from benchmarks.evidence.bugs import Bug, listed, planted, taken_back
from benchmarks.evidence.histories import histories
from compileloop_lsp import Outcome, Task
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.outline import walk
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Problem, Runaway, TestStatus
from compileloop_lsp.core.runner import Limit, Status, TextOverlay
from compileloop_lsp.core.text import split_lines
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.languages.jvm.runner.worker import ClassOverlay
from compileloop_lsp.languages.python.syntax import flaw_in
from compileloop_lsp.search.agenda import Agenda
from compileloop_lsp.search.baseline import WatchedRunner, baseline_of
from compileloop_lsp.search.driver import LEAST_LIKELIHOOD
from compileloop_lsp.search.judge import Judge
from compileloop_lsp.search.location import has_words, suspect_lines

WAVE = 60
MOST_PASSES = 12
MOST_FAILING = 10  # a bug that more tests notice is slow to search, and easy to find


class Referee:
    """Runs all tests of the green project, the hidden ones too, on other texts of one file."""

    def __init__(self, project, search, green, watched, baseline, hidden):
        self.project, self.search, self.green, self.watched, self.baseline = (
            project,
            search,
            green,
            watched,
            baseline,
        )
        self.language = search.studies.effects.language
        self.tests = {name: watched.runner.test_of(name) for name in green.tests}
        self.hidden = {t for t in baseline.results if hidden(f"{t.suite}.{t.function}")}

    async def failures(self, path, text, *, hidden):
        """None if it does not compile."""
        if path.endswith(".py"):
            if flaw_in(text):
                return None
            overlay = TextOverlay(path, text)
        else:
            snapshot = self.green.snapshot.with_texts({path: text})
            output = await self.search.studies.open_runner.__self__.compiler.bytecode(
                snapshot, self.green.layout, [path]
            )
            if any(problem.is_error for problem in output.problems):
                return None
            overlay = ClassOverlay({n: data for own in output.classes.values() for n, data in own.items()})
        tests = {
            test: Limit(100_000 + 30 * self.baseline.results[test].steps, 3)
            for test, lines in self.baseline.covered.items()
            if (test in self.hidden) == hidden and any(file == path for file, _ in lines)
        }
        results = await self.watched.run(tests, overlay, fail_fast=hidden)
        return {test: result for test, result in results.items() if not result.passed}

    async def report(self, bug):
        """What the build would say of the visible tests. None if they do not notice the bug."""
        failed = await self.failures(bug.path, bug.text, hidden=False)
        if not failed or len(failed) > MOST_FAILING:
            return None
        snapshot = self.green.snapshot.with_texts({bug.path: bug.text})
        if bug.path.endswith(".py") and all(result.status is Status.FAILED for result in failed.values()):
            problems = (await self.project.build(snapshot, Tests.ALL, lambda step: None)).errors
            problems = [problem for problem in problems if self.tests.get(problem.test) in failed]
        else:
            problems = [
                self._problem(n, t, failed[t], snapshot) for n, t in self.tests.items() if t in failed
            ]
        statuses = {
            name: TestStatus.SKIPPED
            if test in self.hidden
            else TestStatus.FAILED
            if test in failed
            else status
            for name, status in self.green.tests.items()
            for test in [self.tests[name]]
        }
        report = replace(self.green, snapshot=snapshot, outcome=Outcome.FAILED, tests=statuses)
        return replace(report, problems=tuple(problems)) if problems else None

    def _problem(self, name, test, result, snapshot):
        """Without a stack: the whole test stands in for the assertion."""
        members = walk(self.language.outline(snapshot.text(test.path)).members) if test.path else ()
        values = re.search(r"expected: ?<(.*)> but was: ?<(.*)>", result.failure)
        return Problem(
            Category.TEST,
            result.failure,
            test.path or None,
            next((member.span for member in members if member.name == test.function), None),
            module=name.module,
            test=name,
            expected=values and values[1],
            actual=values and values[2],
            kind=Runaway.HANG if result.status is Status.ENDLESS else None,
        )

    async def verdict(self, bug, patch):
        (change,) = patch.changes
        if (path := change.path) != bug.path:
            return "elsewhere"
        texts = (text := change.after, self.green.snapshot.text(path))
        ours, theirs = ([t.text for t in self.language.tokens(each) if not t.is_comment] for each in texts)
        if ours == theirs:
            return "same"
        return "fails hidden tests" if await self.failures(path, text, hidden=True) else "differs"


def difference(before, after):
    """The numbers of the lines of `before` that change, or of the code beside a gap, and the change in short."""
    old, new = split_lines(before), split_lines(after)
    ranges = changed_ranges(old, new)
    code = [n for n, line in enumerate(old) if re.match(r"\s*[^\s/*#].*\w", line)]

    def beside(gap):
        return [n for n in code if n < gap][-1:] + [n for n in code if n >= gap][:1]

    lines = [n for was, _ in ranges for n in range(was.start, was.stop) or beside(was.start)]
    return lines, [["".join(old[was]), "".join(new[now])] for was, now in ranges]


class Recorder:
    """Searches one bug under each history. An edit that several of them try runs once."""

    def __init__(self, referee, bug, report, judge, baseline, target):
        self.referee, self.bug, self.report = referee, bug, report
        self.judge, self.baseline, self.target = judge, baseline, target
        self.effects = referee.search.studies.effects.find(report.snapshot, report.layout)
        self.tried = {}  # the trial of each edit, and what is recorded of it if it passes

    async def search(self, previous, most_edits):
        """Unlike the product, it goes on after a pass, so that the right edits can be withheld afterwards."""
        report, language = self.report, self.referee.language
        task = Task(report, report.errors[0], previous=previous)
        scores = suspect_lines(self.baseline, self.target, task.target, language, task.change)
        edits = self.referee.search.edits_for(task)
        agenda = Agenda(task, dict(islice(scores.items(), most_edits // 2)), language, edits, self.effects)
        trials, passes = [], []
        while len(passes) < MOST_PASSES and (
            wave := await agenda.take(min(WAVE, most_edits - len(trials)), LEAST_LIKELIHOOD)
        ):
            if new := [mutation for mutation in wave if _key(mutation) not in self.tried]:
                self.tried |= dict.fromkeys(map(_key, new))  # those that do not compile stay None
                async for variant in edits.variants(new):
                    self.tried[_key(variant.mutation)] = await self._try(variant)
            for mutation in (mutation for mutation in wave if self.tried[_key(mutation)]):
                trial, found = self.tried[_key(mutation)]
                agenda.learn(mutation, trial, is_enough=bool(found and not found["merit"]["unexplained"]))
                if found:
                    edit = {"path": mutation.path, "change": asdict(mutation.change)}
                    passes.append({"at": len(trials), "summary": mutation.summary, **edit, **found})
                trials.append(trial._replace(likelihood=mutation.likelihood))
        return {
            "previous": {path: previous.text(path) for path in task.change.paths},
            "scores": [[*line, score] for line, score in scores.items() if has_words(report.snapshot, line)],
            "trials": trials,
            "passes": passes,
        }

    async def _try(self, variant):
        if not (merit := await self.judge.judge(variant)):
            return self.judge.trials[-1], None
        verdict = await self.referee.verdict(self.bug, variant.patch(self.report.snapshot))
        return self.judge.trials[-1], {"merit": asdict(merit), "verdict": verdict}


def _key(mutation):
    return mutation.path, hash(mutation.whole_text)


async def record(referee, bug, report, most_edits):
    green, failure = referee.green.snapshot, report.errors[0]
    faulty, fix = difference(bug.text, green.text(bug.path))
    async with referee.search.studies.open_runner(report, failure.test.module) as runner:
        watched = WatchedRunner(runner)
        baseline = await baseline_of(watched, report, failure.test, 600, None)
        if (target := runner.test_of(failure.test)) not in baseline.failing:
            return None
        recorder = Recorder(referee, bug, report, Judge(watched, baseline, target), baseline, target)
        searches = {"none": await recorder.search(None, most_edits)}
        ran = baseline.covered[target]
        for name, previous in histories(green, report.snapshot, referee.language, (bug.path, faulty[0]), ran):
            searches[name] = await recorder.search(previous, most_edits // 2)
    paths = {bug.path, *(found["path"] for search in searches.values() for found in search["passes"])}
    paths |= {path for search in searches.values() for path in search["previous"]}
    return {
        "bug": bug.name or f"{bug.kind} in {Path(bug.path).name}:{faulty[0] + 1}",
        "kind": bug.kind,
        "faulty": [[bug.path, line] for line in faulty],
        "fix": fix,
        "expected": failure.expected,
        "actual": failure.actual,
        "message": f"{failure.code} {failure.message}"[:300],
        "test": str(failure.test),
        "failing": len(baseline.failing),
        "hung": failure.kind is Runaway.HANG,
        "texts": {path: report.snapshot.text(path) for path in paths},
        "searches": searches,
    }


async def noticed(referee, arguments) -> AsyncIterator[tuple[Bug, object]]:
    green, covered = referee.green.snapshot, set().union(*referee.baseline.covered.values())
    paths = sorted({path for path, _ in covered})
    fixes = taken_back(arguments.project, green, paths, arguments.commit) if arguments.fixes else ()
    for choices, wanted in (
        (([bug] for bug in listed(arguments.listed, green)) if arguments.listed else (), sys.maxsize),
        (([bug] for bug in fixes), arguments.fixes),
        (planted(green, referee.language, covered, arguments.seed), arguments.planted),
    ):
        for bugs in choices if wanted else ():
            for bug in bugs:
                if report := await referee.report(bug):
                    yield bug, report
                    wanted -= 1
                    break
            if not wanted:
                break


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("records", type=Path, help="a line is added for each bug")
    parser.add_argument("--planted", type=int, default=0, metavar="N", help="bugs to plant")
    parser.add_argument("--fixes", type=int, default=0, metavar="N", help="fix commits to take back")
    parser.add_argument(
        "--commit", action="append", default=[], help="one of them; default: the newest that fit"
    )
    parser.add_argument("--listed", type=Path, metavar="FILE", help="bugs to plant, as JSON")
    parser.add_argument("--hidden", metavar="REGEX", help="the tests to hide; default: every third")
    parser.add_argument("--edits", type=int, default=120, help="the most to try for a bug")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--python")
    arguments = parser.parse_args()

    def hidden(name):
        return re.search(arguments.hidden, name) if arguments.hidden else zlib.crc32(name.encode()) % 3 == 0

    async with aclosing(open_project(arguments.project, python=arguments.python)) as project:
        green = await project.build(await project.snapshot(), Tests.ALL, lambda step: None)
        if not green.tests or not all(error.test for error in green.errors):
            print(f"{arguments.project} must build and run its tests first: {green.summary}", file=sys.stderr)
            return 1
        failing = {error.test: TestStatus.SKIPPED for error in green.errors}
        green = replace(green, outcome=Outcome.PASSED, problems=(), tests={**green.tests, **failing})
        search = project.tools.proposers(quick=False)[-1]
        async with search.studies.open_runner(
            green, statistics.mode(test.module for test in green.tests)
        ) as runner:
            watched = WatchedRunner(runner)
            baseline = await baseline_of(watched, green, next(iter(green.tests)), 600, None)
            referee = Referee(project, search, green, watched, baseline, hidden)
            async for bug, report in noticed(referee, arguments):
                started = time.monotonic()
                with suppress(InfrastructureError):  # the search would be skipped
                    if found := await record(referee, bug, report, arguments.edits):
                        line = json.dumps({"project": arguments.project.resolve().name, **found})
                        with arguments.records.open("a", encoding="utf-8") as stream:
                            print(line, file=stream)
                        print(f"{found['bug']}: {time.monotonic() - started:.0f} s", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
