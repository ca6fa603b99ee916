import asyncio
import shutil
from dataclasses import replace

import psutil
import pytest

from compileloop_lsp.builds.gradle.launcher import GradleSettings
from compileloop_lsp.builds.gradle.tool import Gradle
from compileloop_lsp.core.effects import Action, Effect
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Phase, TestStatus
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.system.folders import cache_folder
from tests.builds.test_observed import FILES, READS_FILES, expected_in
from tests.gradle.conftest import JUNIT, fill, use_gradle
from tests.support.maven import (
    CALC,
    CALC_TEST,
    EXAMPLES,
    FILLS_THE_HEAP,
    MAIN,
    NO_SEMICOLON,
    TEST,
    WRONG_SUM,
    contents,
    write,
)

pytestmark = [pytest.mark.gradle, pytest.mark.asyncio(loop_scope="module")]
BUILD = f"plugins {{ id 'java' }}{JUNIT}test {{ useJUnitPlatform() }}\n"
PLAIN = {"build.gradle": BUILD, MAIN: CALC, TEST: CALC_TEST}


def ignore(_):
    pass


async def build(project, files, tests=Tests.ALL):
    fill(project, files)
    return await project.tools.check(await project.snapshot(), tests, ignore)


def statuses(report, module):
    return {test.name: status for test, status in report.tests.items() if test.module == module}


def daemons():
    logs = (cache_folder() / "gradle").glob("*/*/daemon-*.out.log")
    return {int(log.name.removeprefix("daemon-").partition(".")[0]) for log in logs}


async def test_the_example_is_repaired_by_a_rule(project):
    fill(project, {})
    shutil.copytree(EXAMPLES / "gradle-project", project.root, dirs_exist_ok=True)
    before = contents(project.root)
    _, result = await project.repair(RepairRequest(), ignore)
    assert result.status == "VERIFIED_CANDIDATE", result
    assert contents(project.root) == before


async def test_a_failing_test_is_repaired_by_the_search(project):
    fill(project, {**PLAIN, MAIN: WRONG_SUM})
    _, result = await project.repair(RepairRequest(), ignore)
    assert result.status == "VERIFIED_CANDIDATE", result
    assert "+        return a + b;" in result.diff


async def test_only_altered_code_is_confined_and_each_build_reports_its_own_attempts(project, tmp_path):
    precious = write(tmp_path, {"precious": "data"}) / "precious"
    deleting = CALC.replace("return a + b;", f'new java.io.File("{precious}").delete(); return a + b;')
    fill(project, PLAIN)
    own = await project.snapshot()
    harmful = await project.tools.check(
        replace(own.with_texts({MAIN: deleting}), altered=True), Tests.ALL, ignore
    )
    assert (harmful.refused, precious.exists()) == ((Effect(Action.DELETE, str(precious)),), True)
    running = daemons()
    harmless = await project.tools.check(replace(own, altered=True), Tests.ALL, ignore)
    assert (harmless.outcome, harmless.refused, daemons()) == (Outcome.PASSED, (), running)
    await project.tools.check(own.with_texts({MAIN: deleting}), Tests.ALL, ignore)
    assert not precious.exists()


# Plain Gradle exits with 0 on each of these projects.
MISLEADING = {
    "ignores": ("test.ignoreFailures = true; test.reports.junitXml.required = false", WRONG_SUM),
    "off": ("test.enabled = false; test.onlyIf { false }", WRONG_SUM),
    "dry": ("test.dryRun = true", WRONG_SUM),
    "excluded": ("", WRONG_SUM),
    "testng": (
        "dependencies { testImplementation 'org.testng:testng:7.10.2' }\n"
        "test { useTestNG(); systemProperty 'testng.mode.dryrun', 'true' }",
        WRONG_SUM,
    ),
    "lenient": ("compileJava.options.failOnError = false; compileTestJava.enabled = false", NO_SEMICOLON),
    "filter": ("test.filter { includeTestsMatching 'None'; failOnNoMatchingTests = false }", WRONG_SUM),
    "exits": ("", CALC.replace("return a + b;", "System.exit(0); return 0;")),
    "hoards": ("", FILLS_THE_HEAP),
    "aborts": (
        "dependencies { implementation 'org.opentest4j:opentest4j:1.3.0' }",
        CALC.replace("return a + b;", "throw new org.opentest4j.TestAbortedException();"),
    ),
    "tags": ("test.useJUnitPlatform { includeTags 'none' }; test.failOnNoDiscoveredTests = false", WRONG_SUM),
}


