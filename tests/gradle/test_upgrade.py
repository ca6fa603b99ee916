"""A move to a newer Java, with real Gradle."""

import shutil

import pytest

from compileloop_lsp import RepairStatus, migrate
from tests.gradle.conftest import JUNIT, use_gradle
from tests.support.maven import EXAMPLES, write

pytestmark = pytest.mark.gradle
SCRIPT = f"""plugins {{ id 'java' }}
tasks.withType(JavaCompile).configureEach {{ options.release = 8 }}
test {{ useJUnitPlatform() }}
{JUNIT}"""


def test_the_example_reaches_java_17(tmp_path, monkeypatch):
    use_gradle(monkeypatch, 8)
    shutil.copytree(EXAMPLES / "java-8-project/src", tmp_path / "src")
    write(tmp_path, {"settings.gradle": "rootProject.name = 'bank'", "build.gradle": SCRIPT})

    result = migrate(tmp_path, to="java17", timeout=900)

    assert result.status is RepairStatus.VERIFIED_CANDIDATE, result.message
    assert "options.release = 17" in result.diff and "jakarta.annotation-api:1.3.5" in result.diff
    assert "+import bank.journal.Record;" in result.diff and "4 sources are for Java 17" in result.proven[1]
