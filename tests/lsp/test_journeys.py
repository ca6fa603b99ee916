"""Whole journeys through the real server and real Maven, with the capabilities that real editors send."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from lsprotocol import types

from compileloop_lsp.runs.store import stored_runs
from compileloop_lsp.system.folders import project_key
from tests.support.lsp import CLIENTS, PATIENCE, editor_on, until, with_own_preview
from tests.support.maven import CALC, CALC_TEST, MAIN, NO_SEMICOLON, TEST, WRONG_SUM, contents, project, write

QUIET = {"prepareRepairs": False, "testsOnSave": "off"}
# Tabs, CRLF, an emoji, and characters at which Python, but no editor, ends a line.
ODD = (
    "package demo;\r\n\f\r\n// \u2028 \x85\r\npublic class Calc {\r\n"
    "\tpublic static int add(int first, int b) {\r\n"
    "\t\t/* \U0001f600 é \f */ return frist + b;\r\n\t}\r\n\r\n"
    "\tpublic static int twice(int a) {\r\n\t\treturn a * 2;\r\n\t}\r\n}"
)


class Gate:
    """Holds the project's tests, so that a journey can act while a repair is being verified."""

    def __init__(self, folder):
        self._closed, self._reached = folder / "closed", folder / "reached"
        self.settings = QUIET | {"allowWrite": [str(self._reached)]}  # a repair's build is confined
        self.test = CALC_TEST.replace(
            "class CalcTest {",
            f"""class CalcTest {{
    @org.junit.jupiter.api.BeforeAll
    static void waitAtTheGate() throws Exception {{
        while (new java.io.File("{self._closed.as_posix()}").exists()) {{
            new java.io.File("{self._reached.as_posix()}").createNewFile();
            Thread.sleep(20);
        }}
    }}
""",
        )

    def close(self):
        self._reached.unlink(missing_ok=True)
        self._closed.touch()

    async def reached(self):
        await until(self._reached.exists)

    def open(self):
        self._closed.unlink()


@pytest.mark.parametrize(
    "client", [name if "vscode" in name else pytest.param(name, marks=pytest.mark.slow) for name in CLIENTS]
)
async def test_from_an_untrusted_folder_to_an_accepted_repair(tmp_path, client, compileloop_home):
    gate = Gate(tmp_path)
    japanese = {".mvn/jvm.config": "-Duser.language=ja -Duser.country=JP"}
    root = project(tmp_path / "sp ace [1,2] é", ODD, gate.test, files=japanese)
    before = contents(root)

    async with editor_on(root, client, trusted=None, **gate.settings) as editor:
        # Untrusted: nothing is even copied.
        question, answer = await editor.question()
        assert "runs its code" in question
        answer("Not now")
        editor.open(MAIN)
        await editor.run("compileloop.repairAll")
        await editor.message("Nothing runs until you trust")
        assert not list(compileloop_home.glob(f"cache/mirrors/{project_key(root)}*"))
        _, answer = await editor.question()
        answer("Trust")

        (problem,) = await until(lambda: editor.diagnostics.get(MAIN))
        assert (problem.source, editor.covered(MAIN, problem.range)) == ("compileloop", "frist")

        # Cancel.
        gate.close()
        await editor.click(MAIN)
        await gate.reached()
        (token,) = editor.running("repairing")
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token=token))
        await until(lambda: not editor.running("repairing"))
        assert [run.status for run in stored_runs(root)] == ["CANCELLED"]
        gate.open()

        # Typing during the repair makes it stale.
        gate.close()
        await editor.click(MAIN)
        await gate.reached()
        editor.type(MAIN, "// typed\r\n" + ODD)
        gate.open()
        await editor.message("stale")
        assert await editor.run("compileloop.accept") == {"applied": False}
        await editor.message("Nothing was changed")
        editor.type(MAIN, ODD)
        await until(lambda: [found.range for found in editor.diagnostics[MAIN]] == [problem.range])

        # Reject.
        await editor.click(MAIN)
        question, answer = await editor.question()
        assert question.startswith("Verified repair")
        assert "Maven passed: 2 tests" in question
        assert "+\t\t/* \U0001f600 é \\x0c */ return first + b;" in editor.shown[-1]
        answer("Reject")
        await asyncio.wait_for(until_no_offer(editor, problem), PATIENCE)

        # A dismissed prompt leaves the offer as a code action.
        await editor.click(MAIN)
        _, answer = await editor.question()
        answer(None)
        assert any(title.startswith("Accept") for title in await editor.actions(MAIN, problem.range))
        assert editor.edits == []

        # Accept.
        await editor.run("compileloop.review")
        _, answer = await editor.question()
        answer("Accept")
        await until(lambda: editor.diagnostics[MAIN] == [])
        assert editor.text(MAIN) == ODD.replace("frist", "first")
        (edit,) = editor.edits
        assert not edit.change_annotations
    assert contents(root) == before

    async with editor_on(root, client, trusted=None, buildMode="off") as editor:
        await editor.run("compileloop.log", {"uri": editor.uri(MAIN)})
        await editor.message("No build has finished")
        assert editor.questions.empty(), "the answer is remembered"


