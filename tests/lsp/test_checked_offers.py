"""A checked offer in a client that has nothing but questions and messages."""

from lsprotocol import types

from tests.support import maven
from tests.support.lsp import editor_on, until

SHOP = "def total(each, count):\n    return each * count\n"
BROKEN = SHOP.replace("):", ")")
LATER = "\n\nTAX = 2\n"
TEST = """\
from shop import total


def test_total():
    print("three of four")
    assert total(3, 4) == 12
"""
CONFTEST = """\
import os, sys, time

import pytest


@pytest.fixture(autouse=True)
def only_in_the_real_build():
    if not any(name.endswith(".worker") for name in sys.modules):
        while os.path.exists(GATE):
            time.sleep(0.02)
        assert not os.path.exists(GATE + ".veto"), "only the build sees this"
"""


async def test_accept_comes_before_the_build_and_undo_after_its_failure(tmp_path):
    gate, veto = tmp_path / "gate", tmp_path / "gate.veto"
    conftest = CONFTEST.replace("GATE", repr(str(gate)))
    files = {"shop.py": SHOP, "test_shop.py": TEST, "conftest.py": conftest, "pytest.ini": ""}
    root = maven.write(tmp_path / "shop", files)
    async with editor_on(root, enablePython=True, prepareRepairs=False, accept="checked") as editor:

        async def checked_offer():
            gate.touch()
            await editor.click("shop.py")
            question, answer = await editor.question()
            assert question.startswith("Checked repair")
            assert "1 test passed. Not run yet: the real build" in question
            return answer

        await until(lambda: editor.progress and not editor.running("building"))
        await editor.run("compileloop.runTests", {"wait": True})
        await editor.run("compileloop.output", {"uri": editor.uri("test_shop.py")})
        assert "three of four" in editor.shown[-1]

        editor.save("shop.py", BROKEN)
        veto.touch()
        (await checked_offer())("Accept")
        await until(lambda: editor.text("shop.py") == SHOP)
        editor.save("shop.py", SHOP + LATER)
        gate.unlink()
        question, answer = await editor.question()
        assert "only the build sees this" in question
        answer(None)
        start = types.Position(0, 0)
        actions = await editor.actions("shop.py", types.Range(start, start))
        (undo,) = (action.command for title, action in actions.items() if title.startswith("Undo"))
        assert await editor.run(undo.command, *undo.arguments) == {"applied": True}
        assert editor.text("shop.py") == BROKEN + LATER

        veto.unlink()
        editor.save("shop.py", BROKEN + LATER)
        answer = await checked_offer()
        gate.unlink()
        await editor.message("Verified repair")
        answer("Accept")
        await until(lambda: editor.text("shop.py") == SHOP + LATER)
        assert editor.questions.empty()
