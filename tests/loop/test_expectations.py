"""Updating expected values. The build here fails the first assertion that is still as it was."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.loop.expectations import Expectations
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import ProposerBudget
from compileloop_lsp.verdict.policy import Policy
from tests.support.reports import JAVA_READER, LAYOUT, report_of, results

TEST = "src/test/java/T.java"


class Build:
    def __init__(self, assertions):
        self.assertions = assertions

    async def check(self, snapshot, tests=None, progress=None):
        text, lines = snapshot.text(TEST), snapshot.lines(TEST)
        for code, expected, actual in self.assertions:
            if code in text:
                report = report_of(snapshot, results(t="failed"))
                span = lines.code_span(lines.line_of(text.index(code) + len(code) * ("\n ." in code)))
                return replace(
                    report, problems=(replace(report.errors[0], span=span, expected=expected, actual=actual),)
                )
        return report_of(snapshot, results(t="passed"))


async def update(*assertions, before=None, is_clicked=False):
    snapshot, build = (
        Snapshot.of({TEST: "".join(f"{code}\r\n" for code, _, _ in assertions)}),
        Build(assertions),
    )
    change = None if before is None else UserChange(Snapshot.of({TEST: before}), snapshot, LAYOUT)
    focus = (await build.check(snapshot)).errors[0] if is_clicked else None
    sources = [ProposerBudget(Expectations(build, focus), is_chosen=True)]
    loop = Loop(
        Goal(Policy(allow_test_changes=True), expectations_may_change=True),
        build,
        None,
        sources,
        lambda event: None,
        change=change,
        reader=JAVA_READER,
    )
    return await loop.run(await build.check(snapshot))


@pytest.mark.parametrize(
    ("code", "expected", "actual", "updated"),
    [
        (
            "assertEquals(2, Maths.twice(2)); // it's 2",
            "2",
            "-4",
            "assertEquals(-4, Maths.twice(2)); // it's 2",
        ),
        ('assertEquals(1_000L, f(), "1000");', "1000", "12", 'assertEquals(12L, f(), "1000");'),
        ('assertEquals("why",\n 1.5, f(), 0.01);', "1.5", "2.25", 'assertEquals("why",\n 2.25, f(), 0.01);'),
        ('assertEquals("a\\tb", f());', "a\tb", 'say "\\"\n', 'assertEquals("say \\"\\\\\\"\\n", f());'),
        (
            'assertEquals(new BigDecimal("1.50"), f());',
            "1.50",
            "2.00",
            'assertEquals(new BigDecimal("2.00"), f());',
        ),
        (
            'assertEquals(List.of("a", "b"), f());',
            "[a, b]",
            "[a, c d, e]",
            'assertEquals(List.of("a", "c d", "e"), f());',
        ),
        ('assertThat(f("a"))\n .isEqualTo("a");', '"a"', '"b"', 'assertThat(f("a"))\n .isEqualTo("b");'),
        ('assertEquals("a cat", f());', "a [cat]", "a [dog]", 'assertEquals("a dog", f());'),
        ("assertThat(f(3), is(3));", "3", "4", "assertThat(f(3), is(4));"),
        ('web.get("a").body()\n .isEqualTo("a");', "a", "b", 'web.get("a").body()\n .isEqualTo("b");'),
        (
            'mvc.run(get(3)).andExpect(path("n").value(3));',
            "3",
            "4",
            'mvc.run(get(3)).andExpect(path("n").value(4));',
        ),
        ('web.get("a").check();', "a", "b", None),
        ("assertEquals(limit, f(5));", "5", "6", None),
        ("assertEquals(2 + 3, f(5));", "5", "6", None),
        ("assertTrue(f(true));", "true", "false", None),
    ],
)
async def test_only_the_literal_that_is_expected_changes(code, expected, actual, updated):
    repair = await update((code, expected, actual))
    assert (repair.solution and repair.solution.patch.changes[0].after) == (updated and f"{updated}\r\n")


async def test_each_assertion_of_a_test_is_updated_and_shown_before_and_after():
    repair = await update(("assertEquals(1, a());", "1", "2"), ("assertEquals(3, b());", "3", "40"))
    assert (repair.status, repair.differences) == ("VERIFIED_CANDIDATE", ())
    assert repair.solution.steps[0].notes == (
        "T.java:1 expected `1`, and now expects `2`.",
        "T.java:2 expected `3`, and now expects `40`.",
    )


async def test_an_assertion_that_the_user_has_just_written_is_left_alone():
    repair = await update(("assertEquals(1, a());", "1", "2"), before="")
    assert repair.status == "NOT_FIXED"
    assert repair.explanation == "In `t`, `a()` gives `2`, not `1`."


async def test_one_that_the_user_points_at_is_updated_although_it_is_not_committed():
    repair = await update(("assertEquals(1, a());", "1", "2"), before="", is_clicked=True)
    assert repair.solution.patch.changes[0].after == "assertEquals(2, a());\r\n"


class TwoTests:
    """`a` fails through a change that is meant, and `b` through a slip."""

    async def check(self, snapshot, tests=None, progress=None):
        lines = snapshot.lines(TEST)
        states = {name: "failed" if f"(1, {name}" in lines.text else "passed" for name in "ab"}
        report = report_of(snapshot, results(**states))
        problems = (
            replace(error, span=lines.code_span("ab".index(error.test.name)), expected="1", actual="2")
            for error in report.errors
        )
        return replace(report, problems=tuple(problems))


async def test_a_click_on_one_failure_leaves_the_others_failing():
    build, text = TwoTests(), "assertEquals(1, a());\nassertEquals(1, b());\n"
    baseline = await build.check(Snapshot.of({TEST: text}))
    focus = baseline.errors[0]
    sources = [ProposerBudget(Expectations(build, focus), is_chosen=True)]
    goal = Goal(Policy(allow_test_changes=True), focus, expectations_may_change=True)
    loop = Loop(goal, build, None, sources, lambda event: None, reader=JAVA_READER)
    repair = await loop.run(baseline)
    assert repair.solution.patch.changes[0].after == text.replace("1, a", "2, a")
