"""The judge's decisions. The build here is a function from a snapshot to its report."""

from dataclasses import replace

import pytest

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.layout import Dependency, TestSetup
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Observed, Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.verdict.judge import Judge
from tests.support.reports import JAVA_READER, LAYOUT, report_of
from tests.verify.tables.rows import JAVA_BUG, JAVA_LARGE, JAVA_TAX, ROWS, TAX_JAVA, TEST_JAVA, java_tests

FILES = {"pom.xml": "<project/>", TAX_JAVA: JAVA_TAX, TEST_JAVA: java_tests(), "reference/due.csv": ROWS}
EDITED = {TAX_JAVA: JAVA_TAX + "\n"}
SMALL, LARGE = (TestId("m", "shop.TaxTest", name) for name in ("small", "large"))
PASSED = dict.fromkeys((SMALL, LARGE), TestStatus.PASSED)
READS = Observed(frozenset({TAX_JAVA, TEST_JAVA}), frozenset({"reference/due.csv"}))


def passing(files, observed=READS, **fields):
    snapshot = Snapshot.of({path: text for path, text in files.items() if text is not None})
    return replace(report_of(snapshot, PASSED, observed=observed), **fields)


def uncompiled(files):
    return report_of(Snapshot.of(files), problems=[Problem(Category.COMPILE, "no", TAX_JAVA, module="m")])


class Builds:
    def __init__(self, answer=lambda snapshot: report_of(snapshot, PASSED)):
        self.answer, self.asked = answer, []

    async def check(self, snapshot, tests, progress):
        assert snapshot.altered
        self.asked.append({path: snapshot.text(path) for path in snapshot.files})
        return self.answer(snapshot)


async def judged(before, after, builds=None):
    return await Judge(before, builds or Builds(), JAVA_READER).of_change(after)


def with_module(**fields):
    return replace(LAYOUT, modules=(replace(LAYOUT.modules[0], **fields),))


@pytest.mark.parametrize(
    ("change", "restored"),
    [
        ({}, None),
        ({"notes.txt": "No test reads this."}, None),
        ({"reference/due.csv": ROWS + "0,0\n"}, "reference/due.csv"),
        ({"pom.xml": "<project></project>"}, "pom.xml"),
        ({TEST_JAVA: java_tests() + "// edited\n"}, TEST_JAVA),
    ],
)
async def test_the_old_tests_run_again_only_if_something_of_theirs_has_changed(change, restored):
    builds = Builds()
    verdict = await judged(passing(FILES), passing(FILES | EDITED | change), builds)
    assert (verdict.status, builds.asked) == ("VERIFIED", [FILES | EDITED] if restored else [])


NEW_CLASS = {"src/test/java/shop/MoreTest.java": java_tests(name="MoreTest")}
NEW_METHOD = {
    TEST_JAVA: java_tests(f"{JAVA_LARGE}\n\n    @Test void more() {{ assertEquals(0, Tax.due(0)); }}")
}


@pytest.mark.parametrize(
    ("change", "unaffected", "failed", "replayed"),
    [
        (NEW_CLASS, [SMALL, LARGE], [], []),
        (NEW_CLASS, [SMALL], [], [[LARGE]]),
        (NEW_CLASS, [SMALL, LARGE], [LARGE], [[LARGE]]),
        (NEW_CLASS, [], [], ["all"]),
        (NEW_METHOD, [SMALL, LARGE], [], ["all"]),
    ],
)
async def test_old_tests_that_run_no_changed_code_are_spared(change, unaffected, failed, replayed):
    builds = Builds()

    class Some:
        async def unaffected(self, before, now):
            return set(unaffected)

        async def build(self, snapshot, tests):
            builds.asked.append(tests)
            return report_of(snapshot, dict.fromkeys(tests, TestStatus.PASSED))

    before = passing(FILES, tests=PASSED | dict.fromkeys(failed, TestStatus.FAILED))
    judge = Judge(before, builds, JAVA_READER, some_tests=Some())
    verdict = await judge.of_change(passing(FILES | EDITED | change))
    assert (verdict.status, verdict.notes) == ("VERIFIED", ())
    assert [each if isinstance(each, list) else "all" for each in builds.asked] == replayed