async def test_exit_status_0_proves_little(project):
    scripts = "".join(f"project(':{name}') {{ {script} }}\n" for name, (script, _) in MISLEADING.items())
    files = {
        "settings.gradle": f"include {str([*MISLEADING])[1:-1]}\nstartParameter.excludedTaskNames += ':excluded:test'",
        "build.gradle": f"subprojects {{ apply plugin: 'java'{JUNIT}test.useJUnitPlatform() }}\n{scripts}",
        "gradle.properties": "org.gradle.caching=true\norg.gradle.configuration-cache=true",
    }
    for name, (_, main) in MISLEADING.items():
        files |= {f"{name}/{MAIN}": main, f"{name}/{TEST}": CALC_TEST}
    files[f"testng/{TEST}"] = CALC_TEST.replace("junit.jupiter.api.Test", "testng.annotations.Test").replace(
        "void", "public void"
    )
    report = await build(project, files)
    for name in ("ignores", "off", "dry", "testng", "excluded", "exits", "hoards"):
        assert statuses(report, f":{name}").get("adds") is TestStatus.FAILED, (name, report.log)
    errors = {error.module: error for error in report.errors}
    assert (errors[":lenient"].path, report.phases[":lenient"]) == (f"lenient/{MAIN}", Phase.COMPILE)
    assert "No tests found" in errors[":filter"].message
    assert statuses(report, ":aborts")["adds"] is TestStatus.ABORTED
    # Gradle 8 passes a task that finds no test, and so does 9 with `failOnNoDiscoveredTests` off.
    assert ":tags" not in errors
    assert {(test.module, test.suite) for test in report.silent} == {(":tags", "CalcTest")}
    assert "FROM-CACHE" not in report.log


async def test_failures_of_the_build_lie_on_their_line(project):
    broken = await build(project, {**PLAIN, "build.gradle": "plugins { id 'java' }\n\nnonsense()\n"})
    (error,) = broken.errors
    assert broken.describe(error).startswith("build.gradle:3: Could not find method nonsense()")
    missing = await build(
        project,
        {**PLAIN, "build.gradle": "plugins { id 'java' }\ndependencies { implementation 'no:such:1' }"},
    )
    assert (missing.errors[0].category, missing.describe(missing.errors[0])[:15]) == (
        Category.DEPENDENCY,
        "build.gradle:2:",
    )


COMPOSITE = {
    "settings.gradle": "include 'app', 'core'\nincludeBuild 'maths'",
    "gradle/libs.versions.toml": '[libraries]\nlombok = "org.projectlombok:lombok:1.18.36"\n',
    "buildSrc/src/main/java/Versions.java": "public class Versions { public static final int JAVA = 17; }",
    "maths/settings.gradle": "rootProject.name = 'maths'",
    "maths/build.gradle": "plugins { id 'java-library' }\ngroup = 'demo'",
    f"maths/{MAIN}": CALC,
    "core/build.gradle": BUILD.replace("'java'", "'java-library'; id 'java-test-fixtures'")
    + """
        dependencies { api 'demo:maths'; compileOnly libs.lombok; annotationProcessor libs.lombok }
        compileJava.options.release = Versions.JAVA
        sourceSets { integrationTest }
    """,
    "core/src/main/java/demo/Box.java": "package demo; @lombok.Value public class Box { int size; }",
    "core/src/testFixtures/java/demo/Boxes.java": "package demo; public class Boxes { static Box BIG = new Box(5); }",
    "core/src/integrationTest/java/demo/BoxIT.java": "package demo; class BoxIT {}",
    f"core/{TEST}": CALC_TEST.replace("assertEquals(5,", "assertEquals(Boxes.BIG.getSize(),"),
    "app/build.gradle": BUILD + "dependencies { implementation project(':core') }",
    "app/src/main/java/demo/App.java": "package demo; class App { int size = Calc.twice(new Box(1).getSize()); }",
}


