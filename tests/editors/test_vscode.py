import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.editors import shop as texts
from tests.editors.shop import Shop, awkward
from tests.editors.tools import SERVER, wait_until
from tests.editors.vscode import VsCode, vscode
from tests.support.maven import contents, write
from tests.support.python import CALC, CALC_TEST

pytestmark = pytest.mark.editors

KEY = "key-that-must-stay-secret"
# If these counted, the server would not start, or would have nothing to repair with.
WORKSPACE_SETTINGS = {
    "compileloop.serverPath": "/no/such/server",
    "compileloop.mavenArgs": ["--no-such-flag"],
}


def test_from_installation_to_accepted_repair(shop, tmp_path):
    shop.write(shop.cart, awkward(texts.CART_WITHOUT_SEMICOLON))
    shop.write(shop.root / ".vscode/settings.json", json.dumps(WORKSPACE_SETTINGS))
    untouched = contents(shop.root)
    with vscode(tmp_path / "vscode", shop.root, {"compileloop.accept": "verified"}) as editor:
        with shop.endless_tests():
            trust_and_install(editor)
            see_the_problem(editor)
            cancel_a_repair(editor, shop)
        reject_a_repair(editor)
        let_a_repair_go_stale(editor)
        assert contents(shop.root) == untouched
        accept_a_repair(editor, shop)
        repair_two_files_and_undo(editor, shop)
        accept_a_partial_repair_of_a_latin1_file(editor, shop)
        look_around(editor)


def test_models_and_the_testing_view(shop, ollama, tmp_path, monkeypatch):
    shop.write(shop.receipt, texts.RECEIPT_BEYOND_REPAIR)
    cart, receipt = (file.relative_to(shop.root).as_posix() for file in (shop.cart, shop.receipt))
    replies = [
        [("read", {"path": cart})],
        [("replace", {"path": receipt, "old": "Warehouse.quoteFor(cart)", "new": "cart.sum()"})],
        [
            ("replace", {"path": receipt, "old": "sum", "new": "total"}),
            ("finish", {"reason": "There is no warehouse.", "undecided": ""}),
        ],
    ]
    shop.write(tmp_path / "replies.json", json.dumps(replies))
    monkeypatch.setenv("STAND_IN_MODEL", str(tmp_path))
    settings, model = {"compileloop.serverPath": str(SERVER)}, Path(__file__).with_name("stand_in_model")
    with vscode(tmp_path / "vscode", shop.root, settings, beside=model) as editor:
        editor.trust()
        ask_a_model_that_vscode_has(editor, shop, tmp_path / "requests.jsonl")
        use_the_testing_view(editor, shop)
        hidden = {**settings, "compileloop.showTests": False}
        shop.write(tmp_path / "vscode/data/Machine/settings.json", json.dumps(hidden))
        expect(editor.page.locator(".testing-run-glyph")).to_have_count(0)
        choose_a_model_with_a_key(editor, ollama)
    written = [*tmp_path.rglob("settings.json"), *tmp_path.rglob("*.log")]
    assert any(b"tiny:1b" in file.read_bytes() for file in written)
    assert [file for file in written if KEY.encode() in file.read_bytes()] == []


def trust_and_install(editor: VsCode) -> None:
    expect(editor.status).to_contain_text("not trusted")
    editor.picture("untrusted")
    editor.trust()
    editor.see_notification("CompileLoop needs its server")
    editor.picture("install")
    editor.answer("CompileLoop needs its server", "Install")
    expect(editor.status).to_contain_text(re.compile("building|problem"))
    editor.picture("building")
    editor.clear_notifications()


def see_the_problem(editor: VsCode) -> None:
    editor.wait_for_status("1 problem")
    editor.open("Cart.java")
    expect(editor.squiggles.first).to_be_attached()
    editor.run("View: Focus Problems")
    expect(editor.page.locator(".markers-panel")).to_contain_text(re.compile("';' expected.*compileloop"))
    editor.picture("problem")
    editor.run("View: Toggle Panel Visibility")


def cancel_a_repair(editor: VsCode, shop: Shop) -> None:
    editor.quick_fix("Repair with CompileLoop")
    shop.wait_for_tests_to_start()
    expect(editor.status).to_contain_text("checked repair · verifying")
    editor.review()
    expect(editor.preview).to_contain_text("waits for that")
    expect(editor.button("Reject")).to_be_visible()
    expect(editor.button("Accept")).to_be_disabled()
    editor.picture("verifying", also_light_and_narrow=True)
    editor.cancel_button.click()
    expect(editor.webview).to_have_count(0)
    editor.wait_for_status("1 problem")


