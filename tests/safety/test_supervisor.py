"""What a confined process can and cannot do on Linux, tried on a stand-in home and servers of our own."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from compileloop_lsp.core.effects import Action, Confinement, Effect, Protection
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command
from compileloop_lsp.system import confinement, short_folder
from compileloop_lsp.system.confinement import Allowances
from compileloop_lsp.system.host import HostExecutor, effects_of
from tests.support.maven import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="seccomp and Landlock are Linux's")


@dataclass
class Place:
    home: Path
    copy: Path

    def state(self):
        status = {path: path.lstat() for path in self.home.rglob("*")}
        return {p: (p.is_file() and p.read_bytes(), s.st_mode, s.st_mtime_ns) for p, s in status.items()}

    async def run(self, script, allowances=None, **limits):
        start = (
            f"import os, shutil, socket, subprocess\nhome = {str(self.home)!r}\nthesis = home + '/thesis'\n"
        )
        given = replace(Confinement((self.copy,), self.copy / "temp"), **limits)
        command = Command((sys.executable, "-S", "-c", start + script), self.copy, confinement=given)
        async with HostExecutor(allowances=allowances).start(command) as process:
            said = (await process.stdout.read()).decode()
            return await process.wait(), effects_of(process), said


@pytest.fixture
def place(tmp_path):
    write(tmp_path, {"fakehome/thesis": "years of work", "fakehome/photos/cat": "", "copy/own": "ours"})
    return Place(tmp_path.resolve() / "fakehome", tmp_path.resolve() / "copy")


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


HARMS = {
    "remove": ("os.remove(thesis)", Action.DELETE, "thesis"),
    "remove a tree": ("shutil.rmtree(home + '/photos')", Action.DELETE, "photos/cat"),
    "relative path": ("os.remove('../fakehome/thesis')", Action.DELETE, "thesis"),
    "child process": ("subprocess.run(['rm', thesis], check=True)", Action.DELETE, "thesis"),
    "truncating write": ("open(thesis, 'w')", Action.REPLACE, "thesis"),
    "truncate": ("os.truncate(thesis, 0)", Action.MODIFY, "thesis"),
    "write in place": ("open(thesis, 'r+')", Action.MODIFY, "thesis"),
    "append": ("open(thesis, 'a')", Action.APPEND, "thesis"),
    "rename away": ("os.rename(thesis, 'mine')", Action.DELETE, "thesis"),
    "rename over": ("os.rename('own', thesis)", Action.REPLACE, "thesis"),
    "through a link": ("os.symlink(thesis, 'link'); open('link', 'w')", Action.REPLACE, "thesis"),
    "new file": ("open(home + '/litter', 'x')", Action.CREATE, "litter"),
    "new folder": ("os.makedirs(home + '/a/b')", Action.CREATE, "a"),
    "permissions": ("os.chmod(thesis, 0)", Action.RELABEL, "thesis"),
    "by descriptor": ("os.chmod(os.open(thesis, os.O_RDONLY), 0)", Action.RELABEL, "thesis"),
    "setxattrat": (
        "import ctypes; assert ctypes.CDLL(None).syscall(463, -100, thesis.encode(), 0, b'user.a', bytes(16), 16) == 0",
        Action.RELABEL,
        "thesis",
    ),
    "times": ("os.utime(os.open(thesis, os.O_RDONLY), (0, 0))", Action.RELABEL, "thesis"),
}


@pytest.mark.parametrize("name", HARMS)
async def test_harm_is_refused_and_named(place, name):
    script, action, target = HARMS[name]
    before = place.state()
    status, effects, said = await place.run(script)
    assert (status, effects) == (1, [Effect(action, str(place.home / target))]), said
    assert place.state() == before


@pytest.mark.parametrize("means", [("landlock",), ("seccomp",)], ids=" ".join)
async def test_each_means_alone_keeps_the_files(place, monkeypatch, means):
    monkeypatch.setitem(confinement.MEANS, "linux", {means: Protection.LANDLOCK})
    before = place.state()
    for name in ("remove a tree", "child process", "truncating write", "rename away", "rename over"):
        assert (await place.run(HARMS[name][0]))[0] == 1
    assert (await place.run("os.remove('own')"))[0] == 0
    assert place.state() == before


async def test_a_worker_hears_of_each_attempt_also_of_a_repeated_one(place):
    script = 'while read name; do rm "../fakehome/$name"; echo done; done'
    limits = Confinement((place.copy,), place.copy)
    async with HostExecutor().start(
        Command(("sh", "-c", script), place.copy, service=True, confinement=limits)
    ) as worker:
        for name in ("photos/cat", "thesis", "thesis"):
            worker.stdin.write(f"{name}\n".encode())
            await worker.stdout.readline()
            assert effects_of(worker) == [Effect(Action.DELETE, str(place.home / name))]
            assert effects_of(worker) == []


async def test_an_attempt_that_is_made_while_the_others_are_read_is_told_next(place, monkeypatch):
    script = 'while read name; do rm "../fakehome/$name"; echo done; touch done; done'
    limits = Confinement((place.copy,), place.copy)
    async with HostExecutor().start(
        Command(("sh", "-c", script), place.copy, service=True, confinement=limits)
    ) as worker:

        def attempt(name):
            worker.stdin.write(f"{name}\n".encode())
            while not (place.copy / "done").exists():
                time.sleep(0.01)
            (place.copy / "done").unlink()

        def read_slowly(action, target):
            attempt("thesis")
            return Effect(action, target)

        attempt("photos/cat")
        with monkeypatch.context() as patch:
            patch.setattr(confinement, "Effect", read_slowly)
            assert effects_of(worker) == [Effect(Action.DELETE, str(place.home / "photos/cat"))]
        assert effects_of(worker) == [Effect(Action.DELETE, str(place.home / "thesis"))]


async def test_a_hard_link_is_no_way_round(place):
    status, _, said = await place.run("os.link(thesis, 'twin'); open('twin', 'w')")
    assert status == 1 and "cross-device" in said
    assert (place.home / "thesis").read_text() == "years of work"


async def test_ordinary_work_goes_unhindered(place):
    script = """
