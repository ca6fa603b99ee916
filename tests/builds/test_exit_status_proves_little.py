"""In each of these set-ups plain Maven exits with 0 for wrong code. None may give a false "verified"."""

import os
import shutil
import subprocess

import pytest

from compileloop_lsp import check, repair
from tests.builds.support import USUAL_REPOSITORY, install
from tests.support.maven import (
    CALC,
    CALC_TEST,
    JUNIT,
    MAIN,
    NO_SEMICOLON,
    TEST,
    WRONG_SUM,
    Proposes,
    child_pom,
    dependency,
    parent_pom,
    project,
    write,
)

STILL_WRONG = CALC.replace("a + b", "a * b")


def try_patch(root, text, path=MAIN, **options):
    return repair(root, builtin=False, proposers=[Proposes({path: text})], **options)


def assert_refused(result, status, reason):
    assert (result.status, result.patch_file, result.partial_patch_file) == ("NOT_FIXED", None, None)
    (attempt,) = result.attempts
    assert attempt.status == status
    assert reason in " ".join(attempt.reasons)


def test_test_failure_ignore(tmp_path):
    project(tmp_path, WRONG_SUM, surefire="<testFailureIgnore>true</testFailureIgnore>")
    assert_refused(try_patch(tmp_path, STILL_WRONG), "BUILD_FAILED", "expected: <5> but was: <6>")


def test_fail_never_in_maven_config(tmp_path):
    project(tmp_path, NO_SEMICOLON, files={".mvn/maven.config": "-fn\n"})
    assert_refused(try_patch(tmp_path, CALC.replace("a + b", "a + c")), "BUILD_FAILED", "cannot find symbol")


def test_skip_tests_in_the_pom(tmp_path):
    project(tmp_path, NO_SEMICOLON, surefire="<skipTests>true</skipTests>")
    evidence = try_patch(tmp_path, STILL_WRONG).evidence
    assert (evidence.summary, evidence.passed) == ("Maven passed, but no test ran", 0)


@pytest.mark.slow
def test_skip_tests_in_an_ancestors_maven_config(tmp_path):
    write(tmp_path, {".mvn/maven.config": "-DskipTests\n"})
    root = project(tmp_path / "below" / "app", NO_SEMICOLON)
    assert try_patch(root, STILL_WRONG).evidence.summary == "Maven passed, but no test ran"


def test_fail_on_error_switched_off(tmp_path):
    broken = {"src/main/java/demo/Extra.java": "package demo;\nclass Extra { int n = one; }\n"}
    project(tmp_path, files=broken, compiler="<failOnError>false</failOnError>")
    (tmp_path / TEST).unlink()
    ((path, text),) = broken.items()
    assert_refused(
        try_patch(tmp_path, text.replace("one", "two"), path), "BUILD_FAILED", "cannot find symbol"
    )


@pytest.mark.parametrize(
    "main",
    [WRONG_SUM, pytest.param(NO_SEMICOLON, marks=pytest.mark.slow)],
    ids=["with a baseline", "without"],
)
@pytest.mark.slow
def test_main_code_aborts_the_test(tmp_path, main):
    project(tmp_path, main, dependencies=JUNIT + dependency("org.opentest4j", "opentest4j", "1.3.0"))
    aborting = CALC.replace("return a + b;", "throw new org.opentest4j.TestAbortedException();")
    assert_refused(try_patch(tmp_path, aborting), "REGRESSED", "adds is aborted by main code")


@pytest.mark.slow
def test_system_exit_inside_mavens_own_jvm(tmp_path):
    project(tmp_path, WRONG_SUM, surefire="<forkCount>0</forkCount>")
    result = try_patch(tmp_path, CALC.replace("return a + b;", "System.exit(0); return 0;"))
    assert_refused(result, "REGRESSED", "doubles no longer runs")


@pytest.mark.slow
def test_a_pass_on_the_second_run(tmp_path):
    project(tmp_path, WRONG_SUM, surefire="<rerunFailingTestsCount>2</rerunFailingTestsCount>")
    flaky = CALC.replace(
        "return a + b;\n    }", "return calls++ == 0 ? 0 : a + b;\n    }\n    static int calls;"
    )
    assert_refused(try_patch(tmp_path, flaky), "REGRESSED", "adds is flaky")


def two_modules(root, in_a, in_b):
    poms = {
        "pom.xml": parent_pom("a", "b"),
        "a/pom.xml": child_pom("a"),
        "b/pom.xml": child_pom("b", dependency("demo", "a", "1")),
    }
    return write(root, poms | {f"a/{p}": t for p, t in in_a.items()} | {f"b/{p}": t for p, t in in_b.items()})


@pytest.mark.slow
def test_a_dependent_module_is_left_out(tmp_path):
    two_modules(tmp_path, {MAIN: NO_SEMICOLON}, {TEST: CALC_TEST})
    result = try_patch(tmp_path, STILL_WRONG, f"a/{MAIN}", maven_args=["-pl", "a", "-am"])
    assert_refused(result, "BUILD_FAILED", "demo:b, which the build's arguments leave out")


@pytest.mark.slow
def test_an_upstream_module_comes_from_an_older_jar(tmp_path):
    path, good = "src/main/java/demo/User.java", "package demo;\nclass User { int n = Calc.add(1, 2); }\n"
    without_add = CALC.replace("add", "plus")
    root = two_modules(tmp_path / "new", {MAIN: without_add}, {path: good.replace(");", ")")})
    write(root, {"pom.xml": parent_pom("a", "b").replace("<modules>", USUAL_REPOSITORY + "<modules>")})
    older = install(tmp_path / "repository", "a", "1", "Calc", CALC)
    result = try_patch(root, good, f"b/{path}", maven_args=["-pl", "b", older])
    assert result.status == "NOT_FIXED"
    assert "the change affects demo:a, which the build's arguments leave out" in result.message


@pytest.mark.slow
def test_outputs_of_an_earlier_build(tmp_path):
    # A custom output folder is the harder case: only Maven knows that it is one, so it is copied.
    project(tmp_path, build="<directory>out</directory>")
    subprocess.run([shutil.which("mvn"), "-B", "-q", "test"], cwd=tmp_path, check=True)
    assert check(tmp_path).outcome == "PASSED"

    before = (tmp_path / MAIN).stat()
    (tmp_path / MAIN).write_text(WRONG_SUM)
    os.utime(tmp_path / MAIN, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check(tmp_path).tests.model_dump() == {"passed": 1, "failed": 1, "skipped": 0}

    (tmp_path / MAIN).unlink()
    result = check(tmp_path)
    assert (result.outcome, result.tests.passed) == ("FAILED", 0)
    assert {problem.category for problem in result.problems} == {"compile"}
