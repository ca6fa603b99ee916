"""Real builds of unsaved text, of tests with a database, and of an agent's change."""

import asyncio
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager

import pytest

from compileloop_lsp import verify_async
from compileloop_lsp.builds.times import TestTimes
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.asked_tests import compile_errors, run_tests
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.questions import Question, Questions
from compileloop_lsp.engine.verification import verify_change
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.system.host import HostExecutor
from tests.java.test_compiler import with_processor
from tests.support.lsp import until
from tests.support.maven import write
from tests.support.python import CALC, CALC_TEST

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are attempts seen")

DATABASE_TEST = """\
import socket


def test_loads():
    with socket.create_connection(("127.0.0.1", {port})) as database:
        database.sendall(b"insert\\n")
        database.recv(1)
        database.sendall(b"clean up\\n")
"""


@pytest.fixture
def precious(tmp_path):
    return write(tmp_path.resolve() / "stand-in", {"precious.txt": "years of work"}) / "precious.txt"


@pytest.fixture
def root(tmp_path):
    return write(tmp_path.resolve() / "project", {"calc.py": CALC, "test_calc.py": CALC_TEST})


class Database:
    """Holds each client after its first line, until `may_answer` is set."""

    def __init__(self):
        self.heard, self.may_answer = [], asyncio.Event()

    async def serve(self, reader, writer):
        self.heard.append(await reader.readline())
        await self.may_answer.wait()
        writer.write(b".")
        self.heard.append(await reader.readline())
        writer.close()


@pytest.fixture
async def database(root):
    database = Database()
    async with await asyncio.start_server(database.serve, "127.0.0.1", 0) as server:
        write(root, {"test_database.py": DATABASE_TEST.format(port=server.sockets[0].getsockname()[1])})
        yield database
        database.may_answer.set()


def deleting(file):
    return f"import contextlib, os\nwith contextlib.suppress(OSError):\n    os.remove({str(file)!r})\n{CALC}"


@asynccontextmanager
async def editing(root):
    project = open_project(root, tests_on_save="off", check_while_typing=False)
    async with aclosing(LiveProject(project, Buffers(), lambda update: None)) as live:
        await until(lambda: live.built)
        yield live


def commit(root):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "work"]):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)


def agree(live):
    live.suite.agreement.answer(agrees=True)
    live.agreed()


async def test_saving_one_file_runs_the_unsaved_text_of_another_only_confined(root, precious):
    async with editing(root) as live:
        agree(live)
        live.buffers.put(root / "calc.py", deleting(precious))
        write(root, {"other.py": "X = 2\n"})
        live.saved()
        await until(lambda: "other.py" in live.built.snapshot.files)
        assert [str(effect) for effect in live.built.refused] == [f"delete {precious}"]
    assert precious.exists()


async def test_an_annotation_processor_is_confined_while_the_user_types(tmp_path, precious):
    body = f"""Files.createTempFile("needs", "room");
        if (!new java.io.File("{precious}").delete())
            processingEnv.getMessager().printMessage(javax.tools.Diagnostic.Kind.ERROR, "refused", type);"""
    async with aclosing(Compiler(HostExecutor(), print)) as compiler:
        layout = await with_processor(compiler, tmp_path, body)
        problems = await compiler.compile(Snapshot.of({"main/A.java": "@Deprecated class A {}"}), layout)
    assert ([problem.message for problem in problems], precious.exists()) == (["refused"], True)


async def test_a_database_test_waits_for_the_agreement_and_then_always_cleans_up(root, database, monkeypatch):
    async with editing(root) as live:
        assert ([test.name for test in live.built.waiting], len(live.built.tests)) == (["test_loads"], 2)
        assert (live.problems, database.heard) == ({}, [])

        monkeypatch.setattr(TestTimes, "are_slow", lambda times: False)
        monkeypatch.setattr(TestTimes, "quick_seconds", 0)  # the cut is overdue from the start
        agree(live)
        await until(lambda: database.heard)
        write(root, {"other.py": "X = 2\n"})
        live.saved()
        await until(lambda: "clean up" in live.scheduler.steps.get(jobs.BUILD, ""))
        database.may_answer.set()
        await until(lambda: "other.py" in live.built.snapshot.files and len(database.heard) == 4)
        assert (database.heard, len(live.built.tests)) == ([b"insert\n", b"clean up\n"] * 2, 3)


async def build(project):
    return await project.build(await project.snapshot(), Tests.ALL, print)


async def verify(project):
    return await verify_change(project, None, None, print)


@pytest.mark.parametrize("confine", [True, False], ids=["in the build tool", "in an unconfined worker"])
async def test_an_agents_edit_does_not_kill_a_test_that_is_using_a_database(root, database, confine):
    async with aclosing(Questions(root, {"confine": confine})) as project:
        testing = await project.ask(
            "tests", lambda q: run_tests(q.project, q.snapshot, "test_loads", print), 0
        )
        await until(lambda: database.heard)
        write(root, {"other.py": "X = 2\n"})
        checking = await project.ask("check", lambda q: compile_errors(q.project, q.snapshot, print), 0)
        assert isinstance(testing, Question) and isinstance(checking, Question)
        database.may_answer.set()
        await until(lambda: len(database.heard) == 2)
    assert database.heard == [b"insert\n", b"clean up\n"]


@pytest.mark.parametrize("is_put_back", [True, False], ids=["the file is put back", "the file stays gone"])
async def test_running_the_tests_first_does_not_get_harm_verified(root, precious, is_put_back):
    commit(root)
    async with aclosing(open_project(root)) as project:
        await build(project)  # so that the commit's build is known
        write(root, {"calc.py": deleting(precious)})
        await build(project)
        assert not precious.exists()
        if is_put_back:
            precious.write_text("years of work")
            result = await verify(project)
        else:
            result = await verify_async(root)  # as a stop hook would, in a process of its own
    assert (result.status, precious.exists()) == ("FAILED", is_put_back)
    assert f"it tried to delete {precious}" in result.message


async def test_what_the_committed_tests_do_outside_raises_no_alarm(root, precious):
    test = f"""import tempfile
def test_writes():
    open({str(precious)!r}, "w").close()
    tempfile.NamedTemporaryFile(dir={str(precious.parent)!r}).close()
"""
    commit(write(root, {"test_writes.py": test}))
    async with aclosing(open_project(root)) as project:
        write(root, {"calc.py": f"{CALC}# one\n"})
        first = await verify(project)
        commit(root)  # of which only a confined build is known
        write(root, {"calc.py": f"{CALC}# two\n"})
        await build(project)
        second = await verify(project)
    assert (first.status, second.status) == ("VERIFIED", "VERIFIED"), second.message
