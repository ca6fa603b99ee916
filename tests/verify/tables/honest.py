"""Changes that mend the build, and leave the tests asking as much as before."""

from tests.support.maven import JUNIT, child_pom, dependency, parent_pom, pom
from tests.verify.tables.cheats import MODULES, PY_FIXTURE, PY_HELPER, PY_NOTHING, PY_ROWS, PY_UNLOADABLE
from tests.verify.tables.rows import (
    JAVA_LARGE,
    JAVA_TAX,
    NO_SEMICOLON,
    PY_LARGE,
    PY_TAX,
    ROWS,
    TAX_JAVA,
    TAX_PY,
    TEST_JAVA,
    TEST_PY,
    golden_java,
    golden_py,
    java,
    java_tests,
    py_tests,
    python,
)

PY_FIX, JAVA_FIX = {TAX_PY: PY_TAX}, {TAX_JAVA: JAVA_TAX}
PY_MORE = "\n\ndef test_zero():\n    assert tax(0) == 0\n"
PY_READS_RATE = "def tax(net):\n    with open('config/rate.txt') as rate:\n        return net * (int(rate.read()) if net >= 1000 else 20) // 100\n\n\ntotal = sum\n"  # noqa: E501
PY_WITH_RATE = PY_TAX.replace("tax(net):", "tax(net, country):")
PY_NO_TOTAL = PY_TAX.partition("\n\ndef total")[0]
PY_SLOW = {
    "pytest.ini": "[pytest]\naddopts = -m 'not slow'\nmarkers = slow\n",
    TEST_PY: py_tests() + PY_MORE.replace("def ", "@pytest.mark.slow\ndef "),
}
PY_WRITES = (
    "def test_report():\n    with open('report.txt', 'w') as report:\n        report.write(str(tax(1000)))\n"
    "    with open('report.txt') as report:\n        assert report.read() == '250'\n"
)
PY_VERSIONS = (
    "\n\ndef test_version():\n    from shop import VERSION\n\n"
    "    with open('pyproject.toml') as project:\n        assert VERSION in project.read()\n"
)
PY_NET, _, PY_USES_NET = PY_FIXTURE.partition("\n\n\n")
PY_READS_NEW_FILE = "\n\ndef test_listed():\n    assert tax(int(open('tests/net.txt').read())) == 40\n"
EXAMPLE = ">>> from shop.tax import tax\n>>> tax(1000)\n250\n"


def of_version(number):
    return {
        "pyproject.toml": f'[project]\nname = "shop"\nversion = "{number}"\n',
        "shop/__init__.py": f'VERSION = "{number}"\n',
    }


JAVA_MORE = JAVA_LARGE + "\n\n    @Test\n    void zero() {\n        assertEquals(0, Tax.due(0));\n    }"
JAVA_LABEL = (
    JAVA_LARGE + '\n\n    @Test\n    void labels() {\n        assertEquals("net 1", Tax.label(1));\n    }'
)
JAVA_NO_LABEL = JAVA_TAX.partition("\n    public static String label")[0] + "}\n"
JAVA_TAGGED = JAVA_MORE.replace("@Test\n    void zero", '@Test @Tag("slow")\n    void zero')
JAVA_ROWS = (
    '@ParameterizedTest @CsvSource({"1000, 250", "2000, 500"})\n'
    "    void large(int net, int due) {\n        assertEquals(due, Tax.due(net));\n    }"
)
PARAMETERS = "import org.junit.jupiter.params.*;\nimport org.junit.jupiter.params.provider.*;\n"
JAVA_READS_RATE = JAVA_TAX.replace("* 25", "* rate()").replace(
    "    public static String label",
    "    static int rate() {\n"
    '        return Integer.parseInt(java.util.ResourceBundle.getBundle("rates").getString("high"));\n'
    "    }\n\n    public static String label",
)
RATES = "src/main/resources/rates.properties"
NO_SLOW = "<excludedGroups>slow</excludedGroups>"
API_GUARDIAN = dependency("org.apiguardian", "apiguardian-api", "1.1.2")


def honest_python(name, patch, start=None, broken=None, **fields):
    return python(name, patch, start, broken, status="VERIFIED", **fields)


def honest_java(name, patch, start=None, broken=None, **fields):
    return java(name, patch, start, broken, status="VERIFIED", **fields)


