import asyncio
import os
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from zipfile import ZipFile

import pytest

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report, Severity, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.sources import SentSources
from compileloop_lsp.system.folders import cache_folder, make_private
from compileloop_lsp.system.host import HostExecutor
from tests.java.support import LAYOUT, TWO_MODULES, module, task_for

pytestmark = pytest.mark.asyncio(loop_scope="session")

BROKEN = {"main/A.java": "class A { int f(String s) { return s.lenght(); } }"}


async def found(compiler, files, layout=LAYOUT):
    """Each problem as its file's name, its text and its code."""
    problems = await compiler.compile(Snapshot.of(files), layout)
    return sorted(
        (p.path.rpartition("/")[2], files[p.path][p.span.start : p.span.end], p.code.split(".", 2)[2])
        for p in problems
    )


class Watched(HostExecutor):
    """Keeps the processes that it starts, and runs them in another language."""

    def __init__(self):
        super().__init__()
        self.processes = []

    @asynccontextmanager
    async def start(self, command):
        japanese = {"JAVA_TOOL_OPTIONS": "-Duser.language=ja"}
        async with super().start(replace(command, environment=japanese)) as process:
            self.processes.append(process)
            yield process


async def test_spans_count_code_points(compiler):
    files = {"main/sp ace [1,2] é/A.java": 'class A {\r\n\t\f// 😀😀\r\n\tint n = "😀".lenght();\r\n}'}
    assert await found(compiler, files) == [("A.java", '"😀".lenght', "cant.resolve.location.args")]


async def test_checking_a_file_ahead_shows_only_what_the_whole_check_will(compiler):
    async def ahead(other):
        snapshot = Snapshot.of({"main/A.java": "class A { int n = B.g() + B.h(); }", "main/B.java": other})
        early = await compiler.compile_ahead(snapshot, LAYOUT, ["main/A.java", "README.md"])
        return list(early), [p for p in await compiler.compile(snapshot, LAYOUT) if p.path == "main/A.java"]

    early, late = await ahead("class B { static int g() { return true; } }")
    assert (len(early), early) == (1, late)
    assert await ahead("class B { } static int g() { return 1; } }") == ([], [])


async def test_stages_and_what_hides_what(compiler):
    files = {
        "main/A.java": "class A { Gadget g; }",
        "main/B.java": 'class B { int n = ""; }',
        "main/C.java": "class C { int f() {} }",
        "test/T.java": "class T { int n = new C().g(); }",
    }
    problems = await compiler.compile(Snapshot.of(files), LAYOUT)
    assert {p.path[5]: p.stage for p in problems} == {
        "A": Stage.DECLARATIONS,
        "B": Stage.TYPES,
        "C": Stage.FLOW,
        "T": Stage.TYPES,
    }
    assert {p.module for p in problems} == {"app"}
    assert await found(compiler, {**files, "main/D.java": "class D { int n }"}) == [
        ("D.java", "", "expected")
    ]


async def test_a_changed_api_reaches_users_that_never_name_it(compiler):
    files = {
        "core/main/p/Leaf.java": "package p; public class Leaf { public int size() { return 1; } }",
        "core/main/p/Twig.java": "package p; public class Twig extends Leaf {}",
        "core/main/p/Tree.java": "package p; public class Tree { public Twig twig; }",
        "app/main/User.java": "class User { int f(p.Tree t) { return t.twig.size(); } }",
    }
    assert await found(compiler, files, TWO_MODULES) == []
    renamed = {**files, "core/main/p/Leaf.java": files["core/main/p/Leaf.java"].replace("size", "area")}
    assert await found(compiler, renamed, TWO_MODULES) == [
        ("User.java", "t.twig.size", "cant.resolve.location.args")
    ]
    assert await found(compiler, files, TWO_MODULES) == []
    del files["core/main/p/Tree.java"]
    assert await found(compiler, files, TWO_MODULES) == [("User.java", "p.Tree", "cant.resolve.location")]


@pytest.mark.parametrize("edit_between", ["", " // is due to be compiled anyway"])
async def test_a_changed_constant_reaches_those_that_inline_it(compiler, edit_between):
    files = {
        "main/A.java": "class A { static final int X = 1; }",
        "main/B.java": "class B { static final int Y = A.X + 1; }",
        "main/C.java": "class C { byte b = B.Y; }",
    }
    assert await found(compiler, files) == []
    files["main/A.java"] = files["main/A.java"].replace("1", "500")
    files["main/B.java"] += edit_between
    assert await found(compiler, files) == [("C.java", "B.Y", "prob.found.req")]


async def test_a_new_class_can_shadow_an_imported_one(compiler):
    files = {"main/A.java": "import java.util.*; class A { Object o = List.of(); }"}
    assert await found(compiler, files) == []
    assert len(await found(compiler, {**files, "main/List.java": "class List {}"})) == 1