async def test_a_composite_build_is_described_without_building_and_shows_no_false_error(project):
    fill(project, COMPOSITE)
    snapshot = await project.snapshot()
    layout = await project.tools.describe(snapshot)
    report = await project.tools.check(snapshot, Tests.ALL, ignore)
    assert report.summary == "Gradle passed: 2 tests", report.log
    assert layout == report.layout, [(m.name, m.is_complete, m.upstream) for m in report.layout.modules]
    assert {module.name: set(module.upstream) for module in layout.modules} == {
        ":maths": set(),
        ":core": {":maths"},
        ":core/testFixtures": {":core", ":maths"},
        ":core/test": {":core", ":core/testFixtures", ":maths"},
        ":app": {":core", ":maths"},
    }
    assert {m.name: m.uses_tests_of for m in layout.modules if m.uses_tests_of} == {
        ":core/test": (":core/testFixtures",)
    }
    assert layout.is_test("core/src/testFixtures/java/demo/Boxes.java")
    assert not layout.is_test(f"maths/{MAIN}")
    assert not layout.is_main("buildSrc/src/main/java/Versions.java")
    assert [problem for problem in await project.tools.compile(snapshot, layout) if problem.is_error] == []
    assert "integrationTest" in report.caveats[0]
    assert any("lombok" in path for path in report.stamps)

    prints = CALC_TEST.replace("assertEquals(5,", 'System.out.print("adding"); assertEquals(5,')
    narrow = await project.tools.check(snapshot.with_texts({f"app/{TEST}": prints}), Tests.ALL, ignore)
    assert narrow.summary == "Gradle passed: 4 tests", narrow.log
    assert narrow.reused == {module.name for module in layout.modules} - {":app"}
    assert ":core:test SKIPPED" in narrow.log
    assert list(narrow.output.values()) == ["adding"]


KOTLIN = f"""plugins {{ java }}{JUNIT}
java {{ toolchain {{ languageVersion = JavaLanguageVersion.current() }} }}
val generate by tasks.registering {{
    val folder = layout.buildDirectory.dir("generated/mine")
    outputs.dir(folder)
    doLast {{ folder.get().file("Made.java").asFile.writeText("package demo; class Made {{}}") }}
}}
sourceSets.main {{ java.srcDir(generate) }}
tasks.test {{ useJUnitPlatform(); systemProperty("mode", "fast") }}
"""


async def test_the_kotlin_dsl_with_a_wrapper_a_toolchain_and_generated_sources(project):
    wrapper = {
        "gradlew": 'echo through the wrapper; exec gradle "$@"',
        **{f"gradle/wrapper/gradle-wrapper.{suffix}": "" for suffix in ("jar", "properties")},
    }
    report = await build(project, {"build.gradle.kts": KOTLIN, MAIN: CALC, TEST: CALC_TEST, **wrapper})
    assert (report.summary, report.log[:19]) == ("Gradle passed: 2 tests", "through the wrapper"), report.log
    (module,) = report.layout.modules
    assert (list(module.main.generated), module.is_complete) == (["Made.java"], True)
    assert module.test_setup.system_properties == {"mode": "fast"}


async def test_a_cancelled_build_leaves_no_test_running(project):
    fill(project, {**PLAIN, MAIN: CALC.replace("return a + b;", "while (true) {}")})
    testing = asyncio.Event()
    building = asyncio.ensure_future(
        project.tools.check(
            await project.snapshot(), Tests.ALL, lambda step: "running" in step and testing.set()
        )
    )
    await testing.wait()
    await asyncio.sleep(3)
    building.cancel()
    await asyncio.wait([building])
    left = [psutil.Process(pid).children() for pid in daemons()]
    assert not [child for children in left for child in children if child.status() != psutil.STATUS_ZOMBIE]
    compiled = await build(project, PLAIN, Tests.NONE)
    assert compiled.summary == "Gradle compiled the project; tests were not run"


async def test_the_daemons_end_with_the_project(project):
    await build(project, PLAIN, Tests.NONE)
    running = [psutil.Process(pid) for pid in daemons()]
    await project.tools.aclose()
    alive = psutil.wait_procs(running, timeout=5)[1]
    assert running and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not list((cache_folder() / "gradle").iterdir())


OTHER = {TEST.replace("CalcTest", "OtherTest"): CALC_TEST.replace("CalcTest", "OtherTest")}
NAMED = CALC_TEST.replace(
    "    @Test\n    void doubles() {",
    "    @org.junit.jupiter.params.ParameterizedTest @org.junit.jupiter.params.provider.ValueSource(ints = 1)\n"
    '    @org.junit.jupiter.api.DisplayName("twice") void doubles(int i) {',
)


@pytest.mark.parametrize("major", [7, 8])
async def test_older_versions(major, tmp_path, monkeypatch):
    use_gradle(monkeypatch, major)
    script = BUILD.replace('testRuntimeOnly("org.junit.platform:junit-platform-launcher")', "")
    older = open_project(
        write(tmp_path, {"settings.gradle": ""}), timeout=900, **Gradle.only(GradleSettings(), "CalcTest")
    )
    try:
        report = await build(older, {"build.gradle": script, MAIN: WRONG_SUM, TEST: NAMED, **OTHER})
        broken = await build(older, {"build.gradle": script, MAIN: NO_SEMICOLON})
        hoards = await build(older, {"build.gradle": script, MAIN: FILLS_THE_HEAP, TEST: CALC_TEST})
    finally:
        await older.aclose()
    assert statuses(report, ":demo") == {"adds": TestStatus.FAILED, "doubles(int)[1]": TestStatus.PASSED}, (
        report.log
    )
    assert (report.errors[0].expected, report.errors[0].actual) == ("5", "-1")
    assert "junit-platform-launcher-1.11.4" in report.layout.modules[0].test_setup.runtime[0]
    assert broken.describe(broken.errors[0]) == f"{MAIN}:5: ';' expected"
    assert [(error.test.name, error.code) for error in hoards.errors] == [
        ("adds", "java.lang.OutOfMemoryError")
    ]


