"""The measured times, in a file as they come, and their table."""

import json
import math
import statistics
import sys
import time
import traceback
from collections import defaultdict
from contextlib import contextmanager

TITLES = {
    "M": "The build tool's own run of all tests (M)",
    "one class": "The build tool's own run of one class",
    "prepared typo": "Click to an acceptable offer for a compile error, prepared",
    "typo": "The same, not prepared",
    "slip": "Click to an acceptable offer that takes back a slip",
    "new test": "Save to the result of a new test, during a background build",
    "mcp": "MCP `run_tests` after a one-line edit",
    "affected": "`test --affected` in a new process",
    "verified": "Click to Verified",
    "verified in a leaf": "The same in a leaf module",
    "verify": "`verify` after an earlier run",
    "verify in a leaf": "The same in a leaf module",
}
_FEWEST = 3


class Times:
    def __init__(self, file, most_seconds):
        self._file, self._started, self._most_seconds = file, time.monotonic(), most_seconds
        self._seconds, self._faults = defaultdict(list), []

    def add(self, name, seconds, said=""):
        """`seconds` is None if no answer came."""
        self._seconds[name].append(math.inf if seconds is None else seconds)
        self.note(measure=name, seconds=seconds and round(seconds, 3), said=said)

    def note(self, **facts):
        line = json.dumps({"at": round(time.monotonic() - self._started), **facts})
        print(line, file=sys.stderr, flush=True)
        print(line, file=self._file, flush=True)

    def until(self, share, things):
        """As many as begin before this share of the time has passed, and always a few."""
        for count, thing in enumerate(things, 1):
            yield thing
            if count >= _FEWEST and time.monotonic() - self._started > share * self._most_seconds:
                self.note(time_is_up_after=count)
                return

    @contextmanager
    def part(self, name):
        """A fault ends only this part."""
        try:
            yield
        except Exception as error:
            self._faults.append(f"{name}: {error!r:.200}")
            self.note(fault=name, said=traceback.format_exc())

    def table(self):
        """A wait that brought no answer counts as the longest."""
        m = min(self._seconds["M"], default=math.nan)
        rows = ["| Measure | Times | No answer | Median | In M | Slowest tenth | In M |", "|---" * 7 + "|"]
        for name, title in TITLES.items():
            if values := sorted(self._seconds[name]):
                cells = [title, len(values), values.count(math.inf)]
                for seconds in (statistics.median(values), values[math.ceil(0.9 * len(values)) - 1]):
                    cells += (
                        ["none", ""] if seconds == math.inf else [f"{seconds:.2f} s", f"{seconds / m:.3f}"]
                    )
                rows.append(f"| {' | '.join(map(str, cells))} |")
        return "\n".join([*rows, *(f"Broke off: {fault}" for fault in self._faults)])
