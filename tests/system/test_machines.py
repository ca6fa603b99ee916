"""Set-ups that differ from the one that runs these tests, each against a stand-in."""

import json
import ntpath
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from compileloop_lsp import Outcome, check
from compileloop_lsp.builds.git import Repository
from compileloop_lsp.builds.javac import CompilerMessage
from compileloop_lsp.builds.maven.console import messages_with_place_last
from compileloop_lsp.builds.maven.launcher import JvmOptions
from compileloop_lsp.builds.other_classes import other_classes
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine import watcher
from compileloop_lsp.languages.jvm.runner import launch
from compileloop_lsp.system.guardian import kill_tree
from compileloop_lsp.system.host import HostExecutor
from compileloop_lsp.system.jdk import find_jdk
from tests.support.class_files import class_file
from tests.support.maven import project, write

needs_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


def put_on_the_path(folder, monkeypatch, **scripts):
    for name, script in scripts.items():
        (write(folder, {name: f"#!/bin/sh\n{script}\n"}) / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@needs_a_shell
async def test_the_jdk_that_only_mavens_launcher_knows(tmp_path, monkeypatch):
    real = await find_jdk()
    monkeypatch.delenv("JAVA_HOME", raising=False)
    version = f"echo 'Java version: {real.version}, vendor: Homebrew, runtime: {real.home}'"
    put_on_the_path(tmp_path / "bin", monkeypatch, java="echo No Java Runtime; exit 1", mvn=version)
    assert await find_jdk() == real


@needs_a_shell
async def test_the_newest_usable_jdk_of_a_build_is_preferred(tmp_path):
    for version in ("11", "21", "99"):
        write(tmp_path / version, {"release": f'JAVA_VERSION="{version}"', "bin/javac": ""})
    homes = [str(tmp_path / name) for name in ("11", "gone", "21", "99")]
    assert (await find_jdk(None, homes)).feature == 99
    assert await find_jdk(None, homes[:2]) == await find_jdk()


@needs_a_shell
def test_a_command_ends_though_psutil_fails(monkeypatch):
    def fail(process):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "environ", fail)
    with subprocess.Popen(["sleep", "20"], start_new_session=True) as child:
        kill_tree(child.pid, "a mark that no process has")
        assert child.wait() == -9


def test_an_argument_file_is_in_the_code_page_of_windows(monkeypatch):
    monkeypatch.setattr(launch, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(launch, "locale", SimpleNamespace(getencoding=lambda: "cp1252"))
    assert launch._as_java_reads("Jörg", HostExecutor()) == b"J\xf6rg"


def test_a_change_on_another_drive_keeps_its_path(monkeypatch):
    monkeypatch.setattr(watcher, "os", SimpleNamespace(path=ntpath))
    assert watcher._relative("D:/b/.compileloop.toml", Path("C:/a")) == "D:/b/.compileloop.toml"


def test_a_copy_of_a_sha_256_repository_has_its_head(tmp_path):
    def git(folder, *arguments):
        who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
        return subprocess.check_output(["git", *who, *arguments], cwd=write(folder, {"a": ""}))

    git(tmp_path / "own", "init", "-q", "--object-format=sha256")
    git(tmp_path / "own", "commit", "--allow-empty", "-m", "a")
    Repository.around(tmp_path / "own").lend_to(tmp_path / "copy")
    assert git(tmp_path / "copy", "log", "--format=%H") == git(tmp_path / "own", "log", "--format=%H")


async def test_no_second_collector_beside_that_of_mavenrc(tmp_path, monkeypatch):
    jdk = await find_jdk()
    monkeypatch.setattr(Path, "home", lambda: tmp_path)

    def options():
        return JvmOptions(jdk, ["mvnw"], Snapshot.of({})).maven_opts(tmp_path)

    assert "UseSerialGC" in options()
    write(tmp_path, {".mavenrc": 'MAVEN_OPTS="$MAVEN_OPTS -XX:+UseG1GC"'})
    assert "UseSerialGC" not in options()


@needs_a_shell
def test_a_wrapper_with_crlf_is_named_as_the_cause(tmp_path):
    root = project(tmp_path, files={".mvn/wrapper/maven-wrapper.properties": ""})
    (root / "mvnw").write_bytes(b"#!/bin/sh\r\nexit 0\r\n")
    result = check(root)
    assert result.outcome is Outcome.NOT_STARTED
    assert "mvnw has Windows line endings" in result.message


def test_only_the_classes_of_other_languages_are_kept(tmp_path):
    (tmp_path / "Price.class").write_bytes(class_file("Price.java", constant="Maths.kt"))
    assert other_classes(tmp_path) == ()
    (tmp_path / "MathsKt.class").write_bytes(class_file("Maths.kt"))
    (jar,) = other_classes(tmp_path)
    with zipfile.ZipFile(jar) as archive:
        assert archive.namelist() == ["MathsKt.class"]


@needs_a_shell
@pytest.mark.parametrize(
    ("info", "limited"),
    [
        ({"OSType": "linux", "CpuCfsQuota": True}, True),
        ({"OSType": "linux", "CpuCfsQuota": False}, False),
        ({"host": {"os": "linux", "cgroupControllers": ["memory", "pids"]}}, False),
    ],
)
def test_cpus_are_limited_only_where_the_engine_can(tmp_path, monkeypatch, info, limited):
    asked = tmp_path / "asked"
    script = f"""[ $1 = run ] && echo "$@" > '{asked}' && exit 125; echo '{json.dumps(info)}'"""
    put_on_the_path(tmp_path / "bin", monkeypatch, docker=script)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    check(project(tmp_path / "app"), executor="docker", image="maven:3")
    assert ("--cpus" in asked.read_text()) is limited


def test_errors_as_compiler_plugin_4_logs_them():
    log = "[INFO] Compiling\n[ERROR] cannot find symbol\n  symbol: class B\n    at src/A.java[3,16]\n[INFO] Total"
    assert list(messages_with_place_last(log.split("\n"))) == [
        CompilerMessage("src/A.java", 3, 16, "cannot find symbol\n  symbol: class B")
    ]
