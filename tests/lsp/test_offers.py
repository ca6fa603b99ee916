"""An offer says only what is true of the project as it is now. Trust reaches no further than the workspace."""

import subprocess
import zipfile

import pytest
from lsprotocol import types

from tests.lsp.test_journeys import QUIET, next_offer
from tests.support import maven
from tests.support.lsp import editor_on, until, with_own_preview

SHOP = "def total(each, count):\n    return each * count\n"
BROKEN = SHOP.replace("):", ")")
SHOP_TEST = """\
from pathlib import Path

from shop import total


def test_total():
    assert total(3, 4) == int(Path("expected.md").read_text())
"""


@pytest.mark.slow
async def test_an_offer_follows_the_project(tmp_path):
    files = {
        "shop.py": SHOP,
        "test_shop.py": SHOP_TEST,
        "expected.md": "12",
        "other.py": "",
        "pytest.ini": "",
    }
    root = maven.write(tmp_path, files)
    async with editor_on(root, adjust=with_own_preview, enablePython=True, **QUIET) as editor:
        await until(lambda: any("passed" in status.message for status in editor.statuses))

        async def offered():
            editor.type("shop.py", BROKEN)
            await editor.click("shop.py")
            return await next_offer(editor, "ready")

        offer = await offered()
        await editor.run("compileloop.another")
        await editor.message("No other repair was found")
        assert (await next_offer(editor, "ready")).id == offer.id

        editor.settings["attempts"] = 2
        editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings=None))
        editor.type("other.py", "X = (\n")
        assert "new compile errors" in (await next_offer(editor, "stale")).notes[0]
        editor.type("other.py", "X = 1\n")
        assert not (await next_offer(editor, "checked")).canAccept
        assert await editor.run("compileloop.accept") == {"applied": False}
        again = await next_offer(editor, "ready")
        assert (again.id, again.verdict, again.notes) == (offer.id, "verified", [])

        maven.write(root, {"expected.md": "13"})
        assert await editor.run("compileloop.accept") == {"applied": False}
        await until(lambda: editor.offers and editor.offers[-1].state not in ("verifying", "checked"))
        assert (editor.offers[-1].state, editor.offers[-1].verdict) != ("ready", "verified")
        maven.write(root, {"expected.md": "12"})
        await until(lambda: (editor.offers[-1].state, editor.offers[-1].verdict) == ("ready", "verified"))

        editor.type("shop.py", SHOP + "# fixed by hand\n")
        await next_offer(editor, "closed")
        assert editor.edits == []


@pytest.mark.slow
async def test_an_offer_goes_when_the_rename_is_undone(tmp_path):
    root = maven.project(tmp_path)
    async with editor_on(root, adjust=with_own_preview, allowTestChanges=True, **QUIET) as editor:
        await until(lambda: any("passed" in status.message for status in editor.statuses))
        editor.type(maven.MAIN, maven.CALC.replace("twice", "twiced"))
        await until(lambda: editor.diagnostics.get(maven.TEST))
        await editor.run("compileloop.repairAll")
        offer = await next_offer(editor, "ready")
        editor.type(maven.MAIN, maven.CALC)
        await next_offer(editor, "closed")
        assert await editor.run("compileloop.accept", {"offer": offer.id}) == {"applied": False}


async def test_the_editors_trust_does_not_cover_a_pom_above_its_folder(tmp_path):
    root = maven.project(tmp_path)
    async with editor_on(root / "src", trusted=True, buildMode="off") as editor:
        editor.open(maven.MAIN.removeprefix("src/"))
        question, answer = await editor.question()
        assert f"builds and tests {root}," in question
        answer("Not now")


@pytest.mark.slow
async def test_a_new_version_of_a_jar_ends_the_problem_and_its_offer(tmp_path):
    def install(method):
        source = (
            f"package lib; public class Maths {{ public static int {method}(int a) {{ return a * 2; }} }}"
        )
        maven.write(tmp_path, {"Maths.java": source})
        subprocess.run(["javac", "--release", "17", "-d", ".", "Maths.java"], cwd=tmp_path, check=True)
        with zipfile.ZipFile(tmp_path / "new.jar", "w") as jar:
            jar.write(tmp_path / "lib/Maths.class", "lib/Maths.class")
        (tmp_path / "new.jar").replace(tmp_path / "maths.jar")

    install("doubled")
    library = maven.dependency("lib", "maths", "1-SNAPSHOT", "system").replace(
        "</scope>", f"</scope><systemPath>{tmp_path / 'maths.jar'}</systemPath>"
    )
    main = maven.CALC.replace("a * 2", "lib.Maths.doubles(a)")
    root = maven.project(tmp_path / "app", main, dependencies=maven.JUNIT + library)
    async with editor_on(root, adjust=with_own_preview, **QUIET) as editor:
        await editor.click(maven.MAIN)
        await next_offer(editor, "ready")
        install("doubles")
        saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(editor.uri(maven.MAIN)))
        editor.client.text_document_did_save(saved)
        await until(lambda: editor.diagnostics[maven.MAIN] == [])
        await next_offer(editor, "closed")
