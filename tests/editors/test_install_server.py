"""The installer on a machine without uv. The editors' journeys run it with whatever this one has."""

import os
import subprocess
import sys

import pytest

from tests.editors.tools import REPOSITORY

pytestmark = pytest.mark.editors


def install(source, environment) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-I", REPOSITORY / "editors/install_server.py", source, environment]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PATH": ""})


def failure(source, environment) -> str:
    result = install(source, environment)
    assert result.returncode == 1
    assert not (environment / "installed").exists()
    return result.stderr.splitlines()[-1]


def test_a_name_is_never_looked_up_in_an_index(tmp_path):
    assert "neither a wheel nor a checkout" in failure("compileloop-lsp", tmp_path / "server")


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert failure(REPOSITORY, tmp_path / "file/server").startswith(f"Cannot write {tmp_path}")


def test_a_failed_installation_does_not_count_and_can_be_repeated(tmp_path, monkeypatch):
    environment = tmp_path / "sp ace é/server-1"
    with monkeypatch.context() as offline:
        offline.setenv("PIP_NO_INDEX", "1")
        assert "Check the network" in failure(REPOSITORY, environment)
    result = install(REPOSITORY, environment)
    assert result.returncode == 0, result.stdout + result.stderr
    assert b"repair" in subprocess.check_output([environment / "bin/compileloop", "--help"])
    assert install(REPOSITORY, environment).stdout == ""  # a second window finds it done
