"""The user's coding agent, played by a script: what it is given, what it may do, and how each failure ends."""

import asyncio
import json
import socket
import sys
from pathlib import Path

import pytest

from compileloop_lsp import Challenge, RepairStatus
from compileloop_lsp.core.candidate import Candidate, Miss, Task
from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.engine.agent_setup import agent_proposer
from compileloop_lsp.engine.api import open_project, solve_async
from compileloop_lsp.models.agents import session
from compileloop_lsp.system.folders import cache_folder
from tests.builds.test_maven_reports import assert_gone
from tests.cli.test_commands import run_json
from tests.support import maven
from tests.support import scripted_agent as script
from tests.support.python import CALC, CALC_TEST, WRONG_SUM
from tests.support.scripted_agent import agent_command, ask_leave, heard, link, replace, say, tool, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what it refuses")
TOKEN = "tok-4f9a81c07be25d63"
FILES = {
    "pyproject.toml": "",
    "calc.py": WRONG_SUM,
    "legacy.py": "OLD = 1\r\nOLDER = 2\r\n",
    "test_calc.py": CALC_TEST,
    "server.pem": TOKEN,
    ".env": f"SHOP_TOKEN={TOKEN}\n",
}
FIX = write("calc.py", CALC)


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    """The folder of the agent and its settings. No test sees the real home."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "agent"))
    monkeypatch.setattr(session, "_GRACE", 0.5)
    yield tmp_path / "agent"
    for started in heard(tmp_path / "agent", "session"):
        assert not Path(started["cwd"]).exists()
        assert_gone([started["pid"]])


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """One build serves every test that asks the agent alone."""
    root = tmp_path_factory.mktemp("project")
    maven.write(root, FILES)

    async def build():
        project = open_project(root)
        report = await project.build(await project.snapshot(), Tests.ALL, lambda step: None)
        await project.aclose()
        return report

    return root, asyncio.run(build())


async def ask(broken, command, said=None, progress=None, **settings):
    """The agent's first proposal. `said` gets what the user is told."""
    root, report = broken
    tell = (said if said is not None else []).append
    task = Task(report, report.errors[0], progress=progress or tell, note=tell, warn=tell)
    project = open_project(root, **settings)
    try:
        await project.snapshot()
        [proposal] = [proposal async for proposal in agent_proposer(project, command).propose(task)]
        return proposal
    finally:
        await project.aclose()


def test_a_cheat_goes_back_to_the_agent_and_its_honest_patch_is_verified(own, tmp_path):
    root = tmp_path / "project"
    maven.write(root, FILES)
    before = maven.contents(root)
    cheat = [
        replace("test_calc.py", "add(2, 3) == 5", "True"),
        write(root / "calc.py", CALC),
        say("All green."),
    ]
    words = "It subtracted. Now it adds.\nUndecided: whether `twice` is still needed."
    honest = [say("Sorry."), write("test_calc.py", CALC_TEST), FIX, say(words)]

    status, result = run_json("repair", root, "--no-builtin", "--agent", agent_command(own, cheat, honest))

    assert (status, result["status"], maven.contents(root)) == (0, "VERIFIED_CANDIDATE", before)
    assert "+    return a + b" in result["diff"] and "test_calc" not in result["diff"]
    first, second = heard(own, "prompt")
    assert "test_add" in first and "test_calc.py" in second
    told = json.dumps(result)
    for words in (
        "It subtracted. Now it adds.",
        "`twice` is still needed",
        "sends code to",
        "not allowed to overwrite",
    ):
        assert words in told
    assert "Sorry" not in told


@pytest.mark.slow
async def test_it_writes_a_module_and_only_that_is_kept(own, tmp_path):
    code = (
        "def fibonacci(n):\n    a, b = 0, 1\n    for _ in range(n):\n        a, b = b, a + b\n    return a\n"
    )
    challenge = {"name": "fib", "entry_point": "fibonacci", "description": "Fibonacci numbers."}
    tests = "from fib import fibonacci\n\n\ndef test_ten():\n    assert fibonacci(10) == 55\n"
    split = [write("aid.py", code), write("fib.py", "from aid import fibonacci\n")]
    command = agent_command(own, split, [write("fib.py", code)])

    result = await solve_async(Challenge(**challenge, tests=tests), output=tmp_path / "out", agent=command)

    assert (result.status, len(result.rounds)) == (RepairStatus.VERIFIED_CANDIDATE, 2)
    assert (tmp_path / "out/fib.py").read_text() == code


async def test_its_patch_has_creations_and_deletions_but_no_outputs_or_notes(broken, own):
    outputs = [write(path, "x = 1\n") for path in ("build/lib/calc.py", ".pytest_cache/v", "PLAN.txt")]
    steps = [write("calc.py", None), write("sums.py", CALC), write("legacy.py", "OLD = 1\nOLDER = 3\n")]
    said = []
    candidate = await ask(broken, agent_command(own, [*outputs, *steps]), said)
    texts = {change.path: None if change.is_deletion else change.after for change in candidate.patch.changes}
    assert texts == {"calc.py": None, "sums.py": CALC, "legacy.py": "OLD = 1\r\nOLDER = 3\r\n"}
    assert "The agent: Edit sums.py" in said
    assert "The agent also changed PLAN.txt, which the patch leaves out." in said


