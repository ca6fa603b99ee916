from unittest.mock import Mock

import pytest

from compileloop_lsp.core import affected
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.core.warm_run import WarmRun
from compileloop_lsp.verdict import regression
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.kinds import Kind
from compileloop_lsp.verdict.regression import KnownTests
from compileloop_lsp.verdict.step import Step, of_build
from tests.support.reports import report_of, results

PATH = "src/main/java/A.java"
BEFORE = Snapshot.of({PATH: "one wrong three"})
PATCH = Patch.from_texts(BEFORE, {PATH: "one right three"})
AFTER = PATCH.apply(BEFORE)
ERROR = Problem(Category.COMPILE, "cannot find symbol", PATH, Span(4, 9), module="m")


def judge(before, after, patch, target, known, previous=None):
    return of_build(Step(before, patch, target, known, previous), after)


def verdict_on(tests_before, after):
    before = report_of(BEFORE, tests_before)
    return judge(before, after, PATCH, before.errors[0], KnownTests(tests_before))


@pytest.mark.parametrize(
    ("after", "kind", "status"),
    [
        ({"a": "passed", "b": "passed", "c": "passed"}, Kind.MET, "VERIFIED"),
        ({"a": "passed", "b": "passed", "c": "failed"}, Kind.PROGRESS, "PARTIAL"),
        ({"a": "failed", "b": "passed", "c": "passed"}, Kind.REJECTED, "BUILD_FAILED"),
        ({"a": "passed", "b": "failed", "c": "passed"}, Kind.REJECTED, "REGRESSED"),
        ({"a": "skipped", "b": "passed", "c": "passed"}, Kind.REJECTED, "REGRESSED"),
        ({"a": "passed", "b": "flaky", "c": "passed"}, Kind.REJECTED, "REGRESSED"),
        ({"a": "passed", "c": "passed"}, Kind.REJECTED, "REGRESSED"),
        ({"b": "passed", "c": "passed", "other": "passed"}, Kind.REJECTED, "REGRESSED"),
        ({}, Kind.REJECTED, "REGRESSED"),
    ],
)
def test_each_test_is_compared_with_its_earlier_result(after, kind, status):
    verdict = verdict_on(results(a="failed", b="passed", c="failed"), report_of(AFTER, results(**after)))
    assert (verdict.kind, verdict.status) == (kind, status)


@pytest.mark.parametrize(("after", "kind"), [({"a": "passed"}, Kind.MET), ({"a": "skipped"}, Kind.REJECTED)])
def test_a_failed_set_up_is_mended_only_by_tests_that_then_run(after, kind):
    assert (
        verdict_on({TestId("m", "T", ""): TestStatus.FAILED}, report_of(AFTER, results(**after))).kind is kind
    )


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"ran_tests": False}, Kind.INCONCLUSIVE),
        ({"phases": {"m": Phase.NOT_REACHED}}, Kind.INCONCLUSIVE),
        ({"outcome": Outcome.TIMED_OUT}, Kind.REJECTED),
    ],
)
def test_a_build_that_proves_nothing_does_not_verify(fields, kind):
    before = report_of(BEFORE, problems=[ERROR])
    assert judge(before, report_of(AFTER, **fields), PATCH, ERROR, KnownTests()).kind is kind


@pytest.mark.parametrize(
    ("earlier", "after", "kind", "summary"),
    [
        ({}, {"a": "passed"}, Kind.MET, "Maven passed: 1 test, no earlier results to compare with"),
        ({}, {"a": "skipped"}, Kind.MET, "Maven passed, but no test ran, 1 skipped"),
        ({}, {"a": "failed", "b": "failed"}, Kind.PROGRESS, "Maven compiles; 2 tests fail, cause unknown"),
        (
            {"a": "failed", "gone": "passed"},
            {"a": "passed"},
            Kind.MET,
            "Maven passed: 1 test, 1 that passed earlier did not run",
        ),
        ({"a": "passed"}, {"a": "failed"}, Kind.REJECTED, None),
    ],
)
def test_code_that_did_not_compile_is_compared_with_the_last_tests_that_ran(earlier, after, kind, summary):
    known, report = KnownTests({}, results(**earlier)), report_of(AFTER, results(**after))
    assert judge(report_of(BEFORE, problems=[ERROR]), report, PATCH, ERROR, known).kind is kind
    assert summary is None or evidence_of(report, PATCH, known).summary == summary


def test_a_new_plugin_failure_rejects_the_patch():
    after = report_of(AFTER, problems=[Problem(Category.BUILD, "1 style violation")])
    verdict = judge(report_of(BEFORE, problems=[ERROR]), after, PATCH, ERROR, KnownTests())
    assert (verdict.kind, verdict.reasons) == (Kind.REJECTED, ("1 style violation",))


def test_an_error_around_the_changed_word_is_the_patchs_own():
    around = Problem(Category.COMPILE, "incompatible types", PATH, Span(0, 15), module="m")
    verdict = judge(
        report_of(BEFORE, problems=[ERROR]), report_of(AFTER, problems=[around]), PATCH, ERROR, KnownTests()
    )
    assert verdict.kind is Kind.REJECTED