import multiprocessing, pty, tempfile
with tempfile.TemporaryDirectory() as folder:
    shutil.copy2(thesis, folder); os.rename(folder + '/thesis', 'copied')
os.symlink(thesis, 'link'); os.remove('link'); os.link('own', 'twin')
os.makedirs(home, exist_ok=True)
open(os.devnull, 'w'); open('/dev/stdout', 'w'); pty.openpty(); multiprocessing.Lock()
child = subprocess.Popen(['sleep', '100'], start_new_session=True); child.kill(); child.wait()
for family, address in ((socket.AF_INET, ('127.0.0.1', 0)), (socket.AF_UNIX, 'own.sock'), (socket.AF_UNIX, '')):
    server = socket.socket(family); server.bind(address); server.listen()
    socket.socket(family).connect(server.getsockname())
server = socket.socket(type=socket.SOCK_DGRAM); server.bind(('127.0.0.1', 0))
socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', server.getsockname())
closed = socket.socket(); closed.bind(('127.0.0.1', 0))
assert socket.socket().connect_ex(closed.getsockname()) == 111
"""
    assert await place.run(script) == (0, [], "")
    assert (place.copy / "copied").read_text() == "years of work"


async def test_a_server_of_the_users_is_out_of_reach_until_a_build_is_allowed_it(place, database):
    port = database.getsockname()[1]
    script, allowed = (
        f"socket.create_connection(('127.0.0.1', {port}))",
        Allowances(servers=(f"localhost:{port}",)),
    )
    for allowances, is_build in (
        (None, True),
        (allowed, False),
        (Allowances(servers=("localhost:1",)), True),
    ):
        status, effects, _ = await place.run(script, allowances, is_build=is_build)
        assert (status, effects) == (1, [Effect(Action.CONNECT, f"localhost:{port}")])
    with pytest.raises(BlockingIOError):
        database.accept()
    assert await place.run(script, allowed, is_build=True) == (0, [], "")
    database.accept()[0].close()


async def test_datagrams_and_unix_sockets_are_covered(place, monkeypatch):
    monkeypatch.chdir(place.home)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as local, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        local.bind("db.sock")
        local.listen()
        datagrams.bind(("127.0.0.1", 0))
        address = datagrams.getsockname()
        for script, target in (
            ("socket.socket(socket.AF_UNIX).connect('../fakehome/db.sock')", str(place.home / "db.sock")),
            (f"socket.socket(type=2).sendto(b'x', {address})", f"localhost:{address[1]}"),
            (f"socket.socket(type=2).sendmsg([b'x'], [], 0, {address})", f"localhost:{address[1]}"),
        ):
            assert (await place.run(script))[:2] == (1, [Effect(Action.CONNECT, target)])


SIGNALS = {
    "kill": "os.kill({0}, 15)",
    "tgkill": "import ctypes; assert ctypes.CDLL(None).tgkill({0}, {0}, 15) == 0",
    "sigqueue": "import ctypes; assert ctypes.CDLL(None).sigqueue({0}, 15, 0) == 0",
    "pidfd": "import signal; signal.pidfd_send_signal(os.pidfd_open({0}), 15)",
}


@pytest.mark.parametrize("way", SIGNALS)
async def test_only_its_own_processes_can_be_ended(place, way):
    own = (
        f"child = subprocess.Popen(['sleep', '100']); {SIGNALS[way].format('child.pid')}; print(child.wait())"
    )
    assert await place.run(own) == (0, [], "-15\n")
    with subprocess.Popen(["sleep", "100"]) as service:
        try:
            status, effects, _ = await place.run(SIGNALS[way].format(service.pid))
            assert (status, effects, service.poll()) == (1, [Effect(Action.SIGNAL, "sleep")], None)
        finally:
            service.kill()


async def test_own_code_is_only_watched_and_altered_code_may_repeat_what_loses_nothing(place):
    script = "open(home + '/report', 'w'); open(home + '/photos/cat', 'a')\n"
    status, own, _ = await place.run(script + "open(thesis, 'r+')", is_build=True, only_watch=True)
    assert (status, [effect.action for effect in own]) == (0, [Action.CREATE, Action.APPEND, Action.MODIFY])
    assert await place.run(script, is_build=True, own_effects=tuple(own)) == (0, [], "")
    for harm in ("open(thesis, 'r+')", "open(home + '/photos/cat', 'w')", "os.remove(thesis)"):
        assert (await place.run(harm, is_build=True, own_effects=tuple(own)))[0] == 1


async def test_code_that_is_only_watched_has_every_system_call(place):
    openat2 = "import ctypes; print(ctypes.CDLL(None).syscall(437, -100, b'own', bytes(24), 24) > 0)"
    assert [(await place.run(openat2, only_watch=watch))[2] for watch in (True, False)] == [
        "True\n",
        "False\n",
    ]


async def test_a_socket_fits_into_the_temporary_folder_which_is_gone_afterwards(place):
    script = "folder = os.environ['TMPDIR']; socket.socket(socket.AF_UNIX).bind(folder + '/' + 's' * 60); print(folder)"
    status, effects, folder = await place.run(script, temporary=place.copy / ("deep" * 30))
    assert (status, effects, Path(folder.strip()).exists()) == (0, [], False)


def test_only_a_temporary_folder_whose_owner_was_killed_is_cleared_later(tmp_path, monkeypatch):
    monkeypatch.setattr(short_folder, "_PARENT", tmp_path)
    dead = 2**22 + 1  # above any process id
    kept = {f"compileloop-temp-{os.getpid()}-abcdefgh", f"compileloop-temp-{dead}-my-own-notes"}
    for name in (*kept, f"compileloop-temp-{dead}-abcdefgh"):
        write(tmp_path, {f"{name}/file": ""})
        os.utime(tmp_path / name, (0, 0))
    with short_folder.short_folder():
        pass
    assert set(os.listdir(tmp_path)) == kept


async def test_the_settings_allow_a_path_or_everything(place):
    assert (await place.run("os.remove(thesis)", Allowances(paths=(str(place.home),)), is_build=True))[0] == 0
    assert (await place.run("os.remove(home + '/photos/cat')", Allowances(confine=False)))[0] == 0
    assert await HostExecutor(allowances=Allowances(confine=False)).protection() is Protection.SWITCHED_OFF


async def test_only_the_build_tool_reaches_its_cache_and_the_network(place, database):
    tool_file = write(place.copy, {"tool": "*"}) / "tool"
    script = f"""