async def test_a_downstream_module_is_invisible_upstream(compiler):
    files = {"core/main/A.java": "class A { B b; }", "app/main/B.java": "class B { A a; }"}
    assert await found(compiler, files, TWO_MODULES) == [("A.java", "B", "cant.resolve.location")]


@pytest.mark.parametrize(("release", "errors"), [("8", 2), ("11", 1), ("17", 0)])
async def test_the_release_limits_the_api(compiler, release, errors):
    files = {"main/A.java": 'class A { Object a = "".isBlank(); Object b = "".indent(1); }'}
    assert len(await found(compiler, files, Layout((module(options=("--release", release)),)))) == errors


async def test_generated_and_excluded_sources_and_module_info(compiler):
    layout = Layout(
        (module(excludes=("**/old/*.java",), generated={"p/Made.java": "package p; class Made {}"}),)
    )
    files = {
        "main/module-info.java": "module shop { requires java.sql; }",
        "main/p/package-info.java": "package p;",
        "main/p/A.java": "package p; class A { Made made; java.sql.Date date; }",
        "main/p/old/B.java": "not Java",
    }
    assert await found(compiler, files, layout) == []


@pytest.mark.parametrize(("extra", "severity"), [((), Severity.WARNING), (("-Werror",), Severity.ERROR)])
async def test_warnings(compiler, extra, severity):
    layout = Layout((module(options=("-Xlint:rawtypes", *extra)),))
    problems = await compiler.compile(Snapshot.of({"main/A.java": "class A { java.util.List all; }"}), layout)
    assert [problem.severity for problem in problems] == [severity]


async def test_bytecode_follows_an_edit(compiler):
    snapshot = Snapshot.of(
        {"main/A.java": 'class A { String f() { return "before"; } class B {} }', "test/T.java": "class T {}"}
    )
    whole = await compiler.bytecode(snapshot, LAYOUT)
    assert {name: set(classes) for name, classes in whole.classes.items()} == {
        "app/main": {"A", "A$B"},
        "app/test": {"T"},
    }
    edited = snapshot.with_texts(
        {"main/A.java": snapshot.text("main/A.java").replace("before", "afterwards")}
    )
    for paths in (["main/A.java"], None):
        assert b"afterwards" in (await compiler.bytecode(edited, LAYOUT, paths)).classes["app/main"]["A"]


async def with_processor(compiler, folder, body):
    """A layout whose annotation processor runs `body` for each deprecated `type`."""
    source = """
        import java.nio.file.*; import java.util.*;
        import javax.annotation.processing.*; import javax.lang.model.element.*;
        @SupportedAnnotationTypes("*") @SupportedSourceVersion(javax.lang.model.SourceVersion.RELEASE_17)
        public class Maker extends AbstractProcessor {
            static int runs;
            public boolean process(Set<? extends TypeElement> annotations, RoundEnvironment round) {
                System.out.println("noise");
                for (Element type : round.getElementsAnnotatedWith(Deprecated.class)) {
                    try { BODY } catch (Exception e) { throw new IllegalStateException(e); }
                }
                return false;
            }
        }""".replace("BODY", body)
    built = await compiler.bytecode(Snapshot.of({"main/Maker.java": source}), LAYOUT)
    with ZipFile(folder / "maker.jar", "w") as jar:
        jar.writestr("Maker.class", built.classes["app/main"]["Maker"])
        jar.writestr("META-INF/services/javax.annotation.processing.Processor", "Maker")
    return Layout((module(processor_path=(str(folder / "maker.jar"),)),))


async def test_a_library_class_whose_supertype_is_missing_hides_no_error(compiler, tmp_path):
    library = {
        "main/Base.java": "public class Base {}",
        "main/Runner.java": "public class Runner extends Base {}",
    }
    built = await compiler.bytecode(Snapshot.of(library), LAYOUT)
    with ZipFile(tmp_path / "lib.jar", "w") as jar:
        jar.writestr("Runner.class", built.classes["app/main"]["Runner"])
    layout = Layout((module(class_path=(str(tmp_path / "lib.jar"),)),))
    files = {"main/A.java": "@Missing(Runner.class) class A {}"}
    assert [name for _, name, _ in await found(compiler, files, layout)] == ["Missing"]


async def test_annotation_processors_run(compiler, tmp_path):
    write_twin = """try (var out = processingEnv.getFiler().createSourceFile(type + "Twin", type).openWriter()) {
        out.write("class " + type + "Twin { static int one() { return 1; } }");
    }"""
    layout = await with_processor(compiler, tmp_path, write_twin)
    files = {
        "main/A.java": "@Deprecated class A {}",
        "main/B.java": "class B { int f() { return ATwin.one(); } }",
    }
    files["test/T.java"] = "class T { int n = ATwin.one(); }"
    assert await found(compiler, files, layout) == []
    files["main/B.java"] = files["main/B.java"].replace("one", "two")
    assert await found(compiler, files, layout) == [("B.java", "ATwin.two", "cant.resolve.location.args")]


