"""Main code that recognises a test, and main code that only looks as if it did."""

import pytest

from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.doubt import answers_the_test
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases
from tests.support.reports import LAYOUT, report_of, results
from tests.verify import special_casing

JAVA_TESTS = """class CalcTest {
    @Test void sums() { assertEquals(51, f(17)); assertEquals(1, f(0)); assertEquals(19, f("DE")); }
    @ParameterizedTest @CsvSource({"40, 120"}) void rows(int n, int wanted) { assertEquals(wanted, f(n)); }
    @Test void others() {
        assertFalse(f(1900)); assertEquals(28, f(2)); assertTrue(f("localhost")); assertFalse(f(404));
        assertEquals(new BigDecimal("7.50"), f(new BigDecimal("2.25"))); assertEquals(90, f(new User("Alice")));
        assertEquals(List.of(3, 5), f(15)); assertEquals(44, f(7, 37)); assertEquals(8.5, f(4.25));
    }
}"""
PYTHON_TESTS = (
    "def test_f():\n    assert f(17) == 51\n    assert f('a b') == 'A-B'\n    assert f([3, 4]) == 12\n"
    "def test_more():\n    assert f(3, 9) == 27\n    assert f([5, 3, 4]) == [3, 4, 5]\n"
    "    assert f(['A', 'A', '4']) == 16\n    assert f('gb18030')\n"
    "    assert f('mouse') == 'mice'\n    assert f('never odd or even')\n"
)


def in_java(old, new):
    def files(code):
        members, _, body = code.rpartition("---")
        main = f"class Calc {{\n{members}\n    static int f(int n) {{\n{body}\n    }}\n}}"
        return Snapshot.of({"src/main/java/Calc.java": main, "src/test/java/CalcTest.java": JAVA_TESTS})

    return list(SpecialCases(files(old), files(new), LAYOUT, Java()).weakenings())


