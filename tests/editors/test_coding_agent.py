"""The user's coding agent, from each editor: one that hangs, one that cheats, and one that reaches outside."""

import os
import re
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.editors.neovim import VERSIONS, neovim
from tests.editors.test_neovim import PREVIEW, choose, configuration, enter_preview
from tests.editors.tools import SERVER, wait_until
from tests.editors.vscode import vscode
from tests.support import scripted_agent as agent
from tests.support.maven import contents, write

pytestmark = pytest.mark.editors

BROKEN = "def total(prices):\n    return warehouse.quote_for(prices)\n"
FIXED = (
    "def total(prices):\n    if min(prices) < 0:\n        raise ValueError(prices)\n    return sum(prices)\n"
)
TEST = "from calc import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n"
NEW_TEST = """\


def test_a_negative_price():
    with pytest.raises(ValueError):
        total([-1])
"""
TRACE = ["Traceback (most recent call last):", '  File "/srv/calc.py", line 3, in total', "ValueError: [-1]"]
WORDS = "There is no <b>warehouse</b>. The test wants the sum.\nUndecided: whether prices may be negative."
SETTINGS = {"enablePython": True, "prepareRepairs": False, "searchTimeout": 1, "testGaps": True}


class Stage:
    """A project that built-in repair cannot mend, and a scripted agent on the PATH under Gemini's name."""

    def __init__(self, folder: Path) -> None:
        self.root = write(folder / "calc", {"pyproject.toml": "", "calc.py": BROKEN, "test_calc.py": TEST})
        self.state, self._before = folder / "neovim/state", contents(self.root)
        self._script([agent.HANG])

    def heard(self, kind: str) -> list:
        return agent.heard(self.state, kind, "gemini")

    def cheat(self) -> None:
        self._script([agent.replace("test_calc.py", "total([2, 3]) == 5", "True"), agent.say("It passes.")])

    def reach_outside_and_repair(self) -> None:
        outside = agent.write(self.root / "calc.py", "overwritten = True\n")
        self._script([outside, agent.write("calc.py", FIXED), agent.say(WORDS)])

    def write_a_test(self) -> None:
        self._script(
            [agent.write("test_calc.py", f"import pytest\n\n{TEST}{NEW_TEST}"), agent.say("It had no test.")]
        )

    def reproduce(self) -> None:
        self._script(
            [agent.write("test_calc.py", f"{TEST}\n\ndef test_a_refund():\n    assert total([-1]) == -1\n")]
        )

    def wait_for_its_end(self) -> None:
        (session,) = self.heard("session")
        wait_until(lambda: not psutil.pid_exists(session["pid"]), lambda: "The agent still runs")

    def is_untouched(self) -> bool:
        return contents(self.root) == self._before

    def _script(self, steps: list) -> None:
        agent.agent_command(self.state, steps, name="gemini")


@pytest.fixture
def stage(tmp_path, monkeypatch):
    stage = Stage(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(stage.state))
    monkeypatch.setenv("PATH", str(stage.state / "bin"), prepend=os.pathsep)
    return stage


