"""Whole repairs with real Maven."""

import shutil
import subprocess
import threading
import uuid
from contextlib import aclosing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from compileloop_lsp import repair
from compileloop_lsp.builds.times import TestTimes
from tests.lsp.test_journeys import Gate
from tests.support.lsp import editor_on, until
from tests.support.maven import CALC, MAIN, TEST, child_pom, contents, parent_pom, project, write
from tests.support.table import User

pytestmark = pytest.mark.slow

APP, POM = "app/src/main/java/app/App.java", "app/pom.xml"
APP_POM = """\
<project>
\t<modelVersion>4.0.0</modelVersion>
\t<parent><groupId>demo</groupId><artifactId>parent</artifactId><version>1</version></parent>
\t<artifactId>app</artifactId> <!-- é -->
{}</project>
"""
ADDED = """\
\t<dependencies>
\t\t<dependency>
\t\t\t<groupId>javax.inject</groupId>
\t\t\t<artifactId>javax.inject</artifactId>
\t\t</dependency>
\t\t<dependency>
\t\t\t<groupId>demo</groupId>
\t\t\t<artifactId>core</artifactId>
\t\t\t<version>${project.version}</version>
\t\t</dependency>
\t</dependencies>
"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """Keeps requests out of the test's output."""


@contextmanager
def only_on_a_server(folder):
    """A version of javax.inject that no machine has, so that the confined build must download it."""
    version = f"0-test{uuid.uuid4().hex[:8]}"
    place = f"javax/inject/javax.inject/{version}"
    coordinates = (
        f"<groupId>javax.inject</groupId><artifactId>javax.inject</artifactId><version>{version}</version>"
    )
    files = {
        "Named.java": "package javax.inject; public @interface Named {}",
        f"{place}/javax.inject-{version}.pom": f"<project><modelVersion>4.0.0</modelVersion>{coordinates}</project>",
    }
    write(folder, files)
    subprocess.run(["javac", "-d", "classes", "Named.java"], cwd=folder, check=True)
    jar = folder / place / f"javax.inject-{version}.jar"
    Path(shutil.make_archive(jar, "zip", folder / "classes")).rename(jar)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"""<dependencyManagement><dependencies><dependency>{coordinates}</dependency></dependencies>
                </dependencyManagement><repositories><repository><id>own</id>
                <url>http://127.0.0.1:{server.server_port}</url></repository></repositories>"""
        finally:
            server.shutdown()
            shutil.rmtree(Path.home() / ".m2/repository" / place, ignore_errors=True)


async def test_a_quick_fix_names_each_dependency_and_the_confined_build_fetches_it(tmp_path):
    with only_on_a_server(tmp_path / "server") as settings:
        files = {
            "pom.xml": parent_pom("core", "app").replace("<properties>", f"{settings}<properties>"),
            "core/pom.xml": child_pom("core"),
            f"core/{MAIN}": CALC,
            POM: APP_POM.format("").replace("\n", "\r\n"),
            APP: "package app;\nimport javax.inject.Named;\nimport demo.Calc;\n@Named class App { Calc calc; }\n",
        }
        before = contents(root := write(tmp_path / "shop", files))
        async with editor_on(root, prepareRepairs=False) as editor:
            await editor.click(APP, "Add dependency javax.inject:javax.inject (edits app/pom.xml)")
            question, answer = await editor.question()
            assert question.startswith("Partial repair: Add dependency javax.inject:javax.inject"), question
            assert "the build manages its version" in editor.shown[-1]
            answer("Accept")
            await until(lambda: editor.edits and "demo" in editor.diagnostics[APP][0].message)

            await editor.click(APP, "Add dependency demo:core (edits app/pom.xml)")
            question, answer = await editor.question()
            assert question.startswith("Verified repair: Add dependency demo:core"), question
            answer("Accept")
            await until(lambda: editor.diagnostics[APP] == [])
            assert editor.text(POM) == APP_POM.format(ADDED).replace("\n", "\r\n")
        assert contents(root) == before


async def test_with_slow_tests_a_dependency_is_accepted_before_they_end(tmp_path, monkeypatch):
    monkeypatch.setattr(TestTimes, "quick_seconds", 0)
    gate, needs_core = Gate(tmp_path), "package app;\nimport lib.Tax;\nclass App { Tax tax; }\n"
    files = {
        "pom.xml": parent_pom("core", "app"),
        "core/pom.xml": child_pom("core"),
        "core/src/main/java/lib/Tax.java": "package lib;\npublic class Tax {}\n",
        f"app/{MAIN}": CALC,
        f"app/{TEST}": gate.test,
        POM: APP_POM.format(""),
        APP: "package app;\nclass App {}\n",
    }
    user = User(write(tmp_path / "shop", files), table=None)
    user.open(tests_on_save="off", allow_write=gate.settings["allowWrite"])

    async def apply(offer):
        write(user.root, {change.path: change.after for change in offer.solution.patch.changes})
        return True

    async with aclosing(user.live) as live:
        await until(lambda: live.built)
        gate.close()
        write(user.root, {APP: needs_core})
        await until(lambda: user.problems)
        user.click(allow_build_changes=True)
        await until(lambda: user.offer and user.offer.can_accept)
        assert user.offer.verdict == "checked"
        assert await live.repairs.accept(user.offer, apply)
        await until(lambda: not user.problems)
        assert user.offer.state == "accepted"
        gate.open()
        await until(lambda: not user.offer)
        assert user.messages[-1].startswith("Verified repair: Add dependency demo:core")


SPOTLESS = """<plugin><groupId>com.diffplug.spotless</groupId><artifactId>spotless-maven-plugin</artifactId>
    <version>2.44.3</version><executions><execution><id>tidy</id><phase>process-classes</phase>
    <goals><goal>check</goal></goals><configuration><java><includes><include>src/main/**/*.java</include></includes>
    <importOrder><order>java.util,java</order></importOrder><trimTrailingWhitespace/></java></configuration>
    </execution></executions></plugin>"""


def test_our_patch_is_formatted_and_the_formatter_repairs_what_it_then_rejects(tmp_path):
    other = "src/main/java/demo/Other.java"
    main = CALC.replace(
        "public class Calc {", "import java.util.List;\n\npublic class Calc {\n    List<File> all;"
    )
    root = project(tmp_path, main, files={other: "package demo;  \n\nclass Other {}\n"}, plugins=SPOTLESS)
    result = repair(root)
    assert (result.status, [step.proposer for step in result.steps]) == (
        "VERIFIED_CANDIDATE",
        ["rule", "formatter"],
    )
    assert result.attempts[0].reasons == [f"{other}:1: Spotless would reformat this line."]
    subprocess.run(["git", "apply", result.patch_file], cwd=root, check=True)
    assert "import java.util.List;\n\nimport java.io.File;\n" in (root / MAIN).read_text()
    assert (root / other).read_text() == "package demo;\n\nclass Other {}\n"
