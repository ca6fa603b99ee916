"""A live project whose builds are looked up, so that scheduling and offers are tested in milliseconds.

In a source, `typo` is a type error and `(((` a syntax error. In any file, `bug` fails the one test.
"""

import asyncio
import re
from dataclasses import replace

from compileloop_lsp import Candidate, InfrastructureError, Patch
from compileloop_lsp.builds.service import BuildService
from compileloop_lsp.core.effects import Protection
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Problem, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Discovery, Ran
from compileloop_lsp.core.text import Span
from compileloop_lsp.engine import scheduler
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.events import Message, OfferChanged
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.stamps import stamps_of
from tests.support.reports import LAYOUT, report_of, results

A, B, TEST = "src/main/java/A.java", "src/main/java/B.java", "src/test/java/T.java"
_ENDLESS = (scheduler.WATCH, scheduler.WATCH_PARENTS, scheduler.SLEEP, scheduler.REST)
_JOBS = [job for job in vars(scheduler).values() if isinstance(job, scheduler.Job) and job not in _ENDLESS]


class NoWorker:
    is_cold = False

    async def discover(self, snapshot, layout, module):
        return Discovery(gap="there is no worker")

    async def run(self, snapshot, layout, tests):
        for test in tests:
            yield Ran(test, None)

    async def aclose(self):
        pass


class TableMachine(Machine):
    """Starts nothing. `confined_by` is what it claims to have."""

    confined_by = Protection.SUPERVISED

    def start(self, command):
        raise AssertionError(f"{command} was started")

    async def protection(self):
        return self.confined_by


class Table:
    """Stands in for a toolchain. `log` lists what it was asked to do."""

    source_suffix, language, screen_name, rejects_bom = ".java", Java(), "javac", False
    name, library_files, test_seconds = "rule", (), 0
    build_files, settings_key = ("pom.xml",), "table"

    def __init__(self, jar):
        self.disk = {A: "a\n", B: "b\n", TEST: "test\n", "README.md": "read\n"}
        self.jar = jar  # while it holds "typo", that word is a name like any other
        self.fixes = ["fixed"]
        self.stored = None
        self.tests_are_slow = False
        self.cannot_build = None
        self.log = []
        self.gate = asyncio.Event()  # a build waits while it is clear
        self.gate.set()
        self.running = 0
        self.finder, self.on_save = JavaTestFinder(), NoWorker()
        self.machine = TableMachine()
        self.protection = self.machine.protection

    def opened(self, root, *arguments):
        """Each project has a build service of its own."""
        self.builds = BuildService(root, self, self.machine)
        return self

    def lenient_settings(self, snapshot):
        return []

    def is_input(self, path):
        return path.endswith(".java")

    def read(self):
        if self.disk is None:
            raise InfrastructureError("The folder has gone.")
        return Snapshot.of(self.disk)

    async def uses(self, snapshot, layout, paths):
        return {}

    def stored_layout(self, snapshot):
        return self.stored

    def stored_stamps(self):
        return stamps_of([self.jar])

    async def describe(self, snapshot):
        self.log.append("describe")
        await self.gate.wait()
        return LAYOUT

    async def check(self, snapshot, tests, progress):
        if self.cannot_build:
            raise InfrastructureError(self.cannot_build)
        self.log.append(f"build {snapshot.text(A).strip()}")
        stamps, errors = stamps_of([self.jar]), self._errors(snapshot, LAYOUT)
        self.running += 1
        try:
            await self.gate.wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0.002)  # ending processes takes a moment
            self.log.append("cancelled")
            raise
        finally:
            self.running -= 1
        if errors:
            return report_of(snapshot, problems=errors, stamps=stamps)
        if tests is Tests.NONE:
            return report_of(snapshot, ran_tests=False, stamps=stamps)
        fails = any("bug" in snapshot.text(path) for path in snapshot.files)
        return report_of(snapshot, results(adds="failed" if fails else "passed"), stamps=stamps)

    async def check_only(self, snapshot, only, tests, progress):
        return report_of(snapshot, ran_tests=False)

    def remember(self, report):
        pass

    async def compile(self, snapshot, layout):
        return self._errors(snapshot, layout)

    async def compile_ahead(self, snapshot, layout, paths):
        errors = [error for error in self._errors(snapshot, layout) if error.path in paths]
        return report_of(snapshot, problems=errors, ran_tests=False) if errors else None

    async def locate(self, report, previous):
        self.log.append("locate")
        return replace(report) if report.outcome is Outcome.FAILED else report

    def limit_search(self, seconds):
        self.search_seconds = seconds

    def proposers(self, *, quick):
        return [self]

    async def propose(self, task):
        path = A if task.target.test else task.target.path
        for fix in self.fixes:
            text = re.sub("bug" if task.target.test else "typo", fix, task.snapshot.text(path), count=1)
            yield Candidate(Patch.from_texts(task.snapshot, {path: text}), f"Write {fix}")

    def missing_class(self, problem, snapshot, layout):
        return problem.path and "import" in snapshot.text(problem.path)

    async def remedy_for(self, problem, change):
        self.log.append("find library")

    def forget(self):
        self.log.append("forget")

    async def mend(self, task, patch):
        return patch

    async def warm_up(self):
        pass

    async def aclose(self):
        await self.builds.aclose()

    def _errors(self, snapshot, layout: Layout):
        types = layout.modules and "typo" not in self.jar.read_text()
        return tuple(
            Problem(Category.COMPILE, found[0], path, Span(*found.span()), module="m", stage=stage)
            for word, stage in [(r"\(\(\(", Stage.SYNTAX)] + [("typo", Stage.TYPES)] * bool(types)
            for path in snapshot.files
            for found in re.finditer(word, snapshot.text(path))
        )


