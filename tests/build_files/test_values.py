"""Typed edits of versions, plugins and properties."""

from xml.etree import ElementTree

import pytest

from compileloop_lsp.builds.gradle.dependencies import Scripts
from compileloop_lsp.builds.gradle.script_values import ScriptValues
from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core.build_edits import (
    DroppedDependency,
    JavaRelease,
    LibraryVersion,
    PluginVersion,
    PropertyValue,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.layout import Dependency, Layout, Module
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.snapshot import Snapshot

PARENT = """\
<project>
  <parent><groupId>org.boot</groupId><artifactId>starter</artifactId><version>2.7</version></parent>
  <artifactId>top</artifactId>
  <properties>
    <json.version>${base.version}</json.version>
    <base.version>2.10</base.version> <!-- shared -->
    <level>1.8</level>
    <mirror>10.0.0.1</mirror>
    <tool>javac</tool>
  </properties>
  <repositories><repository><url>https://${mirror}/m2</url></repository></repositories>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration><source>${level}</source><target>${level}</target></configuration>
      </plugin>
      <plugin><groupId>org.cover</groupId><artifactId>cover</artifactId><version>0.8.2</version></plugin>
    </plugins>
  </build>
</project>
"""
CHILD = """\
<project>
  <parent><artifactId>top</artifactId></parent>
  <artifactId>app</artifactId>
  <properties><maven.compiler.release>21</maven.compiler.release></properties>
  <dependencies>
    <!-- <dependency><groupId>g</groupId><artifactId>plain</artifactId><version>0</version></dependency> -->
    <dependency><groupId>g</groupId><artifactId>plain</artifactId><version>1.0</version></dependency>
    <dependency><groupId>g</groupId><artifactId>json</artifactId><version>${json.version}</version></dependency>
    <dependency><groupId>g</groupId><artifactId>log</artifactId><version>${log.version}</version></dependency>
  </dependencies>
</project>
"""
MAVEN = {"pom.xml": PARENT, "app/pom.xml": CHILD, "sample/pom.xml": CHILD.replace(">app<", ">unbuilt<")}
GRADLE = {
    "build.gradle": """\
plugins { id 'org.boot' version '2.7' }
ext { jsonVersion = '2.10' }
sourceCompatibility = '1.8'
dependencies {
    // implementation 'g:plain:0'
    implementation 'g:plain:1.0'
    implementation "g:json:${jsonVersion}"
    implementation group: 'g', name: 'log', version: logVersion
    implementation 'g:managed'
    implementation libs.cache
}
""",
    "app/build.gradle.kts": """\
plugins { id("org.cover") version "0.8.2" }
val yaml by extra("1.3")
java { toolchain { languageVersion.set(JavaLanguageVersion.of(11)) }; targetCompatibility = JavaVersion.VERSION_1_8 }
tasks.compileJava { options.release.set(21) }
dependencies { implementation("g:yaml:$yaml") }
""",
    "gradle.properties": "logVersion=1.2\norg.gradle.jvmargs=-Xmx1g\n",
    "gradle/libs.versions.toml": """\
[versions]
cache = "3.0"
[libraries]
cache = { module = "g:cache", version.ref = "cache" }
text = { group = "g", name = "text", version = "1.9" }
[plugins]
tidy = { id = "org.tidy", version = "6.0" }
""",
}


def changes(files, edit, newline):
    """By file, the lines that come, or if none does, `-` and those that go."""
    build_file = "app/pom.xml" if files is MAVEN else "build.gradle"
    module = Module("app", "", build_file=build_file, dependencies=(Dependency("g", "far", "1", "", ""),))
    snapshot = Snapshot.of({path: text.replace("\n", newline) for path, text in files.items()})
    patch = (Poms() if files is MAVEN else Scripts()).with_dependencies(snapshot, Layout((module,)), [edit])
    found = {}
    for change in patch.changes:
        assert change.after.count("\n") == change.after.count(newline)
        if files is MAVEN:
            ElementTree.fromstring(change.after)
        old, new = ([line.strip() for line in text.splitlines()] for text in (change.before, change.after))
        parts = ("".join(new[added]) or "-" + "".join(old[gone]) for gone, added in changed_ranges(old, new))
        found[change.path] = " ".join(parts)
    return found


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("files", "edit", "path", "written"),
    [
        (MAVEN, LibraryVersion("g:plain", "9"), "app/pom.xml", "plain</artifactId><version>9</version>"),
        (MAVEN, LibraryVersion("g:json", "9"), "pom.xml", "<base.version>9</base.version> <!-- shared -->"),
        (MAVEN, LibraryVersion("g:log", "9"), "pom.xml", "<log.version>9</log.version>"),
        (MAVEN, LibraryVersion("org.boot:starter", "9"), "pom.xml", "<version>9</version></parent>"),
        (MAVEN, LibraryVersion("g:far", "9"), "pom.xml", "<dependencyManagement><dependencies><dependency>"),
        (MAVEN, PluginVersion("org.cover:cover", "9"), "pom.xml", "cover</artifactId><version>9</version>"),
        (MAVEN, PluginVersion("maven-compiler-plugin", "9"), "pom.xml", "<version>9</version>"),
        (MAVEN, PluginVersion("maven-war-plugin", "9"), "pom.xml", "<pluginManagement><plugins><plugin>"),
        (MAVEN, PropertyValue("json.version", "9"), "pom.xml", "<base.version>9</base.version>"),
        (MAVEN, PropertyValue("mock.version", "9"), "pom.xml", "<mock.version>9</mock.version>"),
        (MAVEN, JavaRelease(17), "pom.xml", "<level>17</level>"),
        (
            MAVEN,
            DroppedDependency("app", "g:log"),
            "app/pom.xml",
            "-<dependency><groupId>g</groupId><artifactId>log",
        ),
        (GRADLE, LibraryVersion("g:plain", "9"), "build.gradle", "implementation 'g:plain:9'"),
        (GRADLE, LibraryVersion("g:json", "9"), "build.gradle", "ext { jsonVersion = '9' }"),
        (GRADLE, LibraryVersion("g:log", "9"), "gradle.properties", "logVersion=9"),
        (GRADLE, LibraryVersion("g:managed", "9"), "build.gradle", "implementation 'g:managed:9'"),
        (GRADLE, LibraryVersion("g:yaml", "9"), "app/build.gradle.kts", 'val yaml by extra("9")'),
        (GRADLE, LibraryVersion("g:cache", "9"), "gradle/libs.versions.toml", 'cache = "9"'),
        (GRADLE, LibraryVersion("g:text", "9"), "gradle/libs.versions.toml", 'name = "text", version = "9"'),
        (GRADLE, PluginVersion("org.boot", "9"), "build.gradle", "version '9'"),
        (GRADLE, PluginVersion("org.cover", "9"), "app/build.gradle.kts", 'version "9"'),
        (GRADLE, PluginVersion("org.tidy", "9"), "gradle/libs.versions.toml", '"org.tidy", version = "9"'),
        (GRADLE, PropertyValue("logVersion", "9"), "gradle.properties", "logVersion=9"),
        (GRADLE, PropertyValue("mock.version", "9"), "gradle.properties", "mock.version=9"),
        (GRADLE, DroppedDependency("app", "g:cache"), "build.gradle", "-implementation libs.cache"),
    ],
)
def test_a_value_changes_where_it_is_set_and_nowhere_else(files, edit, path, written, newline):
    found = changes(files, edit, newline)
    assert list(found) == [path] and written in found[path]
    assert "plain:0" not in found[path] and "<!-- <dep" not in found[path]


