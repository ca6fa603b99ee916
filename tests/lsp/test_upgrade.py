"""Upgrade Java, through the real server and real Maven."""

import os
import shutil
import sys

import pytest

from tests.support.lsp import editor_on, until, with_own_preview
from tests.support.maven import EXAMPLES, contents
from tests.support.scripted_agent import agent_command, replace

ACCOUNT, TEST = "src/main/java/bank/Account.java", "src/test/java/bank/AccountTest.java"
QUIET = {"buildMode": "off", "prepareRepairs": False, "testsOnSave": "off", "checkWhileTyping": False}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the agent is a shell script")
async def test_from_the_question_to_an_accepted_upgrade(tmp_path):
    bank = shutil.copytree(EXAMPLES / "java-8-project", tmp_path / "bank")
    before = contents(bank)
    agent_command(tmp_path / "agent", [replace(ACCOUNT, "journal.*", "journal.Record")], name="opencode")
    path = {"PATH": os.pathsep.join([str(tmp_path / "agent/bin"), os.environ["PATH"]])}

    async with editor_on(bank, adjust=with_own_preview, environment=path, builtin=False, **QUIET) as editor:

        def offer_that_is(state):
            return until(lambda: editor.offers and editor.offers[-1].state == state and editor.offers[-1])

        await editor.run("compileloop.upgradeJava", {"release": "17"})
        await editor.message("got a wrong release")
        await editor.run("compileloop.upgradeJava", {"release": 99})
        assert "`compileloop.jdk`" in await editor.message("needs a JDK 99")
        await until(lambda: not editor.running("repairing"))

        await editor.run("compileloop.upgradeJava", {"uri": editor.uri("pom.xml")})
        question, answer = await editor.question()
        assert "which Java" in question
        answer("Java 17")
        assert "Record is ambiguous" in await editor.message("Not verified on Java 17")
        await until(lambda: not editor.running("repairing"))
        assert not editor.offers

        await editor.run("compileloop.askModel", {"agent": "opencode"})
        offer = await offer_that_is("ready")
        assert (offer.verdict, offer.kind, len(editor.offers)) == ("verified", "upgrade", 1)
        assert sorted(file.path for file in offer.files) == ["pom.xml", ACCOUNT]
        assert "Code that no test runs was only compiled." in offer.notes
        await editor.message("An earlier run got as far as stage 5")

        test = editor.text(TEST)
        editor.type(TEST, f"{test}// later\n")
        assert "Upgrade again" in (await offer_that_is("stale")).notes[0]
        assert await editor.run("compileloop.accept") == {"applied": False}
        editor.type(TEST, test)
        await offer_that_is("ready")
        assert await editor.run("compileloop.accept") == {"applied": True}
        assert "<maven.compiler.release>17<" in editor.text("pom.xml")
        assert "import bank.journal.Record;" in editor.text(ACCOUNT)
    assert contents(bank) == before
