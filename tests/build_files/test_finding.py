"""Which dependency a missing class gets, with small jars in a stand-in local repository."""

import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from compileloop_lsp.builds.gradle.dependencies import Scripts
from compileloop_lsp.builds.libraries.finder import Finder
from compileloop_lsp.builds.libraries.well_known import _index, _rows, well_known
from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.change import UserChange
from compileloop_lsp.core.layout import Dependency, Layout, ManagedVersions, Module, SourceSet
from compileloop_lsp.core.libraries import MissingClass, NewDependency
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.missing import missing_class
from compileloop_lsp.languages.jvm.syntax.source import SourceText
from compileloop_lsp.loop.dependencies import MissingDependencies
from tests.support.maven import child_pom, dependency, write

MAIN, TEST = "app/src/main/java/shop/app/App.java", "app/src/test/java/shop/app/AppTest.java"
WIDGET, LISTS = "org.acme.Widget", "com.google.common.collect.Lists"


def module(name):
    main, test = (SourceSet((f"{name}/src/{part}/java",)) for part in ("main", "test"))
    return Module(f"shop:{name}", name, main, test, build_file=f"{name}/pom.xml", address=f"shop:{name}:1")


class World:
    def __init__(self, repository):
        self.repository, self.managed, self.tool = repository, {}, Poms()
        self.app, self.core = module("app"), module("core")
        self.files = {
            "app/pom.xml": child_pom("app"),
            MAIN: "",
            "core/src/main/java/shop/core/Price.java": "",
        }
        self.before, self.layout_before = {}, None

    def jar(self, coordinates, *classes, java=8, scope="compile", others=()):
        group, artifact, version = coordinates.split(":")
        file = Path(self.repository, *group.split("."), artifact, version, f"{artifact}-{version}.jar")
        file.parent.mkdir(parents=True)
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = b"a comment" * (len(classes) > 1)
            for name in (*(f"{name.replace('.', '/')}.class" for name in classes), *others):
                archive.writestr(name, b"\xca\xfe\xba\xbe\0\0\0" + bytes([44 + java]))
        return Dependency(group, artifact, version, scope, str(file))

    def uses(self, *libraries):
        self.app = replace(self.app, dependencies=libraries)

    def remedy(self, name, path=MAIN, release=17, **facts):
        managed = (ManagedVersions(("shop:app",), self.managed),)
        layout = Layout((self.core, self.app), managed=managed, repository=str(self.repository))
        change = UserChange(
            Snapshot.of(self.files | self.before), Snapshot.of(self.files), layout, self.layout_before
        )
        return Finder(self.tool, ("pom.xml",)).find(MissingClass(name, path, release, **facts), change)

    def gets(self, *arguments, **options):
        remedy = self.remedy(*arguments, **options)
        return remedy and f"{remedy.dependency} {remedy.dependency.scope}"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def test_a_sibling_comes_before_its_own_installed_jar_and_never_makes_a_cycle(world):
    world.jar("shop:core:1", "shop.core.Price", "shop.gone.Old")
    assert world.gets("shop.core.Price") == world.gets("shop.core.*") == "shop:core compile"
    assert world.gets("shop.core.Price", TEST) == "shop:core test"
    assert world.gets("shop.gone.Old") is None
    world.core = replace(world.core, upstream=("shop:app",))
    assert world.gets("shop.core.Price") is None


def test_a_class_of_the_projects_own_is_never_taken_from_a_library(world):
    world.jar("shop:released:1", "shop.app.Gone", "shop.moved.Away")
    world.before = {"app/src/main/java/shop/moved/Away.java": ""}
    assert world.gets("shop.app.Gone") is world.gets("shop.moved.Away") is None


def test_coordinates_are_never_made_from_a_name(world):
    world.jar("org.acme:widget:1", "org.acme.WidgetFactory", "org.acme.sub.Widget")
    world.managed = {"org.acme:widget": "1", "org.acme:acme": "1"}
    assert world.gets(WIDGET) is world.gets("com.google.common.jimfs.Jimfs") is None


