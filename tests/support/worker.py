"""A test worker and a build tool that look their answers up, for a `Table`."""

import asyncio
import re
from dataclasses import replace

from compileloop_lsp.core.effects import Action, Effect
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Problem, TestId, TestStatus
from compileloop_lsp.core.suite import Began, Discovery, Ran
from compileloop_lsp.core.text import Span
from compileloop_lsp.system.stamps import stamps_of
from tests.support.reports import report_of
from tests.support.table import TEST, A

CODE = """import java.util.List;
class A {
    static final int FEE = 1;
    int add() { return 1; }
    int halve() { return 2; }
}
"""
TESTS = """class T {
    @Test void adds() { add(); }
    @Test void halves() { halve(); }
}
"""
DATABASE = Effect(Action.CONNECT, "localhost:5432")
BUG = CODE.replace("return 1", "return bug")


class Worker:
    """A test runs its own line and those of the methods that it names, and fails if one of them says `bug`.

    One that says `connect` needs a database. `void` without `@Test` is a test that only the engine knows.
    """

    is_cold = False

    def __init__(self, table):
        self.table, self.ran, self.closed = table, [], 0
        self.wrong, self.sleeping, self.shared = set(), set(), {}
        self.gate, self.gap = asyncio.Event(), ""
        self.unusual = set()  # they fail in a way for which the worker may be to blame
        self.unselectable = set()  # by name, for the build tool
        self.connected = []  # what became of each unconfined run that used the database

    def result(self, snapshot, test):
        code, tests = (snapshot.text(path).splitlines() for path in (A, TEST))
        (own,) = (n for n, line in enumerate(tests) if f"void {test.name}(" in line)
        called = re.findall(r"\w+\(\)", tests[own])[1:]
        lines = {n for n, line in enumerate(code) if any(f"int {call}" in line for call in called)}
        fails = any("bug" in line for line in [tests[own], *(code[n] for n in lines)])
        return fails, {A: lines, TEST: {own}}

    def reaches_outside(self, snapshot, test):
        return bool(re.search(rf"void {test.name}\(.*connect", snapshot.text(TEST)))

    async def discover(self, snapshot, layout, module):
        return Discovery({} if self.gap else dict.fromkeys(built_tests(snapshot), TEST), self.gap)

    async def run(self, snapshot, layout, tests):
        for test in tests if "typo" not in snapshot.text(A) else ():
            self.ran.append(test.name)
            yield Began((test,))
            if self.reaches_outside(snapshot, test) and (await self.table.protection()).is_complete:
                yield Ran(test, None, refused=(DATABASE,))
                continue
            if test.name in self.sleeping:
                await self.gate.wait()
            fails, lines = self.result(snapshot, test)
            fails ^= test.name in self.wrong
            failures = (Problem(Category.TEST, "wrong", TEST, Span(0, 5), test=test),) * fails
            status = TestStatus.FAILED if fails else TestStatus.PASSED
            ran = Ran(test, status, 0.01, failures, {test.name: "1, 2"}, lines, self.shared, 0)
            yield replace(ran, is_unusual=test.name in self.unusual)

    async def aclose(self):
        self.closed += 1

    async def check(self, snapshot, tests, progress, only=None):
        stamps = stamps_of([self.table.jar])
        return replace(await self.built(snapshot, tests, only), stamps=stamps)

    async def built(self, snapshot, tests, only):
        table = self.table
        table.log.append("build" if only is None else f"build only {' '.join(test.name for test in only)}")
        if only is None:
            await table.gate.wait()
        if errors := await table.compile(snapshot, table.layout):
            return report_of(snapshot, problems=errors)
        if only is None and tests is not Tests.ALL and table.tests_are_slow:
            return report_of(snapshot, ran_tests=False)
        if tests is Tests.NONE:
            return report_of(snapshot, ran_tests=False)
        chosen = [
            test for test in built_tests(snapshot) if only is None or test in set(only) - self.unselectable
        ]
        outside = [test for test in chosen if self.reaches_outside(snapshot, test)]
        if outside and not snapshot.altered:
            await self.use_the_database()
        refused = outside if snapshot.altered else []
        failed = [test for test in chosen if test in refused or self.result(snapshot, test)[0]]
        statuses = {test: TestStatus.FAILED if test in failed else TestStatus.PASSED for test in chosen}
        return report_of(snapshot, statuses, refused=(DATABASE,) if refused else ())

    async def use_the_database(self):
        self.connected.append("killed")
        if "database" in self.sleeping:
            await self.gate.wait()
        self.connected[-1] = "cleaned up"


def built_tests(snapshot):
    names = re.findall(r"(?m)^    (?:@Test )?void (\w+)", snapshot.text(TEST))
    return [TestId("m", "T", name) for name in names]


def worker_for(table):
    table.disk |= {A: CODE, TEST: TESTS}
    table.on_save = worker = Worker(table)
    table.layout, table.check = report_of(None).layout, worker.check
    table.check_only = lambda snapshot, only, tests, progress: worker.check(snapshot, tests, progress, only)
    return worker


def states(user):
    return {test.declared.test.name: test.state for test in user.live.suite.tests}
