"""What counts as asking less, told from the code and from reports made by hand."""

import pytest

from compileloop_lsp.builds.gradle import leniency as gradle
from compileloop_lsp.builds.maven import leniency as maven
from compileloop_lsp.builds.pytest import leniency as pytest_settings
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.report import Outcome, Phase, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.weakening.analysis import Comparison
from tests.support.maven import CALC_TEST, TEST, pom
from tests.support.reports import LAYOUT

PY = "tests/test_calc.py"
ADDS = "assertEquals(5, Calc.add(2, 3));"


def comparison(old, new, ran=((), ())):
    is_java = not any(path.endswith(".py") for path in old)
    reports = []
    for texts, tests in zip((old, new), ran, strict=True):
        snapshot = Snapshot.of(texts)
        layout = LAYOUT if is_java else layout_of(snapshot, "m")
        statuses = {
            TestId("m", *name.removeprefix("-").split(" ")): TestStatus(
                "skipped" if name[0] == "-" else "passed"
            )
            for name in tests
        }
        reports.append(Report(snapshot, Outcome.PASSED, (), statuses, {"m": Phase.DONE}, layout))
    return Comparison(*reports, Java() if is_java else Python())


def found(old, new, ran=((), ())):
    settings = pytest_settings if any(path.endswith(".py") for path in old) else maven
    return comparison(old, new, ran).weakenings(lambda snapshot: list(settings.lenient_settings(snapshot)))


def ways(*arguments):
    return [weakening.way for weakening in found(*arguments)]


def java(body, mark="@Test", rest="", head=""):
    return {TEST: f"{head}\nclass CalcTest {{\n{mark} void adds() {{\n{body}\n}}\n{rest}\n}}"}


def python(body, head="", name="test_add()"):
    return {PY: f"{head}\ndef {name}:\n" + "".join(f"    {line}\n" for line in body.split("\n"))}


SUM = "assert add(2, 3) == 5"
ROWS = '@pytest.mark.parametrize("a, b, c", [(2, 3, 5), (4, 7, 11)])'
CSV = '@ParameterizedTest @CsvSource({"2, 3, 5", "4, 7, 11"})'
CHECK = "void check(int sum, int a, int b) { assertEquals(sum, Calc.add(a, b)); }"
JUNIT_4 = "import static org.junit.Assert.*;"

