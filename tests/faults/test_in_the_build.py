"""Tests that misbehave, and a cache that is full, read-only or damaged."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from compileloop_lsp import Outcome, check, repair
from compileloop_lsp.builds import output
from compileloop_lsp.runs.store import read_run
from compileloop_lsp.system.folders import cache_folder, project_key
from tests.builds.test_maven_reports import assert_gone
from tests.cli.test_commands import COMMAND
from tests.support.maven import CALC_TEST, NO_SEMICOLON, WRONG_SUM, project

pytestmark = pytest.mark.faults


def with_test(body):
    return CALC_TEST.replace(
        "class CalcTest {", f"class CalcTest {{\n    @Test void odd() throws Exception {{ {body} }}"
    )


def size_of_copies(root):
    return sum(file.stat().st_size for file in cache_folder().glob(f"mirrors/{project_key(root)}*/**/*"))


def test_a_test_that_prints_gigabytes(tmp_path):
    # Straight to the console, as a child process would: two gigabytes take Surefire itself minutes.
    flood = """
        byte[] lines = ("x".repeat(1023) + "\\n").repeat(1024).getBytes();
        var console = new java.io.FileOutputStream(java.io.FileDescriptor.out);
        for (int i = 0; i < 2048; i++) console.write(lines);
        for (int i = 0; i < 64; i++) System.out.write(lines);"""
    root = project(tmp_path, WRONG_SUM, with_test(flood), surefire="<forkCount>0</forkCount>")
    with subprocess.Popen([*COMMAND, "test", root, "--json"], stdout=subprocess.PIPE) as process:
        own, most = psutil.Process(process.pid), 0
        while process.poll() is None:
            most = max(most, own.memory_info().rss)
            time.sleep(0.05)
        report = json.load(process.stdout)
    assert report["tests"] == {"passed": 2, "failed": 1, "skipped": 0}
    assert most < 400 * 1024**2
    log = (Path(report["run_dir"]) / "baseline.log").read_bytes()
    assert (len(log) <= 256 * 1024, b"lines left out" in log) == (True, True)
    assert size_of_copies(root) < 1024**2


def test_a_test_that_reads_stdin_and_leaves_children(tmp_path):
    pid_file = tmp_path / "pid"
    body = f"""
        assertEquals(-1, System.in.read());
        new ProcessBuilder("sh", "-c", "setsid sleep 600 & echo $! > {pid_file}").inheritIO().start().waitFor();"""
    root = project(tmp_path / "app", test=with_test(body), surefire="<forkCount>0</forkCount>")
    # Our own stdin stays open, and has something to steal: in an editor it carries the protocol.
    with subprocess.Popen(
        [*COMMAND, "test", root], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        process.stdin.write(b"for the server\n")
        process.stdin.flush()
        assert process.wait() == 0
    assert_gone([int(pid_file.read_text())])


def test_a_test_that_prints_without_end_is_stopped_before_the_disk_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "MAX_SPOOLED_BYTES", 8 << 20)
    body = 'while (true) { System.out.println("x".repeat(9999)); Thread.sleep(1); }'
    root = project(tmp_path, test=with_test(body))
    result = check(root, timeout=240)
    assert result.outcome is Outcome.TIMED_OUT
    assert [(problem.test, "on what tests print" in problem.message) for problem in result.problems] == [
        ("demo.CalcTest.odd", True)
    ]
    assert size_of_copies(root) < 1024**2


def test_helpers_that_were_cut_short_are_made_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))
    root = project(tmp_path / "app", NO_SEMICOLON)
    assert check(root).outcome is Outcome.FAILED
    helpers = list(cache_folder().glob("jvm/*.j*"))
    assert len(helpers) >= 2
    for file in helpers:
        data = file.read_bytes()
        file.unlink()
        file.write_bytes(data[: len(data) // 2])
    assert repair(root).status == "VERIFIED_CANDIDATE"


@pytest.mark.skipif(sys.platform != "linux", reason="mounts a small disk in a namespace of its own")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("ro", "Read-only file system"),
        ("size=8k", "No space left"),  # for the copy
        ("size=72k", "No space left"),  # for the listener's classes
        ("size=4m", "No space left"),  # for what the build writes
    ],
)
def test_a_full_or_read_only_cache(tmp_path, monkeypatch, options, cause):
    filling = 'java.nio.file.Files.write(java.nio.file.Path.of("big"), new byte[8 << 20]);'
    root = project(tmp_path / "app", test=with_test(filling))
    monkeypatch.setenv("COMPILELOOP_HOME", str(tmp_path / "home"))
    cache_folder().mkdir(parents=True)
    script = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, cache_folder()]
    done = subprocess.run([*small_disk, *COMMAND, "repair", root, "--json"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (3, False), done.stdout + done.stderr
    stored = read_run(Path(json.loads(done.stdout)["run_dir"]))
    assert (stored.status, stored.attempts) == ("INFRASTRUCTURE_ERROR", [])
    assert cause in stored.message
    assert "COMPILELOOP_HOME" in stored.message
