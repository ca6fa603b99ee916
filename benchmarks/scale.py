"""How waiting and memory grow with the size of a project, and whether anything grows with use.

python -m benchmarks.scale [--files N ...]
python -m benchmarks.scale --soak
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path

from benchmarks.user import Stopwatch, User, unique
from tests.support.lsp import editor_on, with_own_preview
from tests.support.maven import child_pom, dependency, parent_pom, write

MODULES = ["base", *(f"part{number}" for number in range(1, 8))]
PER_PACKAGE = 25
CLASS = """\
package {package};

import java.util.ArrayList;
import java.util.List;

public class Item{number} {{
    private final List<String> words = new ArrayList<>();

    public Item{number} add(String word) {{
        if (word.isBlank()) {{
            throw new IllegalArgumentException("A word is needed");
        }}
        words.add(word.strip());
        return this;
    }}

    public int weight() {{
        int total = {start};
        for (String word : words) {{
            total += word.length();
        }}
        return total;
    }}
}}
"""
TEST = """\
class ItemTest {{
    @org.junit.jupiter.api.Test
    void weighs() {{
        org.junit.jupiter.api.Assertions.assertEquals(4, new {package}.Item0().add("four").weight());
    }}
}}
"""


def generate(root, count):
    """Every class uses the one before it, and the first of each module uses `base`."""
    files = {"pom.xml": parent_pom(*MODULES)}
    for module in MODULES:
        files[f"{module}/pom.xml"] = child_pom(
            module, "" if module == "base" else dependency("demo", "base", "1")
        )
        start = "0" if module == "base" else "new base.p0.Item0().weight()"
        for number in range(count // len(MODULES)):
            package = f"{module}.p{number // PER_PACKAGE}"
            path = f"{module}/src/main/java/{package.replace('.', '/')}/Item{number}.java"
            files[path] = CLASS.format(package=package, number=number, start=start)
            start = f"new {package}.Item{number}().weight()"
        files[f"{module}/src/test/java/ItemTest.java"] = TEST.format(package=f"{module}.p0")
    return write(root, files)


def user_in(editor, module):
    path = f"{module}/src/main/java/{module}/p0/Item0.java"
    good = editor.text(path)
    return User(editor, path, good, lambda: unique(good.replace("word.length()", "word.lenght()")))


async def measure(root, count):
    timed = Stopwatch()
    async with editor_on(root, adjust=with_own_preview, prepareRepairs=False) as editor:
        user = user_in(editor, "base")
        with timed("squiggles"):
            with timed("build"):
                await user.built()
            await user.slip()
        await user.undo()
        await user.keystrokes(timed, "keystroke")
        memory = user.megabytes()
        editor.type(user.path, user.good)
        leaf = user_in(editor, MODULES[-1])
        await leaf.slip()
        await leaf.click(timed, "click", then_wait=False)
    took = timed.medians()
    print(
        f"| {count:,} | {took['build']:.1f} s | {took['squiggles']:.1f} s | {took['keystroke'] * 1000:.0f} ms "
        f"| {took['click']:.1f} s | {memory:.0f} MB |",
        flush=True,
    )


def megabytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


async def soak(root, home):
    print("| Edits | Repairs | Memory | Processes | Cache | Records |\n|---|---|---|---|---|---|")
    async with editor_on(root, adjust=with_own_preview, prepareRepairs=False) as editor:
        user = user_in(editor, "base")
        await user.built()
        for repairs in range(1, 51):
            for _ in range(9):
                await user.slip()
                await user.undo()
            await user.slip()
            await user.click(Stopwatch(), "click", then_wait=False)
            if repairs in (5, 10, 20, 30, 40, 50):
                await user.quiet()
                print(
                    f"| {20 * repairs} | {repairs} | {user.megabytes():.0f} MB | {len(user.processes())} "
                    f"| {megabytes_in(home / 'cache'):.1f} MB | {megabytes_in(home / 'state'):.1f} MB |",
                    flush=True,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[200, 2000, 20000])
    parser.add_argument("--soak", action="store_true", help="1,000 edits and 50 repairs, on 200 files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
        if options.soak:
            asyncio.run(soak(generate(scratch / "soak", 200), scratch / "home"))
            return
        print(
            "| Files | First build | First squiggle | Keystroke | Click to offer | Memory |\n|---|---|---|---|---|---|"
        )
        for count in options.files:
            asyncio.run(measure(generate(scratch / f"files-{count}", count), count))


if __name__ == "__main__":
    main()