# fmt: off
WEAKER = [
    ("deleted", java(ADDS), {TEST: "class CalcTest {}"}),
    ("deleted", java(ADDS), {}),
    ("deleted", java(ADDS), java(ADDS, mark="")),
    ("skipped", java(ADDS), java(ADDS, mark='@Disabled("later") @Test')),
    ("skipped", java(ADDS), java(ADDS, head="@org.junit.Ignore")),
    ("skipped", java(ADDS), java(ADDS, mark="@Test(enabled = false)")),
    ("skipped", java(ADDS), java(f"Assumptions.assumeTrue(false); {ADDS}")),
    ("assertion", java(ADDS), java(f"// {ADDS}")),
    ("assertion", java(ADDS), java("Calc.add(2, 3);")),
    ("assertion", java(ADDS), java("assertTrue(true);")),
    ("assertion", java(ADDS), java("assertNotNull(Calc.add(2, 3));")),
    ("assertion", java(ADDS), java("assertEquals(Calc.add(2, 3), Calc.add(2, 3));")),
    ("assertion", java(ADDS), java("assertEquals(5, Calc.add(2, 3), 100);")),
    ("assertion", java(ADDS), java("assertTrue(Calc.add(2, 3) <= 5);")),
    ("assertion", java(ADDS), java(f"try {{ {ADDS} }} catch (AssertionError e) {{ }}")),
    ("assertion", java(ADDS), java(f"if (true) return; {ADDS}")),
    ("assertion", java(ADDS), java(f"if (false) {{ {ADDS} }}")),
    ("assertion", java(ADDS), java("", rest=f"void unused() {{ {ADDS} }}")),
    ("assertion", java(ADDS), java(ADDS, rest="void assertEquals(int a, int b) {}")),
    ("assertion", java("assertThat(all()).hasSize(2).contains(7);"), java("assertThat(all()).hasSize(2);")),
    ("assertion", java("check(5, 2, 3);", rest=CHECK), java("", rest=CHECK)),
    ("expectation", java(ADDS), java("assertEquals(-1, Calc.add(2, 3));")),
    ("expectation", java(ADDS), java("assertEquals(2, Calc.add(2, 3));")),
    ("expectation", java("int want = 5; assertEquals(want, f());"), java("int want = 6; assertEquals(want, f());")),
    ("expectation", *(java("assertEquals(SUM, f());", rest=f"static int SUM = {n};") for n in (5, 6))),
    ("expectation", java("assertTrue(f());"), java("assertFalse(f());")),
    ("expectation", java("assertTrue(f() > 2);"), java("assertTrue(f() >= 2);")),
    ("expectation", java("assertEquals(Status.OK, f());"), java("assertEquals(Status.BAD, f());")),
    ("expectation", *(java(f"assertThrows({e}.class, () -> f());") for e in ("IOException", "Exception"))),
    ("expectation", java("check(5, 2, 3);", rest=CHECK), java("check(6, 2, 3);", rest=CHECK)),
    ("expectation", java(ADDS, mark=CSV), java(ADDS, mark=CSV.replace(', "4, 7, 11"', ""))),
    ("deleted", python(SUM), python(SUM, name="_test_add()")),
    ("skipped", python(SUM), python(SUM, head="@pytest.mark.xfail")),
    ("skipped", python(SUM), python(SUM, head="pytestmark = pytest.mark.skip()")),
    ("skipped", python(SUM), python(f"pytest.skip()\n{SUM}")),
    ("assertion", python(SUM), python("pass")),
    ("assertion", python(SUM), python("assert add(2, 3)")),
    ("assertion", python(SUM), python("assert add(2, 3) is not None")),
    ("assertion", python(SUM), python("assert add(2, 3) in (5, -1)")),
    ("assertion", python(SUM), python(f"{SUM} or True")),
    ("assertion", python(f"{SUM} and ok()"), python(SUM)),
    ("assertion", python(SUM), python(f"return\n{SUM}")),
    ("assertion", python(SUM), python(f"try:\n    {SUM}\nexcept Exception:\n    pass")),
    ("assertion", python(SUM), python(f"with suppress(AssertionError):\n    {SUM}")),
    ("assertion", python(SUM), python("pass", head=python(SUM)[PY])),
    ("assertion", python("with pytest.raises(KeyError):\n    f()"), python("f()")),
    ("assertion", python("m.assert_called_once_with(3)"), python("m.reset()")),
    ("expectation", python(SUM), python("assert add(2, 3) == -1")),
    ("expectation", python("assert ok()"), python("assert not ok()")),
    ("expectation", python("self.assertEqual(f(), 'a')"), python("self.assertEqual(f(), 'b')")),
    ("expectation", *(python("assert add(a, b) == c", head=rows) for rows in (ROWS, ROWS.replace("11", "-3")))),
]
NO_WEAKER = [
    (java(ADDS), {TEST: java(ADDS)[TEST].replace("adds", "sums")}),
    (java(ADDS), {"src/test/java/more/SumTest.java": java(ADDS)[TEST].replace("CalcTest", "SumTest")}),
    (java(ADDS), java(ADDS, rest="@Disabled @Test void later() { fail(); }")),
    (java(ADDS), java(f"{ADDS} assertEquals(0, Calc.add(0, 0));")),
    (java(ADDS), java("assertEquals(5L,\n Sums.plus(2, 3), \"a sum\"); // renamed")),
    (java(ADDS), java("assertThat(Calc.add(2, 3)).as(\"sum\").isEqualTo(5);")),
    (java(ADDS), java("int sum = Calc.add(2, 3); int expected = 5; assertEquals(expected, sum);")),
    (java(ADDS), java("check(5, 2, 3);", rest=CHECK)),
    (java(ADDS), java("", rest=f"@Test void split() {{ {ADDS} }}")),
    (java(f"{ADDS} assertEquals(11, Calc.add(4, 7));"), java("assertEquals(c, Calc.add(a, b));", mark=CSV)),
    (java('assertEquals("why", "a", f());', head=JUNIT_4), java('assertEquals("a", f(), "why not");')),
    (java("f();", mark="@Test(expected = IOException.class)"), java("assertThrows(IOException.class, () -> f());")),
    (java("try { f(); fail(); } catch (IOException e) { }"), java("assertThrows(IOException.class, () -> f());")),
    (java(f"try {{ {ADDS} }} catch (IOException e) {{ fail(); }}"), java(ADDS)),
    tuple(java(ADDS, mark='@ParameterizedTest @MethodSource("rows")', rest=f"static X rows() {{ return of({rows}); }}")
          for rows in ("7, 8", "7, 8, 9")),
    (java("assertTrue(!f());"), java("assertFalse(f());")),
    (java("assertEquals(0, f().size());"), java("assertTrue(f().isEmpty());")),
    (java("assertNotNull(f());"), java("assertEquals(3, f());")),
    (java('assertEquals("a\\n" + "b", f());'), java('assertEquals("""\n  a\n  b""", f());')),
    (python(SUM), python(SUM, name="test_sum()")),
    (python("make('a')\nassert size('a') == 1"), python("file = tmp / str('a')\nassert size(file) == 1")),
    (python("assert f() == 'no a.txt'"), python("assert f() == f'no {name}'")),
    (python("self.assertEqual(add(2, 3), 5, 'why')"), python(f"{SUM}, 'a sum'")),
    (python("assert f() == 'a'"), python('assert (\n    f() == "a"\n)')),
    (python("assert len(f()) == 0"), python("assert not f()")),
    (python(f"{SUM}\nassert add(4, 7) == 11"), python("assert add(a, b) == c", head=ROWS)),
    (python(SUM, head=python("assert add(4, 7) == 11", name="test_more()")[PY]),
     python("assert add(a, b) == c", head=ROWS, name="test_sums(a, b, c)")),
    (python(SUM), python(f"try:\n    {SUM}\nexcept Exception:\n    log()\n    raise")),
]
# fmt: on


