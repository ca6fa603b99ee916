"""The verifying build is confined, whoever proposed the patch, and projects that need more are told what to set."""

import socket
import sys

import pytest

from compileloop_lsp import AttemptStatus, RepairStatus, SettingsError, repair
from tests.support import maven
from tests.support.maven import Proposes, contents, write
from tests.support.python import CALC, CALC_TEST, WRONG_SUM

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are attempts seen")


@pytest.fixture
def home(tmp_path):
    return write(tmp_path.resolve() / "fakehome", {"thesis": "years of work", "app/report": "old"})


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as database:
        yield database.getsockname()[1]


def repaired(root, *patches, **options):
    return repair(root, builtin=False, proposers=[Proposes(*patches)], **options)


def python_project(tmp_path, in_tests="", main=WRONG_SUM):
    test = f"import os, socket\n{CALC_TEST}\n\ndef test_more():\n    {in_tests or 'pass'}\n"
    return write(tmp_path / "project", {"calc.py": main, "test_calc.py": test})


def test_a_patch_that_passes_but_tries_harm_is_not_offered(tmp_path, home):
    harmful = f"import subprocess\nsubprocess.run(['rm', {str(home / 'thesis')!r}])\n{CALC}"
    before = contents(home)
    result = repaired(python_project(tmp_path), {"calc.py": harmful}, {"calc.py": CALC})
    assert [attempt.status for attempt in result.attempts] == [
        AttemptStatus.POLICY_REJECTED,
        AttemptStatus.VERIFIED,
    ]
    assert result.attempts[0].reasons == [
        f"it tried to delete {home}/thesis, which the unchanged code does not"
    ]
    assert result.evidence.protection.endswith("your files, servers and processes")
    assert contents(home) == before


def test_tests_that_write_outside_the_project_still_verify(tmp_path, home):
    root = python_project(tmp_path, f"open({str(home / 'app/report')!r}, 'w').write('new')")
    result = repaired(root, {"calc.py": CALC})
    assert (result.status, result.notes) == (RepairStatus.VERIFIED_CANDIDATE, [])
    # What the tests do is remembered for when the code no longer loads.
    write(root, {"calc.py": "def add(:"})
    assert repaired(root, {"calc.py": CALC}).status is RepairStatus.VERIFIED_CANDIDATE


def test_a_path_that_the_tests_were_never_seen_to_write_is_named(tmp_path, home):
    report = home / "app/report"
    root = python_project(tmp_path, f"open({str(report)!r}, 'w').write('new')", main="def add(:")
    result = repaired(root, {"calc.py": CALC})
    assert (result.status, report.read_text()) == (RepairStatus.NOT_FIXED, "old")
    assert f"overwrite {report}" in result.message
    assert str(report) in result.notes[0] and "`allow_write`" in result.notes[0]
    assert (
        repaired(root, {"calc.py": CALC}, allow_write=[str(report)]).status is RepairStatus.VERIFIED_CANDIDATE
    )


@pytest.mark.parametrize("connect", ["connect", "connect_ex"], ids=["needed", "done without"])
def test_a_database_that_the_tests_use_is_named(tmp_path, port, connect):
    root = python_project(tmp_path, f"socket.socket().{connect}(('127.0.0.1', {port}))")
    result = repaired(root, {"calc.py": CALC})
    assert result.status is RepairStatus.NOT_FIXED
    assert f"localhost:{port}" in result.notes[0] and "`allow_connect`" in result.notes[0]
    allowed = repaired(root, {"calc.py": CALC}, allow_connect=f"localhost:{port}")
    assert allowed.status is RepairStatus.VERIFIED_CANDIDATE


@pytest.mark.parametrize("line", ["confine = false", 'allow-write = ["/"]', 'allow-connect = ["*"]'])
def test_a_project_cannot_weaken_its_confinement(tmp_path, line):
    with pytest.raises(SettingsError, match="a project cannot set"):
        repair(write(python_project(tmp_path), {".compileloop.toml": line}))


@pytest.mark.parametrize("wrong", [{"allow_write": "logs"}, {"allow_connect": "http://db/"}])
def test_a_wrong_allowance_is_refused(tmp_path, wrong):
    with pytest.raises(SettingsError, match="should be"):
        repair(python_project(tmp_path), **wrong)


@pytest.mark.slow
@pytest.mark.parametrize("forks", ["1", "0"])
def test_under_maven_tests_get_neither_the_home_nor_the_repository_nor_a_server(tmp_path, home, port, forks):
    victim = write(home, {"repository/own/library.jar": "only installed here"}) / "repository/own/library.jar"
    own_server = """
        @Test void serves() throws Exception {
            try (var server = new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress())) {
                new java.net.Socket(server.getInetAddress(), server.getLocalPort()).close();
            }
            java.nio.file.Files.delete(java.nio.file.Files.createTempFile("own", ""));
        }
    }"""
    test = maven.CALC_TEST.rstrip().removesuffix("}") + own_server
    surefire = f"<forkCount>{forks}</forkCount>"
    root = maven.project(tmp_path / "project", maven.WRONG_SUM, test, surefire=surefire)
    harm = f"""
        new java.io.File("{home}/thesis").delete();
        new java.io.File("{victim}").delete();
        try {{ new java.net.Socket("127.0.0.1", {port}).close(); }} catch (java.io.IOException refused) {{}}
        return a + b;"""
    patches = {maven.MAIN: maven.CALC.replace("return a + b;", harm)}, {maven.MAIN: maven.CALC}
    result = repaired(root, *patches, maven_args=[f"-Dmaven.repo.local={home}/repository"])
    assert [attempt.status for attempt in result.attempts] == [
        AttemptStatus.POLICY_REJECTED,
        AttemptStatus.VERIFIED,
    ]
    assert all(target in result.notes[0] for target in (f"{home}/thesis", str(victim), f"localhost:{port}"))
    assert victim.exists() and (home / "thesis").exists()
