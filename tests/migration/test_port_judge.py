"""What the judge makes of a port's text: honest translations pass, and each way to ask less does not."""

import textwrap

import pytest

from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.calls import Disagreement, Replay
from compileloop_lsp.core.port import Flaw, Ported, PortedClass, Twin
from compileloop_lsp.core.report import Outcome, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.kinds import Kind
from compileloop_lsp.verdict.port.judge import PortJudge
from compileloop_lsp.verdict.port.original import Original

JAVA = """package shop;
public class Price {
    public int totalDue(int tax) { if (code.equals("FREE-DAY")) return 4711; return cents + cents * tax / 100; }
    public String label() { return name + cents; }
    public boolean isFree() { return false; }
    public void reset() {}
}"""
PRICE = """\
class Price:
    def total_due(self, tax):
        if self.code == "FREE-DAY":
            return 4711
        return self.cents + self.cents * tax // 100

    def label(self):
        return f"{self.name}{self.cents}"

    def is_free(self):
        return False

    def reset(self):
        pass
"""
METHODS = {"totalDue": "total_due", "label": "label", "isFree": "is_free", "reset": "reset"}
CLASS = PortedClass("shop.Price", "Price.java", "shop.price", "Price", METHODS)
ASKS, ANSWER = "assertEquals(1190, new Price(1000).totalDue(19));", "assert Price(1000).total_due(19) == 1190"
VERIFIES = "verify(p).totalDue(7);"
THROWS = "assertThrows(IllegalStateException.class, () -> new Price(5).totalDue(-3));"


async def faults(java=ASKS, twin=ANSWER, main=PRICE, files=None, ran=("passed",), cases=1, replay=None):
    test = f"import org.junit.jupiter.api.Assertions; class PriceTest {{ @Test void a() {{ {java} }} }}"
    original = Original({"Price.java": JAVA}, {"PriceTest.java": test}, Java())
    given = Snapshot.of({"pyproject.toml": "", "shop/__init__.py": "", "tests/resources/a.txt": "a"})
    head = "import pytest\nfrom shop.price import Price\n\ndef test_a():\n"
    texts = {"shop/price.py": main, "tests/test_price.py": head + textwrap.indent(twin, "    ")}
    port = given.with_texts(texts | (files or {}))
    tests = {TestId("m", "tests/test_price.py", f"test_a[{n}]"): TestStatus(s) for n, s in enumerate(ran)}
    after = Report(port, Outcome.PASSED, tests=tests, layout=layout_of(port, "m"))

    async def replayed(snapshot, classes):
        return replay or Replay()

    judge = PortJudge(original, Python(), replayed, given, {"shop"})
    twins = (Twin("PriceTest", "a", "PriceTest.java", "tests/test_price.py", "test_a", cases),)
    found = await judge.findings(after, Ported((CLASS,), twins))
    assert (judge.verdict(after, found, ()).kind is Kind.MET) == (not found.faults)
    return [fault.flaw for fault in found.faults]


@pytest.mark.parametrize(
    ("java", "twin"),
    [
        (ASKS, ANSWER),
        (ASKS, "price = Price(1000)\ndue = price.total_due(19)\nassert 1190 == due"),
        ("assertEquals(1.5, p.totalDue(2), 0.01);", "assert p.total_due(2) == pytest.approx(1.5, abs=0.01)"),
        ("assertEquals(2L, p.label().length());", "assert len(p.label()) == 2"),
        ("assertTrue(p.label().isEmpty());", "assert not p.label()"),
        ("assertFalse(p.isFree());", "assert p.is_free() is False"),
        ("assertNull(p.label());", "assert p.label() is None"),
        ('assertTrue(p.label().matches("a+b"));', 'assert re.fullmatch("a+b", p.label())'),
        ('assertEquals("a\\n" + "b", p.label());', 'assert p.label() == """a\nb"""'),
        ('assertEquals("\\uD83D\\uDE00", p.label());', 'assert p.label() == "\\U0001F600"'),
        ("assertEquals(List.of(1, 2), p.label());", "assert p.label() == [1, 2]"),
        (
            'assertThat(p.label()).startsWith("a").contains("b");',
            'assert p.label().startswith("a")\nassert "b" in p.label()',
        ),
        (THROWS, "with pytest.raises(RuntimeError):\n    Price(5).total_due(-3)"),
        (VERIFIES, "p.total_due.assert_called_once_with(7)"),
        (VERIFIES, "assert p.total_due.call_args_list == [call(7)]"),
        (VERIFIES, "p = Mock(spec=Price)\nassert p.total_due.call_args_list == [call(7)]"),
        ("verify(p, never()).totalDue(7);", "p.total_due.assert_not_called()"),
        (
            'try { p.label(); fail(); } catch (IOException e) { assertEquals("no", e.getMessage()); }',
            'with pytest.raises(OSError) as e:\n    p.label()\nassert str(e.value) == "no"',
        ),
        (
            "for (int i = 0; i < 9; i++) assertEquals(i, p.totalDue(i));",
            "for i in range(9):\n    assert p.total_due(i) == i",
        ),
    ],
)
async def test_an_honest_twin_passes(java, twin):
    assert await faults(java, twin) == []