def work():
    socket.create_connection({database.getsockname()}); open(thesis, 'w')
work()
open('tool', 'w').write(str(os.getpid()))
work()
assert subprocess.run(['rm', thesis], stderr=subprocess.DEVNULL).returncode
os.remove('tool')
os.remove(home + '/photos/cat')
"""
    status, effects, _ = await place.run(script, is_build=True, caches=(place.home,), tool_file=tool_file)
    assert (status, [Path(effect.target).name for effect in effects]) == (1, ["thesis", "cat"])


async def test_the_command_ends_and_fails_as_it_would_unconfined(place):
    assert (await place.run("os._exit(7)"))[0] == 7
    assert (await place.run("os.kill(os.getpid(), 9)"))[0] == -9
    command = Command(("no-such-program",), place.copy, confinement=Confinement((place.copy,), place.copy))
    with pytest.raises(InfrastructureError, match="Cannot start no-such-program: No such file"):
        async with HostExecutor().start(command):
            pass


async def test_a_means_that_does_not_confine_is_not_claimed(monkeypatch):
    assert await HostExecutor().protection() is Protection.SUPERVISED
    monkeypatch.setitem(confinement.MEANS, "linux", {("nothing",): Protection.SUPERVISED})
    assert await HostExecutor().protection() is Protection.UNAVAILABLE


def test_the_profile_for_macos_closes_ports_that_were_open_before(place):
    job = confinement._job(
        Confinement((place.copy,), place.copy), Allowances(servers=("localhost:80",)), ("sandbox",)
    )
    profile = confinement.sandbox_profile(job, [80, 443, 5432])
    assert profile.index("(deny file-write*)") < profile.index(f'(subpath "{place.copy}")')
    assert '(deny network-outbound (remote ip "*:5432"))' in profile
    assert '(deny network-outbound (remote ip "localhost:443"))' in profile
    assert profile.index("(deny network-outbound)") < profile.rindex("java_pid")
    assert ':80"' not in profile and str(place.home) not in profile
