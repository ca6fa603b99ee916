"""Checked, verified, and what the tests would miss: one journey through each editor."""

import re

import pytest
from playwright.sync_api import expect

from tests.editors import shop as texts
from tests.editors.neovim import VERSIONS, neovim
from tests.editors.shop import Shop
from tests.editors.terminal import Terminal
from tests.editors.test_neovim import SQUIGGLE, choose, configuration, enter_preview
from tests.editors.tools import SERVER
from tests.editors.vscode import VsCode, vscode

pytestmark = pytest.mark.editors

ALL_IS_WELL = re.compile(r"^\s*CompileLoop$")
FIRST, SECOND = "// first\n", "// second\n"  # a text that has been built already gets its verdict at once
LOOSELY_TESTED_CART = texts.CART.replace(
    "        prices.add(price);",
    "        if (price >= 1000) {\n            price = price - 100;\n        }\n        prices.add(price);",
)
THROWING_CART = texts.CART.replace(
    "prices.add(price);",
    'System.out.println("adding " + price);\n        throw new IllegalStateException("closed");',
)


def test_vscode(shop, tmp_path):
    settings = {"compileloop.serverPath": str(SERVER), "compileloop.testGaps": True}
    with vscode(tmp_path / "vscode", shop.root, settings) as editor:
        editor.trust()
        editor.open("Cart.java")
        expect(editor.status).to_have_text(ALL_IS_WELL)
        see_what_ran_in_vscode(editor, shop)
        read_a_tests_output_in_vscode(editor, shop)
        editor.open("Cart.java")
        accept_early_in_vscode(editor, shop, texts.CART + FIRST)
        editor.see_notification("Verified repair")
        editor.picture("verified-after-accept")
        editor.clear_notifications()
        with shop.failing_build():
            accept_early_in_vscode(editor, shop, texts.CART + SECOND)
            undo_the_failure_in_vscode(editor, shop)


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
    shop.wait_for(shop.cart, texts.CART_WITHOUT_SEMICOLON + SECOND)
    expect(editor.webview).to_have_count(0)
    editor.see_notification("The repair is undone")
    editor.clear_notifications()


def see_what_ran_in_vscode(editor: VsCode, shop: Shop) -> None:
    hints = editor.page.locator(".squiggly-hint")
    shop.write(shop.cart, LOOSELY_TESTED_CART)
    expect(hints.first).to_be_attached()
    expect(editor.status).to_have_text(ALL_IS_WELL)
    editor.run("CompileLoop: Show or Hide the Coverage Marks")
    editor.wait_for_marks(solid=4, dashed=1)

    editor.go_to_line(10)
    editor.run("CompileLoop: Show the Values on This Line")
    editor.wait_for_inline_text("price = 199")
    editor.picture("marks-and-values", also_light_and_narrow=True)
    editor.press("End")
    editor.page.keyboard.type(" ")
    editor.wait_for_marks(solid=1, dotted=3)
    editor.wait_for_inline_text("")
    editor.picture("marks-after-an-edit")
    editor.run("File: Revert File")
    editor.wait_for_marks(solid=4, dashed=1)

    editor.go_to_line(11)
    editor.press("Home")
    editor.run("Show or Focus Hover")
    expect(editor.page.locator(".monaco-hover", has_text="test-gap")).to_contain_text("No test runs")
    editor.picture("gap")
    before = hints.count()
    editor.press("Escape", "Control+.")
    editor.page.locator(".action-widget .monaco-list-row.action", has_text="Dismiss").wait_for()
    editor.picture("gap-actions")
    editor.choose_action("Dismiss")
    expect(hints).to_have_count(before - 1)

    editor.go_to_line(13)
    editor.run("CompileLoop: Show the Tests That Run This Line")
    expect(editor.picker).to_contain_text("CartTest.addsUp")
    editor.picture("covering")
    editor.pick("CartTest.addsUp")
    expect(editor.page.locator(".tab.active")).to_contain_text("CartTest.java")


def read_a_tests_output_in_vscode(editor: VsCode, shop: Shop) -> None:
    shop.write(shop.cart, THROWING_CART)
    editor.open("CartTest.java")
    expect(editor.gutter_marks("failed")).to_have_count(2)
    editor.run("Test: Peek Output")
    expect(editor.page.locator(".zone-widget")).to_contain_text(re.compile(r"Cart.java.*throw\snew"))
    editor.picture("stack")
    editor.run("CompileLoop: Show the Test's Stack and Output")
    expect(editor.editor.first).to_contain_text(re.compile(r"Cart.java:11:.*adding\s250", re.DOTALL))
    editor.picture("output")
    editor.run("View: Close All Editors")


def test_neovim(shop, tmp_path):
    with neovim(VERSIONS[-1], tmp_path, shop, configuration(shop, "{ testGaps = true }")) as editor:
        editor.wait_for("CompileLoop: ok")
        see_what_ran_in_neovim(editor, shop)
        read_a_tests_output_in_neovim(editor, shop)
        accept_early_in_neovim(editor, shop, texts.CART + FIRST)
        editor.wait_for("Verified repair: ")
        editor.picture("verified-after-accept")
        editor.press("Escape")
        with shop.failing_build():
            accept_early_in_neovim(editor, shop, texts.CART + SECOND)
            undo_the_failure_in_neovim(editor, shop)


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
    editor.wait_for("What failed +The real build fails: .*startsEmpty")
    editor.picture("failed")
    editor.press("u")
    shop.wait_for(shop.cart, texts.CART_WITHOUT_SEMICOLON + SECOND)
    editor.wait_for("The repair is undone")
    editor.wait_for_no("q close")


def see_what_ran_in_neovim(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, LOOSELY_TESTED_CART)
    editor.command("silent edit!")
    editor.wait_for("price - 100.*No test runs")
    editor.wait_for("CompileLoop: ok")
    editor.picture("gap")
    editor.type("11G^gra")
    choose(editor, "Dismiss")
    editor.wait_for_no("No test runs")

    editor.command("CompileLoop coverage")
    editor.wait_for(r"^○ +11 [\s\S]*^▎ +13 ")
    editor.command("13CompileLoop values")
    editor.wait_for(r"prices.add\(price\);.*price = 199")
    editor.picture("marks-and-values")
    editor.type("10GA ")
    editor.press("C-\\", "C-n")
    editor.wait_for(r"^┊ +13 ")
    editor.wait_for_no("price = 199")
    editor.picture("marks-after-an-edit")
    editor.type("u13G")
    editor.wait_for(r"^▎ +13 ")
    editor.command("CompileLoop covering")
    editor.wait_for(r"CartTest.java\|\d+\| CartTest.addsUp")
    editor.picture("covering")
    editor.command("lclose")


def read_a_tests_output_in_neovim(editor: Terminal, shop: Shop) -> None:
    shop.write(shop.cart, THROWING_CART)
    editor.command("silent edit!")
    editor.wait_for("CompileLoop: 1 problem")
    editor.wait_for(r"^█ +10 ")
    editor.command("CompileLoop output")
    editor.wait_for(r"Cart.java:11: at Cart.add[\s\S]*adding 250")
    editor.picture("output")
    editor.type("/at Cart.add\r\r")
    editor.command("echo expand('%:t') line('.')")
    editor.wait_for("^Cart.java 11")
    editor.command("silent only")
