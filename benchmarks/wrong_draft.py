"""The time from a model's wrong draft to the request that tells it why, against M, a plain `mvn test`.

python -m benchmarks.wrong_draft

The model is scripted, and takes two seconds for its first reply, in which the test runner starts.
"""

import asyncio
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from compileloop_lsp import Reply, Request, repair

LIBRARY = Path(__file__).parents[1] / "tests" / "projects" / "library"
MEMBER = "src/main/java/org/shelfmark/model/Member.java"
RIGHT = "!day.isAfter(cardExpiry)"
# Each fails in another way than the one before, or the loop would stop for lack of progress.
WRONG = [
    "false",
    "day.isLate()",
    "true",
    "day.isBefore(cardExpiry.minusDays(1))",
    "day.isEarly()",
    "day.isAfter(cardExpiry)",
]


class Model:
    def __init__(self, source: str) -> None:
        self._drafts = [source.replace(RIGHT, new) for new in [*WRONG, RIGHT]]
        self._replied = 0.0
        self.waits: list[float] = []

    async def complete(self, request: Request) -> Reply:
        if self._replied:
            self.waits.append(time.monotonic() - self._replied)
        else:
            await asyncio.sleep(2)
        self._replied = time.monotonic()
        return Reply(f"```java\n{self._drafts.pop(0)}```")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(LIBRARY, Path(scratch, "library")))
        model = Model(source := (root / MEMBER).read_text("utf-8"))
        (root / MEMBER).write_text(source.replace(RIGHT, "day.isBefore(cardExpiry)"), "utf-8")
        result = repair(root, provider=model, builtin=False, attempts=len(WRONG) + 1)
        (root / MEMBER).write_text(source, "utf-8")
        started = time.monotonic()
        subprocess.run(
            [shutil.which("mvn"), "-q", "-B", "-o", "test"], cwd=root, check=True, capture_output=True
        )
        maven = time.monotonic() - started
    print(f"M is {maven:.1f} s. The repair ended as {result.status}.")
    for attempt, wait in zip(result.attempts, model.waits, strict=False):
        print(f"{wait:5.2f} s {wait / maven:5.2f} M  {attempt.status}: {attempt.reasons[0][-90:]}")
    print(f"Median {statistics.median(model.waits) / maven:.2f} M, longest {max(model.waits) / maven:.2f} M.")


if __name__ == "__main__":
    main()