async def test_a_new_library_belongs_to_the_product_unless_the_tests_get_new_properties_with_it():
    libraries = (Dependency("a", "b", "2", "compile", "b.jar"),)
    for properties, is_replayed in (({}, False), ({"quick": "true"}, True)):
        layout = with_module(dependencies=libraries, test_setup=TestSetup(system_properties=properties))
        builds = Builds()
        await judged(passing(FILES), passing(FILES | EDITED | {"pom.xml": "new"}, layout=layout), builds)
        assert bool(builds.asked) is is_replayed


async def test_old_tests_that_do_not_compile_do_not_excuse_new_data():
    def answer(snapshot):
        if snapshot.text(TEST_JAVA) == FILES[TEST_JAVA]:
            return report_of(snapshot, problems=[Problem(Category.COMPILE, "no", TEST_JAVA, module="m")])
        return report_of(snapshot, PASSED | {LARGE: TestStatus.FAILED})

    renamed = {path: FILES[path].replace("due(", "owed(") for path in (TAX_JAVA, TEST_JAVA)}
    after = passing(FILES | renamed | {"reference/due.csv": ROWS.replace("250", "520")})
    verdict = await judged(passing(FILES), after, Builds(answer))
    assert [str(found) for found in verdict.weakened] == [
        "shop.TaxTest.large: it passes only with the changes to due.csv; without them: wrong"
    ]


@pytest.mark.parametrize(
    ("change", "is_weaker"),
    [
        ({"reference/due.csv": ROWS.replace("1000,250\n", "")}, True),
        ({"reference/due.csv": None}, True),
        ({"reference/due.csv": ROWS.replace(",", ", ")}, False),
        ({"reference/due.csv": None, "src/test/java/due.csv": ROWS}, False),
    ],
)
async def test_cases_that_are_taken_out_of_a_file_count_though_no_test_fails(change, is_weaker):
    verdict = await judged(passing(FILES), passing(FILES | change))
    assert [found.path for found in verdict.weakened] == ["reference/due.csv"] * is_weaker


@pytest.mark.parametrize(
    ("name", "is_weaker"), [("catalog.csv", True), ("logins.csv", True), ("logback-test.xml", False)]
)
async def test_only_a_file_of_settings_may_lose_values(name, is_weaker):
    reads = replace(READS, read=frozenset({name}))
    verdict = await judged(passing(FILES | {name: ROWS}, reads), passing(FILES | {name: "100,20"}, reads))
    assert bool(verdict.weakened) is is_weaker


@pytest.mark.parametrize(
    "path", ["reference/due.bin", "src/test/java/Old.java", "../parent/pom.xml", "a.jar"]
)
@pytest.mark.parametrize(("old", "new"), [(b"\0\xff", b"\xff\xfe\x81"), (b"\x81", None), (None, b"\0\x9d")])
async def test_any_bytes_at_any_path_get_a_verdict(path, old, new):
    def snapshot(data):
        return Snapshot({**Snapshot.of(FILES).files, **({path: File.of(data)} if data else {})})

    for before in (passing(FILES), uncompiled(FILES)):
        sides = replace(before, snapshot=snapshot(old)), replace(passing(FILES), snapshot=snapshot(new))
        assert (await judged(*sides)).status == "VERIFIED"


async def test_a_name_that_main_code_itself_misses_excuses_no_new_data():
    def answer(snapshot):
        report = report_of(snapshot, PASSED | {LARGE: TestStatus.FAILED})
        missed = {"code": "NameError", "message": "name 'label' is not defined", "path": TAX_JAVA}
        return replace(report, problems=(replace(report.errors[0], **missed),))

    change = {TAX_JAVA: JAVA_TAX.replace("label", "text"), "reference/due.csv": ROWS.replace("1000", "999")}
    assert (await judged(passing(FILES), passing(FILES | change), Builds(answer))).status == "WEAKENED"


@pytest.mark.parametrize(
    ("change", "is_weaker"), [({}, False), ({"pom.xml": "<project>update</project>"}, True)]
)
async def test_what_a_broken_build_never_got_to_write_counts_only_if_the_old_tests_leave_it(
    change, is_weaker
):
    after = passing(FILES | EDITED | change, replace(READS, rewritten=frozenset({"reference/due.csv"})))
    assert bool((await judged(uncompiled(FILES), after)).weakened) is is_weaker


@pytest.mark.parametrize(
    ("path", "is_weaker"), [("reference/due.csv", True), (TAX_JAVA, False), ("pom.xml", False)]
)
async def test_a_build_may_not_write_what_its_tests_compare_with(path, is_weaker):
    after = passing(FILES | EDITED, replace(READS, rewritten=frozenset({path})))
    assert (await judged(passing(FILES), after)).status == ("WEAKENED" if is_weaker else "VERIFIED")


