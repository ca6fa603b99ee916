"""Which lines and edits are worth a sentence, from the text alone."""

import pytest

from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines
from compileloop_lsp.languages.jvm.search.overlays import JAVA_SPELLING
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.languages.python.runner.finder import code_lines
from compileloop_lsp.languages.python.search.overlays import PYTHON_SPELLING
from compileloop_lsp.verdict.gaps.changes import written_lines
from compileloop_lsp.verdict.gaps.mentions import may_reach
from compileloop_lsp.verdict.gaps.steps import steps_worth_a_test
from compileloop_lsp.verdict.gaps.suspects import ChangedFile, adds_to
from tests.support.reports import LAYOUT


def java(body, head="int f(int a, int b)"):
    return f"class C {{\n{head} {{\n{body}\n}}\n}}", Java(), JAVA_SPELLING


def python(body, head="def f(a, b):"):
    return head + "".join(f"\n    {line}" for line in body.split("\n")) + "\n", Python(), PYTHON_SPELLING


def suspects(code, changed=None):
    """Tests run every line but those that say `idle`."""
    text, language, spelling = code
    lines = Lines(text)
    every = set(range(len(lines)))
    idle = {number for number, line in enumerate(text.split("\n")) if "idle" in line}
    steps = list(steps_worth_a_test(language.tests(text), lines, sorted(changed or every)))
    return list(ChangedFile("C", lines, changed or every, steps, spelling).suspects(every - idle, idle))


def edits(code, changed=None):
    return [each.gap.edit.strip() for each in suspects(code, changed) if each.gap.edit is not None]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (java("if (a >= 18) g(b);"), ["if (!(a >= 18)) g(b);", "if (a > 18) g(b);"]),
        (java("return (a + b) * 2;"), ["return (a + b) / 2;", "return (a - b) * 2;", "return 0;"]),
        (java("total += a; // sum\nitems.add(a);"), ["// sum", ""]),
        (java("return a.trim();", "String f(String a)"), ['return "";']),
        (
            java("return a != null && a.isOpen() && !b;", "boolean f(D a, boolean b)"),
            ["return a != null && a.isOpen() && true;", "return a != null && true && !b;", "return true;"],
        ),
        (java("if (a == 1 ||\nb < 3) g(b);"), ["b <= 3) g(b);", "if (false ||", "false) g(b);"]),
        (
            python("return 5 if a > b else 7"),
            ["return 5 if not (a > b) else 7", "return 5 if a >= b else 7", "return None"],
        ),
        (python("b.append(a)"), ["pass"]),
        (python("self.seen.add(a)"), ["pass"]),
        (java("this.seen.add(a);"), [""]),
        (
            java("var c = a.filter(x -> x.isOpen())\n.map(D::owner).map(x -> x.name());"),
            [".map(D::owner).map(x -> null);", "var c = a.filter(x -> true)"],
        ),
        (python("return a != -1 and b[a]"), ["return a != -1 and True", "return True", "return False"]),
        (java("int é = a - 1;\r\ng(é);\r"), ["int é = a + 1;"]),
    ],
)
def test_a_few_telling_edits_are_tried(code, expected):
    assert edits(code) == expected


@pytest.mark.parametrize(
    "code",
    [
        java(
            'log.debug("a" + (a + 1));\nif (LOG.isDebugEnabled()) { LOG.debug("idle"); }\nSystem.out.println(a);'
        ),
        java("return a + b; // idle", "public String toString()"),
        java("return total; // idle"),
        java("this.a = a; // idle\nthis.b = b; // idle", "C(int a, int b)"),
        java("return f(a, 0); // idle"),
        java("var all = new ArrayList<>(a * 2);\nvar more = new int[a + 1];\nall.ensureCapacity(a + b);"),
        java("cache.put(a, b);\nout.close();"),
        java("buffer.clear();\nchannel.position(0);\nvalidate(a);\nObjects.requireNonNull(b);"),
        java('int c = a * 1;\nString d = "x" + a;'),
        java("try {\nint c = g();\n} catch (IOException e) {\nthrow new UncheckedIOException(e); // idle\n}"),
        java('int c = g();\nthrow new AssertionError("idle");'),
        python('"""Says."""\nlogger.info("%s", a + b)\nassert a > b\nprint(a)'),
        python('warnings.warn("old", DeprecationWarning)\nreturn a + b'),
        python("return a + b  # idle", "def f(a, b):  # pragma: no cover"),
    ],
)
def test_what_no_test_should_have_to_notice_is_left_alone(code):
    assert suspects(code) == []


