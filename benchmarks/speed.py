"""How long a user waits, as ratios to M: one plain `mvn -B test` from clean, measured in the same run.

python -m benchmarks.speed [--rounds N] [--jdtls COMMAND]
"""

import argparse
import asyncio
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lsprotocol import types

from benchmarks.user import Stopwatch, User, serial, unique
from compileloop_lsp import repair
from tests.support.lsp import editor_on, until, with_own_preview

PROJECT = Path(__file__).parents[1] / "tests" / "projects" / "library"
FILE = "src/main/java/org/shelfmark/model/Isbn.java"
GOOD = (PROJECT / FILE).read_text(encoding="utf-8")
ANYWHERE = types.Range(start=types.Position(line=0, character=0), end=types.Position(line=99, character=0))


timed = Stopwatch()


def misspelt():
    return unique(GOOD.replace("digits.hashCode()", "digits.hashCdoe()"))


def copy(scratch, text=GOOD):
    root = shutil.copytree(PROJECT, scratch / f"library-{next(serial)}")
    (root / FILE).write_text(text, encoding="utf-8")
    return root


async def in_the_editor(scratch, rounds):
    """Returns the memory in MB, and the CPU seconds of an idle minute."""
    async with editor_on(copy(scratch), adjust=with_own_preview, prepareRepairs=False) as editor:
        user = User(editor, FILE, GOOD, misspelt)
        await user.built()
        await user.keystrokes(timed, "keystroke to squiggle")
        for _ in range(rounds):
            await user.slip()
            await user.click(timed, "click to offer, unprepared")
        await user.slip()
        await editor.run("compileloop.check")
        await until(lambda: editor.statuses[-1].state == "building")
        for _ in range(30):
            with timed("listing code actions during a build"):
                assert await editor.actions(FILE, ANYWHERE)
        await user.quiet()
        memory, before = user.megabytes(), user.cpu_seconds()
        await asyncio.sleep(10)
        idle = 6 * (user.cpu_seconds() - before)
    async with editor_on(copy(scratch), adjust=with_own_preview) as editor:
        user = User(editor, FILE, GOOD, misspelt)
        await user.built()
        for _ in range(rounds):
            await user.slip()
            await user.quiet()
            await user.click(timed, "click to offer, prepared")
    return memory, idle


async def in_jdtls(scratch, command):
    command = [*shlex.split(command), "-data", str(scratch / "jdtls")]
    async with editor_on(copy(scratch, misspelt()), command=command) as editor:
        user = User(editor, FILE, GOOD, misspelt)
        await until(user.errors)
        await asyncio.sleep(20)  # its indexing goes on after the first diagnostics
        await user.undo()
        await user.keystrokes(timed, "keystroke to squiggle in Eclipse JDT LS")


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
        memory, idle = asyncio.run(in_the_editor(scratch, options.rounds))
        rate = search_rate(scratch)
        if options.jdtls:
            asyncio.run(in_jdtls(scratch, options.jdtls))
    medians = timed.medians()
    print("| Measure | Median | In M |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median * 1000:,.0f} ms | {median / medians['M']:.3g} |")
    print(
        f"| candidates compiled and tested by the search | {rate:.0f} per s | {rate * medians['M']:.0f} per M |"
    )
    print(f"| memory of the server and its resident processes | {memory:.0f} MB | |")
    print(f"| CPU time in an idle minute | {idle:.2f} s | |")


if __name__ == "__main__":
    main()
