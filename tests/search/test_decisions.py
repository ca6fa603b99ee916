"""The search's decisions. The code is one line, and a table says what each test does under each text of it."""

from collections import Counter
from contextlib import nullcontext

import pytest

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.effects import Action, Effect, Protection
from compileloop_lsp.core.errors import Unrepairable
from compileloop_lsp.core.runner import Limit, Result, RunLimits, Status, Test
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.search.effects import JAVA_EFFECTS
from compileloop_lsp.search.edits import Change, Site, Variant
from compileloop_lsp.search.proposer import SearchProposer
from compileloop_lsp.search.study import Studies
from tests.support.reports import report_of, results

PATH, TESTS = "src/main/java/A.java", "src/test/java/T.java"
CODE = "class A { int f() {\nreturn old;\n} }\n"
OLD = Span(CODE.index("old"), CODE.index(";"))
DELETION = Effect(Action.DELETE, "/thesis")


class Table:
    """A runner, edits, a machine and a build in one.

    Each row has a letter for the tests a, b and c: Passes, Fails, is Endless, takes Long to pass, Deletes and passes.
    A list of rows is gone through, run after run.
    """

    limits = RunLimits(*[Limit(100, 1)] * 5, patient=Limit(10**6, 1), last_resort=Limit(10**6, 1))
    imitates_the_build, style = True, ()

    def __init__(self, old, build=None, weights=None, tests="", confined=True, **rows):
        self.rows, self.weights, self.confined = {"old": old, **rows}, weights or {}, confined
        self.runs, self._effects, self.notes = Counter(), [], []
        statuses = {
            name: "passed" if mark == "P" else "failed"
            for name, mark in zip("abc", build or old, strict=False)
        }
        self.report = self.again = report_of(Snapshot.of({PATH: CODE, TESTS: tests}), results(**statuses))
        self.search = SearchProposer(
            Studies(JAVA_EFFECTS, lambda *_: nullcontext(self), self), lambda _: self, self, 600
        )

    async def offers(self, test=0, **task):
        task = Task(self.report, self.report.errors[test], note=self.notes.append, **task)
        return [c.patch.changes[0].after.split()[7].rstrip(";") async for c in self.search.propose(task)]

    def test_of(self, name):
        return Test("T", name.name, TESTS, name.name)

    async def tests(self):
        return []

    async def run(self, tests, overlay, *, coverage, fail_fast):
        text = overlay or "old"
        for test, limit in tests.items():
            rows = [self.rows[text]] if isinstance(self.rows[text], str) else self.rows[text]
            mark = rows[self.runs[text, test.name] % len(rows)]["abc".index(test.name)]
            self.runs[text, test.name] += 1
            self._effects += [DELETION] * (mark == "D")
            is_endless = mark == "E" or (mark == "L" and limit.steps < 10**6)
            status = Status.ENDLESS if is_endless else Status.FAILED if mark == "F" else Status.PASSED
            yield test, Result(status, steps=1, counts={(PATH, 1): 1})
            if fail_fast and status is not Status.PASSED:
                return

    def effects(self):
        effects, self._effects = self._effects, []
        return effects

    async def sites(self, path, scores):
        changes = [
            Change(OLD, text, self.weights.get(text, 1), waits=text == "formula")
            for text in self.rows
            if text not in ("old", "undone")
        ]
        return [Site(1, scores[1], lambda: changes)]

    async def variants(self, mutations):
        for mutation in mutations:
            yield Variant(mutation, mutation.whole_text.split()[7].rstrip(";"), lambda line: line, True)

    async def probe(self, path, lines):
        return None

    async def protection(self):
        return Protection.SUPERVISED if self.confined else Protection.UNAVAILABLE

    async def check(self, snapshot, tests, progress):
        return self.again


async def test_an_edit_must_fix_the_target_and_break_nothing():
    table = Table("FP", useless="FP", breaks="PF", right="PP")
    assert await table.offers() == ["right"]
    assert table.runs["useless", "b"] == 0
    assert table.notes == ["The search tried 3 edits in 0 s, and 1 passed."]


async def test_a_formula_is_tried_only_on_a_line_that_can_make_the_test_pass():
    assert await Table("FP", useless="FP", formula="PP").offers() == []
    assert await Table("FP", breaks="PF", formula="PP").offers() == ["formula"]


async def test_a_range_check_that_no_value_can_change_is_not_tried():
    table = Table("FP", **{"n>0||n<9": "PP", "n>0&&n<9": "PP"})
    assert await table.offers() == ["n>0&&n<9"]
    assert not table.runs["n>0||n<9", "a"]


async def test_the_test_that_rejects_most_runs_first():
    table = Table("FPP", one="PPF", two="PPF")
    assert await table.offers() == []
    assert (table.runs["one", "b"], table.runs["two", "b"]) == (1, 0)


