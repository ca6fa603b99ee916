"""From the click to the verified offer, for a rename with 500 callers and for a missing dependency.

python -m benchmarks.fallout
"""

import asyncio
import os
import tempfile
from pathlib import Path

from benchmarks.saves import maven
from benchmarks.user import Stopwatch, User
from tests.support import fallout
from tests.support.lsp import editor_on, until, with_own_preview
from tests.support.maven import CALC, CALC_TEST, MAIN, TEST, write

GOOD = {"pom.xml": fallout.POM, MAIN: CALC, TEST: CALC_TEST, **fallout.tax("on"), **fallout.callers("on")}
CHANGES = {
    "a rename with 500 callers": (
        fallout.tax("dueOn"),
        next(iter(fallout.callers("on"))),
        "Repair with CompileLoop",
    ),
    "a missing dependency": ({fallout.LABEL: fallout.NEEDS_A_LIBRARY}, fallout.LABEL, fallout.ADD),
}


async def click(root, timed, name):
    files, path, title = CHANGES[name]
    async with editor_on(root, adjust=with_own_preview, prepareRepairs=False) as editor:
        user = User(editor, path, "", None)
        await user.built()
        write(root, files)
        await until(user.errors)
        await user.quiet()
        # Not timed: a first look at the machine's jars may outlast a request for the quick fixes.
        while not any(
            action.startswith(title) for action in await editor.actions(path, user.errors()[0].range)
        ):
            pass
        with timed(name):
            await editor.click(path, title)
            await until(lambda: any(offer.state == "ready" for offer in editor.offers))
        assert editor.offers[-1].verdict == "verified"


def main(scratch):
    os.environ["COMPILELOOP_HOME"] = str(scratch / "home")
    timed, plain = Stopwatch(), write(scratch / "plain", GOOD)
    timed.seconds["M"] = [maven(plain) for _ in range(3)]
    for number, name in enumerate(CHANGES):
        asyncio.run(click(write(scratch / str(number), GOOD), timed, name))
    medians = timed.medians()
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.1f} s, {seconds / medians['M']:.2f} M")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
