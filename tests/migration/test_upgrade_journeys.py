"""The example, moved to the JDK at hand: by the rules, and by a scripted agent after a kill."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from compileloop_lsp import RepairStatus, SettingsError, migrate
from tests.builds.test_maven_reports import assert_gone
from tests.cli.test_commands import COMMAND, run_json
from tests.support.maven import EXAMPLES, contents
from tests.support.scripted_agent import HANG, agent_command, heard, replace, say, tool

ACCOUNT, TEST = "src/main/java/bank/Account.java", "src/test/java/bank/AccountTest.java"


@pytest.fixture
def bank(tmp_path):
    root = shutil.copytree(EXAMPLES / "java-8-project", tmp_path / "bank")
    before = contents(root)
    yield root
    assert contents(root) == before


def test_the_plan_builds_nothing(bank):
    result = migrate(bank, to="java17", plan=True)
    assert (result.status, result.cost.builds) == (RepairStatus.PLANNED, 0)
    assert [stage.name for stage in result.stages][:2] == ["baseline", "release"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"to": "java99"}, "needs a JDK 99 or newer"),
        ({"to": "java17", "jdk": "nowhere"}, "bin/javac with `jdk`"),
        ({"to": "java17", "from_jdk": "nowhere"}, "bin/javac with `from_jdk`"),
    ],
)
def test_a_missing_jdk_is_named(bank, options, said):
    result = migrate(bank, **options)
    assert result.status is RepairStatus.INFRASTRUCTURE_ERROR and said in result.message


def test_python_has_no_java_to_upgrade():
    with pytest.raises(SettingsError, match="no Maven or Gradle project"):
        migrate(EXAMPLES / "broken-python-project", to="java17")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the agent is a shell script")
def test_a_killed_run_goes_on_and_a_cheat_goes_back_to_the_agent(bank, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(own := tmp_path / "agent"))
    command = "migrate", bank, "--to", "java17", "--no-builtin", "--agent"
    arguments = [*COMMAND, *map(str, command), agent_command(own, [HANG])]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        while not heard(own, "child") and running.poll() is None:
            time.sleep(0.2)
        running.kill()
    (prompt,) = heard(own, "prompt")
    assert "move to Java 17" in prompt and "Record is ambiguous" in prompt
    assert_gone([session["pid"] for session in heard(own, "session")])

    mends = replace(ACCOUNT, "journal.*", "journal.Record")
    assertion, less = "assertEquals(100, account.interest());", "account.interest();"
    turns = (
        [mends, replace(TEST, assertion, less)],
        [replace(TEST, less, assertion), tool("run_tests"), say("Done.")],
    )
    status, result = run_json(*command, agent_command(own, *turns, name="second"))

    assert (status, result["status"]) == (0, "VERIFIED_CANDIDATE")
    assert "An earlier run got as far as stage 5, libraries." in result["notes"]
    assert [step["proposer"] for step in result["steps"]] == ["upgrade", "upgrade", "agent"]
    assert "earnsInterest" in heard(own, "prompt", "second")[1] and "AccountTest" not in result["diff"]
    assert "2 passed" in heard(own, "tool", "second")[0]
    copy = shutil.copytree(bank, tmp_path / "applied")
    subprocess.run(["git", "apply", result["patch_file"]], cwd=copy, check=True)
    assert "<maven.compiler.release>17<" in (copy / "pom.xml").read_text()


@pytest.mark.toolchains
def test_from_the_oldest_jdk_to_the_newest(bank):
    old, new = (os.environ[f"COMPILELOOP_TEST_{which}_JDK"] for which in ("OLD", "NEW"))
    result = migrate(bank, to="java25", from_jdk=old, jdk=new)
    assert result.status is RepairStatus.VERIFIED_CANDIDATE, result.message
    assert "on JDK 1.8" in result.stages[0].summary and "on JDK 25" in result.proven[0]
    assert "+import bank.journal.Record;" in result.diff and "jakarta.annotation-api" in result.diff