def test_the_newest_release_on_this_machine_that_the_projects_java_can_load(world):
    for version, java in (("1.9", 8), ("1.10", 8), ("2.0", 21), ("3.0-RC1", 8), ("20030203.000550", 1)):
        world.jar(f"io.unlike:name:{version}", WIDGET, java=java)
    write(world.repository, {"broken/broken/1/broken-1.jar": "PK\5\6 no jar"})
    assert world.gets(WIDGET) == world.gets("org.acme.*") == "io.unlike:name:1.10 compile"
    assert world.gets(WIDGET, release=21) == "io.unlike:name:2.0 compile"


def test_two_libraries_with_the_class_need_a_managed_version_to_decide(world):
    world.jar("org.acme:widget:1", WIDGET)
    world.jar("big:tool:1", WIDGET, "big.tool.A", "big.tool.B")
    world.jar("org.acme:all:1", WIDGET, others=["META-INF/maven/org.acme/widget/pom.xml"])
    assert world.gets(WIDGET) == "org.acme:widget:1 compile"
    world.jar("org.fork:widget:1", WIDGET)
    assert world.gets(WIDGET) is None
    world.managed = {"org.fork:widget": "2"}
    assert world.gets(WIDGET) == "org.fork:widget compile"


def test_the_index_needs_no_jar_and_beats_an_old_one_unless_offline(world):
    newest = _index()["com.google.common.collect"].newest(17)
    assert world.gets(LISTS) == f"com.google.guava:guava:{newest} compile"
    world.jar("com.google.guava:guava:10.0", LISTS)
    world.jar("com.google.collections:google-collections:1.0", LISTS)
    assert world.gets(LISTS, TEST) == f"com.google.guava:guava:{newest} test"
    world.tool = Poms(is_offline=True)
    assert world.gets(LISTS) == "com.google.guava:guava:10.0 compile"
    world.managed = {"com.google.guava:guava": "30"}
    assert world.gets(LISTS) == "com.google.guava:guava compile"


def test_the_index_knows_scopes_companions_and_the_java_that_a_version_needs(world):
    assert (
        world.gets("jakarta.servlet.http.Cookie", release=8)
        == "jakarta.servlet:jakarta.servlet-api:5.0.0 provided"
    )
    assert world.remedy("lombok.extern.slf4j.Slf4j").dependency.is_processor
    assert world.gets("org.assertj.core.api.Assertions") is None  # in main code
    assert world.gets("org.springframework.jdbc.core.RowMapper") is None
    world.uses(world.jar("org.springframework:spring-core:6.1.2"))
    assert (
        world.gets("org.springframework.jdbc.core.RowMapper")
        == "org.springframework:spring-jdbc:6.1.2 compile"
    )


def test_every_row_of_the_index_makes_a_dependency():
    for known in _index().values():
        assert known.use in ("compile", "provided", "test", "processor")
        assert NewDependency("m", *known.library.split(":"), known.newest(25))
        assert known.newest(25) or known.versions[0].startswith("=")


def test_the_version_that_the_project_uses_elsewhere_or_in_its_tests(world):
    world.jar("com.google.guava:guava:99", LISTS)
    in_use = world.jar("com.google.guava:guava:20", LISTS, scope="test")
    world.core = replace(world.core, dependencies=(in_use,))
    assert world.gets(LISTS) == "com.google.guava:guava:20 compile"
    world.core = module("core")
    world.uses(in_use)
    assert (world.gets(LISTS), world.gets(LISTS, TEST)) == ("com.google.guava:guava:20 compile", None)


