"""python -m tests.benchmarks.waits PROJECT [--leaves FOLDER...] [--count 20] [--builds 3] [--seed 1]

PROJECT is a Git checkout whose tests pass. M is one plain `mvn test` or `gradle clean test`. Only edits that a test
notices are used. With leaves, every fourth is in one. What waits for a real build is measured on the first few only.
"""

import argparse
import asyncio
import math
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.waits.edits import edits_in
from tests.benchmarks.waits.person import Person
from tests.benchmarks.waits.plain import seconds_of, tool_of
from tests.support.lsp import editor_on, with_test_view
from tests.verify.test_agents import call, client_of

COMMAND = [sys.executable, "-m", "compileloop_lsp"]
CLASSES_TIMED = 5
TITLES = {
    "one class": "The build tool's own run of one class",
    "prepared typo": "Click to an acceptable offer for a compile error, prepared",
    "typo": "The same, not prepared",
    "slip": "Click to an acceptable offer that takes back a slip",
    "new test": "Save to the result of a new test, during a background build",
    "mcp": "MCP `run_tests` after a one-line edit",
    "affected": "`test --affected` in a new process",
    "verified": "Click to Verified",
    "verified in a leaf": "The same in a leaf module",
    "verify": "`verify` after an earlier run",
    "verify in a leaf": "The same in a leaf module",
}


def first_few(edits, count):
    return [
        edit
        for is_leaf in (False, True)
        for edit in [edit for edit in edits if edit.is_in_a_leaf is is_leaf][:count]
    ]


async def as_a_person(root, options, times):
    """Returns the edits that were used, each with a test that notices it."""
    modules = {folder.parent.relative_to(root).as_posix() for folder in root.glob("*/src")} - {
        *options.leaves
    }
    inner = edits_in(root, [".", *sorted(modules)], options.seed, are_leaves=False)
    outer = edits_in(root, options.leaves, options.seed, are_leaves=True)
    used = {}
    async with editor_on(root, adjust=with_test_view, accept="checked") as editor:
        person = Person(editor, times)
        await person.opens_the_project()
        while len(used) < options.count:
            edit = (len(used) % 4 == 3 and next(outer, None)) or next(inner, None)
            if not edit:
                break
            if red := await person.slips(edit):
                used[edit] = red
                await person.mistypes(edit, waits_for_the_build=edit in first_few(used, options.builds))
                await person.mistypes_and_then_writes_a_test(edit, red)
                print(edit.path, {name: values[-1] for name, values in times.items()}, file=sys.stderr)
    return used


def one_line_at_a_time(root, edits):
    """Each edit stays, so that only one line differs from the last run. The lowest in a file comes first."""
    for edit in sorted(edits, key=lambda edit: -edit.line_start):
        file = root / edit.path
        file.write_bytes(edit.harmless(file.read_bytes().decode()).encode())
        yield edit
    for edit in edits:
        (root / edit.path).write_bytes(edit.text.encode())


async def as_an_agent(root, edits, times):
    async with client_of(root) as client:
        await call(client, "check")
        await call(client, "run_tests")
        for _ in one_line_at_a_time(root, edits):
            started = time.perf_counter()
            answer = await call(client, "run_tests")
            times["mcp"].append(time.perf_counter() - started if answer["ran"] else None)


def on_the_command_line(root, edits, builds, times):
    seconds_of([*COMMAND, "test", "--affected"], root)
    for _ in one_line_at_a_time(root, edits):
        times["affected"].append(seconds_of([*COMMAND, "test", "--affected"], root))
    if builds:
        seconds_of([*COMMAND, "verify"], root)
    for edit in first_few(edits, builds):
        for _ in one_line_at_a_time(root, [edit]):
            name = "verify in a leaf" if edit.is_in_a_leaf else "verify"
            times[name].append(seconds_of([*COMMAND, "verify"], root))


def with_the_plain_tool(root, used, times):
    tool = tool_of(root)
    try:
        m = tool.whole()
        for edit in one_line_at_a_time(root, list(used)[:CLASSES_TIMED]):
            test = used[edit]
            folder = test.uri.partition("/ours/")[2].partition("src/")[0].rstrip("/")
            name = test.id.split("|")[1].partition("$")[0]
            times["one class"].append(tool.one_class(folder, name))
    finally:
        tool.close()
    return m


def report(m, times):
    print(f"M is {m:.1f} s.\n\n| Measure | Times | No answer | Median | In M | Slowest tenth | In M |")
    print("|---" * 7 + "|")
    for name, title in TITLES.items():
        if values := sorted(value for value in times[name] if value is not None):
            median, slow = statistics.median(values), values[math.ceil(0.9 * len(values)) - 1]
            counts = f"{len(values)} | {len(times[name]) - len(values)}"
            print(
                f"| {title} | {counts} | {median:.2f} s | {median / m:.3f} | {slow:.2f} s | {slow / m:.3f} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--leaves", nargs="*", default=[], help="modules that no other depends on")
    for flag, default in {"count": 20, "builds": 3, "seed": 1}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        ours, plain = (shutil.copytree(options.project, scratch / name) for name in ("ours", "plain"))
        used = asyncio.run(as_a_person(ours, options, times))
        asyncio.run(as_an_agent(ours, list(used), times))
        on_the_command_line(ours, list(used), options.builds, times)
        print(dict(times), file=sys.stderr)
        report(with_the_plain_tool(plain, used, times), times)


if __name__ == "__main__":
    main()