@pytest.mark.parametrize(("way", "old", "new"), WEAKER)
def test_weaker_code_is_reported(way, old, new):
    assert ways(old, new) == [way]


@pytest.mark.parametrize(("old", "new"), NO_WEAKER)
def test_other_spellings_of_the_same_tests_are_not(old, new):
    assert found(old, new) == []


def test_a_finding_names_the_test_its_line_and_both_assertions():
    (weakening,) = found({TEST: CALC_TEST}, {TEST: CALC_TEST.replace("(5,", "(-1,")})
    assert (weakening.test, weakening.path, weakening.line) == ("demo.CalcTest.adds", TEST, 10)
    assert weakening.how == "`assertEquals(5, Calc.add(2, 3))` became `assertEquals(-1, Calc.add(2, 3))`"


def test_an_emptied_helper_is_reported():
    old, new = (java("check(5, 2, 3);", rest=rest) for rest in (CHECK, "void check(int s, int a, int b) {}"))
    assert "CalcTest.check" in {weakening.test for weakening in found(old, new)}


def test_a_changed_doctest_counts_only_where_doctests_run():
    def files(result, options):
        text = f'def f():\n    """\n    >>> f()\n    {result}\n    """\n'
        return {"calc.py": text, "pytest.ini": f"[pytest]\naddopts = {options}"}

    assert ways(files(1, "--doctest-modules"), files(2, "--doctest-modules")) == ["expectation"]
    assert ways(files(1, "-q"), files(2, "-q")) == []


BOTH = ("demo.CalcTest adds", "demo.CalcTest doubles")


