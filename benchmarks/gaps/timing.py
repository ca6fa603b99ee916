"""Times a sample of commits: from green tests to gaps after a save, and a warm and a cold answer beside PIT."""

import asyncio
import math
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass

from benchmarks.gaps import plain
from benchmarks.ordinary_commits import git
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.live import LiveProject

_JAVA_SHARE = 4  # of the time, beside 1 for a Python project
_PIT_SHARE = 0.3  # of its project's time. If PIT is stopped, the ratios are lower bounds
_PAUSE_SECONDS = 3  # between two saves, in which a spare worker ends
_PATIENCE_SECONDS = 25
_TESTING = (jobs.READ_AT_ONCE, jobs.READ, jobs.TEST, jobs.GAPS)


@dataclass
class Save:
    to_green: float
    to_gaps: float  # infinite if they did not come


class WatchedFinder:
    """Notes when the gaps of each text were first known."""

    def __init__(self, finder):
        self._finder, self.ends = finder, {}

    async def find(self, snapshot, changed, *others):
        found = await self._finder.find(snapshot, changed, *others)
        if found.has_looked and changed:
            self.ends.setdefault(snapshot.id, time.perf_counter())
        return found


def run(cases, seconds):
    clones = {case.commit.clone: _JAVA_SHARE if case.commit.is_java else 1 for case in cases}
    end, waits = time.monotonic() + seconds, []
    for clone in sorted(clones, key=lambda clone: (-clones[clone], clone)):
        share = (end - time.monotonic()) * clones[clone] / sum(clones.values())
        waits += _time_project([case for case in cases if case.commit.clone == clone], share)
        del clones[clone]
    print("All:", _summary(waits))


def _time_project(cases, seconds):
    """A Java project's first commit is also the one for PIT."""
    first, end = cases[0], time.monotonic() + seconds
    folder = first.copy("plain")
    build = _seconds_of(lambda: plain.passes(folder, first.python))
    if first.commit.is_java:
        limit, command = _PIT_SHARE * seconds, plain.maven(*plain.pit_on(first.commit))
        pit = _seconds_of(lambda: plain.succeeds(command, folder, limit), limit)
        cold = _cold(first)
    saves = asyncio.run(_saves(cases, end))
    waits = [save.to_gaps - save.to_green for save in saves]
    print(f"{first.commit.clone.name}: M {build:.1f} s. {_summary(waits)}")
    if first.commit.is_java and saves:
        bound, warm = "at least " * (pit >= limit), saves[0].to_gaps
        print(
            f"  {first.commit}: PIT {bound}{pit:.1f} s; from the save {warm:.1f} s ({bound}{pit / warm:.1f}x);",
            f"cold {cold:.1f} s ({bound}{pit / cold:.1f}x)",
            flush=True,
        )
    return waits


def _cold(case):
    """A new process, in a folder of which the cache knows nothing."""
    folder = case.copy(f"cold-{time.time_ns()}")
    command = [sys.executable, "-m", "compileloop_lsp", "gaps", str(folder)]
    seconds = _seconds_of(lambda: subprocess.run(command, capture_output=True, check=False).returncode < 2)
    shutil.rmtree(folder)
    return seconds


async def _saves(cases, end):
    """One editor session. It goes to each commit's parent, and then all the commit's files are saved."""
    folder, saves = cases[0].copy(f"live-{time.time_ns()}"), []
    git(folder, "add", "--all", "--", ".", ":!pom.xml")
    _go_to(folder, f"{cases[0].commit.id}^")
    project = open_project(folder, python=cases[0].python, test_gaps=True)
    project.gaps = finder = WatchedFinder(project.gaps)
    async with aclosing(LiveProject(project, Buffers(), lambda update: None)) as live:
        await live.scheduler.wait_for(jobs.START, jobs.BUILD, jobs.TEST_LATER, *_TESTING)
        for case in cases:
            if saves and time.monotonic() > end:
                break
            _go_to(folder, f"{case.commit.id}^")
            live.saved(by_the_user=True)
            await live.scheduler.wait_for(*_TESTING)
            await asyncio.sleep(_PAUSE_SECONDS)
            _go_to(folder, case.commit.id, head=f"{case.commit.id}^")
            saves.append(save := await _save(live, finder))
            print(f"  {case.commit}: green {save.to_green:.2f} s, gaps {save.to_gaps:.2f} s", flush=True)
    shutil.rmtree(folder)
    return saves


async def _save(live, finder):
    finder.ends.clear()
    started = time.perf_counter()
    live.saved(by_the_user=True)
    await live.scheduler.wait_for(jobs.READ_AT_ONCE, jobs.TEST)
    green = time.perf_counter()
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while live.disk.id not in finder.ends:
                await asyncio.sleep(0.02)
    return Save(green - started, finder.ends.get(live.disk.id, math.inf) - started)


def _go_to(folder, commit, head=None):
    """The build files stay, as they do while somebody edits code."""
    git(folder, "restore", "--source", commit, "--staged", "--worktree", "--", ".", ":!pom.xml", ":!*.toml")
    git(folder, "reset", "-q", "--soft", head or commit)


def _seconds_of(succeeds, limit=math.inf):
    started = time.perf_counter()
    has_succeeded = succeeds()
    seconds = time.perf_counter() - started
    assert has_succeeded or seconds >= limit, "A timed command failed."
    return seconds


def _summary(waits):
    slow = sorted(waits)[math.ceil(0.9 * len(waits)) - 1]
    median = statistics.median(waits)
    return f"Green tests to gaps, {len(waits)} saves: median {median:.2f} s, slowest tenth {slow:.2f} s"
