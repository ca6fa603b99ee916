"""A build leaves out the modules that a change cannot bear on, and never one that it can."""

from dataclasses import replace

import pytest

from compileloop_lsp.builds.gradle.wiring import ScriptWiring
from compileloop_lsp.builds.maven.wiring import PomWiring
from compileloop_lsp.builds.reuse import Change, KeptResults
from compileloop_lsp.builds.store import results_folder
from compileloop_lsp.core.layout import Layout, Module, SourceSet, TestSetup
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Observed, Outcome, Phase, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.stamps import stamps_of
from compileloop_lsp.verdict.evidence import evidence_of
from compileloop_lsp.verdict.regression import KnownTests
from tests.builds.support import ignore, maven_on
from tests.support.maven import CALC, CALC_TEST, MAIN, TEST, WRONG_SUM, child_pom, dependency, parent_pom

# `app` holds the only tests of `core`. `other` stands alone.
PROJECT = Snapshot.of(
    {
        "pom.xml": parent_pom("core", "app", "other"),
        "core/pom.xml": child_pom("core"),
        f"core/{MAIN}": CALC,
        "app/pom.xml": child_pom("app", dependency("demo", "core", "1")),
        f"app/{TEST}": CALC_TEST,
        "other/pom.xml": child_pom("other"),
        f"other/{MAIN}": CALC,
        f"other/{TEST}": CALC_TEST,
    }
)
LISTS_APP = """package demo;
class CalcTest {
    @org.junit.jupiter.api.Test
    void listsApp() throws Exception {
        try (var files = java.nio.file.Files.walk(java.nio.file.Path.of(".."))) {
            assert files.noneMatch(file -> file.endsWith("New.java"));
        }
    }
}
"""


def module(name, *upstream):
    main, test = (SourceSet((f"{name}/src/{kind}/java",)) for kind in ("main", "test"))
    setup = TestSetup(name, (f"{name}/src/main/resources",))
    needs = tuple(f"demo:{other}" for other in upstream)
    return Module(f"demo:{name}", name, main, test, needs, setup, build_file=f"{name}/pom.xml")


PARENT = Module("demo:parent", "", build_file="pom.xml")
LAYOUT = Layout((PARENT, module("core"), module("app", "core"), module("other")))
POMS, GUAVA = PomWiring(), dependency("com.google.guava", "guava", "33")


def after_a_build(snapshot=PROJECT, layout=LAYOUT, failed=(), wiring=POMS, allowed=frozenset(), **fields):
    phases = {m.name: Phase.TEST if m.folder in failed else Phase.DONE for m in layout.modules}
    report = Report(snapshot, Outcome.PASSED, phases=phases, layout=layout, **fields)
    return KeptResults().joined_with(report, Change(snapshot, wiring, allowed))


def kept(results, path, text="edited", tested=True, wiring=POMS):
    change = Change(results.report.snapshot.with_texts({path: text}), wiring)
    return {name.removeprefix("demo:") for name in results.valid_for(change, tested=tested).modules}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"core/{MAIN}", {"other"}),
        (f"app/{TEST}", {"core", "other"}),
        (f"other/{MAIN}", {"core", "app"}),
        ("other/src/main/java/demo/New.java", {"core", "app"}),
        ("core/src/main/resources/shared.properties", {"other"}),
        ("other/pom.xml", set()),
        ("other/data/input.txt", set()),
        (".mvn/maven.config", set()),
    ],
)
def test_what_is_kept(path, expected):
    assert kept(after_a_build(), path) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("app/pom.xml", child_pom("app", dependency("demo", "core", "1") + GUAVA), {"core", "other"}),
        ("core/pom.xml", child_pom("core", GUAVA), {"other"}),
        (
            "app/pom.xml",
            child_pom("app").replace("</project>", "<build><extensions/></build></project>"),
            set(),
        ),
        ("pom.xml", PROJECT.text("pom.xml").replace("<dependencies>", f"<dependencies>{GUAVA}"), set()),
    ],
)
def test_of_a_pom_only_the_dependencies_stay_within_its_module(path, text, expected):
    assert text != PROJECT.text(path)
    assert kept(after_a_build(), path, text) == expected


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("app/build.gradle", "implementation 'com.google.guava:guava:33'", {"core", "other"}),
        ("app/build.gradle", "testImplementation(libs.guava)", {"core", "other"}),
        ("app/build.gradle", "implementation \"a:b:${rootProject.allprojects*.test*.exclude('**')}\"", set()),
        ("app/build.gradle", "gradle.startParameter.excludedTaskNames += 'check'", set()),
        ("build.gradle", "implementation 'com.google.guava:guava:33'", set()),
    ],
)
def test_of_a_gradle_script_only_plain_dependencies_stay_within_its_project(path, line, expected):
    script = "dependencies {\n    implementation project(':core')\n}\n"
    modules = [replace(m, build_file=m.build_file.replace("pom.xml", "build.gradle")) for m in LAYOUT.modules]
    project = PROJECT.with_texts({m.build_file: script for m in modules})
    results = after_a_build(project, Layout(tuple(modules)), wiring=ScriptWiring())
    assert kept(results, path, script.replace("}", f"{line}\n}}"), wiring=ScriptWiring()) == expected