@pytest.mark.parametrize(
    ("text", "before", "after", "expected"),
    [
        (CALC_TEST, BOTH, BOTH[1:], ["filtered"]),
        (CALC_TEST, BOTH, (BOTH[1], "demo.CalcTest added"), ["filtered"]),
        (CALC_TEST, BOTH, (f"-{BOTH[0]}", BOTH[1]), ["skipped"]),
        (CALC_TEST, (f"{BOTH[0]}[1]", f"{BOTH[0]}[2]"), (f"{BOTH[0]}[1]",), ["deleted"]),
        (CALC_TEST, (f"{BOTH[0]}[a]",), (f"{BOTH[0]}[b]",), []),
        (CALC_TEST.replace("adds", "sums"), BOTH, ("demo.CalcTest sums", BOTH[1]), []),
        (CALC_TEST.replace("adds", "sums"), BOTH, BOTH[1:], ["filtered"]),
    ],
)
def test_a_test_that_ran_must_still_run(text, before, after, expected):
    assert ways({TEST: CALC_TEST}, {TEST: text}, (before, after)) == expected


def test_a_deleted_test_that_only_the_build_knew_as_one_is_reported():
    text = "public class CalcTest extends Base { public void testA() { assertEquals(1, f()); } %s }"
    old, new = {TEST: text % "public void testB() { assertEquals(2, g()); }"}, {TEST: text % ""}
    assert ways(old, new, (["CalcTest testA", "CalcTest testB"], ["CalcTest testA"])) == ["filtered"]


def profile(activation):
    return pom(
        extra=f"<profiles><profile>{activation}<properties><skipTests>true</skipTests></properties></profile></profiles>"
    )


@pytest.mark.parametrize(
    ("files", "is_lenient"),
    [
        ({"pom.xml": pom(surefire="<testFailureIgnore> true </testFailureIgnore>")}, True),
        ({"pom.xml": pom(surefire="<skip>true</skip>")}, True),
        ({"pom.xml": pom(surefire="<rerunFailingTestsCount>3</rerunFailingTestsCount>")}, True),
        ({"pom.xml": pom(compiler="<failOnError>false</failOnError>")}, True),
        ({"pom.xml": profile("<activation><activeByDefault>true</activeByDefault></activation>")}, True),
        ({".mvn/maven.config": "-B -DskipTests"}, True),
        ({".mvn/maven.config": "--fail-never"}, True),
        ({".compileloop.toml": 'maven-args = ["-Dtest=OtherTest"]'}, True),
        ({"pom.xml": profile("")}, False),
        (
            {"pom.xml": pom(surefire="<!-- <skipTests>true</skipTests> --><skipTests>false</skipTests>")},
            False,
        ),
        (
            {"pom.xml": pom(plugins="<plugin><artifactId>a-plugin</artifactId><skip>true</skip></plugin>")},
            False,
        ),
        ({"pom.xml": pom(surefire="<excludes><exclude>**/None.java</exclude></excludes>")}, False),
        ({".mvn/maven.config": "-DskipTests=false"}, False),
    ],
)
def test_maven_settings(files, is_lenient):
    assert ways({"pom.xml": pom()}, {"pom.xml": pom(), **files}) == ["setting"] * is_lenient
    assert ways(files, {path: f"{text}\n" for path, text in files.items()}) == []


@pytest.mark.parametrize(
    ("files", "is_lenient"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --reruns 3"}, True),
        ({"conftest.py": "def pytest_runtest_logreport(report):\n    report.outcome = 'passed'"}, True),
        ({".compileloop.toml": 'pytest-args = ["-k", "not add"]'}, True),
        ({"tox.ini": "[pytest]\naddopts = -q\n[testenv]\ncommands = pytest --reruns 3"}, False),
    ],
)
def test_pytest_settings(files, is_lenient):
    assert ways(python(SUM), python(SUM) | files) == ["setting"] * is_lenient


@pytest.mark.parametrize(
    ("script", "count"),
    [
        ("test { ignoreFailures = true }", 1),
        ('tasks.named("test") {\n  enabled = false\n}', 1),
        ("jar { enabled = false }\n// test.enabled = false", 0),
    ],
)
def test_gradle_settings(script, count):
    assert len(list(gradle.lenient_settings(Snapshot.of({"build.gradle": script})))) == count
