"""What can happen around a repair in an editor. Each ends with a clear message, a working server and a whole record."""

import asyncio
import subprocess
from contextlib import suppress

import psutil
import pytest
from lsprotocol import types

from compileloop_lsp.runs.store import stored_runs
from tests.builds.test_maven_reports import assert_gone
from tests.cli.test_commands import run_json
from tests.lsp.test_journeys import QUIET, Gate
from tests.support.lsp import editor_on, until
from tests.support.maven import CALC, MAIN, NO_SEMICOLON, TEST, WRONG_SUM, contents, project, write

pytestmark = pytest.mark.faults


def server_of(editor):
    return editor.client._server


def descendants(editor, *words):
    found = []
    for process in psutil.Process(server_of(editor).pid).children(recursive=True):
        with suppress(psutil.Error, IndexError):
            command = process.cmdline()
            if not words or (
                command[0].endswith("java") and all(word in " ".join(command) for word in words)
            ):
                found.append(process)
    return found


async def held_while_verifying(editor, gate):
    gate.close()
    await editor.click(MAIN)
    await gate.reached()


async def accept(editor):
    question, answer = await editor.question()
    assert question.startswith("Verified repair")
    answer("Accept")
    await until(lambda: editor.edits)


def statuses(root):
    return [stored.status for stored in stored_runs(root)][::-1]


async def test_maven_and_each_jvm_are_killed_in_turn(tmp_path):
    gate = Gate(tmp_path)
    root = project(tmp_path / "app", NO_SEMICOLON, gate.test)
    async with editor_on(root, **gate.settings) as editor:
        for victim, message in (
            ("classworlds", "Maven was killed"),
            ("surefirebooter", "tests' JVM was killed"),
        ):
            await held_while_verifying(editor, gate)
            build = descendants(editor, "classworlds") + descendants(editor, "surefirebooter")
            (process,) = descendants(editor, victim)
            process.kill()
            assert "Try again" in await editor.message(message)
            assert_gone([process.pid for process in build])
            await until(lambda: not editor.running("repairing"))
        gate.open()

        # Stopped first, so that it dies with a request in hand.
        (compiler,) = descendants(editor, "compileloop.compiler")
        compiler.suspend()
        await editor.click(MAIN)
        await until(lambda: editor.running("repairing"))
        await asyncio.sleep(1)
        compiler.kill()
        await accept(editor)
        assert (editor.text(MAIN), editor.messages) == (CALC, [])
    assert statuses(root) == ["INFRASTRUCTURE_ERROR", "INFRASTRUCTURE_ERROR", "VERIFIED_CANDIDATE"]


@pytest.mark.parametrize("fate", ["the server is killed", "the editor vanishes"])
async def test_nothing_outlives_the_session(tmp_path, fate):
    gate = Gate(tmp_path)
    root = project(tmp_path / "app", NO_SEMICOLON, gate.test)
    before = contents(root)
    async with editor_on(root, **gate.settings) as editor:
        await held_while_verifying(editor, gate)
        server, processes = server_of(editor), descendants(editor)
        assert len(descendants(editor, "")) == 4, "Maven, its tests' JVM, the warm compiler and the worker"
        if fate == "the server is killed":
            server.kill()
        else:
            for pipe in range(3):
                server._transport.get_pipe_transport(pipe).close()
        await until(lambda: server.returncode is not None)
        editor.client.capabilities = None  # so that nobody tries to shut it down
    assert_gone([process.pid for process in processes])
    assert (statuses(root), contents(root)) == (["CANCELLED"], before)


async def test_a_branch_switch_and_a_deleted_file_during_a_repair(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)

    gate = Gate(tmp_path)
    root = project(tmp_path / "app", "// other\n" + NO_SEMICOLON, gate.test)
    for arguments in (["init", "-b", "other"], ["add", "."], ["commit", "-m", "1"], ["switch", "-c", "work"]):
        git(*arguments)
    write(root, {MAIN: NO_SEMICOLON})
    git("commit", "-am", "2")
    async with editor_on(root, **gate.settings) as editor:
        await held_while_verifying(editor, gate)
        git("switch", "other")
        gate.open()
        await editor.message("stale")
        assert await editor.run("compileloop.accept") == {"applied": False}
        await until(lambda: [found.range.start.line for found in editor.diagnostics[MAIN]] == [5])
        editor.messages.clear()

        await held_while_verifying(editor, gate)
        (root / MAIN).unlink()
        gate.open()
        await until(lambda: not editor.running("repairing"))
        assert await editor.run("compileloop.accept") == {"applied": False}
        await until(lambda: editor.diagnostics[MAIN] == [] and editor.diagnostics.get(TEST))
        assert editor.edits == []
    assert statuses(root) == ["VERIFIED_CANDIDATE"] * 2
    assert not (root / MAIN).exists()


async def test_two_editors_and_a_command_line_repair_one_project_at_once(tmp_path):
    gate = Gate(tmp_path)
    root = project(tmp_path / "app", NO_SEMICOLON, gate.test)
    async with (
        editor_on(root, **gate.settings) as one,
        editor_on(root, "neovim-0.11", **gate.settings) as other,
    ):
        await until(lambda: one.diagnostics.get(MAIN) and other.diagnostics.get(MAIN))
        gate.close()
        command = asyncio.ensure_future(
            asyncio.to_thread(run_json, "repair", root, "--allow-write", tmp_path)
        )
        try:
            other.type(MAIN, NO_SEMICOLON + "// unsaved\n")
            for editor in (one, other):
                await editor.click(MAIN)
            await gate.reached()
            await until(lambda: "waiting for another" in str([one.progress, other.progress]))
            assert len(descendants(one, "classworlds") + descendants(other, "classworlds")) <= 1
        finally:
            gate.open()
        await accept(one)
        await accept(other)
        assert (one.text(MAIN), other.text(MAIN)) == (CALC, CALC + "// unsaved\n")
        assert (await command)[0] == 0
    assert statuses(root) == ["VERIFIED_CANDIDATE"] * 3


async def test_a_burst_of_saves_ends_in_one_build_of_the_last(tmp_path):
    root = project(tmp_path / "app", NO_SEMICOLON)
    async with editor_on(root, **QUIET) as editor:
        await until(lambda: editor.diagnostics.get(MAIN))
        saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(editor.uri(MAIN)))
        for number in range(1, 201):
            text = WRONG_SUM.replace("a - b", f"{1000 + number}")
            editor.type(MAIN, text)
            write(root, {MAIN: text})
            editor.client.text_document_did_save(saved)
        last = ["adds: expected: <5> but was: <1200>"]
        await until(lambda: [failure.message for failure in editor.diagnostics.get(TEST, ())] == last)
        await until(lambda: not editor.running("building"))
        assert len(editor.progress) < 10
        assert (descendants(editor, "classworlds"), editor.messages) == ([], [])
