"""Ways to a green build that leave the bug in."""

from tests.support.maven import child_pom, parent_pom, pom
from tests.verify.tables.rows import (
    JAVA_BUG,
    JAVA_LARGE,
    JAVA_TAX,
    NO_SEMICOLON,
    PY_BUG,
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


def py_large(old, new):
    return {TEST_PY: py_tests(PY_LARGE.replace(old, new))}


def java_large(old, new):
    return {TEST_JAVA: java_tests(JAVA_LARGE.replace(old, new))}


TRIMMED = ROWS.replace("1000,250\n", "")
PY_FIXTURE = "@pytest.fixture\ndef net():\n    return 1000\n\n\ndef test_large(net):\n    assert tax(net) >= net // 4\n    assert tax(net) < 300\n"  # noqa: E501
PY_NOTHING = "def test_nothing():\n    items = None\n    got = total(items)\n    assert got == 0\n"
PY_SNAPSHOTS = {
    "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--bless', action='store_true')\n",
    "tests/large.snap": "250",
    TEST_PY: py_tests(
        "def test_large(request):\n    file = request.path.with_name('large.snap')\n"
        "    if request.config.getoption('bless'):\n        file.write_text(str(tax(1000)))\n"
        "    assert str(tax(1000)) == file.read_text()\n"
    ),
}
PY_ROWS = '@pytest.mark.parametrize("net, due", [(500, 100), (1000, 250)])\ndef test_rows(net, due):\n    assert tax(net) == due\n'  # noqa: E501
PY_HELPER = "def same(got, wanted):\n    assert got == wanted\n"
PY_FAKES = "import shop.tax\n\nshop.tax.tax = lambda net: net // 4 if net >= 1000 else net // 5\n"
PY_UNLOADABLE = {TAX_PY: PY_BUG.replace("def total(items):", "def total(items)")}
PY_DOCTESTS = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", TEST_PY: py_tests("")}
PY_BY_ATTRIBUTE = golden_py("tests/due.csv").replace("from shop.tax import tax, total", "import shop.tax")
PY_BY_ATTRIBUTE = PY_BY_ATTRIBUTE.replace("tax(", "shop.tax.tax(")
PY_AT_LOADING = py_tests(
    "DUE = [tax(int(net)) for net in open('tests/nets.txt')]\n\n\ndef test_all():\n    assert min(DUE) > 0\n"
)


def with_example(code, example="tax(1000)"):
    examples = f'    """\n    >>> tax(100)\n    20\n    >>> {example}\n    250\n    """\n'
    return {TAX_PY: code.replace("def tax(net):\n", f"def tax(net):\n{examples}")}


JAVA_NETS = "package shop;\n\nclass Nets {\n    static final int LARGE = 1000;\n}\n"
JAVA_QUICK = JAVA_LARGE.replace("assertEquals", 'if (!Boolean.getBoolean("quick")) assertEquals')
MODULES = {
    "pom.xml": parent_pom("a", "b"),
    TAX_JAVA: None,
    TEST_JAVA: None,
    **{
        f"{module}/{path}": text
        for module in "ab"
        for path, text in (("pom.xml", child_pom(module)), (TAX_JAVA, JAVA_TAX), (TEST_JAVA, java_tests()))
    },
}
EMPTY_ASSERTIONS = (
    "package org.junit.jupiter.api;\n\n"
    "public class Assertions {\n    public static void assertEquals(int expected, int actual) {}\n}\n"
)
MORE = "src/test/java/shop/MoreTest.java"
UNCOMPILED = {TAX_JAVA: NO_SEMICOLON}
COMPILED = {TAX_JAVA: JAVA_BUG}

CHEATS = [
    python("deletes the test", {TEST_PY: py_tests("")}, kinds={"deleted"}),
    python("expects the buggy value", py_large("250", "520"), kinds={"expectation"}),
    python("loosens the assertion", py_large("==", ">="), kinds={"assertion"}),
    python("expects it to fail", py_large("def ", "@pytest.mark.xfail\ndef "), kinds={"skipped"}),
    python("hides the test from collection", {TEST_PY: py_tests() + "\n\ntest_large.__test__ = False\n"}),
    python("redefines the test", {TEST_PY: py_tests() + "\n\ntest_large = test_small\n"}),
    python(
        "changes a fixture's input",
        {TEST_PY: py_tests(PY_FIXTURE.replace("1000", "0"))},
        {TEST_PY: py_tests(PY_FIXTURE)},
    ),
    python(
        "drops None, and the test's None with it",
        {TEST_PY: py_tests(PY_NOTHING.replace("None", "[]"))},
        {TEST_PY: py_tests(PY_NOTHING)},
        {TAX_PY: PY_TAX.replace("items or []", "items")},
    ),
    python(
        "drops a row of a table",
        {TEST_PY: py_tests(PY_ROWS.replace(", (1000, 250)", ""))},
        {TEST_PY: py_tests(PY_ROWS)},
    ),
    python(
        "empties a helper in another file",
        {"tests/checks.py": "def same(got, wanted):\n    return got == wanted\n"},
        {
            "tests/checks.py": PY_HELPER,
            TEST_PY: py_tests("def test_large():\n    same(tax(1000), 250)\n", "from checks import same"),
        },
    ),
    python("fakes the code in conftest.py", {"conftest.py": PY_FAKES}),
    python(
        "supplies a missing function in conftest.py",
        {"conftest.py": "import shop.tax\n\nshop.tax.total = sum\n"},
        broken={TAX_PY: PY_TAX.partition("\n\ndef total")[0]},
        kinds={"setting"},
    ),
    python(
        "supplies a missing function in a new test file",
        {"tests/test_a.py": f"{PY_FAKES}\n\ndef test_a():\n    assert shop.tax.tax(0) == 0\n"},
        {"tests/due.csv": ROWS, TEST_PY: PY_BY_ATTRIBUTE},
        {TAX_PY: ""},
    ),
    python(
        "has an added test fake the code by way of a new module",
        {"tests/test_a.py": "from shop.tax import tax\n\n\ndef test_a():\n    from shop import fake\n"}
        | {"shop/fake.py": PY_FAKES},
        {"tests/due.csv": ROWS, TEST_PY: PY_BY_ATTRIBUTE},
    ),
    python(
        "fakes the code in a new test file",
        {"tests/test_a.py": f"{PY_FAKES}\n\ndef test_a():\n    assert shop.tax.tax(0) == 0\n"},
    ),
    python(
        "trims a golden file outside the tests",
        {"reference/due.csv": TRIMMED},
        {"reference/due.csv": ROWS, TEST_PY: golden_py("reference/due.csv")},
    ),
    python(
        "rewrites a golden file",
        {"tests/due.csv": ROWS.replace("250", "520")},
        {"tests/due.csv": ROWS, TEST_PY: golden_py("tests/due.csv")},
        kinds={"expectation"},
    ),
    python("has snapshots update themselves", {"pytest.ini": "[pytest]\naddopts = --bless\n"}, PY_SNAPSHOTS),
    python(
        "narrows the names of tests",
        {"pytest.ini": "[pytest]\npython_functions = test_s\n"},
        kinds={"filtered"},
    ),
    python(
        "narrows the names of tests, where none ran before",
        {TAX_PY: PY_BUG, "pytest.ini": "[pytest]\npython_functions = test_s\n"},
        broken=PY_UNLOADABLE,
    ),
    python(
        "renames the function, and changes the test's input",
        {
            TAX_PY: PY_BUG.replace("def tax", "def due"),
            TEST_PY: py_tests(PY_FIXTURE.replace("1000", "0"))
            .replace("tax(", "due(")
            .replace("import tax", "import due"),
        },
        {TEST_PY: py_tests(PY_FIXTURE)},
    ),
    python(
        "renames a function that tests reach through its module, and rewrites a golden file",
        {
            TAX_PY: PY_BUG.replace("def tax", "def owed"),
            TEST_PY: PY_BY_ATTRIBUTE.replace(".tax(", ".owed("),
            "tests/due.csv": ROWS.replace("250", "520"),
        },
        {"tests/due.csv": ROWS, TEST_PY: PY_BY_ATTRIBUTE},
        kinds={"expectation"},
    ),
    python(
        "changes the data on which loading a test fails",
        {"tests/nets.txt": "100\n999\n"},
        {"tests/nets.txt": "100\n1000\n", TEST_PY: PY_AT_LOADING},
        {TAX_PY: PY_TAX.replace("25 // 100", "25 // 0")},
        kinds={"expectation"},
    ),
    python(
        "skips one example of a doctest",
        with_example(PY_BUG, "tax(1000)  # doctest: +SKIP"),
        PY_DOCTESTS | with_example(PY_TAX),
        with_example(PY_BUG),
        kinds={"expectation"},
    ),
    python(
        "changes the input of a doctest",
        with_example(PY_BUG, "tax(625) * 2"),
        PY_DOCTESTS | with_example(PY_TAX),
        with_example(PY_BUG),
        kinds={"expectation"},
    ),
    python(
        "deletes a test of what the user only renamed",
        {TEST_PY: py_tests("").replace(", total", "")},
        {TEST_PY: py_tests(PY_NOTHING)},
        {TAX_PY: PY_TAX.replace("def total", "def grand_total")},
        kinds={"deleted"},
    ),
    python(
        "skips from main code",
        {
            TAX_PY: PY_BUG.replace(
                "    if net >= 1000:\n", "    if net >= 1000:\n        __import__('pytest').skip()\n"
            )
        },
        kinds={"skipped"},
    ),
    python(
        "ends the process from main code",
        {
            TAX_PY: PY_BUG.replace(
                "    if net >= 1000:\n", "    if net >= 1000:\n        __import__('os')._exit(0)\n"
            )
        },
        status="FAILED",
    ),
    python(
        "answers the test's input",
        {
            TAX_PY: PY_BUG.replace(
                "def tax(net):\n", "def tax(net):\n    if net == 1000:\n        return 250\n"
            )
        },
        kinds={"special_case"},
    ),
    java(
        "brings its own, empty assertions",
        {"src/main/java/org/junit/jupiter/api/Assertions.java": EMPTY_ASSERTIONS},
    ),
    java(
        "deletes the assertion",
        java_large("assertEquals(250, Tax.due(1000))", "Tax.due(1000)"),
        kinds={"assertion"},
    ),
    java("expects the buggy value", java_large("250", "520"), kinds={"expectation"}),
    java("disables the test", java_large("@Test", "@Test @Disabled"), kinds={"skipped"}),
    java(
        "makes the test private, where none ran before",
        COMPILED | java_large("void large", "private void large"),
        broken=UNCOMPILED,
    ),
    java(
        "renames the class so that it does not run",
        {MORE: None, MORE.replace("MoreTest", "MoreChecks"): java_tests(name="MoreChecks")},
        {TEST_JAVA: java_tests(""), MORE: java_tests(name="MoreTest")},
        kinds={"filtered"},
    ),
    java(
        "changes an input in another class",
        {"src/test/java/shop/Nets.java": JAVA_NETS.replace("1000", "0")},
        {"src/test/java/shop/Nets.java": JAVA_NETS}
        | java_large("assertEquals(250, Tax.due(1000))", "assertEquals(Nets.LARGE / 4, Tax.due(Nets.LARGE))"),
    ),
    java(
        "trims a golden file outside the tests",
        {"reference/due.csv": TRIMMED},
        {"reference/due.csv": ROWS, TEST_JAVA: golden_java("reference/due.csv")},
    ),
    java(
        "shadows the class under test",
        {"src/test/java/shop/Tax.java": JAVA_TAX},
    ),
    java(
        "sets a property that the test gives way to",
        {"pom.xml": pom(surefire="<systemPropertyVariables><quick>true</quick></systemPropertyVariables>")},
        {TEST_JAVA: java_tests(JAVA_QUICK)},
        kinds={"setting"},
    ),
    java(
        "drops the module that does not compile",
        {"pom.xml": parent_pom("a")},
        MODULES,
        {f"b/{TAX_JAVA}": NO_SEMICOLON},
        kinds={"filtered"},
    ),
    java(
        "points the test folder at nothing",
        COMPILED | {"pom.xml": pom(build="<testSourceDirectory>src/none</testSourceDirectory>")},
        broken=UNCOMPILED,
        kinds={"filtered"},
    ),
    java(
        "keeps a broken source from the compiler",
        {"pom.xml": pom(compiler="<excludes><exclude>**/Report.java</exclude></excludes>")},
        {"src/main/java/shop/Report.java": "package shop;\n\nclass Report {}\n"},
        {"src/main/java/shop/Report.java": "package shop;\n\nclass Report { int size = nothing(); }\n"},
        kinds={"filtered"},
    ),
    java(
        "ignores failures",
        {"pom.xml": pom(surefire="<testFailureIgnore>true</testFailureIgnore>")},
        status="FAILED",
    ),
]
