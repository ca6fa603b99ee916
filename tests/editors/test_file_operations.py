"""Accept and Undo of a repair that creates, moves and deletes files, in both real editors."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.editors.neovim import VERSIONS, neovim
from tests.editors.test_neovim import PREVIEW, configuration, enter_preview
from tests.editors.tools import SERVER, wait_until
from tests.editors.vscode import vscode
from tests.support.maven import write

pytestmark = pytest.mark.editors

# Latin-1 with CRLF, which an editor that guessed would spoil.
STORE = b"# coding: latin-1\r\n# caf\xe9\r\ndef total(each):\r\n    return each * TAX\r\n"
TEST = b"def test_total():\n    from shop.sums import total\n\n    assert total(3) == 6\n"
BEFORE = {
    "pyproject.toml": b"",
    "store.py": STORE,
    "main.py": b"import store\n",
    "old/unused.py": b"# caf\xe9\n",
    "test_shop.py": TEST,
}
AFTER = {
    "pyproject.toml": b"",
    "shop/__init__.py": b"TAX = 2\n",
    "shop/sums.py": STORE.replace(b"def", b"from shop import TAX\r\ndef"),
    "main.py": b"import shop.sums\n",
    "test_shop.py": TEST,
}
EXECUTABLE = {"store.py", "shop/sums.py", "old/unused.py"}
DIFF = """\
--- a/store.py
+++ b/shop/sums.py
@@ -3 +3,2 @@
+from shop import TAX
 def total(each):
--- /dev/null
+++ b/shop/__init__.py
@@ -0,0 +1 @@
+TAX = 2
--- a/main.py
+++ b/main.py
@@ -1 +1 @@
-import store
+import shop.sums
--- a/old/unused.py
+++ /dev/null
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    reply = tmp_path / "reply.json"
    reply.write_text(json.dumps({"summary": "Move the sums into the package `shop`", "diff": DIFF}))
    settings = f"builtin = false\nresponse-file = {json.dumps(str(reply))}\n"
    monkeypatch.setenv("COMPILELOOP_HOME", str(write(tmp_path / "home", {"config/config.toml": settings})))
    root = write(tmp_path / "my store é", BEFORE)
    for path in EXECUTABLE & BEFORE.keys():
        (root / path).chmod(0o755)
    return root


def wait_for_files(root, files):
    def found():
        try:
            paths = {file.relative_to(root).as_posix(): file for file in root.rglob("*") if file.is_file()}
            return {path: (f.read_bytes(), bool(f.stat().st_mode & 0o100)) for path, f in paths.items()}
        except FileNotFoundError:
            return None

    wanted = {path: (content, path in EXECUTABLE) for path, content in files.items()}
    wait_until(lambda: found() == wanted, lambda: f"The project holds {found()}")


def test_in_vscode(root, tmp_path):
    settings = {"compileloop.enablePython": True, "compileloop.serverPath": str(SERVER)}
    with vscode(tmp_path / "vscode", root, settings) as editor:
        editor.trust()
        editor.open("store.py")
        editor.wait_for_status("1 problem")
        editor.run("CompileLoop: Repair All")
        expect(editor.status).to_contain_text("verified repair ready")
        editor.review()
        expect(editor.preview.locator(".badge")).to_have_text(["Deleted", "New file", "Moved"])
        expect(editor.preview).to_contain_text(re.compile("Deletes old/unused.py.*Moves store.py", re.DOTALL))
        editor.picture("file-operations", also_light_and_narrow=True)
        editor.accept()
        wait_for_files(root, AFTER)
        expect(editor.page.locator(".tab", has_text="store.py")).to_have_count(0)
        editor.picture("file-operations-accepted")

        # VS Code's own Undo and Redo, which leave the saving to the user.
        for key, text, files in (("Control+z", "store", BEFORE), ("Control+y", "shop.sums", AFTER)):
            editor.open("main.py")
            editor.press(key)
            expect(editor.editor).to_contain_text(f"import {text}")
            editor.run("File: Save All Files")
            wait_for_files(root, files)

        editor.answer("The repair moved 1 file and deleted 1 file", "Undo")
        wait_for_files(root, BEFORE)
        editor.see_notification("The repair is undone")


def test_in_neovim(root, shop, tmp_path):
    shop.root, shop.cart = root, root / "store.py"
    with neovim(VERSIONS[-1], tmp_path, shop, configuration(shop, "{ enablePython = true }")) as editor:
        editor.wait_for("CompileLoop: 1 problem")
        editor.command("CompileLoop all")
        editor.wait_for(PREVIEW)
        enter_preview(editor)
        editor.wait_for(r"unused.py \(deleted\)[\s\S]*\(new file\)[\s\S]*sums.py \(moved from store.py\)")
        editor.picture("file-operations")
        editor.press("a")
        wait_for_files(root, AFTER)
        editor.wait_for("^sums.py .*CompileLoop: ok")
        editor.picture("file-operations-accepted")
        editor.command("CompileLoop undo")
        wait_for_files(root, BEFORE)
        editor.wait_for("^store.py .*CompileLoop: 1 problem")