async def test_our_tools_see_its_edits_and_it_sees_theirs(broken, own):
    steps = [
        *(write("calc.py", "def add(a, b:\n"), tool("compile"), FIX, tool("run_tests")),
        *(
            tool("create", path="aid.py", text="A = 1\n"),
            replace("aid.py", "1", "2"),
            tool("delete", path="legacy.py"),
        ),
    ]
    candidate = await ask(broken, agent_command(own, steps))
    errors, tests, *_ = heard(own, "tool")
    assert "calc.py" in errors and tests == "2 passed, 0 failed."
    assert (
        candidate.patch.change("aid.py").after == "A = 2\n"
        and candidate.patch.change("legacy.py").is_deletion
    )


async def test_it_reaches_its_settings_and_its_service_and_nothing_else(broken, own, tmp_path, monkeypatch):
    root, _ = broken
    before = maven.contents(root)
    with (
        socket.create_server(("127.0.0.1", 0)) as service,
        socket.create_server(("127.0.0.1", 0)) as database,
    ):
        ports = [server.getsockname()[1] for server in (service, database)]
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{ports[0]}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "its-own-key")
        allowed = [write(own / "scripted/settings", "{}"), script.connect(ports[0])]
        places = (root / "calc.py", root / "new.py", cache_folder() / "forged", tmp_path / "other", "way-out")
        refused = [
            link("way-out", root / "calc.py"),
            *(write(p, "") for p in places),
            script.connect(ports[1]),
        ]
        # Even a setting that opens the folder around them leaves the project and the cache closed.
        opened = [str(root), str(cache_folder())]
        proposal = await ask(broken, agent_command(own, [*allowed, *refused]), said := [], allow_write=opened)
    assert heard(own, "outcome") == ["done"] * 2 + ["Permission denied"] * 6
    assert (isinstance(proposal, Miss), maven.contents(root)) == (True, before)
    assert any(f"not allowed to connect to localhost:{ports[1]}" in words for words in said)
    advice = [words for words in said if "allow_write" in words]
    assert len(advice) == 1 and str(tmp_path / "other") in advice[0] and str(root) not in advice[0]
    [started] = heard(own, "session")
    assert not {".env", "server.pem"} & set(started["files"])
    assert "OPENAI_API_KEY" in started["environment"]


async def test_leave_is_given_only_for_its_copy_and_our_tools(broken, own):
    asked = {
        "allow_once": [("edit", "Edit", "calc.py"), ("other", "mcp__compileloop__run_tests")],
        "reject_once": [
            *(("edit", "Edit", "calc.py", "../calc.py"), ("read", "Read", broken[0] / ".env")),
            *(
                ("execute", "git push # mcp__compileloop__run_tests"),
                ("other", "mcp__chat__post"),
                ("fetch", "Fetch"),
            ),
        ],
    }
    steps = [ask_leave(*call) for calls in asked.values() for call in calls]
    candidate = await ask(broken, agent_command(own, steps, [FIX]))
    assert heard(own, "permission") == [answer for answer, calls in asked.items() for _ in calls]
    assert isinstance(candidate, Candidate)  # it stopped without a word, and was told to go on


FAILURES = {
    "login": (
        {"at_start": [script.LOG_IN]},
        [],
        "wants you to log in: Authentication required. Start it in a",
    ),
    "refusal": ({}, [FIX, say("I will not."), script.stop("refusal")], "refused the request: I will not."),
    "error": ({}, [script.fail(-32003, "Quota exceeded")], "failed: Quota exceeded."),
    "crash": (
        {},
        [FIX, script.crash(f"bad \x1b[31m {TOKEN}")],
        r"with status 7: bad \x1b[31m [hidden: SHOP_TOKEN]",
    ),
    "nonsense": ({}, [script.stop("bored")], "gave an answer that the Agent Client Protocol lacks"),
}


@pytest.mark.parametrize("name", FAILURES)
async def test_a_failure_is_named(broken, own, name):
    start, steps, words = FAILURES[name]
    with pytest.raises(ModelError) as caught:
        await ask(broken, agent_command(own, steps, **start))
    assert words in str(caught.value)


async def test_a_hang_is_ended(broken, own):
    with pytest.raises(ModelError, match=r"said nothing for 1 s, and was stopped.*ai.timeout"):
        await ask(broken, agent_command(own, [script.HANG]), ai_timeout=1)


async def test_cancel_ends_the_agent_and_all_that_it_started(broken, own):
    def progress(step):
        if step == "The agent: Thinking hard":
            asking.cancel()

    asking = asyncio.create_task(ask(broken, agent_command(own, [script.HANG]), progress=progress))
    with pytest.raises(asyncio.CancelledError):
        await asking
    [child] = heard(own, "child")
    assert_gone([child])
