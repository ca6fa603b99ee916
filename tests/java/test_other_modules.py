"""Of another module's tests, the worker shows a test only what the build would."""

from contextlib import aclosing

import pytest

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine.api import open_project
from tests.support.maven import CALC, MAIN, child_pom, dependency, parent_pom, write

CORE = dependency("demo", "core", "1")
ITS_TESTS = dependency("demo", "core", "1", "test").replace("<scope>", "<type>test-jar</type><scope>")
LOOKS = """package demo;
class LookTest {
    @org.junit.jupiter.api.Test
    void looks() {
        assert LookTest.class.getResource("/main.sql") != null;
        assert LookTest.class.getResource("/moved/main.sql") != null;
        assert (LookTest.class.getResource("/data.sql") != null) == %(sees)s;
        assert (LookTest.class.getResource("Helper.class") != null) == %(sees)s;
    }
}
"""
# The build makes a resource that has no source of its name.
ALSO_MOVES = """<build><resources>
    <resource><directory>src/main/resources</directory></resource>
    <resource><directory>src/main/resources</directory><targetPath>moved</targetPath></resource>
</resources></build></project>"""
# A property that is not set, as when the plugin that sets it is switched off. Maven then passes nothing.
UNSET = "<artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>\n        <configuration>"


@pytest.mark.slow
async def test_test_classes_and_data_come_only_with_the_test_jar(tmp_path):
    files = {
        "pom.xml": parent_pom("core", "plain", "helped").replace(
            UNSET, UNSET + "<argLine>${agent}</argLine>"
        ),
        "core/pom.xml": child_pom("core").replace("</project>", ALSO_MOVES),
        f"core/{MAIN}": CALC,
        "core/src/main/resources/main.sql": "",
        "core/src/test/resources/data.sql": "",
        "core/src/test/java/demo/Helper.java": "package demo; class Helper {}",
        "plain/pom.xml": child_pom("plain", CORE),
        "plain/src/test/java/demo/LookTest.java": LOOKS % {"sees": "false"},
        "helped/pom.xml": child_pom("helped", CORE + ITS_TESTS),
        "helped/src/test/java/demo/LookTest.java": LOOKS % {"sees": "true"},
    }
    assert "${agent}" in files["pom.xml"]
    async with aclosing(open_project(write(tmp_path, files))) as project:
        snapshot = await project.snapshot()
        built = await project.build(snapshot, Tests.ALL, lambda step: None)
        assert built.summary == "Maven passed: 2 tests", built.log
        async with aclosing(project.tools.on_save.run(snapshot, built.layout, list(built.tests))) as events:
            results = {event.test: event.status async for event in events if isinstance(event, Ran)}
    assert results == built.tests
