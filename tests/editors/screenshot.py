"""Makes docs/images/vscode-preview.png from a real repair. Run .ci/editors once before:

python -m tests.editors.screenshot
"""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.editors import shop as texts
from tests.editors.tools import REPOSITORY, SERVER
from tests.editors.vscode import vscode


def main(folder: Path) -> None:
    os.environ["COMPILELOOP_HOME"] = str(folder / "home")
    shop = texts.Shop(folder, "shop")
    shop.write(shop.cart, texts.CART_WITHOUT_SEMICOLON)
    shop.write(shop.receipt, texts.RECEIPT_WITHOUT_IMPORT)
    with vscode(folder / "vscode", shop.root, {"compileloop.serverPath": str(SERVER)}, scale=2) as editor:
        editor.trust()
        expect(editor.status).to_contain_text("problem")
        editor.open("Cart.java")
        editor.run("View: Toggle Primary Side Bar Visibility")
        editor.run("CompileLoop: Repair All")
        expect(editor.status).to_contain_text("verified repair ready")
        editor.page.set_viewport_size({"width": 1100, "height": 660})
        editor.review()
        expect(editor.preview).to_contain_text("import java.math.BigDecimal;")
        expect(editor.preview.locator(".mtkb").first).to_be_visible()  # the banner has its colour
        editor.page.mouse.move(550, 620)
        expect(editor.page.locator(".notification-toast:visible, .monaco-hover:visible")).to_have_count(0)
        editor.page.screenshot(path=REPOSITORY / "docs/images/vscode-preview.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