def test_gradle_gets_a_newer_java_in_every_spelling_but_no_older_one():
    found = changes(GRADLE, JavaRelease(17), "\n")
    assert found["build.gradle"] == "sourceCompatibility = '17'"
    assert found["app/build.gradle.kts"].endswith("of(17)) }; targetCompatibility = JavaVersion.VERSION_17 }")


@pytest.mark.parametrize(
    ("files", "edit", "why"),
    [
        (MAVEN, PropertyValue("mirror", "10.0.0.2"), "more than a version"),
        (MAVEN, PropertyValue("tool", "1"), "more than a version"),
        (MAVEN, PropertyValue("skipTests", "true"), "only a version may be set anew"),
        (MAVEN, PluginVersion("org.other:exec", "1"), "none may be added"),
        (MAVEN, LibraryVersion("g:unused", "1"), "does not use"),
        (GRADLE, PropertyValue("org.gradle.jvmargs", "1"), "more than a version"),
        (GRADLE, PluginVersion("org.other", "1"), "has a place for"),
    ],
)
def test_an_edit_brings_no_repository_program_or_plugin(files, edit, why):
    with pytest.raises(PatchError, match=why):
        changes(files, edit, "\n")


@pytest.mark.parametrize("text", ["1</version>", "1'", "${env.HOME}", "1 2", "1\n", ""])
def test_no_free_text_gets_into_an_edit(text):
    for kind, name in ((LibraryVersion, "g:a"), (PluginVersion, "a"), (PropertyValue, "a")):
        for arguments in ((name, text), (text, "1")):
            with pytest.raises(PatchError):
                kind(*arguments)


@pytest.mark.parametrize(
    "edit", [LibraryVersion("g:a", "System.env.TOKEN"), PropertyValue("lib", "1+System.env.TOKEN")]
)
def test_a_value_without_quotes_cannot_become_code(edit):
    script = Snapshot.of({"build.gradle": 'def lib = 5\ndependencies { implementation "g:a:$lib" }\n'})
    assert "lib = 6\n" in ScriptValues(script).after(LibraryVersion("g:a", "6"))["build.gradle"]
    with pytest.raises(PatchError, match="without quotes"):
        ScriptValues(script).after(edit)


def test_of_several_versions_in_gradle_scripts_the_outermost_counts():
    scripts = {
        f"m{number}/build.gradle": f"implementation 'org.json:json:1.{number}'" for number in range(30)
    }
    snapshot = Snapshot.of({**scripts, "build.gradle": "implementation 'org.json:json:2.0'"})
    assert ScriptValues(snapshot).version_of("org.json:json") == "2.0"
