"""Each state of a test, as VS Code's Testing view and Neovim show it."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tests.editors.neovim import PLUGIN, lua, neovim
from tests.editors.tools import SERVER, wait_until
from tests.editors.vscode import VsCode, vscode
from tests.support.database import database
from tests.support.maven import write

pytestmark = pytest.mark.editors

CALC = "def add(a, b):\n    return a + b\n\n\ndef twice(a):\n    return a * 2\n\n\ndef half(a):\n    return a / 2\n"
TESTS = """\
import os
import time

from calc import add, twice


class TestCalc:
    def test_adds(self):
        assert add(2, 3) == 5

    def test_doubles(self):
        while os.path.exists(GATE):
            time.sleep(0.1)
        assert twice(3) == 6, "calc.py"
"""


@pytest.fixture
def server():
    with database() as found:
        yield found


@pytest.fixture
def root(tmp_path, server):
    tests = TESTS.replace("GATE", repr(str(tmp_path / "gate")))
    files = {"pyproject.toml": "", "calc.py": CALC, "test_sums.py": tests, **server.files}
    return write(tmp_path / "calc", files)


def test_vscode_shows_each_state_and_no_result_that_a_run_did_not_have(root, server, tmp_path):
    settings = {
        "compileloop.enablePython": True,
        "compileloop.serverPath": str(SERVER),
        "compileloop.prepareRepairs": False,
    }
    with vscode(tmp_path / "vscode", root, settings) as editor:
        editor.trust()
        editor.open("test_sums.py")
        expect(editor.status).to_contain_text("1 test waiting")
        show_all_tests(editor)
        wait_for_agreement(editor, server)
        type_a_new_test(editor)
        for slip in (" + 1", " + 2"):  # a text that has run before would show its result at once
            break_and_mend(editor, slip)
        cancel_a_run(editor, tmp_path / "gate")
        editor.run("Test: Run All Tests with Coverage")
        expect(editor.page.locator(".test-coverage-list-item", has_text="calc.py")).to_contain_text("66.67%")
        editor.picture("view-coverage")


def show_all_tests(editor: VsCode) -> None:
    editor.run("Testing: Focus on Test Explorer View")
    closed = editor.page.locator('.test-explorer .monaco-list-row[aria-expanded="false"] .monaco-tl-twistie')

    def all_are_open() -> bool:
        if closed.count():
            closed.first.click()
        return editor.page.locator(".test-explorer .monaco-list-row").count() == 6

    wait_until(all_are_open, editor.page.locator(".test-explorer").inner_text)


def see(editor: VsCode, name: str, state: str, note: str = "") -> None:
    row = editor.page.locator(f'.test-explorer .monaco-list-row[aria-label*="({state})"]', has_text=name)
    expect(row).to_have_text(re.compile(rf"^\s*{name}\s*{note}(:?\s*[\d.]+m?s)?\s*$"))


def wait_for_agreement(editor: VsCode, server) -> None:
    see(editor, "test_import", "Not yet run", "waits for your agreement")
    see(editor, "TestCalc::test_adds", "Passed")
    expect(editor.page.locator(".test-explorer .monaco-list-row").first).to_contain_text("1 waiting")
    editor.see_notification("want to connect to")
    editor.picture("view-waiting")
    assert server.heard == []
    editor.answer("want to connect to", "Run Them on Save")
    see(editor, "test_import", "Passed")
    expect(editor.status).to_have_text(re.compile(r"^\s*CompileLoop$"))
    editor.clear_notifications()
    editor.picture("view-passed")


def type_a_new_test(editor: VsCode) -> None:
    editor.editor.click()
    editor.press("Control+End")
    editor.page.keyboard.insert_text("def test_new(): pass")
    see(editor, "test_new", "Not yet run")
    expect(editor.status).to_contain_text("tests not run")
    editor.picture("view-not-run")
    editor.run("File: Revert File")
    expect(editor.page.locator(".test-explorer")).not_to_contain_text("test_new")


def break_and_mend(editor: VsCode, slip: str) -> None:
    adds, summary = "TestCalc::test_adds", editor.page.locator(".result-summary")
    editor.open("calc.py")
    editor.press("Control+Home", "ArrowDown", "End")
    editor.page.keyboard.type(slip)
    see(editor, adds, "Passed", "outdated")
    expect(editor.status).to_contain_text("tests outdated")
    editor.picture("view-outdated")
    editor.press("Control+s")
    see(editor, adds, "Failed")
    editor.wait_for_status("1 problem")
    editor.picture("view-failed")

    editor.page.keyboard.type(" +")
    editor.press("Control+s")
    see(editor, adds, "Errored", "does not compile")
    expect(summary).to_contain_text("0/3")
    editor.picture("view-does-not-compile")

    editor.press(*["Backspace"] * 6, "Control+s")
    see(editor, adds, "Passed")
    expect(editor.status).to_have_text(re.compile(r"^\s*CompileLoop$"))
    editor.picture("view-passed-again")


def cancel_a_run(editor: VsCode, gate) -> None:
    doubles = editor.page.locator(".test-explorer .monaco-list-row", has_text="test_doubles")
    gate.touch()
    doubles.hover()
    doubles.get_by_role("button", name="Run Test", exact=True).click()
    expect(doubles.locator(".codicon-loading")).to_be_visible()
    expect(editor.status).to_contain_text("tests running")
    editor.picture("view-running")
    editor.run("Test: Cancel Test Run")
    expect(doubles).to_contain_text("cancelled")
    expect(editor.status).to_contain_text("tests cancelled")
    expect(editor.page.locator(".result-summary")).not_to_contain_text("1/1")
    editor.picture("view-cancelled")
    gate.unlink()


def test_neovim_says_how_many_tests_wait_and_the_agreement_can_be_taken_back(root, server, shop, tmp_path):
    settings = f"{{ enablePython = true, prepareRepairs = false, python = {lua(sys.executable)} }}"
    options = f"cmd = {{ {lua(SERVER)}, 'lsp' }}, trusted = {{ {lua(root)} }}, settings = {settings}"
    configuration = (
        f"vim.opt.runtimepath:append({lua(PLUGIN)})\nrequire('compileloop').setup({{ {options} }})\n"
    )
    shop.root, shop.cart = root, root / "test_db.py"
    with neovim("0.12", tmp_path / "neovim", shop, configuration) as editor:
        editor.wait_for("want to connect to")
        editor.picture("agreement")
        editor.type("2\r")
        editor.wait_for("CompileLoop: 1 test waiting")
        editor.wait_for("⏸.*def test_import")
        editor.picture("waiting")
        assert server.heard == []
        editor.command("CompileLoop allow-outside-tests")
        editor.wait_for("CompileLoop: ok")
        editor.wait_for("✔.*def test_import")
        editor.command("CompileLoop hold-outside-tests")
        editor.wait_for("only when you ask")
        server.heard.clear()
        write(root, {"loader.py": server.files["loader.py"].replace("recv(2)", "recv(3)")})
        editor.wait_for("CompileLoop: 1 test waiting")
        assert server.heard == []
