"""Times a warm `check` over MCP, each after an edit, against M: `mvn test` of the same project from empty outputs.

python -m benchmarks.mcp_check
"""

import asyncio
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.maven import EXAMPLES
from tests.verify.test_agents import call, client_of


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(EXAMPLES / "passing-java-project", Path(scratch, "project"))
        builds, checks = [], []
        for _ in range(3):
            shutil.rmtree(root / "target", ignore_errors=True)
            started = time.monotonic()
            subprocess.run(
                [shutil.which("mvn"), "-B", "-q", "test"], cwd=root, check=True, capture_output=True
            )
            builds.append(time.monotonic() - started)
        file = next(root.rglob("Cart.java"))
        head = file.read_text().rstrip().removesuffix("}")
        async with client_of(root) as client:
            await call(client, "check")
            for turn in range(12):
                file.write_text(f"{head} int added{turn} = {'missing' if turn % 2 else turn}; }}")
                started = time.monotonic()
                answer = await call(client, "check")
                checks.append(time.monotonic() - started)
                assert answer["status"] == ("FAILED" if turn % 2 else "NO_ERRORS"), answer
    m, check = statistics.median(builds), statistics.median(checks)
    print(f"M {m:.2f} s; warm check {check:.3f} s ({check / m:.3f} M), slowest {max(checks):.3f} s")


if __name__ == "__main__":
    asyncio.run(main())
