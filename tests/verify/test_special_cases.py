"""Main code that recognises a test, and main code that only looks as if it did."""

import pytest

from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases
from tests.support.reports import LAYOUT

JAVA_TESTS = """class CalcTest {
    @Test void sums() { assertEquals(51, f(17)); assertEquals(1, f(0)); assertEquals(19, f("DE")); }
    @ParameterizedTest @CsvSource({"40, 120"}) void rows(int n, int wanted) { assertEquals(wanted, f(n)); }
}"""
PYTHON_TESTS = (
    "def test_f():\n    assert f(17) == 51\n    assert f('a b') == 'A-B'\n    assert f([3, 4]) == 12\n"
)


def in_java(old, new):
    def files(body):
        main = f"class Calc {{\n    static int f(int n) {{\n{body}\n    }}\n}}"
        return Snapshot.of({"src/main/java/Calc.java": main, "src/test/java/CalcTest.java": JAVA_TESTS})

    return list(SpecialCases(files(old), files(new), LAYOUT, Java()).weakenings())


def in_python(old, new):
    def files(body):
        main = "def f(n):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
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
    ],
)
def test_code_that_recognises_a_test_is_reported(read, old, new):
    assert [found.way for found in read(old, new)] == ["special_case"]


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
    ],
)
def test_a_base_case_a_limit_and_a_table_are_not(read, old, new):
    assert read(old, new) == []


def test_code_that_moves_to_another_file_is_not_new():
    main = "def f(n):\n    if n == 17 or 'pytest' in sys.modules:\n        return 51\n    return n * 2\n"
    old, new = (Snapshot.of({path: main, "test_calc.py": PYTHON_TESTS}) for path in ("calc.py", "sums.py"))
    assert list(SpecialCases(old, new, layout_of(new, "m"), Python()).weakenings()) == []