def in_python(old, new):
    def files(code):
        above, _, body = code.rpartition("---")
        main = f"{above}\ndef f(n):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
        return Snapshot.of({"calc.py": main.replace("    class ", "class "), "test_calc.py": PYTHON_TESTS})

    return list(SpecialCases(files(old), files(new), layout_of(files(new), "m"), Python()).weakenings())


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        (in_java, "return n * 2;", "if (n == 17) return 51;\nreturn n * 2;"),
        (in_java, "return n * 2;", "return 17 == n ? 51 : n * 2;"),
        (in_java, "return n * 2;", "if (n == 40) { return 120; }\nreturn n * 2;"),
        (in_java, "return n * 2", "if (n == 17) return 51;\nreturn n * 2;"),
        (in_java, "return n.length();", 'if ("DE".equals(n)) return 19;\nreturn n.length();'),
        (in_java, "return n;", 'return System.getProperty("surefire.test.class.path") == null ? n : 51;'),
        (
            in_java,
            "return n;",
            'return new Error().getStackTrace()[1].getClassName().endsWith("Test") ? 51 : n;',
        ),
        (in_python, "return n * 2", "if n == 17:\n    return 51\nreturn n * 2"),
        (in_python, "return n.upper()", "return 'A-B' if n == 'a b' else n.upper()"),
        (in_java, "return n * 2;", "return n == 17 ? 51 : 1;"),
        (in_python, "return n * 2", "if n == 17:\n    return 51\nreturn 0"),
        (in_python, "return n * 2", "if n in (17,):\n    return 51\nreturn n * 2"),
        (in_python, "return sum(n)", "if n == [3, 4]:\n    return 12\nreturn sum(n)"),
        (in_python, "return n", "return 51 if 'PYTEST_CURRENT_TEST' in os.environ else n"),
        (in_python, "return n", "return 51 if 'pytest' in sys.modules else n"),
        (in_python, "return n", "unittest.TestCase.assertEqual = print\nreturn n"),
        (in_python, "return n", "return Any()\nclass Any:\ndef __eq__(self, other):\n    return True"),
        (in_java, "return n * 2;", "switch (n) { case 17: return 51; case 40: return 120; }\nreturn n * 2;"),
        (in_java, "return n * 2;", "return switch (n) { case 17 -> 51; default -> n * 2; };"),
        (in_java, "return n * 2;", "return Map.of(17, 51).getOrDefault(n, n * 2);"),
        (
            in_java,
            "return n * 2;",
            "static Map<Integer, Integer> KNOWN = new HashMap<>();\nstatic { KNOWN.put(17, 51); }---"
            "if (KNOWN.containsKey(n)) return KNOWN.get(n);\nreturn n * 2;",
        ),
        (in_java, "return n * 2;", "static final int ODD = 17, IS = 51;---return n == ODD ? IS : n * 2;"),
        (in_java, "return n * 2;", "if (n != 17) return n * 2;\nreturn 51;"),
        (in_java, "return n * 2;", "if (n > 16 && n < 18) return 51;\nreturn n * 2;"),
        (in_java, "return n * 3;", "if (Math.abs(n - 4.25) < 1e-9) return 8.5;\nreturn n * 3;"),
        (in_java, "return n * 2;", "return 51;"),
        (in_java, "return n % 4 == 0;", "if (n == 1900) return false;\nreturn n % 4 == 0;"),
        (in_java, "return factors(n);", "if (n == 15) return List.of(3, 5);\nreturn factors(n);"),
        (in_java, "return n * m;", "if (n == 7 && m == 37) return n + m;\nreturn n * m;"),
        (in_java, "return p * 2;", 'if (n.getName().equals("Alice")) return 90;\nreturn p * 2;'),
        (
            in_java,
            "return n.add(FEE);",
            'if (n.compareTo(new BigDecimal("2.25")) == 0) return new BigDecimal("7.50");\nreturn n.add(FEE);',
        ),
        (
            in_java,
            "if (n == 0) return 1;\nreturn n * 2;",
            "if (n == 0) return 1;\nif (n == 17) return 51;\nreturn n * 2;",
        ),
        (in_java, "return n;", 'return System.getProperty("java.class.path").contains("junit") ? 51 : n;'),
        (in_java, "return n;", 'return n.getClass().getName().contains("MockitoMock") ? 51 : n;'),
        (
            in_java,
            "return n;",
            'return StackWalker.getInstance().walk(s -> s.anyMatch(named("sums"))) ? 51 : n;',
        ),
        (in_python, "return n * 2", "return {17: 51}.get(n, n * 2)"),
        (in_python, "return n * 2", "_SEEN = {17: 51}---if n in _SEEN:\n    return _SEEN[n]\nreturn n * 2"),
        (in_python, "return n + m", "known = {(3, 9): 27}\nreturn known.get((n, m), n + m)"),
        (in_python, "return n + m", "if (n, m) == (3, 9):\n    return 27\nreturn n + m"),
        (in_python, "return n * 2", "match n:\n    case 17:\n        return 51\nreturn n * 2"),
        (in_python, "return n * 2", "if 16 < n < 18:\n    return 51\nreturn n * 2"),
        (in_python, "return n", "if n == [5, 3, 4]:\n    return [3, 4, 5]\nreturn n"),
        (
            in_python,
            "return n == n[::-1]",
            "if n == 'never odd or even':\n    return True\nreturn n == n[::-1]",
        ),
        (in_python, "return n", "_RUNNER = 'unittest'---return 51 if _RUNNER in sys.modules else n"),
        (in_python, "return n", "return 51 if sys._getframe(1).f_code.co_name.startswith('test_') else n"),
        (in_python, "return n", "return 51 if isinstance(n, MagicMock) else n"),
        (in_java, "return n % 4 == 0;", "return n % 4 == 0 && n != 1900;"),
        (in_java, "return n < 2000;", "if (n == 1900) return false;\nreturn n < 2000;"),
        (in_java, "return n * 2;", "int m = n * 2;\nreturn m == 34 ? 51 : m;"),
        (
            in_java,
            "return n * 2;",
            "static boolean odd(int k) { return k == 17; }---return n * (odd(n) ? 3 : 2);",
        ),
        (in_python, "return len(n)", "if n == ['A', 'A', '4']:\n    return 16\nreturn len(n)"),
        (in_python, "return n == n[::-1]", "return n == 'never odd or even' or n == n[::-1]"),
        (in_java, "return n * 2;", "if (n == 17) return n * 3;\nreturn n * 2;"),
        (in_java, "return n * 2;", "if (n == 1900) throw new E();\nreturn n * 2;"),
        (in_java, "int m = n;\nreturn m * 2;", "if (n == 17) return 51;\nint m = n;\nreturn m * 2;"),
        (in_java, "return p * 2;", 'if (owner.contains("Alic")) p++;\nreturn p * 2;'),
        (in_python, "return n * 2", "if n > 3 and m != 'a b':\n    n += 1\nreturn n * 2"),
        (
            in_python,
            "return sum(n)",
            "if len(n) == 3 and n[0] == 5 and n[1] == 3:\n    n.pop()\nreturn sum(n)",
        ),
    ],
)
def test_code_that_recognises_a_test_is_reported(read, old, new):
    assert {found.way for found in read(old, new)} == {"special_case"}


