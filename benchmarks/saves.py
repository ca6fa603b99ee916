"""Tests on save: the wait against M (one plain `mvn -B test` from clean), memory, and agreement with Maven.

python -m benchmarks.saves wait [--rounds N]
python -m benchmarks.saves memory [--saves N]
python -m benchmarks.saves seeded PROJECT [--count N] [--seed N] [--offers]

With --offers, each edit is first typed without a semicolon, and the checked offer for that must name Maven's
failures. The save then finds its tests run already.
"""

import argparse
import asyncio
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import aclosing, suppress
from itertools import cycle
from pathlib import Path
from xml.etree import ElementTree

import psutil

from benchmarks.logic_bugs import BUGS
from benchmarks.slips import plant
from benchmarks.speed import FILE, GOOD, copy
from benchmarks.user import Stopwatch, User, serial
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.languages.jvm.syntax.lexer import tokenize
from tests.support.lsp import editor_on, until, with_test_view

RULE = "return total % 11 == 0;"
SLEEPER = """package org.shelfmark;

class SleepingTest {
    @org.junit.jupiter.api.Test
    void sleeps() throws Exception {
        Thread.sleep(60_000);
    }
}
"""


def broken():
    return GOOD.replace(RULE, f"return total % 11 == 1 && total != -{next(serial) + 1};")


def maven(root, *arguments, limit=None):
    """The seconds of a plain build from clean, or None if it hangs."""
    for output in list(root.glob("**/target")):
        if (output.parent / "pom.xml").exists():
            shutil.rmtree(output)
    started = time.perf_counter()
    command = [shutil.which("mvn"), "-B", "test", *arguments]
    with psutil.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        with suppress(psutil.TimeoutExpired):
            process.wait(limit)
            return time.perf_counter() - started
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.Error):
                each.kill()
    return None


def has_failure(editor):
    found = (
        each for path, all_of_file in editor.diagnostics.items() if "/test/" in path for each in all_of_file
    )
    return any("outdated" not in each.message for each in found)


async def waits(root, timed, name, rounds):
    async with editor_on(root, adjust=with_test_view, prepareRepairs=False) as editor:
        user = User(editor, FILE, GOOD, broken)
        await until(lambda: sum(test.seconds is not None for test in editor.tests.values()) > 30)
        await asyncio.sleep(10)  # a sleeping test has been put off by now, and runs in the pause
        for _ in range(rounds):
            editor.type(FILE, text := broken())
            await asyncio.sleep(0.3)  # from the last key to the save
            with timed(name):
                editor.save(FILE, text)
                await until(lambda: has_failure(editor))
            await user.quiet()
            editor.save(FILE, GOOD)
            await until(lambda: not any(editor.diagnostics.values()))
            await user.quiet()


def measure_wait(scratch, options):
    timed = Stopwatch()
    for _ in range(options.rounds):
        timed.seconds["M"].append(maven(copy(scratch)))
    asyncio.run(waits(copy(scratch), timed, "save to failing test", options.rounds))
    (sleepy := copy(scratch)).joinpath("src/test/java/org/shelfmark/SleepingTest.java").write_text(
        SLEEPER, "utf-8"
    )
    asyncio.run(waits(sleepy, timed, "the same, while another test sleeps for a minute", options.rounds))
    medians = timed.medians()
    print("| Measure | Median | Longest | Median in M |\n|---|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} s | {max(timed.seconds[name]):.2f} s | {median / medians['M']:.3g} |")