class User:
    """Works on a live project, as a front end would let them."""

    def __init__(self, root, table):
        self.root, self.table = root, table
        self.buffers, self.live = Buffers(), None
        self.messages, self.offers, self.applied = [], [], []

    def open(self, **settings):
        project = Project(self.root, Settings(**{"prepare_repairs": False} | settings))
        self.live = LiveProject(project, self.buffers, self._hear)
        return self

    @property
    def offer(self):
        return self.live.repairs.offer

    @property
    def problems(self):
        return [(problem.path, problem.message) for problem in self.live.problems.values()]

    @property
    def builds(self):
        """Those since the last look."""
        seen, self.table.log = self.table.log, []
        return [line.removeprefix("build ") for line in seen if line.startswith(("build", "cancelled"))]

    def type(self, path, text):
        self.buffers.put(self.root / path, text)
        self.live.edited()
        return self

    def save(self, path, text):
        self.table.disk[path] = text
        self.live.saved()
        return self

    def click(self, **request):
        focus = next(iter(self.live.problems.values()))
        self.live.repairs.start(RepairRequest(self.live.current, focus, **request))
        return self

    def configure(self, **settings):
        return self.live.configure(self.live.project.settings.model_copy(update=settings))

    async def accept(self, offer=None):
        async def apply(offer):
            await asyncio.sleep(0)
            self.applied.append(offer.id)
            for change in offer.solution.patch.changes:
                self.type(change.path, change.after)
            return True

        return await self.live.repairs.accept(offer or self.offer, apply)

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.001)

    async def during_a_build(self):
        """Call it right after the action that starts one."""
        self.table.gate.clear()
        await self.until(lambda: self.table.running)

    def __await__(self):
        """Until nothing runs."""
        self.table.gate.set()
        return asyncio.wait_for(self.live.scheduler.wait_for(*_JOBS), 20).__await__()

    def _hear(self, update):
        if isinstance(update, Message) and update.level != "log":
            self.messages.append(update.text)
        elif isinstance(update, OfferChanged):
            self.offers.append((update.offer.state, update.offer.verdict))
