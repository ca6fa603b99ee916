"""The worker that stays, under each test framework."""

from contextlib import aclosing

import pytest

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import TestStatus
from compileloop_lsp.core.suite import Began, Ran
from compileloop_lsp.engine.api import open_project
from tests.support import maven
from tests.support.maven import MAIN, WRONG_SUM, dependency

pytestmark = pytest.mark.slow

TEST = """\
package demo;

import %s.*;

public class CalcTest {
    static final boolean IN_WORKER = System.getProperty("compileloop.variant") != null;
    static final int SIX = Calc.twice(3);
    static final int[] SET_UP = {0};

    @BeforeClass public %s void once() { SET_UP[0]++; }
    @Test public void adds() { assert Calc.add(2, 3) == 5 : "no sum"; }
    @Test public void isSetUpOnce() { assert SET_UP[0] == 1; }
    @Test public void exits() { if (IN_WORKER) System.exit(0); }
    @Test public void sleeps() throws Exception { if (IN_WORKER) Thread.sleep(999_999); }
}
"""
FRAMEWORKS = {
    "JUnit 4": (TEST % ("org.junit", "static"), dependency("junit", "junit", "4.13.2", "test")),
    "TestNG": (TEST % ("org.testng.annotations", ""), dependency("org.testng", "testng", "7.10.2", "test")),
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_results_lines_and_cancelling(tmp_path, framework):
    test, library = FRAMEWORKS[framework]
    async with aclosing(
        open_project(maven.project(tmp_path, WRONG_SUM, test, dependencies=library))
    ) as project:
        tools, snapshot = project.tools, await project.snapshot()
        await project.describe(snapshot)
        tests = {each.test.name: each.test for each in tools.finder.declared(snapshot, project.layout)}

        def run(*names):
            return aclosing(tools.on_save.run(snapshot, project.layout, [tests[name] for name in names]))

        async with run("sleeps") as events:
            assert [await anext(events), await anext(events)] == [Began((tests["sleeps"],))] * 2
        async with run("adds", "isSetUpOnce") as events:
            results = {event.test.name: event async for event in events if isinstance(event, Ran)}
        assert {name: ran.status for name, ran in results.items()} == {
            "adds": "failed",
            "isSetUpOnce": "passed",
        }
        assert results["adds"].failures[0].message == "no sum"
        assert (results["adds"].lines[MAIN], results["isSetUpOnce"].shared[MAIN]) == ({4}, {8})
        async with run("exits") as events:
            assert [event async for event in events][-1] == Ran(tests["exits"], None)
        if framework == "JUnit 4":
            report = await tools.check_only(snapshot, [tests["exits"], tests["adds"]], Tests.QUICK)
            assert report.tests == {tests["exits"]: "passed", tests["adds"]: "failed"}


LEAVES_STATE = """\
package demo;

import static org.junit.jupiter.api.Assertions.*;
import java.lang.management.ManagementFactory;
import java.security.Security;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

class CalcTest {
    @Test void registers() throws Exception {
        var timer = new javax.management.timer.Timer();
        ManagementFactory.getPlatformMBeanServer().registerMBean(timer, new ObjectName("a:b=c"));
    }
    @Test void findsNothingLeft() {
        assertNull(Security.getProperty("left"));
        Security.setProperty("left", "over");
    }
    @Test void mocks() {
        if (Calc.add(2, 3) != 5) Thread.currentThread().interrupt();
        org.mockito.Mockito.mock(Runnable.class).run();
    }
    @Test void writes() throws Exception { new java.io.FileWriter(System.getProperty("outside")).close(); }
    @Test void loads() throws Exception { Test.class.getClassLoader().loadClass("demo.Calc"); }
    @Test void adds() { assertEquals(5, Calc.add(2, 3)); }
}
"""


async def test_what_earlier_runs_left_in_the_jvm_fails_no_test(tmp_path):
    outside = tmp_path / "outside.txt"
    root = maven.project(
        tmp_path / "app",
        test=LEAVES_STATE,
        dependencies=maven.JUNIT + dependency("org.mockito", "mockito-core", "5.14.2", "test"),
        surefire=f"<systemPropertyVariables><outside>{outside}</outside></systemPropertyVariables>",
    )
    async with aclosing(open_project(root)) as project:
        tools, right = project.tools, await project.snapshot()
        wrong, layout = (
            right.with_texts({MAIN: WRONG_SUM}),
            (await tools.check(right, Tests.ALL, print)).layout,
        )
        outside.unlink()
        tests = {each.test.name: each.test for each in tools.finder.declared(right, layout)}

        async def told(name, snapshot=right):
            return [e async for e in tools.on_save.run(snapshot, layout, [tests[name]]) if isinstance(e, Ran)]

        async def statuses(name, snapshot=right):
            return [ran.status for ran in await told(name, snapshot)]

        # An interrupt while Mockito attaches its agent breaks it for the rest of the JVM's life.
        assert await statuses("mocks", wrong) == [None]
        assert set(await statuses("mocks")) == {"passed"}
        assert {*await statuses("registers"), *await statuses("registers")} == {"passed"}
        await statuses("findsNothingLeft")
        assert [ran.status for ran in await told("findsNothingLeft") if ran.is_last] == ["passed"]
        assert set(await statuses("findsNothingLeft")) == {"passed"}, "it has cried wolf once"

        assert [ran.is_unusual for ran in await told("loads")] == [True, True]
        names = [ran.failures[0].test.plain_name for ran in await told("adds", wrong)]
        assert names == ["adds"] * 3, "at once, and then from a new JVM"
        assert await statuses("adds", wrong) == ["failed"] * 2, "which is needed only once"
        if (await tools.protection()).is_complete:
            (ran,) = await told("writes")
            assert (ran.status, [effect.target for effect in ran.refused]) == (None, [str(outside)])


REMEMBERS = """\
package demo;

public class Calc {
    private static final java.util.Map<Integer, Integer> KNOWN = new java.util.HashMap<>();

    static int twice(int n) {
        if (n == 0) return 0;
        return KNOWN.computeIfAbsent(n, Calc::doubled);
    }
    static int doubled(int n) { return 2 * n; }
    static int add(int a, int b) { return a + b; }
}
"""
SHARE_A_RESULT = """\
package demo;

import org.junit.jupiter.api.Test;

class CalcTest {
    @Test void works() { Calc.add(Calc.twice(0), Calc.twice(3)); }
}
class LaterTest {
    @Test void reuses() { assert Calc.twice(3) == 6; }
}
"""


async def test_a_later_test_rests_on_what_was_remembered_and_on_no_more(tmp_path):
    async with aclosing(open_project(maven.project(tmp_path, REMEMBERS, SHARE_A_RESULT))) as project:
        snapshot = await project.snapshot()
        await project.describe(snapshot)
        works, reuses = project.tests.declared(snapshot)
        assert (await project.tests.run(snapshot, [works, reuses])).ran == [works, reuses]

        def affected(old, new):
            return project.tests.affected(snapshot.with_texts({MAIN: REMEMBERS.replace(old, new)}))

        assert affected("2 * n", "3 * n") == [works, reuses]
        assert affected("a + b", "a - b") == [works]


async def test_a_table_too_long_for_probes_leaves_the_other_lines_known(tmp_path):
    rows = "".join(f"String.valueOf({row}),\n" for row in range(3500))
    table = f"    static final String[] TABLE = {{\n{rows}}};\n}}\n"
    main = REMEMBERS.removesuffix("}\n") + table
    async with aclosing(open_project(maven.project(tmp_path, main, SHARE_A_RESULT))) as project:
        snapshot = await project.snapshot()
        await project.describe(snapshot)
        works, reuses = project.tests.declared(snapshot)
        assert not (await project.tests.run(snapshot, [works, reuses])).failed
        assert project.tests.affected(snapshot.with_texts({MAIN: main.replace("a + b", "a - b")})) == [works]


SPOILS_THE_NEXT = """\
package demo;

import org.junit.jupiter.api.Test;

class CalcTest {
    static boolean isSpoilt;
    @Test void spoils() { isSpoilt = true; }
}
class AnotherTest {
    @Test void needsToBeFirst() { assert !CalcTest.isSpoilt; }
}
"""


async def test_a_class_does_not_fail_for_what_another_left_in_the_same_run(tmp_path):
    async with aclosing(open_project(maven.project(tmp_path, test=SPOILS_THE_NEXT))) as project:
        snapshot = await project.snapshot()
        await project.describe(snapshot)
        tests = list(project.tests.declared(snapshot))
        events = project.tools.on_save.run(snapshot, project.layout, tests)
        told = [(ran.test.name, ran.status) async for ran in events if isinstance(ran, Ran) and ran.is_last]
        assert told == [("spoils", "passed"), ("needsToBeFirst", "passed")]


LOOKS_ON_DISK = """\
package demo;

import java.nio.file.*;
import org.junit.jupiter.api.Test;

class CalcTest {
    @Test void finds() throws Exception {
        Path own = Path.of(getClass().getResource("Calc.class").toURI());
        assert Files.size(own) > 0 && Files.exists(own.resolveSibling("Extra.class")) == Calc.HAS_EXTRA;
        Files.write(own, new byte[0]);
    }
}
"""


async def test_the_classes_on_disk_are_those_of_the_text_whatever_an_earlier_run_did(tmp_path):
    alone = "package demo;\npublic class Calc { static final boolean HAS_EXTRA = false; }\n"
    with_extra = alone.replace("false", "true") + "class Extra { }\n"
    async with aclosing(open_project(maven.project(tmp_path, with_extra, LOOKS_ON_DISK))) as project:
        snapshot = await project.snapshot()
        await project.describe(snapshot)
        (finds,) = project.tests.declared(snapshot)
        for text in (snapshot, snapshot, snapshot.with_texts({MAIN: alone})):
            assert (await project.tests.run(text, [finds])).results[finds].status is TestStatus.PASSED
