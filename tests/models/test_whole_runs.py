"""A model's way through a real build, the loop and the record, with a key planted."""

import asyncio
import json
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import pytest

from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from tests.models.fake_server import error, openai_reply, serving
from tests.models.test_keys import ECHO, KEY, failures
from tests.support import maven
from tests.support.python import CALC_TEST, WRONG_SUM

BAD_REPLIES = ("endless", "cut off", "prose", "in the code")
TELLING_TEST = maven.CALC_TEST.replace("Calc.add(2, 3))", "Calc.add(2, 3), System.getenv().toString())")


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    """Not the shared one, where other tests remove files while these read all of it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("COMPILELOOP_HOME", str(home))
    return home


def assert_key_is_nowhere(home, *outputs):
    """Logs and digests hold any four characters by chance, so this looks for six."""
    stored = [file.read_bytes().decode("latin-1") for file in home.rglob("*") if file.is_file()]
    pieces = [KEY[at : at + 6] for at in range(len(KEY) - 5)]
    assert not [piece for piece in pieces for text in (*stored, *outputs) if piece in text]


@pytest.mark.slow
async def test_every_failure_has_its_status_and_record_and_none_holds_the_key(tmp_path, monkeypatch, home):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("MY_HEADER", f"Bearer {KEY}")
    monkeypatch.setenv("MY_COLOUR", "heliotrope")
    root, events = maven.project(tmp_path, maven.WRONG_SUM, TELLING_TEST), []
    cases = {
        name: answer
        for name, answer in failures("openai").items()
        if name not in ("silent", "in a good reply")
    }
    async with serving() as server:
        options = server.settings("openai") | {"api_key_env": "MY_KEY", "builtin": False, "attempts": 2}
        async with aclosing(open_project(root, **options)) as project:  # one project builds its baseline once
            for name, answer in cases.items():
                server.answers = [answer]
                _, result = await project.repair(RepairRequest(), events.append)
                record = json.loads(Path(result.run_dir, "report.json").read_text("utf-8"))
                assert record["status"] == ("NOT_FIXED" if name in BAD_REPLIES else "AI_UNAVAILABLE"), name
                assert [a["status"] for a in record["attempts"]] == ["INVALID_RESPONSE"] * 2 * (
                    name in BAD_REPLIES
                )

            fix = "public static int add(int a, int b) {\n  return a + %s;\n}"
            server.answers = [openai_reply(fix % "c"), openai_reply(f"With {KEY}:\n" + fix % "b")]
            _, result = await project.repair(RepairRequest(), events.append)

    assert [attempt.status for attempt in result.attempts] == ["BUILD_FAILED", "VERIFIED"]
    assert "+        return a + b;" in Path(result.patch_file).read_text("utf-8")
    assert "cannot find symbol" in server.chats[-1].body["messages"][-1]["content"]
    stored = {file.name: file.read_text("utf-8") for file in Path(result.run_dir).rglob("*.*")}
    assert {"prompt.txt", "reply.txt"} <= set(stored)
    texts = "".join(stored.values())  # the test prints the build's environment
    assert ("[hidden: MY_COLOUR]" in texts, "heliotrope" in texts) == (True, False)
    assert_key_is_nowhere(home, repr(events), repr(server.chats[-1].body))


@pytest.mark.slow
async def test_a_key_on_the_command_line_is_in_no_output(tmp_path, home):
    root = maven.write(tmp_path, {"calc.py": WRONG_SUM, "test_calc.py": CALC_TEST})
    async with serving(error(401, ECHO)) as server:
        command = [
            sys.executable,
            "-m",
            "compileloop_lsp",
            "repair",
            str(root),
        ]
        command += ["--json", "--no-builtin", "--model", "m", "--provider", "openai", "--api-key", KEY]
        command += ["--openai-base-url", server.url]
        run = await asyncio.to_thread(subprocess.run, command, capture_output=True, encoding="utf-8")
    assert (run.returncode, json.loads(run.stdout)["status"]) == (3, "AI_UNAVAILABLE")
    assert "refused the key" in run.stdout
    assert_key_is_nowhere(home, run.stdout, run.stderr)