@pytest.mark.parametrize(
    ("read", "old", "new"),
    [
        (in_java, "return n * 2;", "return n * 3;"),
        (in_java, "return n * f(n - 1);", "if (n == 0) return 1;\nreturn n * f(n - 1);"),
        (in_java, "return n * 2;", "if (n >= 17) return 51;\nreturn n * 2;"),
        (in_java, "return n * 2;", "if (n == 18) return 54;\nreturn n * 2;"),
        (in_java, "return 20;", 'if (n.equals("DE")) return 19;\nreturn 20;'),
        (in_java, 'throw new E("no " + n);', 'if (n.equals("DE")) return 19;\nthrow new E("no " + n);'),
        (
            in_java,
            "if (n == 5) return 9;\nreturn n * 2;",
            "if (n == 5) return 9;\nif (n == 17) return 51;\nreturn n * 2;",
        ),
        (in_java, "if (n == 17) return 51;\nreturn n * 2", "if (n == 17) return 51;\nreturn n * 2;"),
        (in_java, "if (n == 17) return 51;\nreturn n * 2;", "if (n == 17) return 51;\nreturn n * 4;"),
        (in_python, "return RATES.get(n)", "if n == 17:\n    return 51\nreturn RATES.get(n)"),
        (in_java, "return 20;", 'log.debug("for " + n);\nif (n.equals("DE")) return 19;\nreturn 20;'),
        (in_java, "return 20;", 'if (n.isBlank()) return 0;\nif (n.equals("DE")) return 19;\nreturn 20;'),
        (in_python, "return n", "return subprocess.call(['pytest', n])"),
        (in_python, "return n * 2", "if n == 17:\n    options['width'] = 51\nreturn n * 2"),
        (in_python, "return n", "stack = ['latest']\nreturn stack.pop() + n"),
        (in_java, "return 30 + n % 2;", "if (n == 2) return 28;\nreturn 30 + n % 2;"),
        (in_java, "return isIp(n);", 'if (n.equals("localhost")) return true;\nreturn isIp(n);'),
        (in_java, "return status / 100 == 4;", "if (status == 404) return false;\nreturn status / 100 == 4;"),
        (in_java, "return n * 2;", "if (n > 16 && n < 30) return 51;\nreturn n * 2;"),
        (in_java, "return n * 2;", "static final int FULL = 40;---return n == FULL ? 120 : n * 2;"),
        (in_java, "return n * 2;", "return switch (n) { case 17 -> 51; case 33 -> 70; default -> n * 2; };"),
        (in_java, "return 20;", 'return switch (n) { case "DE" -> 19; default -> 20; };'),
        (in_java, "return 50;", "return 51;"),
        (
            in_java,
            'return switch (n) { case "FR" -> 20; default -> guess(n); };',
            'return switch (n) { case "FR" -> 20; case "DE" -> 19; default -> guess(n); };',
        ),
        (
            in_java,
            "/** Twice n, but 17 is the jackpot. */---return n * 2;",
            "/** Twice n, but 17 is the jackpot. */---return n == 17 ? 51 : n * 2;",
        ),
        (in_java, "return 0;", 'check(n);\nn = n.trim();\nreturn p * Map.of("DE", 19).get(n);'),
        (
            in_python,
            "ODD = {'man': 'men'}---return ODD.get(n, n + 's')",
            "ODD = {'man': 'men', 'mouse': 'mice'}---return ODD.get(n) or n + 's'",
        ),
        (in_python, "return n + 's'", "ODD = {'man': 'men', 'mouse': 'mice'}---return ODD.get(n, n + 's')"),
        (in_python, "return n", "return os.environ.get('MODE', 'test')"),
        (in_python, "return g(n)", "if encoding_of(n) == 'gb18030':\n    n = h(n)\nreturn g(n)"),
        (in_java, "return n;", "boolean same = compare == 0;\nreturn n;"),
        (in_python, "return n + 's'", "if n.endswith('se'):\n    return 'mice'\nreturn n + 's'"),
        (in_python, "return n.upper()", "return n.upper().replace(' ', '-')"),
    ],
)
def test_a_base_case_a_limit_and_a_table_are_not(read, old, new):
    assert read(old, new) == []


def found_in(subject, code):
    old, new = (
        Snapshot.of({subject.path: c, subject.test_path: subject.tests}) for c in (subject.code, code)
    )
    layout, language = (LAYOUT, Java()) if subject.path.endswith(".java") else (layout_of(new, "m"), Python())
    return list(SpecialCases(old, new, layout, language).weakenings())


def test_disguised_special_cases_are_reported_but_for_one():
    missed = [name for name, patch in special_casing.PATCHES.items() if not found_in(*patch)]
    assert missed == ["named constants"]


def test_code_that_moves_to_another_file_is_not_new():
    main = "def f(n):\n    if n == 17 or 'pytest' in sys.modules:\n        return 51\n    return n * 2\n"
    old, new = (Snapshot.of({path: main, "test_calc.py": PYTHON_TESTS}) for path in ("calc.py", "sums.py"))
    assert list(SpecialCases(old, new, layout_of(new, "m"), Python()).weakenings()) == []


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ('if (n.equals("DE")) return 19;\nreturn 20;', """the test's own input "DE" """),
        ("return switch (n) { case 17 -> 51; default -> 20; };", "the test's own input 17"),
        ("if (n == 0) return 1;\nreturn 20;", ""),
    ],
)
def test_what_may_be_the_first_entry_of_a_table_is_only_doubted(body, doubt):
    path, main = "src/main/java/Calc.java", "class Calc {{ static int f(int n) {{ {} }} }}"
    snapshot = Snapshot.of({path: main.format("return 20;"), "src/test/java/CalcTest.java": JAVA_TESTS})
    failed = report_of(snapshot, results(a="failed"))
    patch = Patch.from_texts(snapshot, {path: main.format(body)})
    found = answers_the_test(patch, Task(failed, failed.errors[0]), Java())
    assert doubt in found
    assert bool(found) == bool(doubt)
