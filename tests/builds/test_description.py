"""A project is described without a build, and the description is used only while it cannot mislead."""

from dataclasses import replace

import pytest

from compileloop_lsp.builds.description import Description
from compileloop_lsp.builds.maven.surefire import added_jars
from compileloop_lsp.builds.maven.tool import Maven
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.core.layout import Dependency, Layout, Module, SourceSet
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.system.folders import project_key
from compileloop_lsp.system.host import HostExecutor
from compileloop_lsp.system.machine import OwnExecutor
from tests.builds.support import ignore
from tests.support.maven import (
    CALC,
    CALC_TEST,
    JUNIT,
    MAIN,
    NO_SEMICOLON,
    TEST,
    child_pom,
    dependency,
    parent_pom,
    project,
    write,
)

SNAPSHOT = Snapshot.of({"pom.xml": "", MAIN: CALC, "src/main/proto/a.proto": ""})
GENERATOR = """<plugin><groupId>org.codehaus.mojo</groupId><artifactId>templating-maven-plugin</artifactId>
<version>3.0.0</version><executions><execution><goals><goal>filter-sources</goal></goals></execution></executions>
</plugin>"""


def opened(root, options=()):
    return Description(root, options, Maven.build_files)


def built(root, snapshot=SNAPSHOT, is_complete=True, **main):
    jar = write(root, {"library.jar": ""}) / "library.jar"
    layout = Layout((Module("m", "", SourceSet(class_path=(str(jar),), **main), is_complete=is_complete),))
    opened(root).remember(Report(snapshot, Outcome.PASSED, layout=layout))
    return layout


def toolchain(root, executor=None, **settings):
    return Toolchain(root, Settings(**settings), executor or HostExecutor(), MirrorPool(root), lambda: 600)


def test_it_holds_until_a_build_file_a_setting_or_a_jar_changes(tmp_path):
    layout = built(tmp_path)
    assert opened(tmp_path).layout(SNAPSHOT.with_texts({MAIN: ""})) == layout
    for path in ("pom.xml", "new/pom.xml", ".mvn/maven.config"):
        assert opened(tmp_path).layout(SNAPSHOT.with_texts({path: "edited"})) is None
    assert opened(tmp_path, ("-Pother",)).layout(SNAPSHOT) is None
    write(tmp_path, {"library.jar": "installed again"})
    assert opened(tmp_path).layout(SNAPSHOT) is None


def test_generated_sources_hold_only_for_the_files_that_they_came_from(tmp_path):
    layout, edited = (
        built(tmp_path, generated={"A.java": ""}),
        SNAPSHOT.with_texts({"src/main/proto/a.proto": "x"}),
    )
    description = opened(tmp_path)
    assert (description.layout(SNAPSHOT), description.layout(edited)) == (layout, None)
    assert description.needs_a_build(edited)


@pytest.mark.parametrize(
    ("generated", "changed", "holds"),
    [
        ("class Lexer {}", MAIN, True),
        ("class Lexer {}", "src/main/java/demo/New.java", True),
        ("class Lexer {}", "README.md", True),
        ("class Lexer {}", "src/main/java-templates/demo/Two.java", False),
        ("class Lexer {}", "src/main/resources/api.yaml", False),
        ("class QCalc extends Path<Calc> {}", MAIN, False),
        ("class Q { int n = demo.Calc.add(1, 2); }", MAIN, False),
        ("class QCalc extends Path<Calc> {}", "src/main/java/demo/New.java", False),
        ("class QCalc extends Path<Calc> {}", "src/main/java/demo/Other.java", True),
    ],
)
def test_an_edit_that_no_generator_can_have_read_keeps_them(tmp_path, generated, changed, holds):
    before = SNAPSHOT.with_texts({"src/main/java/demo/Other.java": ""})
    layout = built(tmp_path, before, roots=("src/main/java",), generated={"demo/Made.java": generated})
    assert opened(tmp_path).layout(before.with_texts({changed: "edited"})) == (layout if holds else None)


def test_neither_a_part_nor_a_candidates_layout_is_kept(tmp_path):
    built(tmp_path, is_complete=False)
    built(tmp_path, replace(SNAPSHOT, altered=True))
    assert opened(tmp_path).layout(SNAPSHOT) is None


