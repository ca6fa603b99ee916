"""Whole searches, on reports such as Maven gives."""

from dataclasses import replace

import pytest

from compileloop_lsp.core import report as reports
from compileloop_lsp.core.errors import Unrepairable
from tests.safety.scenarios import switch_off_the_second_line
from tests.support.maven import MAIN

pytestmark = pytest.mark.asyncio(loop_scope="session")

TWO_BUGS = """
    static int area(int width, int height) {
        return width + height;
    }
    static boolean isAdult(int age) {
        return age > 18;
    }
"""
TWO_TESTS = """
    @Test void area() { assertEquals(12, Calc.area(3, 4)); }
    @Test void square() { assertEquals(4, Calc.area(2, 2)); }
    @Test void adult() { assertTrue(Calc.isAdult(18)); assertFalse(Calc.isAdult(17)); }
"""


def text_at(report, location):
    return report.snapshot.text(location.path)[location.span.start : location.span.end]


class BuildsAgain:
    def __init__(self, report):
        self.report = report

    async def check(self, snapshot, tests, progress):
        return self.report


async def test_independent_bugs_are_located_and_fixed_one_by_one(lab):
    failed, proposer = lab.report(TWO_BUGS, TWO_TESTS, ["area", "adult"]), lab.proposer()
    located = await proposer.locate(failed, None)
    suspects = [
        [text_at(failed, place) for place in error.related if place.suspect] for error in located.errors
    ]
    assert suspects == [["return width + height;"], ["return age > 18;"]]
    assert located.errors[0].related[0].values == ("width = 3", "height = 4")

    steps = []
    (first,) = await lab.propose(failed, proposer, progress=steps.append)
    assert first.summary == "Replace `width + height` with `width * height` (Calc.java:8)."
    assert any(step.startswith("Searching") for step in steps)

    failed = lab.report(TWO_BUGS.replace("width + height", "width * height"), TWO_TESTS, ["adult"])
    best, *rivals = await lab.propose(failed, proposer)
    assert "age >= 18" in best.patch.changes[0].after
    assert best.summary.endswith("both sides are equal, and the failing test has that case.")
    assert not any("age > 17" in rival.patch.changes[0].after for rival in rivals)
    assert [each.confidence.is_guess for each in (best, *rivals)] == [False, *[True for _ in rivals]]

    steps.clear()
    assert await lab.propose(failed, proposer, progress=steps.append) == [best, *rivals]
    assert not steps  # "Try another" does not search again


async def test_a_guard_throws_what_the_test_expects_and_values_of_any_type_are_seen(lab):
    main = """static long cut(long n, int[] xs, List<String> names, Object plain) {
        return n + xs[0] + names.size() + plain.hashCode();
    }"""
    tests = """@Test void refuses() {
        assertThrows(IllegalStateException.class, () -> Calc.cut(-2, new int[] {7}, List.of("a"), new Object()));
    }
    @Test void takes() { assertEquals(9, Calc.cut(1, new int[] {7}, List.of("a"), "")); }"""
    failed, proposer = lab.report(main, tests, ["refuses"]), lab.proposer()
    message = "Expected java.lang.IllegalStateException to be thrown, but nothing was thrown."
    failed = replace(failed, problems=(replace(failed.errors[0], message=message),))
    located = await proposer.locate(failed, None)
    assert located.errors[0].related[0].values[:4] == ("n = -2", "xs = [7]", "xs[0] = 7", "names.size() = 1")
    best, *_ = await lab.propose(failed, proposer)
    assert best.summary == "Throw `IllegalStateException` if `n < 0` (Calc.java:7)."


async def test_a_hang_is_fixed(lab):
    main = """
        static int digits(int n) {
            int count = 1;
            while (n >= 10) {
                count /= 10;
                count++;
            }
            return count;
        }
    """
    tests = """
        @Test void hangs() { assertEquals(3, Calc.digits(345)); }
        @Test void neverReached() { assertEquals(1, Calc.digits(7)); }
    """
    failed = lab.report(main, tests, ["hangs"])
    hung = replace(
        failed,
        problems=(replace(failed.errors[0], kind=reports.Runaway.HANG),),
        outcome=reports.Outcome.TIMED_OUT,
        tests={failed.errors[0].test: reports.TestStatus.FAILED},
    )
    assert "n /= 10;" in (await lab.propose(hung))[0].patch.changes[0].after


async def test_an_edit_to_what_an_initialiser_calls_must_suit_every_test_of_the_class(lab):
    main = """
        enum Size {
            SMALL(10);
            final int grams;
            Size(int grams) {
                this.grams = grams;
            }
            int grams() { return grams; }
        }
        static int packed() {
            return Size.SMALL.grams() + 1;
        }
    """
    tests = """
        @Test void packed() { assertEquals(12, Calc.packed()); }
        @Test void bare() { assertEquals(10, Calc.Size.SMALL.grams()); }
    """
    found = [
        candidate.patch.changes[0].after
        for candidate in await lab.propose(lab.report(main, tests, ["packed"]))
    ]
    assert found and all("this.grams = grams;" in text and "SMALL(10)" in text for text in found)


async def test_long_tests_are_left_to_the_build(lab):
    main = """
        static long sum(long n) {
            long total = 0;
            for (long i = 1; i < n; i++) {
                total += i;
            }
            return total;
        }
    """
    tests = """
        @Test void huge() { assertEquals(1, Calc.sum(1_000_000_000_000L) % 2); }
        @Test void small() { assertEquals(6, Calc.sum(3)); }
        @Test void passes() { assertNotEquals(0, Calc.sum(1_000_000_000_000L)); }
    """
    found = await lab.propose(lab.report(main, tests, ["huge", "small"]))
    assert "i <= n" in found[0].patch.changes[0].after


async def test_a_recent_edit_to_a_constant_is_taken_back(lab):
    main = "static final int RATE = 37;\nstatic int fee(int days) {\n    return days * RATE;\n}"
    tests = "@Test void fee() { assertEquals(50, Calc.fee(2)); }"
    previous = lab.report(main.replace("37", "25"), tests).snapshot
    best, *_ = await lab.propose(lab.report(main, tests, ["fee"]), previous=previous)
    assert best.patch.changes[0].after == previous.text(MAIN)


async def test_a_failure_that_comes_and_goes_is_flaky(lab, monkeypatch):
    switch_off_the_second_line(monkeypatch)
    tests = """
        @Test void toggles() throws Exception {
            var marker = new java.io.File("marker");
            assertTrue(marker.delete() || !marker.createNewFile());
        }
    """
    with pytest.raises(Unrepairable, match="toggles is flaky"):
        await lab.propose(lab.report("", tests, ["toggles"]))


async def test_only_maven_can_tell_a_flaky_test_from_one_that_the_worker_does_not_reproduce(lab):
    tests = "@Test void passesHere() {}"
    failed, notes = lab.report("", tests, ["passesHere"]), []
    assert await lab.propose(failed, lab.proposer(BuildsAgain(failed)), note=notes.append) == []
    assert "fails in the build, but not when it runs by itself" in notes[0]
    with pytest.raises(Unrepairable, match="flaky"):
        await lab.propose(failed, lab.proposer(BuildsAgain(lab.report("", tests))))


async def test_it_is_skipped_when_passing_tests_fail_in_the_worker(lab):
    tests = "@Test void broken() { fail(); }\n@Test void needsTheBuild() { fail(); }"
    notes = []
    assert await lab.propose(lab.report("", tests, ["broken"]), note=notes.append) == []
    assert "needsTheBuild passes in Maven but not outside it" in notes[0]