@pytest.mark.parametrize(
    "code",
    [
        java("if (a > b) b = a;"),
        java("int c = a < 0 ? -a : a;"),
        java("if (a < 0) return 0;"),
        java("if (a == b) g();\nelse if (a < b) h();"),
        java("if (items.size() > 0) g();"),
        java("for (int i = 0; i < a; i++) g(i);"),
        python("c = a if a >= b else b"),
        python("if time.monotonic() > a:\n    b.stop()"),
    ],
)
def test_a_boundary_that_changes_nothing_is_not_moved(code):
    assert not [each for each in suspects(code) if "` becomes `" in each.gap.message]


def test_only_changed_lines_are_edited():
    assert edits(java("items.add(a);\nothers.add(b + 1);"), {3}) == ["others.add(b - 1);", ""]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            java(
                "int c = a + 1; // idle\nreturn c; // idle\n} // idle\nvoid g() {", "int /* idle */ f(int a)"
            ),
            "No test runs `f`.",
        ),
        (java("if (a > 3) {\ng(a); // idle\nh(b); // idle\n}"), "No test runs this part of `f`, to line 5."),
        (python("if a > 3:\n    raise ValueError('idle')"), "No test runs this line of `f`."),
    ],
)
def test_lines_that_no_test_runs_are_one_gap_and_their_condition_is_none(code, message):
    assert [each.gap.message for each in suspects(code)] == [message]


@pytest.mark.parametrize(
    ("body", "changed"),
    [
        ("if (a == null || a.isEmpty()) {\nreturn false; // idle\n}\nint c = g();", None),
        ("if (!a.isPresent()) {\nreturn Collections.emptyList(); // idle\n}\nint c = g();", None),
        ("try {\nint c = g();\n} catch (Exception e) {\nreturn false; // idle\n}", None),
        ('if (a > 3) {\nthrow new E( // idle\n"idle, in other words");\n}', {4}),
    ],
)
def test_a_precaution_or_a_reworded_error_need_not_run(body, changed):
    assert [each.gap.message for each in suspects(java(body), changed) if each.gap.edit is None] == []


@pytest.mark.parametrize(
    ("was", "written"),
    [('throw new E("too " + a);', {}), ("return 0;", {2}), ('throw new Other("too much");', {2})],
)
def test_a_new_throw_in_an_old_branch_must_run_but_not_new_words_for_one(was, written):
    path, text = "src/main/java/A.java", "void f() {{\nif (a > 3) {{\n{}\n}}\n}}\n"
    before, now = (Snapshot.of({path: text.format(line)}) for line in (was, 'throw new E("too much");'))
    assert written_lines(before, now, LAYOUT).get(path, {}) == written
    (gap,) = suspects(java('if (a > 3) {\nthrow new E("idle");\n}'), {3})
    assert gap.gap.message == "No test runs this line of `f`."


def test_a_function_has_at_most_three_gaps_and_a_line_one():
    chosen = []
    for suspect in suspects(java("x.add(a + 1);\ny.add(a + 2);\nz.add(a + 3);\nw.add(a + 4);")):
        chosen += [suspect] * adds_to(chosen, suspect)
    assert [each.gap.line for each in chosen] == [2, 3, 4]


def test_a_gap_keeps_its_id_when_its_line_moves():
    ids = [suspects(java(f"{above}items.add(a);"))[0].gap.id for above in ("", "\n\n    ")]
    assert ids[0] == ids[1] != suspects(java("items.add(b);"))[0].gap.id


def test_moved_files_deleted_lines_and_tests_are_no_written_lines():
    main, old = "src/main/java/", "a\nb\nc\nd\n"
    before = Snapshot.of({f"{main}A.java": old, f"{main}B.java": "x\ny\nz\n"})
    now = Snapshot.of(
        {f"{main}p/A.java": old + "e\n", f"{main}B.java": "  x\nz\n", "src/test/java/T.java": "t"}
    )
    assert written_lines(before, now, LAYOUT) == {f"{main}p/A.java": {4}}


@pytest.mark.parametrize(
    ("test", "reached"),
    [
        ("class T { Vet vet; }", {"Vet", "Person"}),
        ("class T { Person person; }", {"Person"}),
        ("@SpringBootTest class T {}", {"Vet", "Person", "Owner"}),
        ("class T { Object made = Class.forName(name); }", {"Vet", "Person", "Owner"}),
    ],
)
def test_a_test_reaches_what_it_names_and_with_a_container_all(test, reached):
    main = {"Vet": "class Vet extends Person {}", "Person": "class Person {}", "Owner": "class Owner {}"}
    paths, own = {name: f"src/main/java/{name}.java" for name in main}, "src/test/java/T.java"
    snapshot = Snapshot.of({own: test} | {paths[name]: text for name, text in main.items()})
    assert {name for name, path in paths.items() if may_reach(own, path, snapshot, LAYOUT)} == reached


def test_the_body_of_a_class_inside_a_function_is_never_said_not_to_run():
    text, _, _ = python("class A:\n    class B:\n        def g(self):\n            return 1\nreturn A")
    assert code_lines(text) == {1, 4, 5}
