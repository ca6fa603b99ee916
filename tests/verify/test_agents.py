"""The MCP server through the SDK's own client, SARIF against its schema, and the recipes. .ci/agents runs these."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_commands import run
from tests.support.maven import EXAMPLES, contents, write
from tests.support.python import CALC, CALC_TEST
from tests.verify.test_journeys import BROKEN, diff
from tests.verify.test_patches import commit

pytestmark = pytest.mark.agents
ON_PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
NO_COLON = CALC.replace("def twice(a):", "def twice(a)")


def client_of(*arguments):
    from mcp import Client, StdioServerParameters

    command = ["-m", "compileloop_lsp", "mcp", *map(str, arguments)]
    return Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ)))


async def call(client, tool, statuses=None, **arguments):
    while True:
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        if statuses is not None:
            statuses.append(result.structured_content["status"])
        if result.structured_content["status"] != "RUNNING":
            return result.structured_content


async def test_an_agent_checks_tests_repairs_and_verifies_with_short_calls(tmp_path):
    root, other = write(tmp_path / "project", BROKEN), write(tmp_path / "other", BROKEN)
    before, statuses = contents(root), []
    async with client_of(root, "--wait", "0.05") as client:
        assert (await call(client, "check", statuses))["status"] == "NO_ERRORS"
        assert statuses[0] == "RUNNING"
        for full in (False, True):
            tested = await call(client, "run_tests", full=full)
            assert [p["test"] for p in tested["problems"]] == ["test_calc.py::test_add"]
            assert (tested["real_build"], len(tested["ran"])) == (full, 2)
        assert (await call(client, "run_tests", only="test_twice"))["status"] == "PASSED"
        (failure,) = (await call(client, "explain_failure", test="add"))["problems"]
        assert any(place.startswith("calc.py:2") for place in failure["look_at"])
        cheat = diff(root, {"test_calc.py": CALC_TEST.replace("== 5", "== -1")})
        verdict = await call(client, "verify", patch=cheat)
        assert (verdict["status"], verdict["weakened"][0]["line"]) == ("WEAKENED", 5)
        for folder in (str(other), "../other"):
            refused = await client.call_tool("check", {"project": folder})
            assert refused.is_error
            assert "has not allowed" in refused.content[0].text
        assert contents(root) == before

        write(root, {"calc.py": CALC.replace("a + b", "print('adding') or a // 0")})
        tested = await call(client, "run_tests")
        assert (tested["ran"], tested["problems"][0]["output"]) == (["test_calc.py::test_add"], "adding\n")
        assert tested["problems"][0]["stack"] == ["calc.py:2: in add", "test_calc.py:5: in test_add"]

        write(root, {"calc.py": NO_COLON})
        assert (await call(client, "check"))["problems"][0]["where"].startswith("calc.py:5")
        assert "+def twice(a):" in (await call(client, "propose_repair"))["diff"]
    assert (root / "calc.py").read_text() == NO_COLON


def test_sarif_validates(tmp_path):
    import jsonschema

    schema = json.loads(Path(os.environ["COMPILELOOP_TEST_SARIF_SCHEMA"]).read_text(encoding="utf-8"))
    root = commit(write(tmp_path, BROKEN))
    for command, files in (
        ("test", {}),
        ("verify", {"test_calc.py": CALC_TEST.replace("== 5", "== -1")}),
        ("repair", {"test_calc.py": CALC_TEST, "calc.py": NO_COLON}),
    ):
        log = json.loads(run(command, write(root, files), "--format", "sarif").stdout)
        jsonschema.validate(log, schema)
        assert ("fixes" in log["runs"][0]["results"][0]) == (command == "repair")


def test_the_stop_hook_sends_an_agent_back_once(tmp_path):
    root = commit(write(tmp_path, BROKEN))

    def stop(files, *arguments, again=False):
        return subprocess.run(
            [sys.executable, EXAMPLES / "recipes" / "stop_hook.py", *arguments],
            input=json.dumps({"cwd": str(write(root, files) / "docs"), "stop_hook_active": again}),
            env=os.environ | ON_PATH,
            capture_output=True,
            text=True,
        )

    (root / "docs").mkdir()
    assert stop({}).returncode == 0
    assert "no-such-branch" in stop({}, "--base", "no-such-branch").stderr
    cheat = {"test_calc.py": CALC_TEST.replace("== 5", "== -1")}
    blocked = stop(cheat)
    assert blocked.returncode == 2
    assert "== -1" in blocked.stderr
    assert stop(cheat, again=True).returncode == 0
    assert stop({"test_calc.py": CALC_TEST, "calc.py": CALC}).returncode == 0
