"""A saved reply that creates, moves and deletes files, in clients that can do so and in those that cannot."""

import json
import re
import subprocess

import pytest

from tests.lsp.test_journeys import QUIET, next_offer
from tests.support import maven
from tests.support.lsp import editor_on, with_own_preview

BEFORE = {
    "pytest.ini": "",
    "store.py": "def total(each):\n    return each * TAX\n",
    "unused.py": "",
    "test_shop.py": "def test_total():\n    from shop import total\n\n    assert total(3) == 6\n",
}
AFTER = {"shop.py": "from rates import TAX\n" + BEFORE["store.py"], "rates.py": "TAX = 2\n"}
DIFF = """\
--- a/store.py
+++ b/shop.py
@@ -1 +1,2 @@
+from rates import TAX
 def total(each):
--- /dev/null
+++ b/rates.py
@@ -0,0 +1 @@
+TAX = 2
--- a/unused.py
+++ /dev/null
"""


@pytest.fixture
def root(tmp_path):
    maven.write(tmp_path, {"reply.json": json.dumps({"summary": "Name the module shop", "diff": DIFF})})
    return maven.write(tmp_path / "project", BEFORE)


def serving(root, **options):
    reply = str(root.with_name("reply.json"))
    return editor_on(root, enablePython=True, builtin=False, responseFile=reply, **QUIET, **options)


def assert_is_repaired(editor):
    assert {path: editor.text(path) for path in AFTER} == AFTER
    assert not {"store.py", "unused.py"} & {file.name for file in editor.root.iterdir()}


async def test_a_client_with_resource_operations_gets_them_once_nothing_can_be_lost(root):
    async with serving(root) as editor:
        editor.type("unused.py", "# typed\n")
        await editor.click("test_shop.py")
        _, answer = await editor.question()
        assert "rename from store.py\nrename to shop.py" in editor.shown[-1]
        answer("Accept")
        await editor.message("Nothing was changed. Save unused.py first")
        assert editor.edits == []
        editor.save("unused.py", "# typed\n")
        assert await editor.run("compileloop.accept") == {"applied": True}
        assert_is_repaired(editor)


def without_resource_operations(capabilities):
    capabilities.workspace.workspace_edit.resource_operations = ["create"]


@pytest.mark.slow
@pytest.mark.parametrize("adjust", [without_resource_operations, with_own_preview])
async def test_any_other_client_is_sent_to_a_patch_that_git_applies(root, adjust):
    async with serving(root, adjust=adjust) as editor:
        await editor.click("test_shop.py")
        if adjust is with_own_preview:
            await next_offer(editor, "ready")
        else:
            _, answer = await editor.question()
            answer(None)
        assert await editor.run("compileloop.accept") == {"applied": False}
        message = await editor.message("Nothing was changed. This editor cannot delete or move a file")
        assert editor.edits == []
        subprocess.run(["git", "apply", re.search(r"` on (.*)\.$", message)[1]], cwd=root, check=True)
        assert_is_repaired(editor)
