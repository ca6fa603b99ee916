"""Made-up secrets in the environment of real builds, through each front end, with a stand-in model."""

import asyncio
import json
from pathlib import Path

import pytest

from compileloop_lsp import RepairStatus, repair_async
from tests.cli.test_commands import run
from tests.models.fake_server import ollama_reply, serving
from tests.support import maven
from tests.support.lsp import editor_on, until, with_test_view
from tests.support.python import fenced
from tests.verify.test_agents import call, client_of

VARIABLES = {"SHOP_TOKEN": "Zq7Kx9Wv2Jp4Hy8Tb3Nc6Rm5Lf1Gd0Qw", "SHOP_REGION": "quokka-fjord-xylem"}
IN_A_FILE = "Vm3Pz8Jq5Xw1Ky"
HEADER = """\
import os


def header():
    credentials = os.environ["SHOP_TOKEN"]
    region = os.environ["SHOP_REGION"]
    return "Basic " + credentials + region
"""
PYTHON = {
    ".env": f"DB_URL=postgres://shop:{IN_A_FILE}@db/shop\n",
    "client.py": HEADER,
    "test_client.py": """\
import base64
import os
import pathlib

from client import header


def test_scheme():
    assert header()[:6] == "Bearer", header()


def test_whole():
    print(dict(os.environ), base64.b64encode(header().encode()), pathlib.Path(".env").read_text())
    assert header() == "Bearer" or "MISSING" in os.environ
""",
}
JAVA = maven.CALC.replace(
    "    public static int add",
    """    static String header() {
        String key = System.getenv("SHOP_TOKEN");
        return "Basic " + key + System.getenv("SHOP_REGION") + System.getenv("FROM_THE_POM");
    }

    public static int add""",
)
JAVA_TEST = maven.CALC_TEST.replace(
    "assertEquals(5, Calc.add(2, 3));",
    'System.out.println(System.getenv());\n        assertEquals("Bearer", Calc.header());',
)


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)


def python_project(root):
    return maven.write(root, PYTHON)


def java_project(root):
    passed_on = f"<environmentVariables><FROM_THE_POM>{IN_A_FILE}</FROM_THE_POM></environmentVariables>"
    return maven.project(root, JAVA, JAVA_TEST, surefire=passed_on)


in_both_languages = pytest.mark.parametrize(
    "make", [python_project, pytest.param(java_project, marks=pytest.mark.slow)]
)


def assert_masked(*shown):
    text = "\n".join(map(str, shown))
    for value in (*VARIABLES.values(), IN_A_FILE):
        for part in (value[at : at + 6] for at in range(len(value) - 5)):
            assert part not in text, text[max(text.index(part) - 200, 0) :][:400]
    assert "[hidden: SHOP_TOKEN]" in text


def stored(run_dir):
    return [file.read_text(encoding="utf-8") for file in Path(run_dir).rglob("*") if file.is_file()]


@in_both_languages
async def test_the_command_line_its_record_and_the_model_get_masks(tmp_path, make):
    async with serving(ollama_reply("I do not know.")) as server:
        model = ("--model", "coder", "--ollama-url", server.url, "--attempts", "1", "--search-timeout", "20")
        done = await asyncio.to_thread(run, "repair", make(tmp_path), "--json", *model)
    record = json.loads(done.stdout)["run_dir"]
    assert_masked(done.stdout, done.stderr)
    assert_masked(*stored(record))
    assert_masked(*(chat.body for chat in server.chats))
    assert_masked(run("report", record, "--format", "sarif").stdout)


async def test_a_repair_through_the_library_works_with_masks_in_its_way(tmp_path):
    root = maven.write(
        tmp_path, PYTHON | {"test_client.py": PYTHON["test_client.py"].partition("def test_whole")[0]}
    )
    async with serving(ollama_reply(fenced(HEADER.replace("Basic", "Bearer")))) as server:
        result = await repair_async(root, builtin=False, model="coder", ollama_url=server.url)
    assert result.status is RepairStatus.VERIFIED_CANDIDATE
    assert_masked(result, *stored(result.run_dir), server.chats[0].body)


async def test_my_change_is_intended_writes_neither_a_secret_nor_a_mask(tmp_path):
    test = "from client import header\n\n\ndef test_header():\n    assert header() == 'Bearer'\n"
    result = await repair_async(
        maven.write(tmp_path, PYTHON | {"test_client.py": test}), update_expectations=True
    )
    assert (result.status, result.diff, result.guesses) == (RepairStatus.NOT_FIXED, None, [])
    assert_masked(result, *stored(result.run_dir))


@in_both_languages
async def test_the_editor_gets_masks_from_the_build_and_from_tests_on_save(tmp_path, make):
    path = "client.py" if make is python_project else maven.MAIN

    def shown():
        return repr([editor.diagnostics, editor.tests, editor.messages, editor.progress, editor.statuses])

    async with editor_on(make(tmp_path), adjust=with_test_view, enablePython=True) as editor:
        editor.open(path)
        await editor.run("compileloop.check")  # a build that nobody asked for stops early on a busy machine
        await until(lambda: "Basic" in repr(editor.diagnostics))
        assert_masked(shown())
        editor.save(path, editor.text(path).replace("Basic", "Digest"))
        await until(lambda: "Digest" in repr(editor.tests))
        assert_masked(shown())


@pytest.mark.agents
@in_both_languages
async def test_a_coding_agent_gets_masks(tmp_path, make):
    async with client_of(make(tmp_path)) as client:
        for tool in ("run_tests", "explain_failure"):
            assert_masked(await call(client, tool))
