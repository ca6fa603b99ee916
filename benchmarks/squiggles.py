"""How soon squiggles come: after a start, among hundreds of errors, and after a burst of keystrokes.

python -m benchmarks.squiggles [--rounds N] [--server COMMAND]
"""

import argparse
import asyncio
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import scale, speed
from benchmarks.user import Stopwatch, User, unique
from tests.support.lsp import editor_on, until, with_own_preview
from tests.support.maven import project

MANY = 500
BIG = "src/main/java/demo/Big.java"
USED = "src/main/java/demo/Used.java"
KEYSTROKES, BETWEEN_KEYSTROKES = 15, 0.1  # longer than the server's debounce, as in ordinary typing

timed = Stopwatch()


def messages(editor):
    return [
        found.message for listed in editor.diagnostics.values() for found in listed if found.severity == 1
    ]


async def start(opened, root, path, name):
    """From starting the server, with the broken file open, to its squiggle."""
    started = time.perf_counter()
    async with opened(root) as editor:
        editor.open(path)
        await until(lambda: editor.diagnostics.get(path))
        timed.seconds[name].append(time.perf_counter() - started)
        await User(editor, path, "", None).quiet()


async def reopen(opened, root, path, broken, name, rounds):
    async with opened(root) as editor:
        await User(editor, path, "", None).built()
    for _ in range(rounds):
        (root / path).write_text(unique(broken), encoding="utf-8")
        await start(opened, root, path, name)


def big_file(errors, word):
    def method(number):
        value = word if number < errors else "x"
        return f"    int m{number}(int x) {{\n        return {value} + 1;\n    }}\n\n"

    return "package demo;\n\nclass Big {\n" + "".join(map(method, range(5000))) + "}\n"


async def among_errors(opened, root):
    async with opened(project(root, files={BIG: big_file(0, "")})) as editor:
        await User(editor, BIG, "", None).built()
        for turn in range(9):
            for errors in (1, MANY):
                word = f"wrong{turn}x{errors}"
                editor.type(BIG, big_file(errors, word))
                await until(lambda: sum(word in message for message in messages(editor)) == errors)  # noqa: B023
                with (timed if turn > 1 else Stopwatch())(f"keystroke in 20,000 lines, errors: {errors}"):
                    editor.type(BIG, big_file(errors, word).replace(word, f"{word}z", 1))
                    await until(lambda: any(f"{word}z" in message for message in messages(editor)))  # noqa: B023


def used(name):
    return f"package demo;\n\nclass Used {{\n    static int {name}() {{\n        return 1;\n    }}\n}}\n"


async def renaming(opened, root):
    users = {
        f"src/main/java/demo/User{n}.java": f"package demo;\n\nclass User{n} {{\n    int x = Used.total();\n}}\n"
        for n in range(MANY)
    }
    async with opened(project(root, files={USED: used("total"), **users})) as editor:
        await User(editor, USED, "", None).built()
        for turn in range(5):
            for count in (1, KEYSTROKES):
                editor.type(USED, unique(used("total")))
                await until(lambda: not messages(editor))
                await asyncio.sleep(1)
                for typed in range(1, count):
                    editor.type(USED, used("total" + "s" * typed))
                    await asyncio.sleep(BETWEEN_KEYSTROKES)
                # The errors of the users are the same for every name, so the last text brings one of its own.
                word = f"last{turn}x{count}"
                with (timed if turn else Stopwatch())(f"renaming with {MANY} users, keystrokes: {count}"):
                    editor.type(USED, used(word).replace("return 1", f"return {word}"))
                    await until(lambda: len(all := messages(editor)) > MANY and word in "".join(all))  # noqa: B023


async def measure(scratch, options):
    command = shlex.split(options.server) if options.server else None
    opened = partial(editor_on, adjust=with_own_preview, command=command, prepareRepairs=False)
    await reopen(opened, speed.copy(scratch), speed.FILE, speed.misspelt(), "first use", 1)
    timed.seconds.clear()  # it compiles our helpers
    for _ in range(options.rounds):
        with timed("M"):
            subprocess.run(
                [shutil.which("mvn"), "-B", "test"], cwd=speed.copy(scratch), check=True, capture_output=True
            )
        unparsed = speed.copy(scratch, speed.GOOD.replace("digits.hashCode();", "digits.hashCode()"))
        await start(opened, unparsed, speed.FILE, "start to syntax error, never opened")
    await reopen(
        opened,
        speed.copy(scratch),
        speed.FILE,
        speed.misspelt(),
        "start to squiggle, opened before",
        options.rounds,
    )
    large, path = scale.generate(scratch / "large", 2000), "base/src/main/java/base/p0/Item0.java"
    broken = (large / path).read_text(encoding="utf-8").replace("word.length()", "word.lenght()")
    await reopen(opened, large, path, broken, "the same at 2,000 files", options.rounds)
    await among_errors(opened, scratch / "errors")
    await renaming(opened, scratch / "renaming")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--server", help="the command that starts another release's server, to compare with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        asyncio.run(measure(scratch, options))
    medians = timed.medians()
    print("| Measure | Median | In M |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median * 1000:,.0f} ms | {median / medians['M']:.3g} |")


if __name__ == "__main__":
    main()
