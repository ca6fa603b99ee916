"""Somebody who types and clicks in the test editor, with a stopwatch."""

import asyncio
import itertools
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil

from tests.support.lsp import until

serial = itertools.count()


def unique(text):
    """Text that no earlier build or compilation has seen."""
    return f"{text}// {next(serial)}\n"


def is_maven(process):
    with suppress(psutil.Error):
        return any("maven.ext.class.path" in argument for argument in process.cmdline())
    return False


class Stopwatch:
    def __init__(self):
        self.seconds = defaultdict(list)

    @contextmanager
    def __call__(self, name):
        started = time.perf_counter()
        yield
        self.seconds[name].append(time.perf_counter() - started)

    def medians(self):
        return {name: statistics.median(values) for name, values in self.seconds.items()}


class User:
    """Edits one file, which is either `good` or what `broken()` gives."""

    def __init__(self, editor, path, good, broken):
        self.editor, self.path, self.good, self.broken = editor, path, good, broken

    def errors(self):
        return [found for found in self.editor.diagnostics.get(self.path, []) if found.severity == 1]

    async def built(self):
        while not (self.editor.statuses and "Maven" in self.editor.statuses[-1].message):
            await asyncio.sleep(0.05)

    async def slip(self):
        self.editor.type(self.path, self.broken())
        await until(self.errors)

    async def undo(self):
        self.editor.type(self.path, unique(self.good))
        await until(lambda: not self.errors())

    async def keystrokes(self, timed, name, count=15):
        for clock in [Stopwatch()] * 3 + [timed] * count:
            with clock(name):
                await self.slip()
            await self.undo()

    async def click(self, timed, name, *, then_wait=True):
        editor = self.editor
        editor.offers.clear()
        with timed(name):
            await editor.click(self.path)
            await until(lambda: any(offer.state == "ready" for offer in editor.offers))
        assert editor.offers[-1].verdict == "verified"
        await editor.run("compileloop.reject")
        await self.undo()
        if then_wait:
            await self.quiet()

    async def quiet(self):
        """Until no build has run for a while."""
        calm = 0
        while calm < 25:
            await asyncio.sleep(0.1)
            calm = 0 if any(map(is_maven, self.processes())) else calm + 1

    def processes(self):
        server = psutil.Process(self.editor.client._server.pid)
        return [server, *server.children(recursive=True)]

    def megabytes(self):
        total = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 1e6

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())