async def test_the_worker_and_a_narrowed_build_run_what_gradle_would(project):
    tagged = CALC_TEST.replace("void doubles", '@org.junit.jupiter.api.Tag("manual") void doubles')
    build_file = BUILD.replace("useJUnitPlatform()", "useJUnitPlatform { excludeTags 'manual' }")
    report = await build(project, {"build.gradle": build_file, MAIN: WRONG_SUM, TEST: tagged})
    tools, snapshot = project.tools, report.snapshot
    adds, doubles = (each.test for each in tools.finder.declared(snapshot, report.layout))
    events = [event async for event in tools.on_save.run(snapshot, report.layout, [adds, doubles])]
    assert {e.test: e.status for e in events if isinstance(e, Ran)} == {
        adds: TestStatus.FAILED,
        doubles: None,
    }
    narrowed = await tools.check_only(snapshot, [adds, doubles], Tests.ALL)
    assert list(map(tools.finder.function_of, narrowed.tests)) == [adds]


async def test_a_missing_library_and_a_missing_project_are_added(project):
    script = """plugins { java }
repositories { mavenCentral() }
dependencies {
    implementation(platform(libs.bom))
}
"""
    catalogue = '[libraries]\nbom = "com.fasterxml.jackson:jackson-bom:2.18.2"\n'
    source = "import com.fasterxml.jackson.annotation.JsonIgnore;\nclass App { @JsonIgnore demo.Calc calc; }"
    files = {
        "settings.gradle": "include 'core', 'app'",
        "gradle/libs.versions.toml": catalogue,
        "core/build.gradle": "plugins { id 'java' }",
        f"core/{MAIN}": CALC,
        "app/build.gradle.kts": script,
        "app/src/main/java/App.java": source,
    }
    fill(project, files)
    repair, _ = await project.repair(RepairRequest(allow_build_changes=True), ignore)
    assert repair.status == "VERIFIED_CANDIDATE", [attempt.reasons for attempt in repair.attempts]
    added = '    implementation(libs.jackson.annotations)\n    implementation(project(":core"))\n'
    assert {change.path: change.after for change in repair.solution.patch.changes} == {
        "app/build.gradle.kts": script.removesuffix("}\n") + added + "}\n",
        "gradle/libs.versions.toml": catalogue
        + 'jackson-annotations = { module = "com.fasterxml.jackson.core:jackson-annotations" }\n',
    }


async def test_style_findings_lie_on_their_lines_and_the_formatter_mends_its_own(project):
    script = """buildscript {
    repositories { mavenCentral() }
    dependencies { classpath 'com.diffplug.spotless:spotless-plugin-gradle:7.0.2' }
}
plugins { id 'java'; id 'checkstyle' }
apply plugin: 'com.diffplug.spotless'
repositories { mavenCentral() }
spotless { java { trimTrailingWhitespace() } }
test.dependsOn 'spotlessCheck', 'checkstyleMain'
"""
    rules = """<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "unused">
<module name="Checker"><module name="RegexpSingleline"><property name="format" value=" $"/></module></module>"""
    untidy = CALC.replace("a + b;", "a + b; ")
    fill(project, {"build.gradle": script, "config/checkstyle/checkstyle.xml": rules, MAIN: untidy})
    repair, result = await project.repair(RepairRequest(), ignore)
    found = sorted(
        (problem.category, problem.code, problem.file, problem.line) for problem in result.problems
    )
    assert found == [("style", "checkstyle:RegexpSingleline", MAIN, 5), ("style", "format", MAIN, 5)]
    assert (repair.status, repair.solution.patch.changes[0].after) == ("VERIFIED_CANDIDATE", CALC)


async def test_what_the_build_compiled_read_and_rewrote_is_observed(project, tmp_path):
    script = BUILD + "sourceSets.main.java.exclude '**/LeftOut.java'"
    for _ in ("in a new copy", "in a used one"):
        report = await build(project, {**PLAIN, **FILES, "build.gradle": script, TEST: READS_FILES})
        assert (report.outcome, report.observed) == (Outcome.PASSED, expected_in(tmp_path)), report.log