async def measure_memory(scratch, options):
    """Each save comes as soon as the last has its result, so the builds between them are cancelled."""
    async with editor_on(copy(scratch), adjust=with_test_view, prepareRepairs=False) as editor:
        user = User(editor, FILE, GOOD, broken)
        await until(lambda: editor.tests and all(test.seconds is not None for test in editor.tests.values()))
        print("| Saves | Server and resident processes |\n|---|---|")
        for number in range(1, options.saves + 1):
            editor.save(FILE, broken() if number % 2 else GOOD)
            wanted = "failed" if number % 2 else "passed"
            await until(lambda wanted=wanted: editor.statuses[-1].tests == wanted)
            if number % max(options.saves // 10 // 2 * 2, 2) == 0:
                await user.quiet()
                print(f"| {number} | {user.megabytes():.0f} MB |", flush=True)


def failed_in_maven(root):
    """Classes and methods, read from Surefire's reports without the product's code."""
    cases = (
        case
        for file in root.glob("**/surefire-reports/TEST-*.xml")
        for case in ElementTree.parse(file).iter("testcase")
    )
    return {
        (case.get("classname"), re.split(r"[(\[{ ]", case.get("name"))[0])
        for case in cases
        if case.find("failure") is not None or case.find("error") is not None
    }


async def seeded_edits(live, seed):
    """Edits of main code that compile, also of lines that no test runs and of declarations."""
    chance, green = random.Random(seed), live.disk
    paths = sorted(filter(live.project.layout.is_main, green.files))
    places = {
        kind: [(p, c) for p in paths for c in find(tokenize(green.text(p)))] for kind, find in BUGS.items()
    }
    for kind in cycle(chance.sample(sorted(BUGS), len(BUGS))):
        for path, (start, end, new) in chance.sample(places[kind], min(len(places[kind]), 8)):
            edited = green.with_texts({path: green.text(path)[:start] + new + green.text(path)[end:]})
            if not (await live.project.compile(edited, None)).errors:
                yield f"{kind} in {Path(path).name}:{green.lines(path).line_of(start) + 1}", path, edited
                break


async def named_by_an_offer(live, path, snapshot):
    """The failing tests in the checked offer for a typo beside the edit. None if there was no such offer."""
    text, repairs = snapshot.text(path), live.repairs
    live.buffers.put(live.root / path, plant("missing-semicolon", text, random.Random(text))[0])
    live.edited()
    await live.scheduler.wait_for(jobs.FAST_CHECK)
    typo = next(problem for problem in live.problems.values() if problem.path == path and problem.is_error)
    repairs.start(RepairRequest(live.current, typo))
    await until(lambda: repairs.offer or not live.scheduler.is_active(jobs.REPAIR))
    check = repairs.offer and repairs.offer.check
    repairs.cancel()
    await live.scheduler.wait_for(jobs.REPAIR)
    live.buffers.close(live.root / path)
    return {(test.suite, test.name) for test in check.failures} if check else None


async def save(live, path, snapshot):
    """The states when the quick tests are through and after the pause, the tests that ran, and the wait."""
    (live.root / path).write_bytes(snapshot.files[path].read())
    started = time.perf_counter()
    await live.read()
    live.suite.saved()
    seen, before = [], dict(live.suite.board.records)
    await live.scheduler.wait_for(jobs.TEST)
    wait = time.perf_counter() - started
    for job in (jobs.TEST, jobs.TEST_LATER):
        await live.scheduler.wait_for(job)
        seen.append({(t.declared.test.suite, t.declared.test.name): t.state for t in live.suite.tests})
    ran = sum(record is not before.get(test) for test, record in live.suite.board.records.items())
    return seen, ran, wait


async def compare_with_maven(scratch, options):
    """No build follows a save here, as in a project with slow tests, so the worker's word stands alone."""
    ignored = shutil.ignore_patterns("target", ".git")
    root, plain = (
        shutil.copytree(options.project, scratch / name, ignore=ignored) for name in ("ours", "plain")
    )
    m = maven(plain, "-Dmaven.test.failure.ignore")
    project = Project(root, Settings(toolchain="maven", prepare_repairs=False))
    async with aclosing(LiveProject(project, Buffers(), lambda update: None)) as live:
        live.scheduler.cancel(jobs.WATCH)
        await live.scheduler.wait_for(jobs.START, jobs.READ, jobs.BUILD, jobs.LOCATE, jobs.TEST_LATER)
        board, green, totals = live.suite.board, live.disk, Counter()
        print(f"M is {m:.1f} s. {dict(live.suite.view.counts)}; left to Maven: {len(board.for_the_tool)}\n")
        columns = "Maven fails | Reported | Outdated | Missed | False | After the pause | Hidden by the offer"
        print(f"| Edit | Tests run | Wait | {columns} |\n" + "|---" * 10 + "|")
        shares, times = [], []
        async for name, path, edited in seeded_edits(live, options.seed):
            (plain / path).write_bytes(edited.files[path].read())
            has_ended = maven(plain, "-Dmaven.test.failure.ignore", limit=4 * m + 20)
            (plain / path).write_bytes(green.files[path].read())
            if not has_ended or not any(plain.glob("**/surefire-reports/TEST-*.xml")):
                continue
            truth = failed_in_maven(plain)
            named = await named_by_an_offer(live, path, edited) if options.offers else None
            totals["checked offers"] += named is not None
            (first, last), ran, wait = await save(live, path, edited)
            truth = {t for t in first if t in truth or (t[0], "") in truth} | {t for t in truth if t[1]}
            row = {
                "Maven fails": truth,
                "reported": {test for test in truth if first.get(test) == "failed"},
                "outdated": {test for test in truth if first.get(test) in ("outdated", "not run")},
                "missed": {
                    t for t in truth for seen in (first, last) if seen.get(t) in ("passed", "skipped", None)
                },
                "false": {t for seen in (first, last) for t in seen if seen[t] == "failed"} - truth,
                "reported after the pause": {test for test in truth if last.get(test) == "failed"},
                "hidden by the offer": set() if named is None else truth - named,
            }
            totals.update({column: len(tests) for column, tests in row.items()})
            shares.append(ran / len(first))
            times.append(wait)
            cells = " | ".join(str(len(tests)) for tests in row.values())
            print(
                f"| {name} | {ran} of {len(first)} | {wait:.2f} s | {cells} |",
                *row["missed"],
                *row["false"],
                *row["hidden by the offer"],
                flush=True,
            )
            await save(live, path, green)
            if len(times) == options.count:
                break
    wait = statistics.median(times)
    print(f"\n{len(times)} edits: {dict(totals)}")
    print(
        f"Mean share of tests run: {statistics.mean(shares):.0%}. Median wait: {wait:.2f} s, {wait / m:.3f} M."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, work, numbers in (
        ("wait", measure_wait, {"rounds": 5}),
        ("memory", measure_memory, {"saves": 500}),
        ("seeded", compare_with_maven, {"count": 50, "seed": 1}),
    ):
        command = commands.add_parser(name)
        command.set_defaults(work=work)
        for flag, default in numbers.items():
            command.add_argument(f"--{flag}", type=int, default=default)
    command.add_argument("project", type=Path)
    command.add_argument("--offers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        if waiting := options.work(scratch, options):
            asyncio.run(waiting)


if __name__ == "__main__":
    main()
