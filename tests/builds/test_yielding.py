"""Builds stand still for whoever comes first, and go on afterwards. The processes are real."""

import asyncio
import sys
from dataclasses import replace

import psutil
import pytest

from compileloop_lsp.builds.service import BuildService
from compileloop_lsp.core.effects import Confinement
from compileloop_lsp.core.protocols import Command, Tests
from compileloop_lsp.core.report import Outcome
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system import pausing
from compileloop_lsp.system.confinement import Allowances
from compileloop_lsp.system.host import HostExecutor
from tests.builds.support import ignore
from tests.support.reports import report_of, results
from tests.support.table import TableMachine

OWN, NEWER = Snapshot.of({"A.java": "a"}), Snapshot.of({"A.java": "newer"})
ALTERED = replace(NEWER, altered=True)
# Says its id and a port that it listens on, and ends on a line of input.
PROGRAM = """
import os, socket
server = socket.create_server(("127.0.0.1", 0))
print(os.getpid(), server.getsockname()[1], flush=True)
input()
"""


class Builder:
    """Each build is a process that waits for `finish`. `statuses` are those of the one test, build by build."""

    tests_are_slow = False

    def __init__(self, folder):
        self.folder, self.log, self.statuses, self.seconds = folder, [], [], 600
        self.started = asyncio.Queue()

    async def check(self, snapshot, tests, progress, kind="all"):
        limits = Confinement((), self.folder, is_build=True)
        line = (sys.executable, "-I", "-S", "-c", PROGRAM)
        command = Command(line, self.folder, service=True, confinement=limits)
        async with HostExecutor(allowances=Allowances(confine=False)).start(command) as child:
            pid, child.port = map(int, (await child.stdout.readline()).split())
            child.process, child.pause = psutil.Process(pid), pausing.current.get()
            self.log.append(kind)
            async with pausing.timeout(self.seconds):
                self.started.put_nowait(child)
                await child.wait()
        return report_of(snapshot, results(adds=self.statuses.pop(0) if self.statuses else "passed"))

    async def check_only(self, snapshot, only, tests, progress):
        return await self.check(snapshot, tests, progress, "some")

    def remember(self, report):
        pass

    async def next(self):
        return await asyncio.wait_for(self.started.get(), 60)


def finish(child):
    child.stdin.write(b"\n")


async def becomes(child, *, stopped):
    async with asyncio.timeout(60):
        while (child.process.status() == psutil.STATUS_STOPPED) != stopped:
            await asyncio.sleep(0.005)


@pytest.fixture
def builder(tmp_path):
    return Builder(tmp_path)


@pytest.fixture
def builds(tmp_path, builder):
    return BuildService(tmp_path, builder, TableMachine())


async def begun(builder, request):
    return asyncio.create_task(request), await builder.next()


@pytest.mark.parametrize("how", ["check", "check_unasked"])
async def test_a_build_stands_still_for_the_tests_of_another_service_and_goes_on(
    builds, builder, tmp_path, how
):
    build, child = await begun(builder, getattr(builds, how)(OWN, Tests.ALL, ignore))
    async with BuildService(tmp_path, builder, TableMachine()).turn():
        await becomes(child, stopped=True)
    finish(child)
    assert ((await build).outcome, builder.log) == (Outcome.PASSED, ["all"])


async def test_a_background_build_stands_still_for_an_asked_one(builds, builder):
    background, first = await begun(builder, builds.check_in_background(ALTERED, Tests.ALL, ignore))
    asked, second = await begun(builder, builds.check(OWN, Tests.ALL, ignore))
    await becomes(first, stopped=True)
    finish(second)
    await asked
    finish(first)
    await background
    assert builder.log == ["all", "all"]


async def test_a_background_build_goes_on_as_soon_as_the_foreground_waits_for_it(builds, builder):
    background, child = await begun(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    async with builds.foreground():
        await becomes(child, stopped=True)
        finish(child)
        assert await builds.check_unasked(OWN, Tests.ALL, ignore) is await background


async def test_the_next_save_does_not_wait_for_the_build_tool_to_give_up_its_tests(builds, builder):
    has_begun, may_end = asyncio.Event(), asyncio.Event()

    async def slow_to_cancel(*arguments):
        has_begun.set()
        try:
            await asyncio.Future()
        finally:
            await may_end.wait()

    builder.check_only = slow_to_cancel
    old = asyncio.create_task(builds.check_only_unasked(OWN, list(results(adds="passed"))))
    await has_begun.wait()
    old.cancel()
    await asyncio.wait([old], timeout=60)
    async with asyncio.timeout(60), builds.turn():
        assert old.cancelled() and builds.is_building
    may_end.set()
    await builds.aclose()
    assert not builds.is_building


async def test_the_time_limit_does_not_count_a_pause(builds, builder):
    build, child = await begun(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    (limit,) = child.pause.limits
    before = limit.when()
    async with builds.turn():
        assert limit.when() is None
        await asyncio.sleep(0.05)
    await becomes(child, stopped=False)
    assert limit.when() >= before + 0.04
    finish(child)
    await build


@pytest.mark.parametrize(
    ("statuses", "log", "outcome"),
    [
        (["failed", "failed"], ["all", "some"], Outcome.FAILED),
        (["failed", "passed", "passed"], ["all", "some", "all"], Outcome.PASSED),
    ],
)
async def test_a_failure_after_a_pause_counts_only_if_it_repeats(builds, builder, statuses, log, outcome):
    builder.statuses = statuses
    build, child = await begun(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    async with builds.turn():
        finish(child)
    for _ in log[1:]:
        finish(await builder.next())
    assert ((await build).outcome, builder.log) == (outcome, log)


async def test_a_background_build_that_holds_a_port_of_the_project_starts_over(builds, builder):
    files = dict(OWN.files)
    build, child = await begun(builder, builds.check_unasked(Snapshot(files), Tests.ALL, ignore))
    files.update(Snapshot.of({"application.properties": f"server.port={child.port}"}).files)
    async with builds.turn():
        await child.wait()
    finish(await builder.next())
    assert ((await build).outcome, builder.log) == (Outcome.PASSED, ["all", "all"])


async def test_a_build_that_may_use_a_database_never_stands_still_for_another_build(builds, builder):
    builds.is_agreed = lambda: True
    background, first = await begun(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    asked = asyncio.create_task(builds.check(NEWER, Tests.ALL, ignore))
    async with builds.turn():  # a confined worker reaches no database
        await becomes(first, stopped=True)
    await becomes(first, stopped=False)
    assert builder.log == ["all"]
    finish(first)
    await background
    finish(await builder.next())
    await asked


async def test_a_build_that_is_cancelled_while_it_stands_still_leaves_no_process(builds, builder):
    build, child = await begun(builder, builds.check_unasked(OWN, Tests.ALL, ignore))
    async with builds.turn():
        build.cancel()
        await asyncio.wait([build])
        assert child.status is not None


async def test_tests_in_the_background_learn_that_their_turn_is_wanted(builds):
    async with builds.turn(background=True):
        assert not builds.is_wanted
        asked = asyncio.create_task(builds.check_only(OWN, "CartTest"))
        async with asyncio.timeout(60):
            while not builds.is_wanted:
                await asyncio.sleep(0)
        asked.cancel()
        await asyncio.wait([asked])