def test_never_the_downgrade_nor_a_second_copy_of_a_library(world):
    world.jar("org.acme:widget:1", WIDGET, "org.acme.Kept")
    world.uses(world.jar("org.acme:widget:2", "org.acme.moved.Widget"))
    assert world.gets(WIDGET) is None
    world.uses(world.jar("org.acme:renamed:2", "org.acme.Kept"))
    assert world.gets(WIDGET) is None
    world.uses(world.jar("org.acme:base:2", "org.acme.Base"))
    assert world.gets(WIDGET) == "org.acme:widget:1 compile"


@pytest.mark.parametrize(
    ("missing", "at_hand"),
    [
        ("javax.inject.Inject", "jakarta.inject.Inject"),
        ("jakarta.inject.Inject", "javax.inject.Inject"),
        ("org.junit.Before", "org.junit.jupiter.api.Test"),
        ("org.junit.jupiter.api.BeforeEach", "org.junit.Test"),
    ],
)
def test_rival_libraries_are_not_mixed(world, missing, at_hand):
    assert world.gets(missing, TEST)
    world.uses(world.jar("some:rival:1", at_hand))
    assert world.gets(missing, TEST) is None


def test_a_famous_class_is_found_by_its_simple_name_unless_something_nearer_has_it(world):
    def found(name):
        remedy = world.remedy(name, importing=SourceText(MAIN, "").add_import)
        return remedy and (remedy.missing.name, remedy.dependency.artifact)

    assert found("Gson") == ("com.google.gson.Gson", "gson")
    assert found("Invoice") is None
    world.uses(world.jar("some:other:1", "org.other.Yaml"))
    world.before = {"core/src/main/java/shop/core/Caffeine.java": ""}
    assert (found("Yaml"), found("Caffeine")) == (None, None)


def test_each_famous_class_lies_in_a_library_of_the_index():
    assert all(well_known(f"{package}.{names[0]}") for package, *names in _rows("famous_classes.txt"))


def test_taking_back_the_users_edit_is_said_and_after_a_swap_is_only_a_guess(world):
    world.before = {"app/pom.xml": child_pom("app", dependency("com.google.guava", "guava", "20"))}
    remedy = world.remedy(LISTS)
    assert (remedy.dependency.version, remedy.doubt) == ("20", "")
    assert remedy.notes == ("This takes back your removal of com.google.guava:guava.",)
    world.files["app/pom.xml"] = child_pom("app", dependency("other", "lists", "1"))
    assert "you removed com.google.guava:guava and added other:lists" in world.remedy(LISTS).doubt


def test_after_an_upgrade_a_namesake_makes_it_a_guess(world):
    world.jar("org.acme:indirect:1", WIDGET)
    world.before = {"app/pom.xml": child_pom("app", dependency("some", "framework", "1"))}
    world.files["app/pom.xml"] = child_pom("app", dependency("some", "framework", "2"))
    assert not world.remedy(WIDGET).doubt
    world.uses(world.jar("some:framework:2", "some.framework.Widget"))
    assert "may only have moved" in world.remedy(WIDGET).doubt


def test_a_library_that_left_with_an_upgrade_comes_back_in_its_version(world):
    stays = world.jar("other:lists:1", "other.lists.Lists")
    old, new = (world.jar(f"org.acme:widget:{version}", WIDGET) for version in (1, 2))
    world.uses(old, stays, world.jar("com.google.guava:guava:20.0", LISTS))
    world.layout_before = Layout((world.app,))
    world.before = {"app/pom.xml": child_pom("app", dependency("org.acme", "widget", "1"))}
    world.files["app/pom.xml"] = child_pom("app", dependency("org.acme", "widget", "2"))
    world.uses(new, stays)
    assert world.gets(LISTS) == "com.google.guava:guava:20.0 compile"
    assert not world.remedy(LISTS).doubt
    world.uses(new, stays, world.jar("com.google.guava:guava:33.0", "com.google.common.Other"))
    assert world.gets(LISTS) is None