def reject_a_repair(editor: VsCode) -> None:
    editor.quick_fix("Repair with CompileLoop")
    expect(editor.status).to_contain_text("verified repair ready")
    expect(editor.page.locator(".editor-instance > .monaco-editor.focused")).to_be_visible()
    editor.picture("offer")
    editor.answer("Verified repair", "Review")
    expect(editor.preview).to_contain_text(
        re.compile(
            r"Verified repair.*Maven passed: 2 tests.*Cart.java:10: ';' expected.*Built-in rule", re.DOTALL
        )
    )
    expect(editor.preview).not_to_contain_text("`")
    expect(editor.preview.locator("mark")).to_have_text([";"])
    expect(editor.preview.locator("button.primary")).to_have_text(["Accept"])
    expect(editor.preview).to_contain_text("prices.add(price);")
    editor.picture("verified", also_light_and_narrow=True)
    editor.button("Side by side").click()
    expect(editor.page.locator(".monaco-diff-editor .line-insert").first).to_be_attached()
    editor.review()
    editor.button("Reject").click()
    expect(editor.page.locator(".tab")).to_have_count(1)
    expect(editor.webview).to_have_count(0)
    editor.wait_for_status("1 problem")
    editor.clear_notifications()


def let_a_repair_go_stale(editor: VsCode) -> None:
    editor.editor.click(position={"x": 300, "y": 8})
    editor.press("Control+k", "Control+Alt+r")
    expect(editor.status).to_contain_text("verified repair ready")
    editor.page.keyboard.insert_text(" // typed")
    expect(editor.status).to_contain_text("stale repair")
    expect(editor.page.locator(".notification-toast:visible")).to_have_count(0)
    editor.review()
    expect(editor.preview).to_contain_text("Stale repair")
    expect(editor.button("Repair Again")).to_be_visible()
    expect(editor.button("Accept")).to_have_count(0)
    editor.picture("stale", also_light_and_narrow=True)


def accept_a_repair(editor: VsCode, shop: Shop) -> None:
    editor.button("Repair Again").click()
    expect(editor.status).to_contain_text("verified repair ready")
    editor.review()
    editor.accept()
    expect(editor.page.locator(".tab.active.dirty")).to_contain_text("Cart.java")
    expect(editor.editor).to_contain_text("prices.add(price);")
    expect(editor.squiggles).to_have_count(0)
    editor.picture("accepted")
    editor.clear_notifications()
    editor.run("File: Save All Files")
    shop.wait_for(shop.cart, awkward(texts.CART.replace("shop;", "shop; // typed")))


def repair_two_files_and_undo(editor: VsCode, shop: Shop) -> None:
    editor.run("View: Close All Editors")
    shop.write(shop.cart, texts.CART_WITHOUT_IMPORT)
    shop.write(shop.receipt, texts.RECEIPT_WITHOUT_IMPORT)
    editor.wait_for_status("2 problems")
    editor.run("CompileLoop: Repair All")
    expect(editor.status).to_contain_text("verified repair ready")
    editor.review()
    expect(editor.preview).to_contain_text("import java.util.ArrayList;")
    expect(editor.preview).to_contain_text("import java.math.BigDecimal;")
    editor.picture("two-files", also_light_and_narrow=True)
    editor.press("Control+Enter")
    expect(editor.page.locator(".statusbar")).to_contain_text("Changed 2 files")
    shop.wait_for(shop.cart, texts.CART)
    shop.wait_for(shop.receipt, texts.RECEIPT)
    editor.press("Control+z")
    expect(editor.page.locator(".tab.dirty")).to_have_count(2)
    editor.run("File: Save All Files")
    shop.wait_for(shop.cart, texts.CART_WITHOUT_IMPORT)
    shop.wait_for(shop.receipt, texts.RECEIPT_WITHOUT_IMPORT)


def accept_a_partial_repair_of_a_latin1_file(editor: VsCode, shop: Shop) -> None:
    def latin1(text: str) -> bytes:
        return text.replace("shop;", "shop; // café").encode("latin-1")

    editor.run("View: Close All Editors")
    shop.write(shop.root / "pom.xml", texts.POM.replace("UTF-8", "ISO-8859-1"))
    shop.write(shop.cart, latin1(texts.CART_WITHOUT_SEMICOLON))
    shop.write(shop.receipt, texts.RECEIPT_BEYOND_REPAIR.replace("€", "$"))
    editor.open("Cart.java")
    expect(editor.editor).to_contain_text("caf")
    editor.wait_for_status("1 problem")
    editor.quick_fix("Repair with CompileLoop")
    expect(editor.status).to_contain_text("partial repair ready")
    editor.review()
    expect(editor.preview).to_contain_text(
        re.compile("Partial repair.*Still wrong.*Receipt.java:7", re.DOTALL)
    )
    editor.picture("partial", also_light_and_narrow=True)
    editor.accept("Accept Partial")
    shop.wait_for(shop.cart, latin1(texts.CART))
    expect(editor.editor).to_contain_text("café")


