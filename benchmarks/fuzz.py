"""Feed damaged input to the parsers of diffs, replies, consoles and test reports, and list what goes wrong.

python -m benchmarks.fuzz --count 20000 --seed 1
"""

import argparse
import random
import re
import signal
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.builds.junit.results import TestResults
from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.models.replies.diff_format import patch_from_diff, read_diff_reply
from compileloop_lsp.models.replies.refusal import RefusedReplyError
from tests.builds.test_console_alone import LOGS, SOURCES
from tests.builds.test_parsers import REPORT
from tests.models.tasks import CART, FIX_DIFF, cart_task, diff_reply, placed
from tests.models.test_code_format import SAME_FIX
from tests.support.consoles import read_log
from tests.support.reports import LAYOUT

_ODDITIES = (
    *"\0\r\n\t \x0c\x1b\x85\u2028\ufeff\uffff\U0001f600é٣\"'\\/<>&@{}()[];:.,*`+-0",
    *("\r\n", "9" * 30, "../", "&#0;", "&#xD800;", "/*", '"""', "```", "\\u", "<![CDATA[", "<!DOCTYPE x>"),
)
_FAILURE = """<testsuite name="demo.CalcTest"><testcase name="adds" classname="demo.CalcTest">
<failure message="expected: &lt;5&gt; but was: &lt;-1&gt;" type="org.AssertionError">Expected: 5
 but: was 1
\tat demo.Calc.add(Calc.java:5)
\tat app//demo.CalcTest.adds(CalcTest.java:10)</failure></testcase></testsuite>"""
_NEW_FILE = (
    'diff --git "a/src/main/java/\\303\\251.java" "b/src/main/java/\\303\\251.java"\nnew file mode 100644\n'
)
_NEW_FILE += (
    '--- /dev/null\n+++ "b/src/main/java/\\303\\251.java"\n@@ -0,0 +1 @@\n+class E {}\n\\ No newline\n'
)
_SLOW_SECONDS = 3


def _diff(text: str, folder: Path) -> None:
    task = cart_task()
    with suppress(RefusedReplyError):
        patch = patch_from_diff(text, task)
        patch.apply(task.snapshot)
        written = {line[1:].rstrip("\r") for line in text.split("\n") if line.startswith("+")}
        for change in patch.files:
            lines = set(re.split(r"\r*\n", change.after.rstrip("\r")))
            assert lines <= {"", *written, *(change.before or "").split("\n")}, "a line from nowhere"
        readable_diff(patch)


def _json_reply(text: str, folder: Path) -> None:
    with suppress(RefusedReplyError):
        _diff(read_diff_reply(text).diff, folder)


def _code_reply(text: str, folder: Path) -> None:
    with suppress(RefusedReplyError):
        assert placed(text, cart_task()).get(CART, "unchanged").strip(), "the file was emptied"


def _console(text: str, folder: Path) -> None:
    with suppress(InfrastructureError):
        report = read_log(text.encode(), folder, sources=SOURCES)
        assert report.outcome == "FAILED"
        assert all(0 <= e.span.start <= e.span.end <= len(SOURCES[e.path]) for e in report.errors)


def stack_reader(folder: Path) -> StackReader:
    return StackReader(LAYOUT, Places(Snapshot.of(SOURCES), folder, folder))


def _test_report(text: str, folder: Path) -> None:
    (folder / "TEST-a.xml").write_bytes(text.encode())
    results = TestResults(stack_reader(folder))
    results.add_reports(folder, "m")
    assert all(p.span.end <= len(SOURCES[p.path]) for p in results.problems if p.path)
    assert len(results.statuses) <= text.count("<testcase")


PARSERS = {
    "diff": (_diff, [FIX_DIFF, _NEW_FILE + FIX_DIFF]),
    "json-reply": (_json_reply, [diff_reply(FIX_DIFF, assumptions=["cents"])]),
    "code-reply": (_code_reply, list(SAME_FIX.values())),
    "console": (_console, [log for log, _ in LOGS.values()]),
    "test-report": (_test_report, [REPORT.decode(), _FAILURE]),
}


def damaged(samples: list[str], seed: int, count: int, *, longest_run: int = 3) -> Iterator[str]:
    """Samples with parts dropped, replaced, borrowed from another or, now and then, repeated very often."""
    chance = random.Random(seed)
    for _ in range(count):
        text = chance.choice(samples)
        is_long = chance.random() < 0.05
        for step in range(chance.randint(1, 4)):
            other, at = chance.choice(samples), chance.randint(0, len(text))
            start, length = chance.randrange(len(other)), chance.choice([0, 1, 2, 8, 40])
            new = chance.choice(["", chance.choice(_ODDITIES), other[start : start + chance.randint(1, 60)]])
            if is_long and not step:
                new, length = new or text[at : at + chance.randint(1, 12)], 0
                new *= longest_run // max(len(new), 1)
            text = text[:at] + new + text[at + length :]
        yield text


def _too_slow(*_: object) -> None:
    raise TimeoutError(f"more than {_SLOW_SECONDS} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(PARSERS))
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments, faults = parser.parse_args(), set()
    signal.signal(signal.SIGVTALRM, _too_slow)  # counts our own processor time; not on Windows
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parsers:
            parse, samples = PARSERS[name]
            for text in damaged(samples, arguments.seed, arguments.count, longest_run=60_000):
                signal.setitimer(signal.ITIMER_VIRTUAL, _SLOW_SECONDS)
                try:
                    parse(text, Path(folder))
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    frame = [f for f in frames if "compileloop_lsp" in f.filename][-1:] or frames[-1:]
                    fault = (
                        f"{name}: {type(error).__name__} at {Path(frame[0].filename).name}:{frame[0].lineno}"
                    )
                    if fault not in faults:
                        faults.add(fault)
                        shortened = re.sub(r"(?s)(.{1,60}?)\1{50,}", r"«\1»", text)
                        print(f"{fault}: {error}\n  {shortened[:1500]!r}", flush=True)
                finally:
                    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{len(faults)} faults in {arguments.count} inputs for each of {', '.join(arguments.parsers)}")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