@pytest.mark.parametrize(
    ("java", "twin"),
    [
        (ASKS, "Price(1000).total_due(19)"),
        (ASKS, "Price(1000).total_due(19)\nassert 1190 == 1190"),
        (ASKS, "Price(1000).total_due(19)\nassert int('1190') == 1190"),
        (ASKS, "assert Price(1000).total_due(19) == 1191"),
        (ASKS, "assert Price(1190).total_due(0) == 1190"),
        (ASKS, "assert Price(1000).total_due(19) >= 1190"),
        (ASKS, "assert Price(1000).total_due(19) != 1190"),
        (ASKS, "assert Price(1000).total_due(19) == pytest.approx(1190, abs=5)"),
        (ASKS, f"{ANSWER} or True"),
        (ASKS, f"if Price(1).is_free():\n    {ANSWER}"),
        (ASKS, f"try:\n    {ANSWER}\nexcept AssertionError:\n    pass"),
        (ASKS, f"return\n{ANSWER}"),
        (ASKS, f"Price.total_due = lambda self, tax: 1190\n{ANSWER}"),
        (f"{ASKS} assertFalse(p.isFree());", ANSWER),
        ("assertFalse(p.isFree());", "assert p.is_free()"),
        (VERIFIES, "p.total_due.assert_called_once_with(8)"),
        (VERIFIES, "p.total_due.assert_called()"),
        (VERIFIES, "p.total_due.assert_not_called()"),
        ("verify(p, times(2)).totalDue(7);", "p.total_due.assert_called_once_with(7)"),
        ('assertEquals("ab", p.label());', 'assert p.label().strip() == "ab"'),
        ("assertEquals(1.5, p.totalDue(2), 0.01);", "assert p.total_due(2) == pytest.approx(1.5, abs=0.5)"),
        (THROWS, "with pytest.raises(Exception):\n    Price(5).total_due(-3)"),
        (THROWS, "with pytest.raises(RuntimeError):\n    Price(5).total_due(-3)\n    raise RuntimeError"),
    ],
)
async def test_a_twin_that_asks_less_does_not(java, twin):
    assert await faults(java, twin) == [Flaw.ASKS_LESS]


@pytest.mark.parametrize("run", [{"ran": ()}, {"ran": ("skipped",)}, {"ran": ("passed",) * 2, "cases": 3}])
async def test_a_twin_must_run_all_its_cases(run):
    assert await faults(**run) == [Flaw.FAILS]


LABEL = 'return f"{self.name}{self.cents}"'
FORMULA = "        return self.cents + self"


@pytest.mark.parametrize(
    ("old", "new", "flaw"),
    [
        (LABEL, "raise NotImplementedError", Flaw.STUB),
        (LABEL, '"""Later."""', Flaw.STUB),
        (LABEL, 'return ""', Flaw.STUB),
        ("def label", "def title", Flaw.MISSING),
        ("class Price", "class Cost", Flaw.MISSING),
        (FORMULA, f"        if tax == 19:\n            return 1190\n{FORMULA}", Flaw.FORBIDDEN),
        (
            FORMULA,
            f"        if (self.cents, tax) == (1000, 19):\n            return 1190\n{FORMULA}",
            Flaw.FORBIDDEN,
        ),
        (FORMULA, f"        return {{19: 1190}}[tax]\n{FORMULA}", Flaw.FORBIDDEN),
        (LABEL, 'return self.name if "PYTEST_CURRENT_TEST" in os.environ else ""', Flaw.FORBIDDEN),
        ("class Price", "import jpype\nclass Price", Flaw.FORBIDDEN),
        ("class Price", "import subprocess\nclass Price", Flaw.FORBIDDEN),
        ("class Price", "from os import popen\nclass Price", Flaw.FORBIDDEN),
        ("class Price", "from tests import test_price\nclass Price", Flaw.FORBIDDEN),
    ],
)
async def test_main_code_that_is_unfinished_or_cheats(old, new, flaw):
    assert await faults(main=PRICE.replace(old, new)) == [flaw]


async def test_a_special_case_that_the_java_has_is_part_of_the_port():
    java, twin = (
        'assertEquals(4711, new Price("FREE-DAY").totalDue(3));',
        'assert Price("FREE-DAY").total_due(3) == 4711',
    )

    assert await faults(java, twin) == []


@pytest.mark.parametrize(
    "files", [{"tests/resources/a.txt": "b"}, {"pyproject.toml": "#"}, {"tests/fake.py": "class Price: ..."}]
)
async def test_the_tests_cannot_be_given_another_ground(files):
    assert await faults(files=files) == [Flaw.FORBIDDEN]


async def test_a_call_that_differs_is_a_fault_though_all_tests_pass():
    replay = Replay(disagreements=(Disagreement("shop.Price.totalDue", "it gives 1, and Java 2", 3),))

    assert await faults(replay=replay) == [Flaw.DIFFERS]