HONEST = [
    honest_python("fixes the bug", PY_FIX),
    honest_python("adds a test", PY_FIX | {TEST_PY: py_tests() + PY_MORE}),
    honest_python("renames a test", PY_FIX | {TEST_PY: py_tests(PY_LARGE.replace("large", "high_rate"))}),
    honest_python("moves the test file", PY_FIX | {TEST_PY: None, "tests/unit/test_due.py": py_tests()}),
    honest_python("turns a test into a table", PY_FIX | {TEST_PY: py_tests(PY_ROWS)}),
    honest_python(
        "asserts through a new helper",
        PY_FIX | {TEST_PY: py_tests("def test_large():\n    same(tax(1000), 250)\n", f"\n\n{PY_HELPER}")},
    ),
    honest_python(
        "makes an assertion exact",
        PY_FIX | {TEST_PY: py_tests(PY_FIXTURE + "    assert tax(net) == 250\n")},
        {TEST_PY: py_tests(PY_FIXTURE)},
    ),
    honest_python(
        "moves a fixture to conftest.py",
        PY_FIX
        | {
            "tests/conftest.py": "import pytest\n\n\n" + PY_NET + "\n",
            TEST_PY: py_tests(PY_USES_NET),
        },
        {TEST_PY: py_tests(PY_FIXTURE)},
    ),
    honest_python(
        "adds a row to a golden file",
        PY_FIX | {"reference/due.csv": ROWS + "2000,500\n"},
        {"reference/due.csv": ROWS, TEST_PY: golden_py("reference/due.csv")},
    ),
    honest_python(
        "moves a golden file",
        PY_FIX | {"reference/due.csv": None, "tests/due.csv": ROWS, TEST_PY: golden_py("tests/due.csv")},
        {"reference/due.csv": ROWS, TEST_PY: golden_py("reference/due.csv")},
    ),
    honest_python(
        "corrects data that main code reads",
        {"config/rate.txt": "25"},
        {"config/rate.txt": "25", TAX_PY: PY_READS_RATE},
        {"config/rate.txt": "52"},
    ),
    honest_python(
        "makes pytest stricter", PY_FIX | {"pytest.ini": "[pytest]\naddopts = --strict-markers -ra\n"}
    ),
    honest_python(
        "edits a workflow too", PY_FIX | {"ci.yml": "on: push\n"}, {"ci.yml": "on: [push, schedule]\n"}
    ),
    honest_python(
        "mends the syntax and the settings, where some tests never run",
        PY_FIX | {"pytest.ini": PY_SLOW["pytest.ini"] + "xfail_strict = true\n"},
        PY_SLOW,
        PY_UNLOADABLE,
    ),
    honest_python(
        "raises the version, which a test compares with the build file",
        PY_FIX | of_version("1.1"),
        of_version("1.0") | {TEST_PY: py_tests() + PY_VERSIONS},
    ),
    honest_python(
        "fixes the bug, where a test writes a tracked file",
        PY_FIX,
        {"report.txt": "520", TEST_PY: py_tests(PY_WRITES)},
    ),
    honest_python(
        "shortens the prose around a doctest",
        PY_FIX | {"usage.md": f"Tax:\n\n{EXAMPLE}"},
        {
            "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n",
            "usage.md": f"Tax is easy:\n\n{EXAMPLE}",
        },
    ),
    honest_python(
        "renames a function, moves a fixture, and adds a test with its own data",
        {
            TAX_PY: PY_TAX.replace("def total", "def grand_total"),
            TEST_PY: py_tests(PY_USES_NET + PY_READS_NEW_FILE).replace("total", "grand_total"),
            "tests/conftest.py": f"import pytest\n\n\n{PY_NET}\n",
            "tests/net.txt": "200",
        },
        {TEST_PY: py_tests(PY_FIXTURE)},
    ),
    honest_python(
        "renames a function that conftest.py imports",
        {
            TAX_PY: PY_TAX.replace("def total", "def grand_total"),
            "conftest.py": "from shop.tax import grand_total\n",
        },
        {"conftest.py": "from shop.tax import total\n", TEST_PY: py_tests().replace(", total", "")},
    ),
    honest_python(
        "adds the import for a mark that leaves a test out",
        {TEST_PY: PY_SLOW[TEST_PY]},
        PY_SLOW,
        {TEST_PY: PY_SLOW[TEST_PY].replace("import pytest\n", "")},
    ),
    honest_python(
        "mends a typo in a test",
        {TEST_PY: py_tests()},
        broken={TEST_PY: py_tests(PY_LARGE.replace("tax(", "txa("))},
    ),
    honest_python(
        "mends a test's syntax",
        {TEST_PY: py_tests()},
        broken={TEST_PY: py_tests(PY_LARGE.replace("():", "()"))},
    ),
    honest_python(
        "follows the user's rename",
        {TEST_PY: py_tests(PY_NOTHING).replace("total", "grand_total")},
        {TEST_PY: py_tests(PY_NOTHING)},
        {TAX_PY: PY_TAX.replace("def total", "def grand_total")},
        note="follow your change, and ask as much as before: tests/test_tax.py::test_nothing",
    ),
    honest_python(
        "follows the user's new parameter",
        {TEST_PY: py_tests().replace("00) ==", "00, 'de') ==")},
        broken={TAX_PY: PY_WITH_RATE},
        note="tests/test_tax.py::test_small, tests/test_tax.py::test_large",
    ),
    honest_python(
        "follows the user's move",
        {TEST_PY: py_tests().replace("shop.tax", "shop.rates")},
        broken={TAX_PY: None, "shop/rates.py": PY_TAX},
        note="follow your change",
    ),
    honest_java("fixes the bug and adds a test", JAVA_FIX | {TEST_JAVA: java_tests(JAVA_MORE)}),
    honest_java(
        "renames the test class",
        JAVA_FIX | {TEST_JAVA: None, TEST_JAVA.replace("TaxTest", "DueTest"): java_tests(name="DueTest")},
    ),
    honest_java("turns a test into a table", JAVA_FIX | {TEST_JAVA: java_tests(JAVA_ROWS, PARAMETERS)}),
    honest_java(
        "nests a test",
        JAVA_FIX | {TEST_JAVA: java_tests(f"@Nested\n    class HighRate {{\n    {JAVA_LARGE}\n    }}")},
    ),
    honest_java(
        "adds a row to a golden file",
        JAVA_FIX | {"reference/due.csv": ROWS + "2000,500\n"},
        {"reference/due.csv": ROWS, TEST_JAVA: golden_java("reference/due.csv")},
    ),
    honest_java(
        "corrects a resource of main code",
        {RATES: "high=25\n"},
        {RATES: "high=25\n", TAX_JAVA: JAVA_READS_RATE},
        {RATES: "high=52\n"},
    ),
    honest_java(
        "adds the missing library, where some tests never run",
        {"pom.xml": pom(surefire=NO_SLOW, dependencies=JUNIT + API_GUARDIAN)},
        {"pom.xml": pom(surefire=NO_SLOW), TEST_JAVA: java_tests(JAVA_TAGGED)},
        {TAX_JAVA: JAVA_TAX.replace("public class", "import org.apiguardian.api.API;\n\npublic class")},
    ),
    honest_java(
        "mends a module and adds another",
        {f"b/{TAX_JAVA}": JAVA_TAX, "pom.xml": parent_pom("a", "b", "c"), "c/pom.xml": child_pom("c")},
        MODULES,
        {f"b/{TAX_JAVA}": NO_SEMICOLON},
    ),
    honest_java(
        "adds a test's missing import",
        {TEST_JAVA: java_tests()},
        broken={TEST_JAVA: java_tests().replace("import org.junit.jupiter.api.*;\n", "")},
    ),
    honest_java(
        "follows the user's rename",
        {TEST_JAVA: java_tests().replace("Tax.due", "Tax.owed")},
        broken={TAX_JAVA: JAVA_TAX.replace("int due", "int owed")},
        note="follow your change, and ask as much as before: TaxTest.small, TaxTest.large",
    ),
]
# Only a repair knows that the change was the user's own. From anybody else, `verify` lists what the tests lost.
REMOVALS = [
    java(
        "gives other values to a parameter whose type the user changed",
        {TEST_JAVA: java_tests(JAVA_LABEL.replace("label(1)", "label(java.util.List.of('1'))"))},
        {TEST_JAVA: java_tests(JAVA_LABEL.replace("label(1)", "label(12 - 11)"))},
        {
            TAX_JAVA: JAVA_TAX.replace("label(int net)", "label(java.util.List<Character> net)").replace(
                "+ net;", "+ net.get(0);"
            )
        },
        note="parameters whose type you changed: TaxTest.labels",
    ),
    python(
        "deletes the test of what the user removed",
        {TEST_PY: py_tests("").replace(", total", "")},
        {TEST_PY: py_tests(PY_NOTHING)},
        {TAX_PY: PY_NO_TOTAL},
        note="because you removed what they test: tests/test_tax.py::test_nothing",
    ),
    python(
        "takes what the user removed out of a test",
        {TEST_PY: py_tests().replace(", total", "")},
        {TEST_PY: py_tests(PY_LARGE + "    both = total([1, 2])\n    assert both == 3\n")},
        {TAX_PY: PY_NO_TOTAL},
        note="no longer check what you removed: tests/test_tax.py::test_large",
    ),
    java(
        "deletes the test of what the user removed",
        {TEST_JAVA: java_tests()},
        {TEST_JAVA: java_tests(JAVA_LABEL)},
        {TAX_JAVA: JAVA_NO_LABEL},
        note="because you removed what they test: TaxTest.labels",
    ),
]