def test_one_that_misled_the_fast_check_stays_out_until_a_build_file_changes(tmp_path):
    built(tmp_path)
    opened(tmp_path).distrust()
    built(tmp_path)
    assert (opened(tmp_path).layout(SNAPSHOT), opened(tmp_path).needs_a_build(SNAPSHOT)) == (None, True)
    edited = SNAPSHOT.with_texts({"pom.xml": "edited"})
    assert built(tmp_path, edited) == opened(tmp_path).layout(edited)


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace('"version":', '"version":9')]
)
def test_a_damaged_or_newer_file_is_as_good_as_none(tmp_path, compileloop_home, damage):
    built(tmp_path)
    (file,) = compileloop_home.glob(f"cache/descriptions/{project_key(tmp_path)}-*")
    file.write_text(damage(file.read_text()))
    assert opened(tmp_path).layout(SNAPSHOT) is None


def test_stored_times_keep_slow_tests_from_running_but_never_prove_a_hang(tmp_path):
    opened(tmp_path).times.record({"slow": 600, "brief": 0.1})
    times = opened(tmp_path).times
    assert (times.are_slow(), times.are_slow(without={"slow"}), times.were_brief({"brief"})) == (
        True,
        False,
        False,
    )


def test_surefires_launcher_is_used_unless_the_projects_version_is_there():
    commons = [
        Dependency("org.junit.platform", "junit-platform-commons", "1.1.0", "test", "/nowhere/commons.jar")
    ]
    newer, own = "/r/junit-platform-launcher-1.3.1.jar", "/r/junit-platform-launcher-1.1.0.jar"
    assert (list(added_jars(commons, [newer])), list(added_jars(commons, [newer, own]))) == ([newer], [own])


async def test_maven_describes_broken_modules_and_the_next_start_needs_no_maven(tmp_path):
    poms = {"pom.xml": parent_pom("a", "b"), "a/pom.xml": child_pom("a")}
    poms["b/pom.xml"] = child_pom("b", dependency("demo", "a", "1"))
    tools = toolchain(write(tmp_path, poms | {f"a/{MAIN}": NO_SEMICOLON, f"b/{TEST}": CALC_TEST}))
    snapshot = tools.read()
    assert tools.stored_layout(snapshot) is None

    layout = await tools.describe(snapshot)

    user = layout.module_of(f"b/{TEST}")
    assert (user.upstream, user.test_setup.output_folder) == (("demo:a",), "b/target/test-classes")
    (api,) = (found for found in user.dependencies if found.artifact == "junit-jupiter-api")
    assert (api.group, api.version, api.scope, api.jar in user.test.class_path) == (
        "org.junit.jupiter",
        "5.11.4",
        "test",
        True,
    )
    assert await toolchain(tmp_path, OwnExecutor(None)).describe(snapshot) == layout


@pytest.mark.slow
async def test_a_project_that_generates_sources_is_described_only_by_its_build(tmp_path):
    template = {"src/main/java-templates/demo/Two.java": "package demo; class Two { static int VALUE = 2; }"}
    tools = toolchain(
        project(tmp_path, CALC.replace("* 2", "* Two.VALUE"), files=template, plugins=GENERATOR)
    )
    snapshot = tools.read()
    assert await tools.describe(snapshot) is None
    report = await tools.check(snapshot, Tests.ALL, ignore)
    assert any("junit-platform-launcher-1.11.4" in jar for jar in report.layout.modules[0].test_setup.runtime)

    later = toolchain(tmp_path)
    try:
        assert await later.compile(snapshot, later.stored_layout(snapshot)) == ()
        assert later.stored_layout(snapshot) == report.layout
    finally:
        await later.aclose()


@pytest.mark.slow
async def test_a_default_execution_for_the_module_descriptor_alone_does_not_hide_the_sources(tmp_path):
    executions = """<executions>
        <execution><id>default-compile</id>
            <configuration><includes><include>module-info.java</include></includes></configuration></execution>
        <execution><id>base</id><goals><goal>compile</goal></goals>
            <configuration><release>11</release></configuration></execution></executions>"""
    pom = project(tmp_path) / "pom.xml"
    pom.write_text(pom.read_text().replace("3.13.0</version>", f"3.13.0</version>{executions}"))
    tools = toolchain(tmp_path)
    main = (await tools.check(tools.read(), Tests.NONE, ignore)).layout.modules[0].main
    assert (main.includes, main.compiler_options[:2]) == ((), ("--release", "11"))


@pytest.mark.slow
async def test_a_missing_dependency_gives_no_description(tmp_path):
    tools = toolchain(
        project(tmp_path, dependencies=JUNIT + dependency("demo.absent", "no", "9")), maven_args=["-o"]
    )
    assert await tools.describe(tools.read()) is None


async def test_a_python_project_is_described_from_its_files(tmp_path):
    tools = toolchain(write(tmp_path, {"calc.py": "", "test_calc.py": ""}), OwnExecutor(None))
    layout = await tools.describe(tools.read())
    assert (layout.is_main("calc.py"), layout.is_test("test_calc.py")) == (True, True)
