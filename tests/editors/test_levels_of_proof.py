"""Checked, verified, and what the tests would miss: one journey through each editor."""

import re

import pytest
from playwright.sync_api import expect

from tests.editors import shop as texts
from tests.editors.neovim import VERSIONS, neovim
from tests.editors.shop import Shop
from tests.editors.terminal import Terminal
from tests.editors.test_neovim import SQUIGGLE, configuration, enter_preview
from tests.editors.tools import SERVER
from tests.editors.vscode import VsCode, vscode

pytestmark = pytest.mark.editors

FIRST, SECOND = "// first\n", "// second\n"  # a text that has been built already gets its verdict at once
THROWING_CART = texts.CART.replace(
    "prices.add(price);",
    'System.out.println("adding " + price);\n        throw new IllegalStateException("closed");',
)


def test_vscode(shop, tmp_path):
    settings = {"compileloop.serverPath": str(SERVER), "compileloop.prepareRepairs": False}
    with vscode(tmp_path / "vscode", shop.root, settings) as editor:
        editor.trust()
        editor.open("Cart.java")
        expect(editor.status).to_have_text(re.compile(r"^\s*CompileLoop$"))
        with shop.failing_build():
            accept_early_in_vscode(editor, shop, texts.CART + FIRST)
            undo_the_failure_in_vscode(editor, shop)
        accept_early_in_vscode(editor, shop, texts.CART + SECOND)
        editor.see_notification("Verified repair")
        editor.picture("verified-after-accept")
        editor.clear_notifications()
        read_a_tests_output_in_vscode(editor, shop)


def accept_early_in_vscode(editor: VsCode, shop: Shop, repaired: str) -> None:
    shop.write(shop.cart, repaired.replace("(price);", "(price)"))
    expect(editor.editor).to_contain_text(repaired.split()[-1])
    with shop.endless_tests():
        editor.quick_fix("Repair with CompileLoop")
        expect(editor.status).to_contain_text("checked repair ready")
        editor.picture("checked-offer")
        editor.review()
        expect(editor.preview).to_contain_text(re.compile("Checked repair.*2 tests.*Not run yet", re.DOTALL))
        expect(editor.preview).not_to_contain_text("✔")
        editor.picture("checked", also_light_and_narrow=True)
        editor.accept()
        shop.wait_for(shop.cart, repaired)
        expect(editor.status).to_contain_text("verifying the accepted repair")
        expect(editor.webview).to_have_count(0)
        editor.picture("accepted-early")


def undo_the_failure_in_vscode(editor: VsCode, shop: Shop) -> None:
    expect(editor.status).to_contain_text("the accepted repair failed")
    editor.picture("failed-offer")
    editor.see_notification("only the build sees this")
    editor.review()
    expect(editor.preview).to_contain_text(re.compile("Failed repair.*only the build sees this", re.DOTALL))
    editor.picture("failed", also_light_and_narrow=True)
    editor.button("Undo").click()
    shop.wait_for(shop.cart, texts.CART_WITHOUT_SEMICOLON + FIRST)
    expect(editor.webview).to_have_count(0)
    editor.see_notification("The repair is undone")
    editor.clear_notifications()


def read_a_tests_output_in_vscode(editor: VsCode, shop: Shop) -> None:
    shop.write(shop.cart, THROWING_CART)
    editor.open("CartTest.java")
    expect(editor.gutter_marks("failed")).to_have_count(2)
    editor.run("Test: Peek Output")
    expect(editor.page.locator(".multi-callstack-frame", has_text="Cart.add").first).to_be_visible()
    editor.picture("stack")
    editor.run("CompileLoop: Show the Test's Stack and Output")
    expect(editor.editor.first).to_contain_text(re.compile(r"Cart.java:11:.*adding\s250", re.DOTALL))
    editor.picture("output")
    editor.run("View: Close All Editors")


def test_neovim(shop, tmp_path):
    with neovim(VERSIONS[-1], tmp_path, shop, configuration(shop, "{ prepareRepairs = false }")) as editor:
        editor.wait_for("CompileLoop: ok")
        with shop.failing_build():
            accept_early_in_neovim(editor, shop, texts.CART + FIRST)
            undo_the_failure_in_neovim(editor, shop)
        accept_early_in_neovim(editor, shop, texts.CART + SECOND)
        editor.wait_for("Verified repair: ")
        editor.picture("verified-after-accept")
        editor.press("Escape")
        read_a_tests_output_in_neovim(editor, shop)


def accept_early_in_neovim(editor: Terminal, shop: Shop, repaired: str) -> None:
    shop.write(shop.cart, repaired.replace("(price);", "(price)"))
    editor.command("silent edit!")
    editor.wait_for(SQUIGGLE)
    with shop.endless_tests():
        editor.command("CompileLoop repair")
        editor.wait_for("◐ Checked repair")
        editor.picture("checked-offer")
        enter_preview(editor)
        editor.wait_for("2 tests.*Not run yet")
        assert "✔" not in editor.screen()
        editor.picture("checked")
        editor.press("a")
        shop.wait_for(shop.cart, repaired)
        editor.wait_for("verifying the accepted repair")
        editor.wait_for_no("q close")
        editor.picture("accepted-early")


def undo_the_failure_in_neovim(editor: Terminal, shop: Shop) -> None:
    editor.wait_for("✖ Failed: it is in your files")
    editor.picture("failed-offer")
    enter_preview(editor)
    editor.wait_for(r"What failed[\s\S]*only the build sees this")
    editor.picture("failed")
    editor.press("u")
    shop.wait_for(shop.cart, texts.CART_WITHOUT_SEMICOLON + FIRST)
    editor.wait_for("The repair is undone")
    editor.wait_for_no("q close")


def read_a_tests_output_in_neovim(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, THROWING_CART)
    editor.command("silent edit!")
    editor.wait_for("CompileLoop: 1 problem")
    editor.command("CompileLoop output")
    editor.wait_for(r"Cart.java:11: at Cart.add[\s\S]*adding 250")
    editor.picture("output")
    editor.type("/at Cart.add\r\r")
    editor.command("echo expand('%:t') line('.')")
    editor.wait_for("^Cart.java 11")
    editor.command("silent only")