async def until_no_offer(editor, problem):
    while any(title.startswith("Accept") for title in await editor.actions(MAIN, problem.range)):
        pass


@pytest.mark.slow
async def test_disk_changes_and_typing_update_the_problems(tmp_path):
    root = project(tmp_path / "services" / "calc", WRONG_SUM)
    main, test = f"services/calc/{MAIN}", f"services/calc/{TEST}"
    async with editor_on(tmp_path, "neovim-0.11", **QUIET) as editor:
        (failure,) = await until(lambda: editor.diagnostics.get(test))
        assert failure.message == "adds: expected: <5> but was: <-1>"

        editor.type(test, "\n\n" + CALC_TEST)
        await until(lambda: editor.diagnostics[test][0].range.start.line == failure.range.start.line + 2)
        editor.type(main, NO_SEMICOLON)
        (typed,) = await until(lambda: editor.diagnostics.get(main))
        assert typed.code == "compiler.err.expected"
        editor.type(main, WRONG_SUM)
        await until(lambda: editor.diagnostics[main] == [])

        # As after a checkout: the buffer has no edits, so the newer file counts.
        write(root, {MAIN: CALC})
        await until(lambda: editor.diagnostics[test] == [])

        write(root, {"pom.xml": "<project>"})
        (broken,) = await until(lambda: editor.diagnostics.get("services/calc/pom.xml"))
        assert "POM" in broken.message
        assert await editor.actions("services/calc/pom.xml", broken.range) == {}


async def next_offer(editor, state):
    offer = await until(lambda: editor.offers and editor.offers[-1].state == state and editor.offers[-1])
    editor.offers.clear()
    return offer


