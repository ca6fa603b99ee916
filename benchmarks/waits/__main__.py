"""python -m benchmarks.waits PROJECT [--leaves FOLDER...] [--count 20] [--builds 2] [--minutes 30] [--seed 1]

PROJECT is a Git checkout whose tests pass. M is one plain `mvn test` or `gradle clean test`. Only edits that a test
notices are used. With leaves, every fourth is in one, and the editor builds the whole project once before them.
What waits for a real build is measured on the first few edits only.
A part that has used up its share of the minutes takes no further edit. Standard error gets each time as it comes.
"""

import argparse
import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.waits.edits import edits_in
from benchmarks.waits.person import Person
from benchmarks.waits.plain import timed, tool_of
from benchmarks.waits.times import Times
from tests.support.lsp import editor_on, with_test_view
from tests.verify.test_agents import call, client_of

COMMAND = [sys.executable, "-m", "compileloop_lsp"]
CLASSES_TIMED = 5
# By when each part is to end, as a share of the whole time. `verify` has the rest.
EDITOR_ENDS, ONE_CLASS_ENDS, MCP_ENDS, AFFECTED_ENDS = 0.62, 0.66, 0.75, 0.85
EDITORS = 2  # one that breaks down is opened again
AGENT_SECONDS = 300  # for one answer
READING_SECONDS = 20  # before the first edit of an agent. The others follow without a pause


class Edits:
    """The seeded ones, and those that were used, each with a test that notices it."""

    def __init__(self, root, options):
        modules = {folder.parent.relative_to(root).as_posix() for folder in root.glob("*/src")}
        self._inner = edits_in(
            root, [".", *sorted(modules - {*options.leaves})], options.seed, are_leaves=False
        )
        self._outer = edits_in(root, options.leaves, options.seed, are_leaves=True)
        self._count, self._builds = options.count, options.builds
        self.used, self.have_leaves = {}, bool(options.leaves)

    def __iter__(self):
        while len(self.used) < self._count:
            edit = (len(self.used) % 4 == 3 and next(self._outer, None)) or next(self._inner, None)
            if not edit:
                return
            yield edit

    def fill_up(self, times):
        """For those that the editor did not get to, nothing tells whether a test notices them."""
        for edit in self:
            times.note(edit=edit.place, said="not known to be noticed")
            self.used[edit] = None

    @property
    def to_build(self):
        inner = [edit for edit in self.used if not edit.is_in_a_leaf]
        outer = [edit for edit in self.used if edit.is_in_a_leaf]
        return inner[: self._builds] + outer[: self._builds]


async def as_a_person(root, edits, times):
    async with editor_on(root, adjust=with_test_view, accept="checked") as editor:
        person = Person(editor, times)
        await person.opens_the_project()
        if edits.have_leaves:
            await person.checks_the_project()
        for edit in times.until(EDITOR_ENDS, edits):
            red = await person.breaks(edit)
            times.note(edit=edit.place, noticed_by=red and red.name)
            if red:
                await person.asks_about(red, edit)
            await person.starts_over(edit)
            if not red:
                continue
            edits.used[edit] = red
            await person.mistypes(edit, waits_for_the_build=edit in edits.to_build)
            await person.mistypes_and_then_writes_a_test(edit, red)


def one_line_at_a_time(root, edits):
    """Each edit stays, so that only one line differs from the last run."""
    added = []
    for edit in edits:
        file, above = root / edit.path, [length for other, length in added if other.is_above(edit)]
        before = file.read_bytes().decode()
        after = replace(edit, text=before, line_start=edit.line_start + sum(above)).harmless()
        file.write_bytes(after.encode())
        added.append((edit, len(after) - len(before)))
        yield edit


def restore(root):
    subprocess.run(["git", "checkout", "-q", "."], cwd=root, check=True)


async def as_an_agent(root, edits, times):
    async with client_of(root) as client:
        for tool in ("check", "run_tests"):
            times.note(said=(await asyncio.wait_for(call(client, tool), AGENT_SECONDS))["summary"])
        await asyncio.sleep(READING_SECONDS)
        for _ in times.until(MCP_ENDS, one_line_at_a_time(root, edits.used)):
            started = time.perf_counter()
            answer = await asyncio.wait_for(call(client, "run_tests"), AGENT_SECONDS)
            times.add("mcp", time.perf_counter() - started if answer["ran"] else None, answer["summary"])


def with_affected_tests(root, edits, times):
    command = [*COMMAND, "test", "--affected"]
    times.note(first_run=timed(command, root))
    for _ in times.until(AFFECTED_ENDS, one_line_at_a_time(root, edits.used)):
        times.add("affected", *timed(command, root))


def with_verify(root, edits, times):
    if edits.to_build:
        times.note(first_run=timed([*COMMAND, "verify"], root))
    for edit in edits.to_build:
        (root / edit.path).write_bytes(edit.harmless().encode())
        times.add("verify in a leaf" if edit.is_in_a_leaf else "verify", *timed([*COMMAND, "verify"], root))
        restore(root)


def with_one_class(tool, edits, times):
    noticed = dict(islice(((edit, test) for edit, test in edits.used.items() if test), CLASSES_TIMED))
    for edit in times.until(ONE_CLASS_ENDS, one_line_at_a_time(tool.root, noticed)):
        test = noticed[edit]
        folder = test.uri.partition("/ours/")[2].partition("src/")[0].rstrip("/")
        name = test.id.split("|")[1].partition("$")[0]
        times.add("one class", *tool.one_class(folder, name))


def measure(root, tool, edits, times):
    with times.part("M"):
        seconds, said = tool.whole()
        if seconds is None:  # a test may be flaky
            times.note(said=said)
            seconds, said = tool.whole()
        times.add("M", seconds, said)
    for _ in range(EDITORS):
        restore(root)
        with times.part("the editor"):
            asyncio.run(as_a_person(root, edits, times))
            break
    edits.fill_up(times)
    with times.part("one class"):
        with_one_class(tool, edits, times)
    restore(root)
    with times.part("MCP"):
        asyncio.run(as_an_agent(root, edits, times))
    for name, part in {"test --affected": with_affected_tests, "verify": with_verify}.items():
        restore(root)
        with times.part(name):
            part(root, edits, times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--leaves", nargs="*", default=[], help="modules that no other depends on")
    parser.add_argument(
        "--times", type=argparse.FileType("w"), default=os.devnull, help="gets each as it comes"
    )
    for flag, default in {"count": 20, "builds": 2, "minutes": 30, "seed": 1}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    times = Times(options.times, 60 * options.minutes)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        ours, plain = (shutil.copytree(options.project, scratch / name) for name in ("ours", "plain"))
        with closing(tool_of(plain)) as tool:
            try:
                measure(ours, tool, Edits(ours, options), times)
            finally:  # also after Ctrl-C
                print(times.table(), flush=True)


if __name__ == "__main__":
    main()