def look_around(editor: VsCode) -> None:
    active_tab = editor.page.locator(".tab.active")
    editor.wait_for_status("1 problem")
    editor.status.click()
    expect(editor.picker).to_contain_text("Show the build log")
    editor.picture("menu")
    editor.pick("Show the build log")
    expect(active_tab).to_contain_text(".log")
    editor.run("CompileLoop: Open a Past Run")
    expect(editor.picker).to_contain_text(re.compile("Past runs.*Cart.java:10: ';' expected", re.DOTALL))
    editor.picture("runs")
    editor.pick("partial")
    expect(active_tab).to_contain_text("report")
    expect(editor.preview.locator("h1")).to_have_text("CompileLoop repair: partial")
    editor.picture("report")
    editor.run("View: Close All Editors")
    editor.run("CompileLoop: Check the Set-up")
    expect(editor.preview).to_contain_text(re.compile("Ready to repair.*JDK.*Maven", re.DOTALL))
    editor.picture("doctor", also_light_and_narrow=True)
    editor.run("View: Close All Editors")
    editor.run("CompileLoop: How It Works")
    expect(editor.page.locator(".gettingStartedContainer")).to_contain_text("Save, and see the tests")
    editor.picture("walkthrough")
    editor.run("View: Close All Editors")


def ask_a_model_that_vscode_has(editor: VsCode, shop: Shop, requests: Path) -> None:
    editor.wait_for_status("1 problem")
    editor.run("CompileLoop: Repair All")
    editor.see_notification(re.compile("No repair.*Receipt.java:7"))
    editor.picture("no-repair")
    editor.answer("No repair", "Ask a Model")
    expect(editor.picker).to_contain_text("sends parts of your code to stand-in")
    assert not requests.exists()
    editor.pick("Scripted")
    expect(editor.status).to_contain_text("verified repair ready")
    editor.review()
    expect(editor.preview).to_contain_text(
        re.compile("There is no warehouse.*answered 3 requests", re.DOTALL)
    )
    editor.picture("model", also_light_and_narrow=True)
    editor.accept()
    expect(editor.webview).to_have_count(0)
    shop.wait_for(shop.receipt, texts.RECEIPT)
    last = json.loads(requests.read_text("utf-8").splitlines()[-1])
    *_, asked, shown, _, result = last["texts"]
    assert asked in last["tools"] and "mapToInt" in shown and "cannot find symbol" in result


def use_the_testing_view(editor: VsCode, shop: Shop) -> None:
    mark = editor.gutter_marks
    editor.clear_notifications()
    editor.open("CartTest.java")
    expect(mark("passed")).to_have_count(3)
    good = shop.receipt.read_bytes()
    shop.write(shop.receipt, good.replace(b", 2)", b", 1)"))
    expect(mark("failed")).to_have_count(2)
    expect(editor.page.locator(".part.panel")).to_be_hidden()
    editor.show_failed_test()
    expect(editor.test_row("addsUp", "Failed")).to_be_visible()
    expect(editor.test_row("startsEmpty", "Passed")).to_be_visible()
    editor.picture("tests", also_light_and_narrow=True)

    results = editor.page.locator(".test-output-peek-tree")
    mark("passed").click()
    expect(results).to_contain_text("startsEmpty")
    expect(editor.page.locator(".result-summary")).to_contain_text("1/1")
    editor.run("Test: Rerun Failed Tests")
    expect(editor.page.locator(".result-summary")).to_contain_text("0/1")
    editor.picture("tests-run")

    shop.write(shop.receipt, good)
    expect(mark("passed")).to_have_count(3)
    editor.run("Test: Run All Tests with Coverage")
    expect(editor.page.locator(".test-coverage-list-item", has_text="Cart.java")).to_contain_text("%")
    editor.picture("coverage")


def choose_a_model_with_a_key(editor: VsCode, authorizations: list[str]) -> None:
    editor.run("CompileLoop: Choose a Model")
    expect(editor.picker).to_contain_text("sends parts of your code to Groq")
    editor.picture("models")
    editor.pick("tiny:1b")
    editor.see_notification("CompileLoop will ask tiny:1b")
    editor.run("CompileLoop: Set or Remove the API Key")
    editor.picker.locator("input[type=password]").fill(KEY)
    editor.picture("key")
    editor.press("Enter")
    editor.see_notification("The key is stored, for ollama only")

    def key_is_used() -> bool:
        editor.run("CompileLoop: Choose a Model")
        expect(editor.picker).to_contain_text("sends parts of your code to Groq")
        editor.press("Escape")
        return f"Bearer {KEY}" in authorizations

    wait_until(key_is_used, lambda: f"Ollama got {authorizations}")


def test_python_is_served_once_turned_on(shop, tmp_path):
    root = write(tmp_path / "calc", {"pyproject.toml": "", "calc.py": CALC, "tests/test_sums.py": CALC_TEST})
    shop.write(root / "calc.py", CALC.replace("(a, b):", "(a, b)"))
    settings = {"compileloop.enablePython": True, "compileloop.serverPath": str(SERVER)}
    with vscode(tmp_path / "vscode", root, settings) as editor:
        editor.trust()
        editor.open("calc.py")
        editor.quick_fix("Repair with CompileLoop")
        expect(editor.status).to_contain_text("verified repair ready")
        editor.review()
        editor.accept()
        shop.wait_for(root / "calc.py", CALC)