async def test_rivals_come_by_likelihood_and_far_less_likely_edits_are_not_tried():
    table = Table(
        "FP", weights={"first": 1.5, "second": 0.6, "remote": 0.05}, second="PP", first="PP", remote="PP"
    )
    assert await table.offers() == ["first", "second"]
    assert table.runs["remote", "a"] == 0


async def test_an_edit_that_fixes_all_it_affects_beats_a_likelier_one_that_does_not():
    assert await Table("FF", weights={"whole": 0.1}, part="PF", whole="PP").offers() == ["whole", "part"]
    assert await Table("FF", part="PF").offers() == ["part"]


async def test_an_edit_that_runs_long_gets_patience_only_if_it_fixes_a_smaller_test():
    assert await Table("FF", slow="LP", hopeless="LF").offers() == ["slow"]


async def test_a_long_failing_test_gives_way_to_a_shorter_one():
    table = Table("EF", right="EP")
    assert await table.offers() == ["right"]
    assert table.runs["right", "a"] == 0


async def test_the_last_edit_is_taken_back():
    table = Table("F", undone="P")
    previous = table.report.snapshot.with_texts({PATH: CODE.replace("old", "undone")})
    assert await table.offers(previous=previous) == ["undone"]


async def test_a_search_that_runs_out_of_time_says_so_and_a_longer_limit_searches_again():
    table = Table("FP", first="PP", second="PP")
    variants = table.variants

    async def stalling(mutations):
        async for variant in variants(mutations):
            yield variant
            raise TimeoutError

    table.variants = stalling
    assert await table.offers() == ["first"]
    assert table.notes[0].endswith("gives it more time.")
    table.search.seconds, table.variants = 1200, variants
    assert await table.offers() == ["first", "second"]


async def test_a_stub_is_not_searched_and_is_called_unwritten():
    table, located = Table("F", true="P"), []
    stub = table.report.snapshot.with_texts({PATH: CODE.replace("old;", "false; // TODO")})
    table.report = report_of(stub, table.report.tests)
    assert await table.offers(located=located.append) == []
    assert located[0].related[0].reason == "`f` is not written yet"


async def test_an_edit_that_passes_only_sometimes_is_not_offered():
    assert await Table("F", lucky=["P", "P", "F"]).offers() == []


async def test_a_failure_that_comes_and_goes_is_flaky():
    with pytest.raises(Unrepairable, match="flaky"):
        await Table(["F", "F", "P"], build="F").offers()


async def test_only_the_build_can_tell_whether_a_test_that_passes_by_itself_is_flaky():
    table = Table("P", build="F")
    assert await table.offers() == []
    assert "fails in the build, but not when it runs by itself" in table.notes[0]
    table.again = Table("P").report
    with pytest.raises(Unrepairable, match="flaky"):
        await table.offers()


async def test_the_baseline_and_the_offers_are_remembered():
    table = Table("FP", right="PP")
    located = await table.search.locate(table.report)
    assert [place.label for place in located.errors[0].related] == ["The likeliest cause"]
    assert await table.offers() == ["right"]
    runs = table.runs.copy()
    assert (await table.offers(), table.runs, runs["old", "b"]) == (["right"], runs, 1)


async def test_the_same_lines_are_searched_again_only_on_a_click():
    table = Table("FF", other="FP")
    assert (await table.offers(0), await table.offers(1)) == ([], [])
    assert await table.offers(1, leave=(table.report.errors[0],)) == ["other"]


async def test_an_edit_with_a_new_effect_is_dropped_but_not_one_with_the_usual():
    table = Table("F", harmful="D")
    assert await table.offers() == []
    assert table.notes[0].endswith(
        "It dropped 1 that tried what the unchanged code does not: delete /thesis."
    )
    assert await Table("FD", build="FP", harmless="PD").offers() == ["harmless"]


@pytest.mark.parametrize("confined", [True, False])
async def test_tests_with_effects_run_only_when_confined(confined):
    tests = "class T { @Test void a() {} @Test void b() { Files.delete(p); } }"
    table = Table("FP", tests=tests, confined=confined, right="PP")
    assert await table.offers() == ["right"]
    assert (bool(table.runs["old", "b"]), "left out 1 test" in table.notes[0]) == (confined, not confined)


@pytest.mark.parametrize(("path", "offers"), [(TESTS, []), ("src/test/java/SlowIT.java", ["right"])])
async def test_only_the_tests_that_the_build_runs_keep_code_from_being_edited(path, offers):
    table = Table("F", right="P")
    tests = "class X { @Test void b() { Files.delete(at(new A().f())); } }"
    table.report = report_of(table.report.snapshot.with_texts({path: tests}), table.report.tests)
    assert await table.offers() == offers
    assert ("It left out 1 that might have reached files" in table.notes[0]) == (not offers)


async def test_a_runner_that_fails_passing_tests_is_not_trusted():
    table = Table("FF", build="FP", right="PF")
    assert await table.offers() == []
    assert table.notes == ["The search is skipped: T.b passes in Maven but not outside it (not run)."]
    table.imitates_the_build = False
    assert await table.offers() == ["right"]
