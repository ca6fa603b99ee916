import os

import pytest

from tests.editors import shop as texts
from tests.editors.terminal import terminal
from tests.editors.tools import SERVER, documented, tool

pytestmark = pytest.mark.editors

SQUIGGLE = "^● +10 "


def test_the_documented_configuration_repairs(shop, tmp_path):
    shop.write(shop.cart, texts.CART_WITHOUT_SEMICOLON)
    languages = documented("toml", "language-server").replace("/path/to/your/project", str(shop.root))
    shop.write(tmp_path / "config/helix/languages.toml", languages)
    environment = os.environ | {
        "PATH": f"{SERVER.parent}{os.pathsep}{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    with terminal(
        "helix", [str(tool("helix", "bin/hx")), f"{shop.cart}:10:25"], shop.root, environment
    ) as editor:
        editor.wait_for(SQUIGGLE)
        editor.type(" a")
        editor.wait_for("Repair with CompileLoop")
        editor.picture("quick-fix")
        editor.press("Enter")
        editor.wait_for("To accept, use the code action")
        editor.picture("offer")
        assert "[+]" not in editor.screen()
        editor.wait_for(r"\+ +prices.add\(price\);")
        editor.press("C-w", "q")
        editor.wait_for_no("@@")
        editor.type(" a")
        editor.wait_for("Accept CompileLoop repair: ")
        editor.picture("accept")
        editor.press("Down", "Enter")
        editor.wait_for(r"Cart.java ?\[\+\]")
        editor.command("wa")
        shop.wait_for(shop.cart, texts.CART)
        editor.wait_for_no(SQUIGGLE)
