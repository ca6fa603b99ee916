"""A build leaves out the modules that a change cannot bear on, and never one that it can."""

from dataclasses import replace

import pytest

from compileloop_lsp.builds.maven.reuse import KeptResults
from compileloop_lsp.core.layout import Layout, Module, SourceSet, TestSetup
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Phase, Report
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


def module(name, *upstream):
    main, test = (SourceSet((f"{name}/src/{kind}/java",)) for kind in ("main", "test"))
    setup = TestSetup(name, (f"{name}/src/main/resources",))
    return Module(f"demo:{name}", name, main, test, tuple(f"demo:{other}" for other in upstream), setup)


LAYOUT = Layout((Module("demo:parent", ""), module("core"), module("app", "core"), module("other")))


def after_a_build(snapshot=PROJECT, layout=LAYOUT, failed=(), **fields):
    phases = {m.name: Phase.TEST if m.folder in failed else Phase.DONE for m in layout.modules}
    return KeptResults().joined_with(Report(snapshot, Outcome.PASSED, phases=phases, layout=layout, **fields))


def kept(results, path, tested=True):
    valid = results.valid_for(results.report.snapshot.with_texts({path: "edited"}), tested=tested)
    return {name.removeprefix("demo:") for name in valid.modules}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"core/{MAIN}", {"other"}),
        (f"app/{TEST}", {"other"}),
        (f"other/{MAIN}", {"core", "app"}),
        ("other/src/main/java/demo/New.java", {"core", "app"}),
        ("other/pom.xml", set()),
        ("other/src/main/resources/shared.properties", set()),
        ("other/data/input.txt", set()),
        (".mvn/maven.config", set()),
    ],
)
def test_what_is_kept(path, expected):
    assert kept(after_a_build(), path) == expected


def test_a_module_whose_tests_look_beyond_it_is_always_built():
    looks = PROJECT.with_texts({f"other/{TEST}": 'Files.walk(Path.of("../core/src"));'})
    assert kept(after_a_build(looks), f"core/{MAIN}") == set()


def test_nothing_is_kept_once_a_library_has_changed(tmp_path):
    results = after_a_build(stamps=stamps_of([tmp_path / "library.jar"]))
    assert kept(results, f"core/{MAIN}") == {"other"}
    (tmp_path / "library.jar").touch()
    assert kept(results, f"core/{MAIN}") == set()


def test_only_green_and_tested_results_can_verify():
    assert kept(after_a_build(failed=["app"]), f"other/{MAIN}") == set()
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
    assert kept(results, f"other/{MAIN}") == kept(results, f"core/{MAIN}") == set()


@pytest.mark.slow
async def test_maven_builds_only_what_a_change_bears_on(tmp_path):
    maven = maven_on(tmp_path, 600)
    whole = await maven.check(PROJECT, Tests.ALL, ignore)
    patch = Patch.from_texts(PROJECT, {f"other/{MAIN}": CALC + "// edited\n"})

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

    # Slow tests elsewhere do not keep the affected ones from running unasked.
    maven.times.record({"demo:other": 601})
    report = await maven.check(report.snapshot.with_texts({f"core/{MAIN}": WRONG_SUM}), Tests.QUICK, ignore)
    assert [(error.test.module, error.test.name) for error in report.errors] == [("demo:app", "adds")]
    assert report.reused == {"demo:other"}
