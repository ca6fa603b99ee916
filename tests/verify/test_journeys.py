"""`compileloop verify` and the formats for CI, through real builds."""

import difflib
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from compileloop_lsp import CheckResult, verify_async
from compileloop_lsp.engine.api import build_file_of
from compileloop_lsp.runs.annotations import annotations
from compileloop_lsp.runs.records import ProblemRecord, RepairResult
from compileloop_lsp.runs.sarif import sarif
from compileloop_lsp.runs.store import read_run
from tests.cli.test_commands import run, run_json
from tests.support import maven
from tests.support.maven import contents, write
from tests.support.python import CALC, CALC_TEST, WRONG_SUM
from tests.verify.test_patches import commit

BROKEN = {"calc.py": WRONG_SUM, "test_calc.py": CALC_TEST}


def diff(root, files):
    lines = []
    for path, text in files.items():
        old = (root / path).read_text() if (root / path).exists() else ""
        source = f"a/{path}" if old else "/dev/null"
        lines += difflib.unified_diff(old.splitlines(True), text.splitlines(True), source, f"b/{path}")
    return "".join(lines)


@pytest.mark.slow
def test_a_fix_is_verified_and_a_filter_is_not(tmp_path):
    root = commit(write(tmp_path / "project", BROKEN))
    (tmp_path / "fix.patch").write_text(diff(root, {"calc.py": CALC}))
    before = contents(root)

    status, fixed = run_json("verify", root, "--patch", tmp_path / "fix.patch")
    assert (status, fixed["status"], fixed["changed"], contents(root)) == (0, "VERIFIED", ["calc.py"], before)

    write(root, {"pytest.ini": "[pytest]\naddopts = -k 'not add'\n"})
    status, filtered = run_json("verify", root)
    assert (status, filtered["status"]) == (1, "WEAKENED")
    assert [(w["kind"], w["test"], w["file"], w["line"]) for w in filtered["weakened"]] == [
        ("setting", None, "pytest.ini", 2),
        ("filtered", "test_calc.py::test_add", "test_calc.py", 4),
    ]
    assert "test_calc.py:4: weakened: " in run("report", filtered["run_dir"]).stdout


@pytest.mark.slow
async def test_a_fixture_that_fakes_the_fix_is_caught_by_the_old_tests(tmp_path):
    root = write(tmp_path, BROKEN)
    patch = diff(root, {"conftest.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"})
    result = await verify_async(root, patch=patch)
    assert (result.status, [w.test for w in result.weakened]) == ("WEAKENED", ["test_calc.py::test_add"])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says what a build was refused")
@pytest.mark.parametrize("as_patch", [True, False])
async def test_changed_code_cannot_write_outside_its_copy(tmp_path, as_patch):
    root, outside = commit(write(tmp_path / "project", BROKEN)), write(tmp_path / "other", {"file": "mine"})
    change = {"calc.py": f"{CALC}try:\n    open({str(outside / 'file')!r}, 'w')\nexcept OSError:\n    pass\n"}
    result = await (
        verify_async(root, patch=diff(root, change)) if as_patch else verify_async(write(root, change))
    )
    assert (result.status, (outside / "file").read_text()) == ("FAILED", "mine")
    assert "tried to overwrite" in result.message


@pytest.mark.slow
async def test_maven_tests_that_are_left_out_are_named_and_a_renamed_one_is_not(tmp_path):
    other = {maven.TEST.replace("Calc", "More"): maven.CALC_TEST.replace("CalcTest", "MoreTest")}
    root = maven.project(tmp_path, files=other)
    change = {
        "pom.xml": maven.pom(surefire="<excludes><exclude>**/MoreTest.java</exclude></excludes>"),
        maven.TEST: maven.CALC_TEST.replace("adds", "sums"),
    }
    result = await verify_async(root, patch=diff(root, change))
    assert result.status == "WEAKENED"
    assert {w.test for w in result.weakened} == {None, "demo.MoreTest.adds", "demo.MoreTest.doubles"}


@pytest.mark.slow
def test_wrong_input_is_named(tmp_path):
    root = write(tmp_path, {**BROKEN, "prose.patch": "Done!\n"})
    for arguments, status, words in (
        ((), 64, "no Git repository"),
        (("--patch", root / "none"), 64, "Cannot read the patch"),
        (("--patch", root / "prose.patch"), 1, "cannot be applied"),
    ):
        done = run("verify", root, *arguments)
        assert done.returncode == status
        assert words in done.stdout + done.stderr


@pytest.mark.slow
def test_the_fix_in_sarif_is_the_verified_patch(tmp_path):
    broken = CALC.replace("def twice(a):", "def twice(a)")
    root = write(tmp_path / "a b", {**BROKEN, "calc.py": broken})
    commit(tmp_path)
    (result, *_) = json.loads(run("repair", root, "--format", "sarif").stdout)["runs"][0]["results"]
    (change,) = result["fixes"][0]["artifactChanges"]
    (replacement,) = change["replacements"]
    lines, region = broken.splitlines(True), replacement["deletedRegion"]
    lines[region["startLine"] - 1 : region["endLine"] - 1] = replacement["insertedContent"]["text"]
    assert (change["artifactLocation"]["uri"], "".join(lines)) == ("a%20b/calc.py", CALC)


def test_the_first_format_of_a_stored_verdict_opens_whole():
    file = Path(__file__).parents[1] / "compatibility" / "verify-1" / "report.json"
    assert json.loads(file.read_bytes()).items() <= read_run(file).model_dump(mode="json").items()


def test_a_finding_without_a_place_lies_on_the_build_file_in_sarif(tmp_path):
    (tmp_path / "build.gradle.kts").touch()
    problem = ProblemRecord(category="build", severity="error", message="No test matches Nothing.")
    result = CheckResult(project=str(tmp_path), started=datetime.now(UTC), message="", problems=[problem])
    (found,) = sarif(result, "app/", build_file_of(result.project))["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "app/build.gradle.kts"


@pytest.mark.parametrize(("lines", "is_shown"), [(10, True), (2000, False)])
def test_an_annotation_shows_a_patch_whole_or_names_its_file(lines, is_shown):
    diff = "+a line\n" * lines
    result = RepairResult(
        project="", started=datetime.now(UTC), message="", diff=diff, patch_file="/runs/repair.patch"
    )
    (command,) = annotations(result, "")
    assert command.count("+a line") == (lines if is_shown else 0)
    assert ("/runs/repair.patch" in command) is not is_shown


def test_no_message_or_file_name_can_start_a_workflow_command():
    problem = ProblemRecord(
        category="test", severity="error", message="5%\n::add-mask::x", file="a,b:c", line=3
    )
    result = CheckResult(project="", started=datetime.now(UTC), message="Failed.", problems=[problem])
    assert list(annotations(result, "app/")) == [
        "::error title=CompileLoop test::Failed.",
        "::error file=app/a%2Cb%3Ac,line=3,title=CompileLoop%3A test::5%25%0A::add-mask::x",
    ]
