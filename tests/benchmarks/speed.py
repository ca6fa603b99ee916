"""How long a user waits, as ratios to M: one plain `mvn -B test` from clean, measured in the same run.

python -m tests.benchmarks.speed [--rounds N] [--jdtls COMMAND]
"""

import argparse
import asyncio
import itertools
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil
from lsprotocol import types

from compileloop_lsp import repair
from tests.support.lsp import editor_on, until, with_own_preview

PROJECT = Path(__file__).parents[1] / "projects" / "library"
FILE = "src/main/java/org/shelfmark/model/Isbn.java"
GOOD = (PROJECT / FILE).read_text(encoding="utf-8")
KEYSTROKES = 15
ANYWHERE = types.Range(start=types.Position(line=0, character=0), end=types.Position(line=99, character=0))
seconds = defaultdict(list)
serial = itertools.count()


@contextmanager
def timed(name):
    started = time.perf_counter()
    yield
    seconds[name].append(time.perf_counter() - started)


def unique(text):
    """Text that no earlier build or compilation has seen."""
    return f"{text}// {next(serial)}\n"


def misspelt():
    return unique(GOOD.replace("digits.hashCode()", "digits.hashCdoe()"))


def copy(scratch, text=GOOD):
    root = shutil.copytree(PROJECT, scratch / f"library-{next(serial)}")
    (root / FILE).write_text(text, encoding="utf-8")
    return root


def errors(editor):
    return [found for found in editor.diagnostics.get(FILE, []) if found.severity == 1]


async def keystrokes(editor, name):
    editor.open(FILE)
    for count in range(3 + KEYSTROKES):
        with timed(name if count >= 3 else "warm-up"):
            editor.type(FILE, misspelt())
            await until(lambda: errors(editor))
        editor.type(FILE, GOOD)
        await until(lambda: not errors(editor))


async def click(editor, name):
    editor.offers.clear()
    with timed(name):
        await editor.click(FILE)
        await until(lambda: any(offer.state == "ready" for offer in editor.offers))
    assert editor.offers[-1].verdict == "verified"
    await editor.run("compileloop.reject")
    editor.type(FILE, GOOD)
    await until(lambda: not errors(editor))
    await quiet(editor)


def processes(editor):
    server = psutil.Process(editor.client._server.pid)
    return [server, *server.children(recursive=True)]


async def quiet(editor):
    """Until no build has run for a while."""
    calm = 0
    while calm < 25:
        await asyncio.sleep(0.1)
        calm = calm + 1 if len(processes(editor)) <= 2 else 0


async def in_the_editor(scratch, rounds):
    """Returns the memory in MB."""
    async with editor_on(copy(scratch), adjust=with_own_preview, prepareRepairs=False) as editor:
        await until(lambda: editor.statuses and "passed" in editor.statuses[-1].message)
        await keystrokes(editor, "keystroke to squiggle")
        for _ in range(rounds):
            editor.type(FILE, misspelt())
            await click(editor, "click to offer, unprepared")
        editor.type(FILE, misspelt())
        await editor.run("compileloop.check")
        await until(lambda: errors(editor) and editor.statuses[-1].state == "building")
        for _ in range(30):
            with timed("listing code actions during a build"):
                assert await editor.actions(FILE, ANYWHERE)
        await quiet(editor)
        memory = sum(process.memory_info().rss for process in processes(editor)) / 1e6
    async with editor_on(copy(scratch), adjust=with_own_preview) as editor:
        await until(lambda: editor.statuses and "passed" in editor.statuses[-1].message)
        for _ in range(rounds):
            editor.type(FILE, misspelt())
            await quiet(editor)
            await click(editor, "click to offer, prepared")
    return memory


async def in_jdtls(scratch, command):
    command = [*shlex.split(command), "-data", str(scratch / "jdtls")]
    async with editor_on(copy(scratch, misspelt()), command=command) as editor:
        await until(lambda: errors(editor))
        await asyncio.sleep(20)  # its indexing goes on after the first diagnostics
        editor.type(FILE, GOOD)
        await until(lambda: not errors(editor))
        await keystrokes(editor, "keystroke to squiggle in Eclipse JDT LS")


def search_rate(scratch):
    """Candidates per second, on a bug that no single edit mends, so that the search uses all its time."""
    broken = GOOD.replace("return total % 11 == 0;", "return total == 424242 && total == 171717;")
    notes = " ".join(repair(copy(scratch, broken), search_timeout=20).notes)
    tried, taken = re.search(r"tried (\d+) edits? in (\d+) s", notes).groups()
    return int(tried) / int(taken)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jdtls", help="the command that starts Eclipse JDT LS, to compare with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        repair(copy(scratch, misspelt()))  # the first use compiles our helpers
        for _ in range(options.rounds):
            green, broken = copy(scratch), copy(scratch, misspelt())
            with timed("M"):
                subprocess.run(
                    [shutil.which("mvn"), "-B", "test"], cwd=green, check=True, capture_output=True
                )
            with timed("`compileloop repair`, from a cold process"):
                command = [sys.executable, "-m", "compileloop_lsp", "repair", broken]
                subprocess.run(command, check=True, capture_output=True)
        memory = asyncio.run(in_the_editor(scratch, options.rounds))
        rate = search_rate(scratch)
        if options.jdtls:
            asyncio.run(in_jdtls(scratch, options.jdtls))
    del seconds["warm-up"]
    medians = {name: statistics.median(values) for name, values in seconds.items()}
    print("| Measure | Median | In M |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median * 1000:,.0f} ms | {median / medians['M']:.3g} |")
    print(
        f"| candidates compiled and tested by the search | {rate:.0f} per s | {rate * medians['M']:.0f} per M |"
    )
    print(f"| memory of the server and its resident JVM | {memory:.0f} MB | |")


if __name__ == "__main__":
    main()