@pytest.mark.parametrize(
    "use",
    [
        "dependsOn ':other:jar'",
        "from project(':other').sourceSets",
        "file('../other/src')",
        "projects.other.x",
    ],
)
def test_a_project_that_a_script_names_counts_as_needed_by_all(use):
    results = after_a_build(PROJECT.with_texts({"core/build.gradle": use}), wiring=ScriptWiring())
    assert kept(results, f"other/{MAIN}", wiring=ScriptWiring()) == set()


@pytest.mark.parametrize(
    ("code", "opened", "is_kept"),
    [
        ('Files.walk(Path.of(".."))', None, False),
        ('Files.walk(Path.of(".."))', {"", "core"}, False),
        ('read(".." + example)', {f"core/{MAIN}"}, False),
        ('Files.exists(Path.of("../core/target/classes"))', set(), False),
        ('Files.exists(Path.of("../app/target/classes"))', set(), False),
        ('assertRefused("../../etc/passwd")', {"other", "README.md"}, True),
    ],
)
def test_a_module_whose_tests_may_read_the_change_is_tested(code, opened, is_kept):
    seen = Observed(opened_in={"demo:other": opened})
    results = after_a_build(PROJECT.with_texts({f"other/{TEST}": code}), observed=seen)
    assert ("other" in kept(results, f"core/{MAIN}")) == is_kept


def test_nothing_is_kept_once_a_library_has_changed(tmp_path):
    results = after_a_build(stamps=stamps_of([tmp_path / "library.jar"]))
    assert kept(results, f"core/{MAIN}") == {"other"}
    (tmp_path / "library.jar").touch()
    assert kept(results, f"core/{MAIN}") == set()


def test_only_green_and_tested_results_can_verify():
    assert kept(after_a_build(failed=["app"]), f"other/{MAIN}") == {"core"}
    compiled = after_a_build(ran_tests=False)
    assert (kept(compiled, f"core/{MAIN}"), kept(compiled, f"core/{MAIN}", tested=False)) == (
        set(),
        {"other"},
    )


def test_nothing_is_kept_when_the_user_selects_modules():
    layout = Layout(tuple(replace(m, selected=m.folder != "app") for m in LAYOUT.modules))
    assert kept(after_a_build(layout=layout), f"core/{MAIN}") == set()


@pytest.mark.parametrize(
    "use", ["<path><artifactId>other</artifactId></path>", "<rules>../other/src/rules</rules>"]
)
def test_a_module_that_a_plugin_names_counts_as_needed_by_all(use):
    build = (
        f"<build><plugins><plugin><configuration>{use}</configuration></plugin></plugins></build></project>"
    )
    results = after_a_build(
        PROJECT.with_texts({"core/pom.xml": child_pom("core").replace("</project>", build)})
    )
    assert kept(results, f"other/{MAIN}") == set()
    change = Change(results.report.snapshot.with_texts({f"core/{MAIN}": "edited"}), POMS)
    assert results.valid_for(change, tested=True).helpers == {"demo:other"}


@pytest.mark.slow
async def test_maven_builds_only_what_a_change_bears_on(tmp_path):
    maven = maven_on(tmp_path, 600)
    whole = await maven.check(PROJECT, Tests.ALL, ignore)
    patch = Patch.from_texts(PROJECT, {f"other/{MAIN}": CALC + "// edited\n"})

    maven = maven_on(tmp_path, 600)  # as in another process
    report = await maven.check(patch.apply(PROJECT), Tests.ALL, ignore)
    evidence = evidence_of(report, patch, KnownTests(whole.tests))
    assert "Building core" in whole.log
    assert "Building core" not in report.log
    assert sorted(evidence.modules) == ["demo:other", "demo:parent"]
    assert evidence.reused == ("demo:app", "demo:core")
    assert evidence.summary == (
        "Maven passed: 4 tests, none regressed; "
        "2 modules with 2 tests passed an earlier build of the same sources"
    )
    assert report.layout == whole.layout

    # What the change needs is compiled, and not tested again.
    below = PROJECT.with_texts({f"core/{TEST}": CALC_TEST, f"other/{TEST}": LISTS_APP})
    await maven.check(below, Tests.ALL, ignore)
    below = below.with_texts({"app/src/main/java/demo/New.java": "package demo; class New {}"})
    narrow = await maven.check(below, Tests.ALL, ignore)
    assert (narrow.outcome, narrow.reused, len(narrow.tests)) == (Outcome.FAILED, {"demo:core"}, 5)
    assert [error.test.name for error in narrow.errors] == ["listsApp"]
    assert "Building core" in narrow.log
    assert narrow.log.count("Tests are skipped") == 1

    # Slow tests elsewhere do not keep the affected ones from running unasked.
    maven.times.record({"demo:other": 601})
    report = await maven.check(report.snapshot.with_texts({f"core/{MAIN}": WRONG_SUM}), Tests.QUICK, ignore)
    assert [(error.test.module, error.test.name) for error in report.errors] == [("demo:app", "adds")]
    assert report.reused == {"demo:other"}


async def test_kept_results_hold_no_secret_of_the_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path))
    maven = maven_on(tmp_path, quick_seconds=0)
    said = {"command": ("mvn", "-Ddb.password=plumcake"), "caveats": ("Logged in with plumcake.",)}

    async def build(*arguments):
        return after_a_build(**said).report

    monkeypatch.setattr(maven, "build", build)
    await maven.check(PROJECT, Tests.ALL, ignore)

    [stored] = [file.read_bytes() for file in results_folder().iterdir()]
    assert b"Logged in with [hidden: db.password]" in stored and b"plumcake" not in stored