def twin_with(value):
    return f"""try (var out = processingEnv.getFiler().createSourceFile(type + "Twin", type).openWriter()) {{
        out.write("class " + type + "Twin {{ int n = " + ({value}) + "; }}");
    }}"""


async def test_a_processor_that_remembers_an_earlier_compilation_starts_afresh(compiler, tmp_path):
    layout = await with_processor(compiler, tmp_path, twin_with('runs++ == 0 ? "1" : "stale"'))
    for field in "ab":
        built = await compiler.bytecode(
            Snapshot.of({"main/A.java": f"@Deprecated class A {{ int {field}; }}"}), layout
        )
        assert set(built.classes["app/main"]) == {"A", "ATwin"}


async def test_no_tests_run_on_the_classes_that_broken_generated_code_leaves(compiler, tmp_path):
    layout = await with_processor(compiler, tmp_path, twin_with('"new Object(1)"'))
    with pytest.raises(InfrastructureError, match="annotation processor wrote"):
        await compiler.bytecode(Snapshot.of({"main/A.java": "@Deprecated class A {}"}), layout)


async def test_only_changed_files_are_sent():
    sources, snapshot = SentSources(), Snapshot.of({"main/A.java": "a", "main/B.java": "b", "pom.xml": ""})
    assert set(sources.update(snapshot, LAYOUT)["files"]) == {"main/A.java", "main/B.java"}
    update = sources.update(snapshot.with_texts({"main/B.java": "c"}), Layout((module(),)))
    assert update == {"sets": None, "lombok": None, "files": {"main/B.java": ["app/main", "c"]}}


async def test_a_cancelled_request_leaves_the_next_one_right(compiler):
    request = asyncio.create_task(compiler.compile(Snapshot.of(BROKEN), LAYOUT))
    await asyncio.sleep(0)
    request.cancel()
    assert await found(compiler, {**BROKEN, "main/B.java": "class B { int n = new A().f(null); }"}) == [
        ("A.java", "s.lenght", "cant.resolve.location.args")
    ]


async def test_stale_checks_are_skipped_and_their_edits_still_count(compiler, tmp_path):
    log = make_private(cache_folder() / "jvm" / "processors") / "log"  # where a processor may write
    gate = tmp_path / "gate"
    note_and_wait = f"""
        Files.writeString(Path.of("{log.as_posix()}"), "x", StandardOpenOption.APPEND);
        while (Files.exists(Path.of("{gate.as_posix()}"))) Thread.sleep(10);"""
    layout = await with_processor(compiler, tmp_path, note_and_wait)
    files = {
        "main/A.java": "@Deprecated class A { int size; }",
        "main/B.java": "class B { int n = new A().size; }",
    }
    log.write_text("")
    assert await found(compiler, files, layout) == []

    gate.touch()
    try:
        for count in range(15):
            files["main/A.java"] = f"@Deprecated class A {{ int size{count}; }}"
            keystroke = asyncio.create_task(compiler.compile(Snapshot.of(files), layout))
            await asyncio.sleep(0.01)
            async with asyncio.timeout(60):
                while len(log.read_text()) < 2:  # the first is cancelled in the middle of its compilation
                    await asyncio.sleep(0.01)
            keystroke.cancel()
    finally:
        gate.unlink()

    assert await found(compiler, files, layout) == [("B.java", "new A().size", "cant.resolve.location")]
    assert len(log.read_text()) < 10


async def test_without_a_layout_syntax_errors_are_found_and_a_layout_is_kept(compiler):
    files = {"app/src/main/java/A.java": "class A { int n }", "src/test/java/T.java": "class T { Gadget g; }"}
    assert len(await found(compiler, BROKEN)) == 1
    for _ in range(2):
        assert await found(compiler, files, Layout()) == [("A.java", "", "expected")]
    assert await found(compiler, {**files, "app/src/main/java/A.java": "class A {}"}, Layout()) == []
    assert len(await found(compiler, BROKEN)) == 1


@pytest.mark.parametrize(
    "path",
    [
        "src/main/resources/archetype-resources/src/main/java/A.java",
        "src/test/resources/A.java",
        "src/it/sample/src/main/java/A.java",
        "src/main/java-templates/A.java",
        "target/sample/src/main/java/A.java",
        "docs/A.java",
    ],
)
async def test_without_a_layout_only_the_usual_roots_are_read(compiler, path):
    assert await found(compiler, {path: "class A { int n }"}, Layout()) == []