def test_gradle_reads_its_own_cache_for_jars_and_for_platforms(world, monkeypatch):
    monkeypatch.setenv("GRADLE_USER_HOME", str(world.repository))
    managing = (
        "<project>{}<dependencyManagement><dependencies>{}</dependencies></dependencyManagement></project>"
    )
    parent = "<parent><groupId>a</groupId><artifactId>top</artifactId><version>1</version></parent>"
    write(
        world.repository / "caches/modules-2/files-2.1",
        {
            "a/bom/1/0f/bom-1.pom": managing.format(parent, dependency("a", "more", "${more}", "import")),
            "a/top/1/0f/top-1.pom": "<project><properties><more>${project.version}</more></properties></project>",
            "a/more/1/0f/more-1.pom": managing.format("", dependency("com.google.guava", "guava", "30")),
            "org.acme/widget/4/0f/widget-4.jar": Path(world.jar("x:y:1", WIDGET).jar).read_bytes(),
        },
    )
    app = replace(world.app, name=":app", build_file="app/build.gradle")
    layout = Layout((app,), managed=(ManagedVersions((":app",), {}, ("a:bom:1",), only_for_tests=True),))
    change = UserChange(now := Snapshot.of({MAIN: ""}), now, layout)

    def gets(name, path):
        return str(Finder(Scripts(), ()).find(MissingClass(name, path, 17), change).dependency)

    assert (gets(WIDGET, MAIN), gets(LISTS, TEST)) == ("org.acme:widget:4", "com.google.guava:guava")
    assert gets(LISTS, MAIN).count(":") == 2


@pytest.mark.parametrize(
    ("source", "name", "is_used"),
    [
        ("import «a.b.C»; class X { C c; }", "a.b.C", True),
        ("import a.b«.C»; class X { }", "a.b.C", False),
        ("«import a.b.*;» class X { }", "a.b.*", True),
        ("import static «a.b.C.D».make; class X { int i = make(); }", "a.b.C", True),
        ("import a.b.C; class X { «C».D c; }", "a.b.C", True),
        ("import static a.b.C.make; class X { int i = «make»(); }", "a.b.C", True),
        ("class X { int i = a.b«.C».make(); }", "a.b.C", True),
        ("class X { int i = «a.b.C».make(); }", "a.b.C", True),
        ("class X { «C».D c; }", "C", True),
        ("class X { int i = «count»; }", None, None),
        ("import «java.util.Lsit»; class X { Lsit l; }", None, None),
    ],
)
def test_only_the_code_says_which_class_is_meant(source, name, is_used):
    span = Span(source.index("«"), source.index("»") - 1)
    problem = Problem(Category.COMPILE, "missing", MAIN, span, code="compiler.err.doesnt.exist")
    snapshot, layout = Snapshot.of({MAIN: source.replace("«", "").replace("»", "")}), Layout((module("app"),))
    found = missing_class(problem, snapshot, layout)
    assert ((found.name, found.is_used) if found else (None, None)) == (name, is_used)
    assert not missing_class(replace(problem, code="compiler.err.not.def.public"), snapshot, layout)


async def test_one_candidate_adds_the_dependency_and_the_import(world):
    source = "package shop.app;\n\nclass App { Object json = new Gson(); }\n"
    snapshot = Snapshot.of(world.files | {MAIN: source})
    error = Problem(Category.COMPILE, "cannot find symbol", MAIN, Span(at := source.index("Gson"), at + 4))
    report = Report(snapshot, Outcome.FAILED, (error,), layout=Layout((world.core, world.app)))

    async def remedy_for(problem, change):
        return Finder(world.tool, ("pom.xml",)).find(missing_class(problem, snapshot, report.layout), change)

    edits = SimpleNamespace(remedy_for=remedy_for, with_dependencies=world.tool.with_dependencies)
    (candidate,) = [each async for each in MissingDependencies(edits, True).propose(Task(report, error))]
    patched = candidate.patch.apply(snapshot)
    assert "import com.google.gson.Gson;" in patched.text(MAIN)
    assert "<artifactId>gson</artifactId>" in patched.text("app/pom.xml")
