"""Gaps on the command line and over MCP."""

import pytest

from tests.cli.test_commands import run, run_json
from tests.gaps.shop import BOUNDARY, NOT_RUN, TESTS, shop
from tests.support.maven import write
from tests.verify.test_agents import call, client_of


@pytest.mark.slow
def test_the_exit_status_tells_some_from_none_and_from_failing_tests(tmp_path):
    done = run("gaps", shop(tmp_path))
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, f"shop.py:6: gap: {BOUNDARY}")

    more = "\n\ndef test_more():\n    assert shipping(50) == 0\n    assert refund(5, 2) == 3\n"
    write(tmp_path, {"test_shop.py": TESTS + more})
    status, result = run_json("gaps", tmp_path, "--file", "shop.py")
    assert (status, result["status"], result["gaps"]) == (0, "NO_GAPS", [])

    write(tmp_path, {"test_shop.py": TESTS + more.replace("== 3", "== 4")})
    assert run("gaps", tmp_path).returncode == 3


@pytest.mark.agents
async def test_an_agent_asks_for_gaps_tests_and_values(tmp_path):
    async with client_of(shop(tmp_path)) as client:
        assert [gap["message"] for gap in (await call(client, "test_gaps"))["gaps"]] == [BOUNDARY, NOT_RUN]
        covering = await call(client, "tests_covering", file="shop.py", line=6)
        assert covering["tests"] == ["test_shop.py::test_shipping"]
        assert (await call(client, "values_at", file="shop.py", line=2))["values"] == {"net": "100"}
        assert (await call(client, "values_at", file="shop.py", line=12))["status"] == "NOT_COVERED"
