"""What is known of a Gradle build without Gradle."""

import pytest

from compileloop_lsp.builds.gradle import projects
from compileloop_lsp.builds.gradle.problems import failure_problem, javac_messages
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.api import open_project
from tests.support.maven import write

BUILD = {
    "shop/settings.gradle.kts": 'includeBuild("logic")\nincludeBuild("../lib")\n// includeBuild("../old")',
    "shop/build.gradle.kts": 'tasks.compileJava { options.encoding = "ISO-8859-1" }',
    "shop/app/build.gradle.kts": "",
    "shop/app/build/classes/A.class": "",
    "shop/app/src/main/java/build/A.java": "",
    "shop/app/src/test/resources/sample/settings.gradle": "id 'com.android.application'",
    "shop/buildSrc/settings.gradle": "",
    "shop/logic/settings.gradle": "",
    "lib/settings.gradle": "",
    "old/settings.gradle": "",
}


def test_subprojects_included_builds_and_test_data_belong_to_their_build(tmp_path):
    shop = write(tmp_path, BUILD) / "shop"
    assert projects.find_projects(shop) == [shop]
    for file in (
        "app/src/main/java/build/A.java",
        "buildSrc/B.java",
        "logic/C.java",
        "app/src/test/resources/sample/D.java",
    ):
        assert projects.project_of(shop / file, shop) == shop


def test_a_subproject_with_settings_of_its_own_belongs_to_the_build_that_includes_it(tmp_path):
    inner = {f"{folder}/settings.gradle": "" for folder in ("app", "libs/core", "sample")}
    write(
        tmp_path, {"settings.gradle": "include(\n    'app',\n    ':libs:core')\n// include 'sample'", **inner}
    )
    assert projects.find_projects(tmp_path) == [tmp_path, tmp_path / "sample"]
    assert projects.project_of(tmp_path / "libs/core/A.java", tmp_path) == tmp_path
    assert projects.project_of(tmp_path / "app/A.java", tmp_path / "app") == tmp_path / "app"


async def test_a_snapshot_has_the_included_builds_and_no_output(tmp_path):
    snapshot = await open_project(write(tmp_path, BUILD) / "shop").snapshot()
    assert {"../lib/settings.gradle", "app/src/main/java/build/A.java"} <= snapshot.files.keys()
    assert not {"../old/settings.gradle", "app/build/classes/A.class"} & snapshot.files.keys()
    assert snapshot.declared_encoding == "iso8859-1"


async def test_a_subproject_and_android_are_refused(tmp_path):
    write(tmp_path, {**BUILD, "phone/build.gradle": "plugins { id 'com.android.application' }"})
    for folder, said in (("shop/app", "is part of the Gradle build in"), ("phone", "is an Android project")):
        with pytest.raises(InfrastructureError, match=said):
            await open_project(tmp_path / folder).snapshot()


@pytest.mark.parametrize(
    "argument", ["publish", ":app:publishToMavenLocal", "--scan", "-p", "-p/shop", "--dry-run", "-t"]
)
def test_arguments_that_publish_or_leave_the_copy_are_refused(tmp_path, argument):
    with pytest.raises(SettingsError, match="The Gradle argument"):
        open_project(write(tmp_path, BUILD) / "shop", gradle_args=["-x", "publish", argument])


def test_javac_messages_keep_their_details_and_lose_the_source_line():
    printed = (
        "C:\\a b\\A.java:3: error: cannot find symbol\r\n\t\tint a = b;\r\n\t\t        ^\r\n  symbol:   variable b\r\n"
        "/B.java:7: warning: [removal] old\n  old();\n  ^\nNote: more\n1 error\n"
    )
    assert [(m.file, m.line, m.column, m.text, m.is_error) for m in javac_messages(printed)] == [
        ("C:\\a b\\A.java", 3, 10, "cannot find symbol\n  symbol:   variable b", True),
        ("/B.java", 7, 2, "[removal] old", False),
    ]


async def test_lenient_settings_are_found_in_either_language_but_not_in_comments(tmp_path):
    script = 'test {\n  exclude "**/*IT*"\n  // enabled = false\n  ignoreFailures = true\n  /* onlyIf */\n}'
    files = {"build.gradle": script, "app/build.gradle.kts": "tasks.test { isEnabled = false }"}
    project = open_project(write(tmp_path, files))
    found = project.tools.lenient_settings(await project.snapshot())
    assert sorted((each.path, each.line) for each in found) == [
        ("app/build.gradle.kts", 1),
        ("build.gradle", 2),
        ("build.gradle", 4),
    ]


@pytest.mark.parametrize(
    ("setting", "place"), [("71", ("build.gradle", 1)), ("level.toInteger()", ("gradle.properties", 2))]
)
def test_a_release_that_javac_refuses_is_shown_where_it_is_set(tmp_path, setting, place):
    script = f"plugins {{ id 'java' }}\ncompileJava.options.release = {setting}\n"
    snapshot = Snapshot.of({"build.gradle": script, "gradle.properties": "a=71\nb=2\nlevel=71\n"})
    causes = ["Execution failed for task ':compileJava'.", "error: release version 71 not supported"]
    problem = failure_problem(causes, ":demo", "build.gradle", Places(snapshot, tmp_path, tmp_path))
    assert (problem.path, snapshot.lines(problem.path).line_of(problem.span.start)) == place
