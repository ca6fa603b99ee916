"""Tests that a model writes: what is offered, and what it hears back. The model is scripted."""

from contextlib import aclosing

import pytest

from compileloop_lsp import ScriptedProvider, gaps
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.wanted_tests import WantedTests
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.scheduler import REPAIR
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.models.provider import ToolCall
from compileloop_lsp.verdict.gaps.added_tests import more_than_added_tests
from compileloop_lsp.verdict.gaps.crash import Crash, crash_in
from tests.gaps.shop import BOUNDARY, SHOP, commit_all, shop, until
from tests.support.maven import CALC, CALC_TEST, MAIN, TEST, contents, project, write
from tests.support.reports import LAYOUT

FINISH = ToolCall(name="finish", arguments={"reason": "It tests more."})


def writes(body):
    new = f"def test_{len(body)}():\n    {body}\n\n\ndef test_tax"
    edit = ToolCall(name="replace", arguments={"path": "test_shop.py", "old": "def test_tax", "new": new})
    return [edit, FINISH]


def test_a_test_is_offered_only_if_it_fails_under_the_altered_line(tmp_path):
    before = contents(shop(tmp_path))
    model = ScriptedProvider([writes("refund(5, 2)"), writes("assert shipping(50) == 0")])
    result = gaps(tmp_path, write_tests=True, provider=model)
    assert (result.status, contents(tmp_path)) == ("TESTS_WRITTEN", before), result.message
    assert "+    assert shipping(50) == 0" in result.diff
    assert BOUNDARY in model.requests[0].user
    assert "do not close the gap at shop.py:12" in model.requests[1].history[-1].answer
    assert any("what the code does today" in note for note in result.notes)
    assert "Still open: shop.py:12: No test runs `refund`." in result.notes


def test_in_a_flat_project_the_test_may_be_a_new_file(tmp_path):
    text = "from shop import refund\n\n\ndef test_refund():\n    assert refund(5, 2) == 3\n"
    model = ScriptedProvider([[ToolCall("create", {"path": "test_refund.py", "text": text}), FINISH]])
    result = gaps(shop(tmp_path), write_tests=True, provider=model)
    assert "+++ b/test_refund.py" in (result.diff or ""), result.message
    assert "if that line reads `return paid + fee` or else `return None`" in model.requests[0].user


def test_a_stack_trace_becomes_a_test_that_fails_at_its_frame(tmp_path):
    trace = """Traceback (most recent call last):
  File "/srv/app/shop.py", line 16, in share
    return total // people
ZeroDivisionError: integer division or modulo by zero
"""
    shop(tmp_path, f"{SHOP}\n\ndef share(total, people):\n    return total // people\n")
    mends = ToolCall(
        name="replace", arguments={"path": "test_shop.py", "old": "1 // 0", "new": "share(5, 0)"}
    )
    model = ScriptedProvider([writes("assert 1 // 0 == 0"), [mends, FINISH]])
    result = gaps(tmp_path, stack_trace=trace, provider=model)
    assert "share(5, 0)" in (result.diff or ""), result.message
    assert result.message.startswith(
        "In the real build the new test fails with ZeroDivisionError at shop.py:16"
    )


def test_without_a_model_nothing_runs(tmp_path):
    assert gaps(shop(tmp_path), write_tests=True).status == "AI_UNAVAILABLE"


def with_member(member):
    return CALC_TEST.rstrip()[:-1] + member + "}"


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ({TEST: with_member("@Test void more() { assertEquals(0, Calc.twice(0)); }")}, ""),
        ({MAIN: CALC.replace("a * 2", "a + a")}, "is no test"),
        ({TEST: CALC_TEST.replace("twice(3));", "twice(3)); Calc.twice(0);")}, "`doubles` must stay"),
        ({TEST: with_member("@BeforeEach void reset() {}")}, "around the other tests"),
    ],
)
def test_the_patch_may_only_add_tests(texts, reason):
    old = Snapshot.of({MAIN: CALC, TEST: CALC_TEST})
    found = " ".join(more_than_added_tests(old, old.with_texts(texts), LAYOUT, Java()))
    assert reason in found
    assert bool(found) == bool(reason)


def test_a_java_trace_counts_from_its_deepest_cause_in_the_project():
    trace = """12:00:01 ERROR [main] demo.Server - failed\r
java.lang.IllegalStateException: no sum\r
\tat demo.Calc.twice(Calc.java:9)\r
Caused by: java.lang.ArithmeticException: integer overflow\r
\tat java.base/java.lang.Math.addExact(Math.java:883)\r
\tat app//demo.Calc.lambda$add$0(Calc.java:5) ~[classes/:?]\r
\tat demo.Calc.twice(Calc.java:9)\r
Caused by: java.io.IOException\r
\tat other.Library.read(Library.java:3)\r
"""
    snapshot = Snapshot.of({MAIN: CALC})
    assert crash_in(trace, snapshot, LAYOUT) == Crash("ArithmeticException", MAIN, 4)
    assert crash_in("It broke.", snapshot, LAYOUT) is None


def test_a_python_trace_of_an_installed_package_finds_its_source():
    trace = """Traceback (most recent call last):
  File "C:\\venv\\Lib\\site-packages\\shop\\cart.py", line 2, in load
    data
  File "C:\\Python\\json\\decoder.py", line 3, in decode
json.decoder.JSONDecodeError: Expecting value"""
    layout, path = Layout((Module("m", "", SourceSet(("src",))),), ".py"), "src/shop/cart.py"
    assert crash_in(trace, Snapshot.of({path: "a\nb\n"}), layout) == Crash("JSONDecodeError", path, 1)


@pytest.mark.slow
async def test_a_click_on_a_java_hint_gives_an_offer_and_so_does_a_trace(tmp_path):
    def adds(name, body):
        imports = "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.Test;"
        text = f"package demo;\n{imports}\nclass {name} {{ @Test void more() {{ {body} }} }}\n"
        return [ToolCall("create", {"path": TEST.replace("CalcTest", name), "text": text}), FINISH]

    root = commit_all(project(tmp_path))
    write(root, {MAIN: CALC.rstrip()[:-1] + "static int share(int a, int b) {\nreturn a / b;\n}}"})
    trace = "java.lang.ArithmeticException: / by zero\n\tat demo.Calc.share(Calc.java:12)"
    replies = [adds("ShareTest", "assertEquals(2, Calc.share(6, 3));"), adds("ZeroTest", "Calc.share(6, 0);")]
    opened = open_project(root, test_gaps=True, provider=ScriptedProvider(replies))
    async with aclosing(LiveProject(opened, Buffers(), lambda update: None)) as live:

        async def offer_for(wanted):
            live.repairs.start(RepairRequest(live.current, tests=wanted))
            await live.scheduler.wait_for(REPAIR)
            return live.repairs.offer

        await until(lambda: live.gaps.shown)
        offer = await offer_for(WantedTests(tuple(live.gaps.shown)))
        assert (offer.verdict, offer.solution.title) == ("verified", "Add a test for Calc.java:12")
        offer = await offer_for(WantedTests(stack_trace=trace))
        assert (offer.verdict, offer.can_accept) == ("partial", True)
        assert "fails with ArithmeticException at Calc.java:12" in offer.evidence
