"""The edits that only a move to another JDK makes."""

import pytest

from compileloop_lsp.builds.gradle.dependencies import Scripts
from compileloop_lsp.builds.gradle.launcher import WRAPPER_SETTINGS
from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core.build_edits import (
    DroppedJvmOption,
    JavaRelease,
    OpenedPackages,
    PinnedRelease,
    PluginVersion,
    ProcessorsOn,
    WrapperVersion,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot

OPEN, OPENS = OpenedPackages(("java.base/java.lang",)), "--add-opens=java.base/java.lang=ALL-UNNAMED"
PERM = DroppedJvmOption("MaxPermSize")
FROM_THE_MACHINE = "<properties><java.version>${env.JAVA_VERSION}</java.version></properties>"
WRAPPER = "distributionUrl=https\\://example.org/gradle-7.4.2-bin.zip\n"


def plugin(name, settings):
    body = f"<artifactId>maven-{name}-plugin</artifactId><configuration>{settings}</configuration>"
    return f"<build><plugins><plugin>{body}</plugin></plugins></build>"


def edited(files, path, text, edit):
    snapshot = Snapshot.of({path: text})
    return files.with_dependencies(snapshot, Layout(), [edit]).apply(snapshot).text(path)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("", OPEN, f"<properties><argLine>{OPENS}</argLine></properties>"),
        (
            plugin("surefire", "<argLine>@{argLine}</argLine>"),
            OPEN,
            plugin("surefire", f"<argLine>@{{argLine}} {OPENS}</argLine>"),
        ),
        (plugin("surefire", "<argLine/>"), OPEN, plugin("surefire", f"<argLine>{OPENS}</argLine>")),
        (
            plugin("surefire", "<argLine>-ea -XX:MaxPermSize=1g</argLine>"),
            PERM,
            plugin("surefire", "<argLine>-ea</argLine>"),
        ),
        (FROM_THE_MACHINE, JavaRelease(17), FROM_THE_MACHINE),
        ("", ProcessorsOn(), "<properties><maven.compiler.proc>full</maven.compiler.proc></properties>"),
        ("", PinnedRelease(17), plugin("compiler", "<source>17</source><target>17</target>")),
        (
            plugin("compiler", "<source>1.8</source>"),
            JavaRelease(17),
            "<properties><maven.compiler.target>17</maven.compiler.target></properties>"
            + plugin("compiler", "<source>17</source>"),
        ),
    ],
)
def test_in_a_pom(before, edit, after):
    pom = "<project>\n  <artifactId>a</artifactId>\n  {}\n</project>\n"
    text = edited(Poms(is_offline=False), "pom.xml", pom.format(before), edit)
    assert "".join(text.split()) == "".join(pom.format(after).split())


@pytest.mark.parametrize(
    ("path", "before", "edit", "after"),
    [
        (WRAPPER_SETTINGS, WRAPPER, WrapperVersion("8.5"), WRAPPER.replace("7.4.2", "8.5")),
        ("build.gradle", "", OPEN, f'tasks.withType(Test).configureEach {{\n    jvmArgs("{OPENS}")\n}}\n'),
        (
            "build.gradle.kts",
            "",
            PinnedRelease(17),
            "tasks.withType<JavaCompile>().configureEach {\n    options.release.set(17)\n}\n",
        ),
        ("build.gradle", "jvmArgs '-ea', '-XX:MaxPermSize=1g'\n", PERM, "jvmArgs '-ea'\n"),
        ("build.gradle", "test {\n  jvmArgs '-XX:MaxPermSize=1g'\n}\n", PERM, "test {\n}\n"),
        (
            "build.gradle",
            "jacoco { toolVersion = '0.8.2' }\n",
            PluginVersion("jacoco", "0.8.7"),
            "jacoco { toolVersion = '0.8.7' }\n",
        ),
    ],
)
def test_in_a_gradle_build(path, before, edit, after):
    assert edited(Scripts(is_offline=False), path, before, edit) == after


def test_a_wrapper_with_a_checksum_is_left_to_the_user():
    with pytest.raises(PatchError, match="checksum"):
        edited(
            Scripts(is_offline=False),
            WRAPPER_SETTINGS,
            f"{WRAPPER}distributionSha256Sum=ab\n",
            WrapperVersion("8.5"),
        )
