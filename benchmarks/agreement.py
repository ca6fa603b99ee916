"""Compare CompileLoop with plain Maven or Gradle on a green project, then repair a planted typo through the editor.

python -m benchmarks.agreement PROJECT --slip missing-semicolon --seed 1
"""

import argparse
import asyncio
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from lsprotocol import types

from benchmarks.slips import SLIPS, plant
from compileloop_lsp import check_async
from compileloop_lsp.builds.git import Repository
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from tests.support import lsp

_TOTALS = re.compile(
    r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$", re.M
)


def maven(copy: Path) -> tuple[int, list]:
    run = subprocess.run([shutil.which("mvn"), "-B", "test"], cwd=copy, capture_output=True, text=True)
    return run.returncode, _TOTALS.findall(run.stdout)


def gradle(copy: Path) -> tuple[int, list]:
    run = subprocess.run([shutil.which("gradle"), "--no-daemon", "test"], cwd=copy, capture_output=True)
    suites = (ElementTree.parse(file).getroot() for file in copy.glob("**/test-results/test/*.xml"))
    return run.returncode, [[*map(s.get, ("tests", "failures", "errors", "skipped"))] for s in suites]


def plain_build(project: Path) -> tuple[str, int, int, int]:
    """In a copy of the whole repository, since a build may rewrite sources."""
    repository = Repository.around(project)
    top = [project, *project.parents][repository.depth if repository else 0]
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(top, Path(scratch, top.name), symlinks=True) / project.relative_to(top)
        status, rows = (maven if (copy / "pom.xml").exists() else gradle)(copy)
    totals = [sum(int(row[column]) for row in rows) for column in range(4)]
    failed = totals[1] + totals[2]
    return "FAILED" if status else "PASSED", totals[0] - failed - totals[3], failed, totals[3]


def errors_of(editor: lsp.FakeEditor) -> list[str]:
    return [
        f"{path}:{found.range.start.line + 1}: {found.message.splitlines()[0]}"
        for path, diagnostics in editor.diagnostics.items()
        for found in diagnostics
        if found.severity == types.DiagnosticSeverity.Error
    ]


async def in_the_editor(project: Path, slip: str, seed: int) -> None:
    chance = random.Random(seed)
    sources = sorted(
        file.relative_to(project).as_posix() for file in project.glob("**/src/main/java/**/*.java")
    )
    options = {"adjust": lsp.with_own_preview, "buildMode": "compile", "prepareRepairs": False}
    async with lsp.editor_on(project, **options) as editor:
        await lsp.until(lambda: any(s.message.startswith(("Maven", "Gradle")) for s in editor.statuses))
        print(f"After the first build: {editor.statuses[-1].message}; errors: {errors_of(editor)}")

        # Only the warm compiler looks at unsaved edits. A marker error shows that it has answered.
        for path in sources:
            editor.type(path, editor.text(path) + "\n// edited\n")
        marked, original = sources[0], editor.text(sources[0])
        editor.type(marked, original + "class Marker { Absent absent; }\n")
        await lsp.until(lambda: errors_of(editor))
        print(f"With {len(sources)} files edited and one marker error: {errors_of(editor)}")
        editor.type(marked, original)
        await lsp.until(lambda: not errors_of(editor))
        for path in sources:
            editor.type(path, editor.text(path).removesuffix("\n// edited\n"))

        for path in chance.sample(sources, len(sources)):
            original = editor.text(path)
            if planted := plant(slip, original, chance):
                break
        editor.type(path, planted[0])
        await lsp.until(lambda: any(error.startswith(path) for error in errors_of(editor)))
        print(f"Planted {slip}: {errors_of(editor)[0]}")
        started, told = time.monotonic(), len(editor.messages)
        severities = [found.severity for found in editor.diagnostics[path]]
        await editor.click(path, index=severities.index(types.DiagnosticSeverity.Error))
        await lsp.until(lambda: editor.messages[told:] or any(o.state == "ready" for o in editor.offers))
        for offer in (offer for offer in editor.offers if offer.state == "ready"):
            restored = [spellings(file.after) for file in offer.files] == [spellings(original)]
            print(
                f"{offer.verdict} in {time.monotonic() - started:.0f} s, restored: {restored}. {offer.evidence}"
            )
        print(*editor.messages, sep="\n")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--slip", choices=SLIPS, default="missing-semicolon")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=["plain", "test", "editor"], action="append")
    arguments = parser.parse_args()
    project, parts = arguments.project.resolve(), arguments.only or ["plain", "test", "editor"]
    lsp.PATIENCE = 900
    if "plain" in parts:
        print("Plain build: {}, {} passed, {} failed, {} skipped".format(*plain_build(project)))
    if "test" in parts:
        result = await check_async(project, timeout=lsp.PATIENCE)
        tests = result.tests
        print(
            f"CompileLoop: {result.outcome}, {tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped"
        )
        errors = [problem.message for problem in result.problems if problem.severity == "error"]
        print(f"Errors: {errors}; unrecognised lines: {result.unrecognised}; {result.message}")
    if "editor" in parts:
        await in_the_editor(project, arguments.slip, arguments.seed)


if __name__ == "__main__":
    asyncio.run(main())
