"""Some versions of Surefire write a class's display name where its name belongs."""

from compileloop_lsp.builds.junit.results import TestResults
from compileloop_lsp.builds.junit.stacks import StackReader
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot

SOURCE = r'''package demo;

@DisplayName("The \"NAME\"") @ExtendWith({Clock.class})
class NAME {
    String brace = "{", block = """
        " { """;
    char other = '{'; // {

    @Test @DisplayName("errors") void adds() {}

    class Plain { /* } */
        @Nested @DisplayName("deep") class Deep { @Test void deep() {} }
    }

    @Nested
    @org.junit.jupiter.api.DisplayName("errors")
    class Errors { @Test void none() {} }
}
'''
REPORT = """<testsuite name="demo.NAME">
  <testcase name="adds" classname="The &quot;NAME&quot;"/>
  <testcase name="deep" classname="deep"/>
  <testcase name="none" classname="errors"/>
  <testcase name="A scenario" classname="A feature"/>
</testsuite>"""


def test_classes_get_their_own_names_back(tmp_path):
    names = ("CartTest", "TaxTest")
    snapshot = Snapshot.of({f"src/test/java/demo/{n}.java": SOURCE.replace("NAME", n) for n in names})
    for name in names:
        (tmp_path / f"TEST-demo.{name}.xml").write_text(REPORT.replace("NAME", name))
    results = TestResults(StackReader(Layout(), Places(snapshot, tmp_path, tmp_path)))
    results.add_reports(tmp_path, "m")
    assert [(test.suite, test.name) for test in results.statuses] == [
        ("demo.CartTest", "adds"),
        ("demo.CartTest$Plain$Deep", "deep"),
        ("demo.CartTest$Errors", "none"),
        ("A feature", "A scenario"),
        ("demo.TaxTest", "adds"),
        ("demo.TaxTest$Plain$Deep", "deep"),
        ("demo.TaxTest$Errors", "none"),
        ("A feature", "A scenario #2"),
    ]


def test_a_rule_of_archunit_belongs_to_the_class_that_runs_it(tmp_path):
    cases = '<testcase name="own" classname="ArchTest"/><testcase name="Rules > taken" classname="Rules"/>'
    (tmp_path / "TEST-demo.ArchTest.xml").write_text(f"<testsuite>{cases}</testsuite>")
    results = TestResults(StackReader(Layout(), Places(Snapshot({}), tmp_path, tmp_path)))
    results.add_reports(tmp_path, "m")
    assert list(map(str, results.statuses)) == ["demo.ArchTest.own", "demo.ArchTest.Rules > taken"]
