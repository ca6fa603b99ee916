"""From a save to a test's state, with the real server, build tool and worker."""

import asyncio
import sys

import pytest
from lsprotocol import types

from tests.support import maven, python
from tests.support.database import LOADER, database
from tests.support.lsp import editor_on, until, with_test_view
from tests.support.maven import CALC, MAIN, TEST, WRONG_SUM

pytestmark = pytest.mark.slow

TESTS = """\
package demo;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CalcTest {
    static final int[] SET_UP = {0};

    @BeforeAll
    static void once() {
        SET_UP[0]++;
    }

    @ParameterizedTest
    @CsvSource({"2, 0, 2", "2, 3, 5"})
    void adds(int a, int b, int sum) {
        assertEquals(sum, Calc.add(a, b));
    }

    @Test
    void isFiltered() throws Exception {
        assertEquals("1", new String(getClass().getResourceAsStream("/version.txt").readAllBytes()));
    }

    @Nested
    class Twice {
        @Test
        void doubles() {
            assertEquals(6 * SET_UP[0], Calc.twice(3));
        }
    }
}
"""
FILTERING = """<resources><resource>
<directory>src/main/resources</directory><filtering>true</filtering></resource></resources>"""


async def mapped(editor):
    """Only the worker times a test."""
    await until(lambda: editor.tests and all(test.seconds is not None for test in editor.tests.values()))
    await until(lambda: set(editor.states.values()) == {"passed"})


async def test_a_save_in_a_maven_project(tmp_path):
    files = {
        "src/main/resources/version.txt": "${project.version}",
        "src/test/java/demo/CalcIT.java": "package demo; class CalcIT { @org.junit.jupiter.api.Test void no() {} }",
    }
    root = maven.project(tmp_path, test=TESTS, files=files, build=FILTERING)
    async with editor_on(root, adjust=with_test_view, prepareRepairs=False) as editor:
        await mapped(editor)
        editor.save(MAIN, WRONG_SUM)
        (found,) = await until(lambda: editor.diagnostics.get(TEST))
        assert found.message.endswith("[2]: With 2, 3, 5: expected: <5> but was: <-1>")
        assert editor.covered(TEST, found.range) == "assertEquals(sum, Calc.add(a, b));"
        await until(lambda: editor.diagnostics[TEST][0].related_information)
        assert (
            editor.covered(MAIN, editor.diagnostics[TEST][0].related_information[0].location.range)
            == "return a - b;"
        )
        await until(lambda: editor.states == {"adds": "failed", "isFiltered": "passed", "doubles": "passed"})
        (failure,) = next(test for test in editor.tests.values() if test.name == "adds").failures
        assert (failure.expected, failure.actual) == ("5", "-1")

        editor.save(MAIN, CALC)
        await until(lambda: editor.states["adds"] == "passed" and not editor.diagnostics[TEST])
        document = types.TextDocumentIdentifier(uri=editor.uri(TEST))
        lenses = await editor.client.text_document_code_lens_async(
            types.CodeLensParams(text_document=document)
        )
        assert [lens.range.start.line for lens in lenses] == [8, 18, 23, 28, 30]
        assert lenses[-1].command.title == "Run test (passed)"
        (argument,) = lenses[-1].command.arguments
        await editor.run(lenses[-1].command.command, argument | {"wait": True})
        (file,) = (await editor.run("compileloop.coverage", argument))["files"]
        assert (file["uri"], file["covered"], file["uncovered"]) == (editor.uri(MAIN), [8], [4])
    assert not (root / "target").exists()


async def test_a_save_in_a_pytest_project(tmp_path):
    root = maven.write(tmp_path, {"calc.py": python.CALC, "test_calc.py": python.CALC_TEST, "pytest.ini": ""})
    settings = {"enablePython": True, "python": sys.executable, "prepareRepairs": False}
    async with editor_on(root, adjust=with_test_view, **settings) as editor:
        await mapped(editor)
        editor.type("calc.py", python.WRONG_SUM)
        await until(lambda: sorted(editor.states.values()) == ["outdated", "passed"])
        editor.save("calc.py", python.WRONG_SUM)
        await until(lambda: editor.diagnostics.get("test_calc.py"))
        await until(lambda: sorted(editor.states.values()) == ["failed", "passed"])
        await editor.run("compileloop.runTests", {"failed": True, "wait": True})
        at_the_top = {
            "uri": editor.uri("test_calc.py"),
            "position": {"line": 0, "character": 0},
            "wait": True,
        }
        await editor.run("compileloop.runTests", at_the_top)
        (file,) = (await editor.run("compileloop.coverage"))["files"]
        assert (len(file["covered"]), file["uncovered"]) == (2, [])
        await editor.run("compileloop.runTests", {"tests": ["gone"]})
        await editor.message("No such test")


async def test_a_database_test_waits_for_the_answer_and_is_left_to_clean_up(tmp_path):
    settings = {"enablePython": True, "python": sys.executable, "prepareRepairs": False}
    with database() as server:
        files = {"calc.py": python.CALC, "test_calc.py": python.CALC_TEST, "pytest.ini": "", **server.files}
        async with editor_on(maven.write(tmp_path, files), adjust=with_test_view, **settings) as editor:
            question, answer = await editor.question()
            assert "want to connect to localhost:" in question
            await until(lambda: (editor.statuses[-1].tests, editor.statuses[-1].waiting) == ("waiting", 1))
            assert sorted(editor.states.values()) == ["passed", "passed", "waiting"]
            assert server.heard == [] and not any(editor.diagnostics.values())

            server.answers.clear()
            answer("Run Them on Save")
            await until(lambda: server.heard)
            editor.save("loader.py", LOADER.replace("recv(2)", "recv(3)"))
            await asyncio.sleep(2)  # room for the save to do harm
            server.answers.set()
            await until(lambda: editor.statuses[-1].tests == "passed" and len(server.heard) >= 4)
            assert server.heard == ["INSERT", "CLEAN-UP"] * 2
