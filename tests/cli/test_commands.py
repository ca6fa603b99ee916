"""The command line, run as users run it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from compileloop_lsp.runs.store import stored_runs
from tests.builds.test_maven_reports import assert_gone
from tests.support.maven import CALC, EXAMPLES, MAIN, WRONG_SUM, contents, project, write

COMMAND = [sys.executable, "-m", "compileloop_lsp"]


def run(*arguments, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **environment},
    )
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **environment):
    done = run(*arguments, "--json", **environment)
    return done.returncode, json.loads(done.stdout)


def test_the_broken_example_is_repaired_and_the_printed_command_applies_the_patch(tmp_path):
    root = shutil.copytree(EXAMPLES / "broken-compilation-project", tmp_path / "it's [1,2] é")
    before = contents(root)

    done = run("repair", root)

    assert (done.returncode, contents(root)) == (0, before)
    assert "+import java.util.ArrayList;" in done.stdout
    assert "Verified. Maven passed: 4 tests" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    (line,) = (line for line in done.stdout.splitlines() if line.strip().startswith("git "))
    subprocess.run(line if sys.platform == "win32" else shlex.split(line), check=True)
    cart = "src/main/java/com/example/shop/Cart.java"
    assert (root / cart).read_bytes() == (EXAMPLES / "passing-java-project" / cart).read_bytes()

    (stored,) = run_json("runs", root)[1]["runs"]
    assert run("report", stored["run_dir"]).stdout == done.stdout
    folder = Path(stored["run_dir"])
    assert {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")} == {
        *("baseline.log", "report.json", "report.md", "fix.patch"),
        *(f"attempt-1/{name}" for name in ("normalised.diff", "policy.txt", "rules.txt", "verification.log")),
    }
    assert sys.platform == "win32" or folder.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_the_passing_example_needs_no_repair():
    status, report = run_json("repair", EXAMPLES / "passing-java-project")
    assert (status, report["schema"], report["status"], report["patch_file"]) == (
        0,
        1,
        "ALREADY_PASSING",
        None,
    )


@pytest.mark.slow
def test_the_failing_example_as_json():
    status, report = run_json("test", EXAMPLES / "failing-test-project")
    assert (status, report["outcome"], report["tests"]) == (
        1,
        "FAILED",
        {"passed": 3, "failed": 1, "skipped": 0},
    )
    assert (
        report["problems"][0].items()
        >= {
            "category": "test",
            "severity": "error",
            "message": "expected: <0> but was: <499>",
            "test": "com.example.shop.CartTest.shippingIsFreeFromFifty",
            "file": "src/test/java/com/example/shop/CartTest.java",
            "line": 26,
            "column": 9,
            "end_line": 26,
            "end_column": 42,
        }.items()
    )


def reply(path, old, new):
    diff = f"--- a/{path}\n+++ b/{path}\n@@ -5,2 +5,2 @@\n-{old}\n+{new}\n     }}\n"
    return json.dumps({"summary": "Add \x1b[2J[them](x)", "diff": diff})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "exit_status", "attempt"),
    [
        (reply(MAIN, "        return a - b;", "        return a + b;"), 0, "VERIFIED"),
        (reply(MAIN, "        return nothing;", "        return a + b;"), 1, "DID_NOT_APPLY"),
        ("Sure! Here is the fix.", 1, "INVALID_RESPONSE"),
    ],
    ids=["good", "wrong context", "malformed"],
)
def test_a_response_file(tmp_path, text, exit_status, attempt):
    root = project(tmp_path / "app", WRONG_SUM)
    write(tmp_path, {"reply.json": text})
    status, report = run_json("repair", root, "--response-file", tmp_path / "reply.json")
    assert (status, [found["status"] for found in report["attempts"]]) == (exit_status, [attempt])
    folder = Path(report["run_dir"])
    assert (folder / "attempt-1/reply.txt").read_text(encoding="utf-8") == text
    readable = (folder / "report.md").read_text(encoding="utf-8")
    assert "\x1b" not in run("report", folder).stdout + readable
    assert "[them](x)" not in readable


def test_no_pom(tmp_path):
    write(tmp_path, {"app/pom.xml": ""})
    status, report = run_json("test", tmp_path)
    assert (status, report["outcome"]) == (3, "NOT_STARTED")
    assert f"Did you mean {tmp_path / 'app'}?" in report["message"]


def test_no_jdk(tmp_path):
    status, report = run_json("repair", project(tmp_path), JAVA_HOME=str(tmp_path))
    assert (status, report["status"], report["attempts"]) == (3, "INFRASTRUCTURE_ERROR", [])
    assert "is not a JDK. Install" in report["message"]


def test_doctor_says_what_is_missing(tmp_path):
    nowhere = {"OLLAMA_HOST": "127.0.0.1:9"}
    assert run("doctor", project(tmp_path), **nowhere).returncode == 0
    status, report = run_json(
        "doctor", PATH=str(tmp_path), JAVA_HOME="", MAVEN_HOME="", M2_HOME="", **nowhere
    )
    missing = {
        check["name"]: check["remedy"] for check in report["checks"] if check["required"] and not check["ok"]
    }
    assert (status, missing.keys()) == (3, {"JDK", "Maven"})
    assert all(remedy.startswith("Install") for remedy in missing.values())


def test_a_home_that_cannot_be_written(tmp_path):
    write(tmp_path, {"file": ""})
    status, report = run_json("repair", project(tmp_path / "app"), COMPILELOOP_HOME=str(tmp_path / "file"))
    assert (status, report["status"]) == (3, "INFRASTRUCTURE_ERROR")
    assert "COMPILELOOP_HOME" in report["message"]


def test_gaps_says_that_it_cannot_keep_the_record_of_a_written_test(tmp_path):
    write(tmp_path, {"file": "", "trace.txt": "java.lang.IllegalStateException"})
    asked = "--stack-trace", tmp_path / "trace.txt", "--agent", "never-started"
    status, report = run_json(
        "gaps", project(tmp_path / "app"), *asked, COMPILELOOP_HOME=str(tmp_path / "file")
    )
    assert (status, report["status"]) == (3, "NOT_LOOKED_FOR")
    assert "COMPILELOOP_HOME" in report["message"]


def test_a_time_out_names_its_option(tmp_path):
    status, report = run_json("test", project(tmp_path), "--timeout", "0.01")
    assert (status, report["outcome"]) == (2, "TIMED_OUT")
    assert "--timeout" in report["problems"][0]["message"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["mend"],
        ["test", "--goal", "deploy"],
        ["repair", "--attempts", "11"],
        ["repair", "--api-key=k", "--api-key-env=K"],
    ],
    ids=str,
)
def test_wrong_usage(arguments):
    done = run(*arguments)
    assert (done.returncode, done.stdout, done.stderr[:7]) == (64, "", "error: ")


@pytest.mark.parametrize("record", [None, "{", '{"schema": 2}', '{"schema": 1, "kind": "repair"}', "[]"])
def test_an_unreadable_run(tmp_path, record):
    write(tmp_path, {"report.json": record} if record else {})
    done = run("report", tmp_path)
    assert (done.returncode, "report.json" in done.stderr) == (3, True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("number", "exit_status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_an_interrupted_repair_leaves_a_record_and_no_process(tmp_path, number, exit_status):
    reached = tmp_path / "reached"
    hang = (
        f'new java.io.File("{reached}").mkdir(); while (true) java.util.concurrent.locks.LockSupport.park();'
    )
    root = project(tmp_path / "app", CALC.replace("return a + b;", hang))
    with subprocess.Popen(
        [*COMMAND, "repair", root], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while not reached.exists():
            assert process.poll() is None
            time.sleep(0.05)
        children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(getattr(signal, number))
    assert process.returncode == exit_status
    assert len(children) >= 2
    assert_gone(children)
    assert [stored.status for stored in stored_runs(root)] == ["CANCELLED"]