def test_an_error_that_the_build_never_got_to_is_not_cleared():
    in_test = Problem(Category.COMPILE, "cannot find symbol", "src/test/java/T.java", Span(0, 1), module="m")
    in_main = Problem(Category.COMPILE, "no", "src/main/java/B.java", module="m")
    before, after = report_of(BEFORE, problems=[in_main, in_test]), report_of(AFTER, problems=[in_main])
    assert judge(before, after, PATCH, in_test, KnownTests()).kind is Kind.INCONCLUSIVE


@pytest.mark.parametrize(
    ("names", "kind"),
    [(["p[@c]", "p[@d]"], Kind.MET), (["p[@c]"], Kind.REJECTED), (["p[@c]", "p[2]"], Kind.REJECTED)],
)
def test_cases_that_are_named_anew_in_each_run_are_matched_by_count(names, kind):
    before = results(a="failed", **{"p[@a]": "passed", "p[@b]": "passed"})
    assert (
        verdict_on(before, report_of(AFTER, results(**dict.fromkeys(["a", *names], "passed")))).kind is kind
    )


def test_the_evidence_says_when_no_test_could_reach_the_change():
    elsewhere = report_of(AFTER, {TestId("other", "T", "a"): TestStatus.PASSED})
    assert evidence_of(elsewhere, PATCH, KnownTests()).summary.endswith("; no test ran in or after m")


@pytest.mark.parametrize(("path", "is_said"), [("src/test/java/ShopIT.java", True), ("pom.xml", False)])
def test_a_module_of_tests_that_did_not_run_is_named_but_no_parent_pom(path, is_said):
    before = Snapshot.of({path: "wrong"})
    patch = Patch.from_texts(before, {path: "right"})
    elsewhere = report_of(patch.apply(before), {TestId("other", "T", "a"): TestStatus.PASSED})
    assert ("no test ran in or after m" in evidence_of(elsewhere, patch, KnownTests()).summary) is is_said


@pytest.mark.parametrize(
    ("message", "follows", "reached", "kind"),
    [
        ("Style: B.java:[1,1] is too long", Phase.COMPILE, Phase.COMPILE, Kind.PROGRESS),
        ("Style: A.java:[7,1] is too long", Phase.COMPILE, Phase.COMPILE, Kind.PROGRESS),
        ("Style: A.java:[1,5] is misnamed", Phase.COMPILE, Phase.COMPILE, Kind.REJECTED),
        ("Style, which passed before", Phase.COMPILE, Phase.TEST_COMPILE, Kind.REJECTED),
        ("Style, before the compiler", Phase.NOT_REACHED, Phase.COMPILE, Kind.REJECTED),
    ],
)
def test_a_plugin_that_the_error_kept_from_running_makes_a_repair_partial(message, follows, reached, kind):
    after = report_of(AFTER, problems=[Problem(Category.BUILD, message, module="m", follows=follows)])
    verdict = judge(
        report_of(BEFORE, problems=[ERROR], phases={"m": reached}), after, PATCH, ERROR, KnownTests()
    )
    assert (verdict.kind, verdict.doubts) == (kind, int(kind is Kind.PROGRESS))
    assert not follows or "cause unknown" in evidence_of(after, PATCH, KnownTests()).summary


@pytest.mark.parametrize(
    ("previous", "mended", "kind"),
    [
        ("f(a + b);", "f(a - b);", Kind.PROGRESS),
        ("f(a + b);", "import x.Y;\nf(a - b);", Kind.PROGRESS),
        ("f(a + b);", "f(a - c);", Kind.REJECTED),
        ("f(a) - b;", "f(a - b);", Kind.REJECTED),
        (None, "f(a - b);", Kind.REJECTED),
    ],
)
def test_a_test_that_the_users_own_edit_broke_does_not_block_a_repair_of_punctuation(previous, mended, kind):
    broken = Snapshot.of({PATH: "f(a - b;"})
    patch, known = Patch.from_texts(broken, {PATH: mended}), KnownTests({}, results(a="passed"))
    after = report_of(patch.apply(broken), results(a="failed"))
    earlier = previous and Snapshot.of({PATH: previous})
    assert judge(report_of(broken, problems=[ERROR]), after, patch, ERROR, known, earlier).kind is kind
    assert evidence_of(after, patch, known).summary == (
        "Maven got past the problem; 1 test stopped passing, through your own edit or this repair"
    )


def test_a_test_that_main_code_aborted_is_not_counted_as_passed():
    ran = {test: affected.Result(status) for test, status in results(a="passed", b="aborted").items()}
    summary = WarmRun(affected.Tested(AFTER, ran)).summary
    assert summary == "Not the real build: 2 tests ran (1 passed, 1 skipped)"


def test_the_work_for_tests_that_no_longer_run_grows_only_with_their_number(monkeypatch):
    volatile = Mock(wraps=regression._VOLATILE)
    monkeypatch.setattr(regression, "_VOLATILE", volatile)
    before = results(**{f"t{number}": "passed" for number in range(200)})
    assert regression.compare_tests(KnownTests(before), {}).regressed == dict.fromkeys(
        before, "no longer runs"
    )
    assert volatile.sub.call_count == 200
