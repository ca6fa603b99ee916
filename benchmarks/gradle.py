"""From the click to the verified repair of the Gradle example, against `gradle clean test`, with warm daemons.

python -m benchmarks.gradle [ROUNDS]
"""

import asyncio
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from tests.support.maven import EXAMPLES


def ignore(_):
    pass


async def clicks(root, rounds):
    async with aclosing(open_project(root)) as project:
        built = await project.build(await project.snapshot(), Tests.ALL, ignore)
        source = root / built.errors[0].path
        for _ in range(rounds):
            source.write_bytes(source.read_bytes() + b"\n")  # so that no earlier build is reused
            snapshot = await project.snapshot()
            squiggles = await project.compile(snapshot, built)
            started = time.monotonic()
            _, result = await project.repair(RepairRequest(snapshot=snapshot, findings=squiggles), ignore)
            assert result.status == "VERIFIED_CANDIDATE", result
            yield time.monotonic() - started


def plain_builds(root, rounds):
    gradle = [shutil.which("gradle"), f"-Dorg.gradle.daemon.registry.base={root.parent / 'daemons'}"]
    try:
        for _ in range(rounds):
            started = time.monotonic()
            subprocess.run([*gradle, "clean", "test"], cwd=root, check=True, capture_output=True)
            yield time.monotonic() - started
    finally:
        subprocess.run([*gradle, "--stop"], cwd=root, capture_output=True)


async def main(rounds=3):
    with tempfile.TemporaryDirectory() as folder:
        broken = shutil.copytree(EXAMPLES / "gradle-project", Path(folder, "broken"))
        passing = shutil.copytree(broken, Path(folder, "passing"))
        shutil.copytree(EXAMPLES / "passing-java-project/src", passing / "src", dirs_exist_ok=True)
        ours = [seconds async for seconds in clicks(broken, rounds + 1)][1:]
        plain = list(plain_builds(passing, rounds + 1))[1:]
    print(f"click to verified repair: {statistics.median(ours):.1f} s")
    print(f"gradle clean test:        {statistics.median(plain):.1f} s (medians of {rounds})")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
