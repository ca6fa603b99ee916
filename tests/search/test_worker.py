"""The worker gives tests what Surefire would, and outlives whatever they do."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.report import Runaway
from compileloop_lsp.core.runner import Limit, Status, Test
from compileloop_lsp.search.baseline import WatchedRunner

pytestmark = pytest.mark.asyncio(loop_scope="session")

HOSTILE = """
    static int calls;
    static int count() { return ++calls; }
    static void spin() { synchronized (Calc.class) { for (;;) try { count(); } catch (Throwable t) {} } }
    static void exit() { System.exit(0); }
    static void halt() { Runtime.getRuntime().halt(0); }
    static void hoard() { var all = new ArrayList<long[]>(); while (true) all.add(new long[1 << 20]); }
    static int dive(int depth) { return dive(depth + 1) + 1; }
    static String shapes(int n, String s, long wide) {
        var out = new StringBuilder(n > 1
            ? "many"
            : "few");
        switch (n) { case 0: case 1: out.append('a'); case 2: out.append('b'); break; default: }
        switch (s) { case "x" -> out.append('x'); case "yy" -> out.append('y'); default -> {} }
        try { n += 1000; out.append(wide / (n - 1001)); } catch (ArithmeticException e) { out.append('!'); }
        finally { out.append('.'); }
        return out.toString();
    }
"""
TESTS = """
    @Test void first() { assertEquals(1, Calc.count()); assertNull(System.setProperty("leak", "x")); }
    @Test void spins() { Calc.spin(); }
    @Test void exits() { Calc.exit(); }
    @Test void halts() { Calc.halt(); }
    @Test void hoards() { Calc.hoard(); }
    @Test void dives() { Calc.dive(0); }
    @Test void sleeps() throws Exception { Thread.sleep(Long.MAX_VALUE); }
    @Test void ignoresInterrupts() { while (true) try { Thread.sleep(9999); } catch (Exception e) {} }
    @Test void assumes() { Assumptions.assumeTrue(false); }
    @Test void shapes() { assertEquals("fewaby!.", Calc.shapes(1, "yy", 4)); }
    @Test void surroundings() throws Exception {
        System.out.println("compileloop\\tdone");
        assertEquals("yes", System.getProperty("from.pom"));
        assertEquals("two words", System.getProperty("from.argline"));
        assertEquals("also", System.getenv("FROM_POM"));
        assertEquals('t', CalcTest.class.getResourceAsStream("/data.txt").read());
        assertTrue(new java.io.File("src/main/resources/data.txt").exists());
        assertNotNull(CalcTest.class.getResource("Calc.class"), "frameworks scan packages for classes");
        assertThrows(AssertionError.class, () -> { assert false; });
    }
    @RepeatedTest(3) void repeated() {}
    @Nested class Inner { @Test void inner() {} }
"""
RESOURCES = {"src/main/resources/data.txt": "main", "src/test/resources/data.txt": "test"}


async def run(runner, method, suite="demo.CalcTest", seconds=60):
    test = Test(suite, method)
    return (await WatchedRunner(runner).run({test: Limit(1_000_000, seconds)}, coverage=True))[test]


async def test_jupiter_tests_that_do_their_worst(lab):
    report = lab.report(HOSTILE, TESTS, ["hoards"], files=RESOURCES)
    report = replace(report, problems=(replace(report.errors[0], kind=Runaway.OUT_OF_MEMORY),))
    async with lab.runners.open(report, lab.layout.modules[0].name) as runner:
        for method, status, failure in (
            ("surroundings", Status.PASSED, ""),
            ("first", Status.PASSED, ""),
            ("spins", Status.ENDLESS, ""),
            ("exits", Status.EXITED, ""),
            ("hoards", Status.FAILED, "OutOfMemoryError"),
            ("dives", Status.FAILED, "StackOverflowError"),
            ("assumes", Status.SKIPPED, ""),
            ("first", Status.PASSED, ""),  # neither the static field nor the property is left over
            ("halts", Status.EXITED, ""),
            ("shapes", Status.PASSED, ""),
        ):
            result = await run(runner, method)
            assert (method, result.status) == (method, status), result.failure
            assert failure in result.failure

        lines = report.snapshot.text("src/main/java/demo/Calc.java").splitlines()
        ran = [lines[number].strip() for _, number in result.counts]
        assert ': "few");' in ran
        assert '? "many"' not in ran
        assert (await run(runner, "repeated")).invocations == 3
        assert (await run(runner, "inner", "demo.CalcTest$Inner")).passed
        assert (await run(runner, "sleeps", seconds=0.01)).status is Status.ENDLESS
        assert (await run(runner, "ignoresInterrupts", seconds=0.01)).status is Status.ENDLESS
        assert (await run(runner, "first")).passed

        runner._jvm._process._process.kill()
        assert (await run(runner, "first")).passed, "a kill from outside is not the test's doing"


async def test_junit4_with_parameters_and_a_timeout(lab):
    lab = lab.with_only_junit4()
    tests = """
        @Test(timeout = 600000) public void spins() { Calc.spin(); }
        @Test public void counts() { Assert.assertEquals(1, Calc.count()); }
        @RunWith(Parameterized.class) public static class Table {
            @Parameterized.Parameters public static Object[] rows() { return new Object[] {1, 2, 4}; }
            @Parameterized.Parameter public int row;
            @Test public void counts() { Assert.assertEquals(row, Calc.count()); }
        }
    """
    imports = "import org.junit.*; import org.junit.runner.*; import org.junit.runners.*;"
    async with lab.runners.open(
        lab.report(HOSTILE, tests, imports=imports), lab.layout.modules[0].name
    ) as runner:
        assert (await run(runner, "spins")).status is Status.ENDLESS
        assert (await run(runner, "counts")).passed
        table = await run(runner, "counts", "demo.CalcTest$Table")
        assert (table.invocations, table.failure) == (2, "java.lang.AssertionError: expected:<4> but was:<3>")


async def test_the_heap_is_lifted_for_tests_that_need_more(lab):
    report = lab.report("", "@Test void big() { assertEquals(200 << 20, new byte[200 << 20].length); }")
    async with replace(lab.runners, _need_memory=set()).open(report, lab.layout.modules[0].name) as runner:
        assert (await run(runner, "big")).passed
