"""The logic that Windows and macOS need, in tests that run on any system."""

import errno
import ntpath
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import psutil
import pytest

from compileloop_lsp.builds import places
from compileloop_lsp.builds.git import committed
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.lsp.documents import Documents, as_on_disk, location_of, path_of
from compileloop_lsp.system import windows
from compileloop_lsp.system.folders import cannot_write, write_atomically
from compileloop_lsp.system.host import HostExecutor, output_of
from compileloop_lsp.system.programs import on_path
from compileloop_lsp.system.pruning import remove
from compileloop_lsp.system.windows import long_path, through_cmd
from tests.support.maven import write

QUOTED = {
    "-B": "-B",
    "-Dtest=A&calc": '"-Dtest=A&calc"',
    "-Dx=%PATH%": '"-Dx=%PATH%"',
    "-Pa,!b": '"-Pa,!b"',
    "-Dtest=A#b(int)|^c": '"-Dtest=A#b(int)|^c"',
    "C:\\My Files\\": '"C:\\My Files\\\\"',
    "": '""',
}


def test_a_program_in_the_current_folder_never_stands_in_for_the_installed_one(tmp_path, monkeypatch):
    name = "mvn.cmd" if sys.platform == "win32" else "mvn"
    for folder in ("project", "installed"):
        (write(tmp_path / folder, {name: ""}) / name).chmod(0o755)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(tmp_path / "installed")]))
    assert on_path("mvn") == str(tmp_path / "installed" / name)


def test_a_pipe_gets_utf_8_whatever_the_code_page(tmp_path):
    command = [sys.executable, "-m", "compileloop_lsp", "test", str(tmp_path / "éЖ")]
    done = subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "éЖ".encode() in done.stdout + done.stderr


def test_a_batch_files_arguments_are_quoted_for_cmd_and_expanded_once():
    command = through_cmd(Command(("C:\\R&D\\MVN.CMD", *QUOTED), Path(), {"A": "b"}))
    assert subprocess.list2cmdline(command.arguments[1:]) == "/d /v:off /c %COMPILELOOP_COMMAND%"
    line = " ".join(['"C:\\R&D\\MVN.CMD"', *QUOTED.values()])
    assert command.environment == {"A": "b", "COMPILELOOP_COMMAND": line}


@pytest.mark.parametrize("argument", ['-Dx="&calc', "-Dx=a\nb", "x" * 9000], ids=["quote", "line", "long"])
def test_what_no_quoting_can_carry_is_refused_for_a_batch_file_only(argument):
    with pytest.raises(InfrastructureError, match=r"maven\.config"):
        through_cmd(Command(("mvn.cmd", argument), Path()))
    assert through_cmd(Command(("mvn", argument), Path())).arguments == ("mvn", argument)


async def test_arguments_arrive_whole_through_this_systems_kind_of_script(tmp_path):
    write(tmp_path / "R&D (x)", {"show.py": "import sys; print(sys.argv[1:])"})
    if sys.platform == "win32":
        script, text = "show.cmd", f'@"{sys.executable}" show.py %*'
    else:
        script, text = "show", f'#!/bin/sh\nexec "{sys.executable}" show.py "$@"'
    folder = write(tmp_path / "R&D (x)", {script: text})
    (folder / script).chmod(0o755)
    status, output = await output_of(HostExecutor(), Command((str(folder / script), *QUOTED), folder))
    assert (status, output.strip()) == (0, str(list(QUOTED)))


async def test_a_tree_is_killed_without_process_groups_even_if_a_child_drops_its_environment(monkeypatch):
    monkeypatch.setattr(os, "killpg", lambda *_: None, raising=False)
    parent = """if True:
        import os, subprocess, sys, time
        bare = {name: value for name, value in os.environ.items() if "COMPILELOOP" not in name}
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], env=bare)
        print(os.getpid(), child.pid, flush=True)
        time.sleep(600)"""
    async with HostExecutor().start(Command((sys.executable, "-c", parent), Path())) as process:
        tree = [psutil.Process(int(pid)) for pid in (await process.stdout.readline()).split()]
    assert len(tree) == 2
    deadline = time.monotonic() + 60
    for member in tree:
        with suppress(psutil.NoSuchProcess):
            while member.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.01)


def locked_for(monkeypatch, function, times):
    """Windows refuses to remove or replace a file while another program has it open."""
    real, refusals = getattr(Path, function), iter(range(times))

    def refusing(*arguments, **options):
        if next(refusals, None) is None:
            return real(*arguments, **options)
        error = PermissionError(errno.EACCES, "The file is being used by another process")
        error.winerror = 32
        raise error

    monkeypatch.setattr(Path, function, refusing)
    monkeypatch.setattr(windows, "_PAUSES", (0, 0, 0))