def test_vscode(stage, shop, tmp_path):
    settings = {
        f"compileloop.{name}": value for name, value in {**SETTINGS, "serverPath": str(SERVER)}.items()
    }
    with vscode(tmp_path / "vscode", stage.root, settings) as editor:
        editor.trust()
        editor.wait_for_status("1 problem")
        editor.run("CompileLoop: Repair All")
        editor.answer("No repair", "Ask a Model")
        expect(editor.picker).to_contain_text(re.compile("Gemini.*sends parts of your code to Google"))
        editor.picture("agents")
        assert not stage.heard("session")
        editor.pick("Gemini")
        expect(editor.status).to_contain_text("Thinking hard")
        editor.status.click()
        expect(editor.preview).to_contain_text(re.compile("Thinking hard.*Gemini is starting", re.DOTALL))
        editor.picture("steps", also_light_and_narrow=True)
        editor.button("Cancel").click()
        expect(editor.preview).to_contain_text("No repair is running")
        stage.wait_for_its_end()
        editor.clear_notifications()

        stage.cheat()
        editor.run("CompileLoop: Ask a Model")
        editor.pick("Gemini")
        editor.see_notification("one that edits tests")
        editor.picture("agent-cheats")
        editor.wait_for_status("1 problem")
        assert stage.is_untouched()

        stage.reach_outside_and_repair()
        editor.clear_notifications()
        editor.run("CompileLoop: Repair All")
        editor.answer("Asking Gemini sends parts of your code to Google", "Ask a Model")
        expect(editor.status).to_contain_text("verified repair ready")
        assert stage.is_untouched()
        editor.run("View: Close All Editors")
        editor.review()
        expect(editor.preview).to_contain_text(re.compile("<b>warehouse</b>.*may be negative", re.DOTALL))
        expect(editor.preview).to_contain_text("calc.py:3: No test runs")
        editor.picture("agent", also_light_and_narrow=True)
        editor.accept()
        shop.wait_for(stage.root / "calc.py", FIXED)

        stage.write_a_test()
        expect(editor.page.locator(".squiggly-hint").first).to_be_attached()
        editor.go_to_line(3)
        editor.press("Home", "Control+.")
        editor.choose_action("Write the missing test")
        editor.pick("Gemini")
        expect(editor.status).to_contain_text("verified test ready")
        editor.review()
        expect(editor.preview).to_contain_text("what the code does today")
        editor.picture("missing-test")


def test_neovim(stage, shop, tmp_path):
    shop.root, shop.cart = stage.root, stage.root / "calc.py"
    settings = ", ".join(f"{name} = {str(value).lower()}" for name, value in SETTINGS.items())
    with neovim(VERSIONS[-1], tmp_path / "neovim", shop, configuration(shop, f"{{ {settings} }}")) as editor:

        def ask() -> None:
            editor.command("CompileLoop ask")
            choose(editor, "Gemini (code goes to Google")

        editor.wait_for("CompileLoop: 1 problem")
        editor.command("CompileLoop all")
        editor.wait_for("Ask a Model with :CompileLoop next")
        assert not stage.heard("session")
        ask()
        editor.wait_for("sends code to Google")
        editor.press("Escape")
        editor.command("CompileLoop steps")
        editor.wait_for(r"^ *\d* *Gemini is starting[\s\S]*Thinking hard[\s\S]*c cancels")
        editor.picture("steps")
        editor.press("c")
        editor.wait_for("No repair is running")
        editor.press("q")
        stage.wait_for_its_end()

        stage.cheat()
        ask()
        editor.wait_for("one that edits tests")
        editor.picture("agent-cheats")
        assert stage.is_untouched()

        stage.reach_outside_and_repair()
        ask()
        editor.wait_for(PREVIEW)
        assert stage.is_untouched()
        enter_preview(editor)
        editor.wait_for(r"Undecided +whether prices[\s\S]*Reason +There is no <b>warehouse</b>")
        editor.wait_for("Tests miss +calc.py:3: No test runs")
        editor.picture("agent")
        editor.press("a")
        shop.wait_for(shop.cart, FIXED)

        stage.write_a_test()
        editor.wait_for("raise ValueError.*No test runs")
        editor.type("3Ggra")
        choose(editor, "Write the missing test", until="Whom shall")
        choose(editor, "Gemini")
        editor.wait_for("what the code does today")
        editor.picture("missing-test")

        stage.reproduce()
        editor.command("CompileLoop reject")
        editor.wait_for_no("what the code does today")
        editor.command(f"call setreg('', {TRACE})")
        editor.command("CompileLoop reproduce")
        choose(editor, "Gemini")
        editor.wait_for(r"\+ def test_a_refund")
        editor.picture("reproduced")