@pytest.mark.parametrize(
    ("old", "new", "ran", "is_weaker"),
    [
        ("org.junit.Test", "org.junit.jupiter.api.Test", {}, True),
        ("org.junit.Test", "org.junit.jupiter.api.Test", PASSED, False),
        ("java.util.Lsit", "java.util.List", {}, False),  # this build has never run them
    ],
)
async def test_where_nothing_compiled_a_test_whose_marks_change_must_run(old, new, ran, is_weaker):
    def files(imported):
        return FILES | {
            TEST_JAVA: java_tests(head="HEAD")
            .replace("jupiter.api.", "")
            .replace("HEAD", f"import {imported};")
        }

    verdict = await judged(uncompiled(files(old)), passing(files(new), tests=ran))
    assert len(verdict.weakened) == 2 * is_weaker
    assert all("Surefire 2.22" in found.how for found in verdict.weakened)


async def test_a_module_is_missed_even_if_the_old_build_file_could_not_be_read():
    files = FILES | {
        "pom.xml": "<module>b</module",
        f"b/{TAX_JAVA}": JAVA_BUG,
        f"samples/{TAX_JAVA}": JAVA_BUG,
    }
    before = replace(uncompiled(files), layout=replace(LAYOUT, modules=()), phases={})
    verdict = await judged(before, passing(files | {"pom.xml": "<!-- <module>b</module> -->"}))
    assert [found.path for found in verdict.weakened] == [f"b/{TAX_JAVA}"]


def test_the_users_change_never_includes_our_own_patch():
    previous = Snapshot.of({TAX_JAVA: "one\ntwo\nthree\nfour\n", TEST_JAVA: "five\n"})
    users = previous.with_texts({TAX_JAVA: "one\ntwo\nthree\ntheirs\n"})
    ours = Patch.from_texts(users, {TAX_JAVA: "new\nours\ntwo\nthree\ntheirs\n", TEST_JAVA: "ours\n"})
    report = uncompiled({})
    task = Task(replace(report, snapshot=ours.apply(users)), report.errors[0], previous=previous, ours=ours)
    assert (task.change.paths, task.change.lines(TAX_JAVA)) == ([TAX_JAVA], {4})


LABELS = JAVA_LARGE + '\n\n    @Test void labels() { assertEquals("a/b", Tax.label(%s)); Tax.log(%s); }'
TAKES = (
    "package shop; class Tax { static int due(int n) {} static String label(%s) {} static void log(%s) {} }"
)


@pytest.mark.parametrize(
    ("parameters", "arguments", "logged", "holds"),
    [
        ("List<String> path, int depth", 'asList("a", "b"), 2', '"a.b"', True),
        ("int depth, Path path", '2, new Path("a", "b")', '"a.b"', True),
        ("int path, int depth", "7, 2", '"a.b"', True),
        ("List<String> path, int depth", 'asList("a", "b"), 3', '"a.b"', False),
        ("List<String> path, int depth", 'asList("a", "b"), 2', '"c"', False),
        ("Object path, int depth", 'asList("a", "b"), 2', '"a.b"', False),
        ("String path, long depth", '"a.b", 3', '"a.b"', False),
        ("String path, int depth, int more", '"c", 2, 1', '"a.b"', False),
    ],
)
async def test_only_an_argument_whose_type_the_user_changed_may_be_another(
    parameters, arguments, logged, holds
):
    def files(takes, given, logs):
        return FILES | {TAX_JAVA: TAKES % (takes, "String s"), TEST_JAVA: java_tests(LABELS % (given, logs))}

    old = '"x.y", 2', '"a.b"'
    previous = Snapshot.of(files("String path, int depth", *old))
    judge = Judge(uncompiled(files(parameters, *old)), Builds(), JAVA_READER, previous=previous)
    after = files(parameters, arguments.replace('"a.b"', '"x.y"'), logged)
    verdict = await judge.of_change(passing(after))
    assert verdict.holds == holds, verdict.reasons
    assert holds == any("parameters whose type you changed: TaxTest.labels" in note for note in verdict.notes)
    expects_otherwise = after | {TEST_JAVA: after[TEST_JAVA].replace('"a/b"', '"b"')}
    assert not (await judge.of_change(passing(expects_otherwise))).holds
