"""Makes the pictures of the extension and the docs from a real repair. Run .ci/editors once before:

python -m tests.editors.screenshot
"""

import os
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.editors import shop as texts
from tests.editors.tools import REPOSITORY, SERVER
from tests.editors.vscode import VsCode, vscode

MEDIA = REPOSITORY / "editors/vscode/media"
CART = """\
package shop;

public class Cart {
    private static final int FREE_SHIPPING_FROM = 5000;
    private int total;

    public void add(int price) {
        total += price;
    }

    public int shipping() {
        return total > FREE_SHIPPING_FROM ? 0 : 499;
    }
}
"""
TEST = """\
package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CartTest {
    private final Cart cart = new Cart();
%s}
"""
CASE = """
    @Test
    void %s() {
        cart.add(%d);
        assertEquals(%d, cart.shipping());
    }
"""
CASES = [("chargesBelowFifty", 4999, 499), ("shipsFreeFromFifty", 5000, 0), ("shipsFreeAboveFifty", 8000, 0)]


def shoot(editor: VsCode, name: str) -> None:
    editor.page.wait_for_timeout(1500)
    editor.page.screenshot(path=MEDIA / f"{name}.png")


def main(folder: Path) -> None:
    os.environ["COMPILELOOP_HOME"] = str(folder / "home")
    shop = texts.Shop(folder, "shop")
    shop.receipt.unlink()
    shop.write(shop.cart, CART)
    shop.write(shop.test, TEST % "".join(CASE % case for case in CASES))
    with vscode(folder / "vscode", shop.root, {"compileloop.serverPath": str(SERVER)}, scale=1.5) as editor:
        editor.trust()
        editor.wait_for_status("1 problem")
        editor.page.set_viewport_size({"width": 1000, "height": 600})
        editor.open("CartTest.java")
        editor.show_failed_test()
        editor.clear_notifications()
        editor.page.mouse.move(200, 500)
        shoot(editor, "tests")
        editor.run("View: Toggle Primary Side Bar Visibility")
        editor.quick_fix("Repair with CompileLoop", before_the_click=lambda: shoot(editor, "quick-fix"))
        expect(editor.status).to_contain_text("verified repair ready")
        editor.review()
        editor.page.mouse.move(900, 540)
        shoot(editor, "preview")
    shutil.copy(MEDIA / "preview.png", REPOSITORY / "docs/images/vscode-preview.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