def test_a_locked_file_is_waited_for_and_then_named_with_a_remedy(tmp_path, monkeypatch):
    file = tmp_path / "record"
    locked_for(monkeypatch, "replace", 3)
    write_atomically(file, b"new")
    assert file.read_bytes() == b"new"
    locked_for(monkeypatch, "unlink", 3)
    remove(file)
    assert not file.exists()
    locked_for(monkeypatch, "replace", 4)
    with pytest.raises(InfrastructureError, match=r"Close any program that uses .*record"):
        write_atomically(file, b"newer")


@pytest.mark.parametrize(
    ("path", "long"),
    [
        ("C:\\app\\../pom.xml", "\\\\?\\C:\\pom.xml"),
        ("\\\\server\\share\\src/A.java", "\\\\?\\UNC\\server\\share\\src\\A.java"),
        ("\\\\?\\C:\\app", "\\\\?\\C:\\app"),
    ],
)
def test_paths_get_the_form_that_may_pass_260_characters(path, long):
    assert (long_path(path, windows=True), long_path(path, windows=False)) == (long, path)
    assert "shorter path" in str(cannot_write(Path(path), OSError(errno.ENAMETOOLONG, "too long")))


@pytest.mark.parametrize(
    ("printed", "path"),
    [
        ("/C:/Users/José/copy/src/A.java", "src/A.java"),
        ("c:\\users\\josé\\COPY\\src\\A.java", "src/A.java"),
        ("/C:/Users/Jos\ufffd/copy/src/A.java", "src/A.java"),
        ("D:\\Users\\José\\copy\\src\\A.java", None),
    ],
)
def test_javacs_windows_paths_lead_back_to_the_project(monkeypatch, printed, path):
    monkeypatch.setattr(places, "os", type("os", (), {"path": ntpath, "sep": "\\"}))
    monkeypatch.setattr(places, "Path", PureWindowsPath)
    copy, user = PureWindowsPath("C:/Users/José/copy"), PureWindowsPath("E:/app")
    found = places.Places(Snapshot.of({"src/A.java": ""}), copy, user)
    assert found.file(printed) == path
    assert (
        found.in_user_terms("/C:/Users/José/copy/A and C:\\Users\\José\\copy\\B")
        == "/E:/app/A and E:\\app\\B"
    )


@pytest.mark.parametrize(
    ("uri", "location"),
    [
        ("file:///c%3A/My%20App/A.java", "c:\\My App\\A.java"),  # VS Code
        ("file:///C:/My%20App/A.java", "c:\\My App\\A.java"),  # Neovim
        ("FILE:/C:/My App/A.java", "c:\\My App\\A.java"),
        ("file://localhost/C:/My%20App/A.java", "c:\\My App\\A.java"),
        ("file://server/share/A.java", "\\\\server\\share\\A.java"),
        ("untitled:A.java", None),
    ],
)
def test_every_spelling_of_a_drive_gives_one_location(monkeypatch, uri, location):
    monkeypatch.setattr("pygls.uris.IS_WIN", True)
    assert location_of(uri) == location


def test_an_unopened_file_is_named_as_the_editor_spells_its_folder(tmp_path):
    documents, spelt = Documents(), tmp_path.as_uri() + "/%61pp"
    folder = documents.add_folder(spelt + "/")
    uri = documents.uri(folder / "src" / "É #1.java")
    assert (uri, path_of(uri)) == (spelt + "/src/%C3%89%20%231.java", folder / "src" / "É #1.java")


def test_another_case_or_accent_form_leads_to_the_name_on_disk(tmp_path, monkeypatch):
    folder = write(tmp_path.resolve(), {"Caf\u00e9/A.java": ""})
    (on_disk,) = folder.iterdir()
    monkeypatch.setattr(Path, "exists", lambda self: True)  # as a volume that ignores case says
    assert str(as_on_disk(folder / "cafe\u0301" / "New.java")) == str(on_disk / "New.java")


def test_line_endings_that_git_converts_are_not_an_edit(tmp_path):
    write(tmp_path, {"A.java": "class A {\n}\n"})
    settings = ("-c", "user.name=T", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "one"]):
        subprocess.run(["git", *settings, *arguments], cwd=tmp_path, check=True, capture_output=True)
    checked_out = Snapshot.of({"A.java": "class A {\r\n}\r\n"})
    assert committed(tmp_path, checked_out, ".java").id == checked_out.id