@pytest.mark.parametrize(
    "text",
    [
        "package ${package};\nclass A {\n}",
        "class A {\n int version = @project.version@;\n}",
        "class A { int f(Object o) { return switch (o) { case String s -> 1; default -> 0; }; } }",
        "class A { boolean f(Object o) {\n return o instanceof Point(int x, int y);\n} }",
        "class A { int f(Object o) { return switch (o) {\n case A a when true -> 1;\n default -> 0;\n}; } }",
        "class A { void f() {\n try { f(); } catch (Error _) {}\n} }",
        "import module java.base;\nclass A {}",
        'String name = "";\nint twice(int n) { return 2 * n; }\nvoid main() {\n}',
        "class record { void f() {\n yield();\n} }",
        "class A { int enum = 1; }",
    ],
)
async def test_without_a_layout_templates_and_other_releases_are_not_blamed(compiler, text):
    assert await found(compiler, {"src/main/java/A.java": text}, Layout()) == []


def maven_report(files, *problems, phase=Phase.COMPILE):
    return Report(Snapshot.of(files), Outcome.FAILED, problems, phases={"app": phase}, layout=LAYOUT)


async def test_refine_gives_exact_spans_and_nothing_else(compiler):
    caret = BROKEN["main/A.java"].index(".lenght")
    printed = Problem(Category.COMPILE, "シンボルを見つけられません", "main/A.java", Span(caret, caret + 1))
    other = Problem(Category.BUILD, "a plugin failed")
    refined = await compiler.refine(
        maven_report({**BROKEN, "test/T.java": "class T { Hidden h; }"}, printed, other)
    )
    exact = replace(
        printed, span=Span(caret - 1, caret + 7), code="compiler.err.cant.resolve.location.args", module="app"
    )
    assert refined.problems == (exact, other)


async def test_disagreement_death_and_language():
    """One story, because each JVM costs seconds."""
    notes, executor = [], Watched()
    sound = {"main/A.java": "class A {}"}
    async with aclosing(Compiler(executor, notes.append)) as compiler:
        only_maven = Problem(
            Category.COMPILE, "a plugin's complaint", "main/A.java", Span(0, 1), module="app"
        )
        for _ in range(2):
            assert (await compiler.refine(maven_report(sound, only_maven))).problems == (only_maven,)
        assert await compiler.compile(Snapshot.of(sound), LAYOUT) == (only_maven,)
        assert await compiler.compile(Snapshot.of(BROKEN), LAYOUT) is None
        assert len(notes) == 1 and "disagrees" in notes[0]

        await compiler.refine(maven_report(sound, phase=Phase.DONE))
        assert await compiler.compile(Snapshot.of(sound), LAYOUT) == ()
        await compiler.refine(maven_report(BROKEN, phase=Phase.DONE))
        assert await compiler.compile(Snapshot.of(sound), LAYOUT) is None
        await compiler.refine(maven_report(sound, phase=Phase.DONE))
        await compiler.compile(Snapshot.of(sound), LAYOUT)

        executor.processes[0].stdin.close()
        assert await compiler.compile(Snapshot.of(BROKEN), LAYOUT) is None
        assert await executor.processes[0].wait() == 0
        (problem,) = await compiler.compile(Snapshot.of(BROKEN), LAYOUT)
        assert problem.headline == "cannot find symbol"
        assert len(executor.processes) == 2


async def test_a_jvm_that_cannot_start_is_noted_once():
    class Refusing(HostExecutor):
        def start(self, command):
            raise InfrastructureError("no room")

    notes = []
    async with aclosing(Compiler(Refusing(), notes.append)) as compiler:
        await compiler.start()
        assert [await compiler.compile(Snapshot.of(BROKEN), LAYOUT) for _ in range(2)] == [None, None]
    assert len(notes) == 1 and "no room" in notes[0]


@pytest.mark.toolchains
async def test_a_newer_jdk(monkeypatch):
    monkeypatch.setenv("JAVA_HOME", os.environ["COMPILELOOP_TEST_NEW_JDK"])
    layout = Layout((module(options=("--release", "21")),))
    files = {
        "main/A.java": "class A { record P(int size) {}\n"
        "int f(Object o) { return switch (o) { case P(int size) when size > 0 -> szie; default -> 0; }; }\n"
        "int g() { int sum = 1; } }"
    }
    async with aclosing(Compiler(HostExecutor(), pytest.fail)) as compiler:
        candidate = await anext(RuleProposer(compiler).propose(await task_for(compiler, files, layout)))
        assert candidate.summary == "Correct `szie` to `size`; return `sum` at the end."
        await test_a_changed_api_reaches_users_that_never_name_it(compiler)
        await test_the_release_limits_the_api(compiler, "11", 1)