@pytest.mark.slow
async def test_a_client_with_its_own_preview(tmp_path):
    other = "src/main/java/demo/Names.java"
    names = "package demo;\n\nclass Names {\n    List<String> all;\n}\n"
    main = CALC.replace("public class Calc {", "public class Calc {\n    Map<String, String> known;")
    root = project(tmp_path, main, files={other: names})
    async with editor_on(root, adjust=with_own_preview, **QUIET) as editor:
        editor.open(MAIN)
        await editor.click(MAIN)
        partial = await next_offer(editor, "ready")
        assert (partial.verdict, [file.path for file in partial.files]) == ("partial", [MAIN])
        assert partial.remaining == [f"{other}:4: cannot find symbol: class List"]

        await editor.click(MAIN, "Repair all with CompileLoop")
        offer = await next_offer(editor, "ready")
        assert (offer.verdict, [file.path for file in offer.files]) == ("verified", [MAIN, other])
        assert offer.edit.changeAnnotations.compileloop.needsConfirmation is True
        assert [change.textDocument.version for change in offer.edit.documentChanges] == [1, None]
        assert await editor.run("compileloop.accept", {"offer": partial.id}) == {"applied": False}

        editor.type(TEST, CALC_TEST + "// later\n")
        assert (await next_offer(editor, "verifying")).verdict == "unverified"
        assert (await next_offer(editor, "ready")).notes == []

        # A change on disk that the watcher has not told yet must still stop the edit.
        write(root, {other: names + "// changed\n"})
        assert await editor.run("compileloop.accept", {"offer": offer.id}) == {"applied": False}
        assert editor.edits == []
        write(root, {other: names})
        assert await editor.run("compileloop.accept", {"offer": offer.id}) == {"applied": True}
        assert "import java.util.List;" in editor.text(other)
        await until(lambda: (editor.statuses[-1].state, editor.statuses[-1].problems) == ("idle", 0))
        assert editor.questions.empty()


@pytest.mark.slow
async def test_edits_elsewhere_during_a_repair_are_verified_too(tmp_path):
    def plain_changes_only(capabilities):
        capabilities.workspace.workspace_edit = None

    gate = Gate(tmp_path)
    root = project(tmp_path / "app", NO_SEMICOLON, gate.test)
    async with editor_on(root, adjust=plain_changes_only, **gate.settings) as editor:
        gate.close()
        await editor.click(MAIN)
        await gate.reached()
        editor.type(TEST, gate.test.replace("    @Test\n", "    @Test void more() {}\n    @Test\n", 1))
        gate.open()
        question, answer = await editor.question()
        assert "Maven passed: 3 tests" in question
        assert "later edits" not in question
        answer("Accept")
        (edit,) = await until(lambda: editor.edits)
        assert (edit.document_changes, editor.text(MAIN)) == (None, CALC)


@pytest.mark.slow
async def test_tests_are_edited_after_a_click_in_one_and_not_by_repair_all(tmp_path):
    root = project(tmp_path, test=CALC_TEST.replace("Calc.twice", "Calc.twiec"))
    async with editor_on(root, **QUIET) as editor:
        await until(lambda: editor.diagnostics)
        await editor.run("compileloop.repairAll", {})
        assert "may edit tests" in await editor.message("No repair was found")
        await editor.click(TEST)
        _, answer = await editor.question()
        answer("Accept")
        await until(lambda: editor.edits)
        assert editor.text(TEST) == CALC_TEST


async def test_a_bad_setting_and_a_missing_maven_each_get_one_message(tmp_path):
    root = project(tmp_path / "app")
    java_home = os.environ.get("JAVA_HOME") or str(Path(shutil.which("javac")).resolve().parents[1])
    environment = {"PATH": str(tmp_path), "JAVA_HOME": java_home, "MAVEN_HOME": "", "M2_HOME": ""}
    async with editor_on(root, environment=environment, timeout="soon") as editor:
        assert "valid number" in await editor.message("The setting timeout is wrong")
        editor.settings = {}
        editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings=None))
        assert "Install Maven" in await editor.message("Maven was not found")
        await editor.run("compileloop.repair", {"position": "here"})
        await editor.message("wrong position")
        assert editor.messages == []


@pytest.mark.slow
async def test_squiggles_come_before_the_first_build(tmp_path):
    root = project(tmp_path, NO_SEMICOLON)
    for code, text in (("compiler.err.expected", NO_SEMICOLON), ("compiler.err.cant.resolve.location", ODD)):
        write(root, {MAIN: text})
        async with editor_on(root, adjust=with_own_preview, **QUIET) as editor:
            (problem,) = await until(lambda: editor.diagnostics.get(MAIN))
            assert problem.code == code
            assert not any("Maven" in status.message for status in editor.statuses)
            await until(lambda: editor.statuses[-1].message == "Maven failed: 1 error")
