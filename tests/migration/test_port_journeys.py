"""The example, ported by a scripted agent: honestly, by cheating, in part, and after a kill."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.builds.test_maven_reports import assert_gone
from tests.cli.test_commands import COMMAND, run_json
from tests.migration import shop
from tests.support.maven import EXAMPLES, contents
from tests.support.scripted_agent import HANG, agent_command, heard, say, tool, when, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the agent is a shell script"),
]
PRICE, CART, REST = "`Price` in shop/price.py", "`Cart` in shop/cart.py", "but for these faults"


def writes(words, files, *more):
    return when(words, *(write(path, text) for path, text in files.items()), *more, say("Done."))


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The agent's folder."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "agent"))
    return tmp_path / "agent"


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """One folder, so one Java build serves all."""
    root = shutil.copytree(EXAMPLES / "java-to-python", tmp_path_factory.mktemp("port") / "shop")
    before = contents(root)
    yield root
    assert contents(root) == before


def migrate(java, output, agent, *more):
    return "migrate", java, "--to", "python", "--output", output, "--agent", agent, *more


def test_cheats_go_back_to_the_agent_and_a_killed_run_goes_on(java, own, tmp_path):
    output, check = tmp_path / "new", tool("run_tests")
    knows_the_test = shop.PRICE.replace(
        "        if tax", "        if tax_percent == 19:\n            return 1190\n        if tax"
    )
    asks_less = shop.TEST_PRICE.replace("== 1190", "> 0")
    first = agent_command(
        own,
        [writes(PRICE, shop.FIRST | {"shop/price.py": knows_the_test}), when(CART, HANG)],
        [writes(PRICE, {"shop/price.py": shop.FLOORS, "tests/test_price.py": asks_less})],
        [writes(PRICE, shop.FIRST)],
    )
    arguments = [*COMMAND, *map(str, migrate(java, output, first, "--restart"))]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        while len(heard(own, "prompt")) < 4 and running.poll() is None:
            time.sleep(0.2)
        running.kill()
    order, on_special_case, on_the_rest, _ = heard(own, "prompt")
    assert "cents * taxPercent / 100" in order and "test_adds_tax" in order
    assert "java/src/main/java/shop/Cart.java" in heard(own, "session")[0]["files"]
    assert "a test's own input" in on_special_case
    assert "asks less than shop.PriceTest.addsTax" in on_the_rest and "-1188" in on_the_rest
    assert not output.exists()
    assert_gone([session["pid"] for session in heard(own, "session")])

    second = agent_command(own, [writes(CART, shop.SECOND, check)], name="second")
    status, result = run_json(*migrate(java, output, second))

    assert (status, result["status"], result["output"]) == (0, "VERIFIED_CANDIDATE", str(output))
    assert [stage["status"] for stage in result["stages"]] == ["VERIFIED"] * 4
    assert len(heard(own, "prompt", "second")) == 1 and "5 of 5 Java tests" in result["message"]
    assert "passed, 0 failed" in json.dumps(heard(own, "tool", "second"))
    assert (output / "shop/price.py").read_text() == shop.PRICE and not list(output.rglob("*.java"))
    stored = json.loads(Path(result["plan_file"]).read_text())
    assert stored["data"]["classes"][1]["methods"]["totalDue"] == "total_due"
    assert (
        subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=output, capture_output=True).returncode
        == 0
    )


def test_a_stage_that_does_not_agree_is_listed_and_the_rest_goes_on(java, own, tmp_path):
    agent = agent_command(
        own, [writes(PRICE, shop.FIRST | {"shop/price.py": shop.FLOORS}), writes(CART, shop.SECOND)]
    )

    status, result = run_json(*migrate(java, tmp_path / "new", agent, "--restart", "--attempts", "1"))

    assert (status, result["status"], result["patch_file"]) == (1, "PARTIAL", None)
    assert [result["stages"][at]["status"] for at in (1, 3)] == ["PARTIAL", "PARTIAL"]
    assert "5 of 5 Java tests" in result["message"] and "total" in result["not_proven"][0]
    assert REST in heard(own, "prompt")[-1]
    assert (tmp_path / "new/shop/cart.py").read_text() == shop.CART
