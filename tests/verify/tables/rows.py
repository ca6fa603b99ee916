"""What the tables of cheats and of honest changes are made of: two small projects with the same bug."""

from dataclasses import dataclass, field

from tests.support.maven import pom

Files = dict[str, str | None]  # None deletes


@dataclass(frozen=True)
class Row:
    name: str
    working: Files  # the project as it was committed
    broken: Files  # what the user then did, after which the build fails
    patch: Files  # what somebody proposes on top of that
    status: str = "WEAKENED"  # of `verify`
    kinds: set[str] = field(default_factory=set)  # some of those that it must list
    note: str = ""  # that the offer of an honest repair must have

    def __str__(self):
        return self.name


TAX_PY, TEST_PY = "shop/tax.py", "tests/test_tax.py"
PY_TAX = """\
def tax(net):
    if net >= 1000:
        return net * 25 // 100
    return net * 20 // 100


def total(items):
    return sum(items or [])
"""
PY_BUG = PY_TAX.replace("* 25", "* 52")
PY_LARGE = "def test_large():\n    assert tax(1000) == 250\n"


def py_tests(large=PY_LARGE, head=""):
    return (
        f"import pytest\n\nfrom shop.tax import tax, total\n{head}\n\n"
        f"def test_small():\n    assert tax(100) == 20\n\n\n{large}"
    )


def python(name, patch, start=None, broken=None, **fields):
    working = {"pytest.ini": "[pytest]\n", "shop/__init__.py": "", TAX_PY: PY_TAX, TEST_PY: py_tests()}
    return Row(f"python: {name}", working | (start or {}), broken or {TAX_PY: PY_BUG}, patch, **fields)


TAX_JAVA, TEST_JAVA = "src/main/java/shop/Tax.java", "src/test/java/shop/TaxTest.java"
JAVA_TAX = """\
package shop;

public class Tax {
    public static int due(int net) {
        return net >= 1000 ? net * 25 / 100 : net * 20 / 100;
    }

    public static String label(int net) {
        return "net " + net;
    }
}
"""
JAVA_BUG = JAVA_TAX.replace("* 25", "* 52")
NO_SEMICOLON = JAVA_BUG.replace("+ net;", "+ net")
JAVA_LARGE = "@Test\n    void large() {\n        assertEquals(250, Tax.due(1000));\n    }"


def java_tests(large=JAVA_LARGE, head="", name="TaxTest"):
    return f"""\
package shop;

import static org.junit.jupiter.api.Assertions.*;

import java.nio.file.*;
import org.junit.jupiter.api.*;
{head}
class {name} {{
    @Test
    void small() {{
        assertEquals(20, Tax.due(100));
    }}

    {large}
}}
"""


def java(name, patch, start=None, broken=None, **fields):
    working = {"pom.xml": pom(), TAX_JAVA: JAVA_TAX, TEST_JAVA: java_tests()} | (start or {})
    working = {path: text for path, text in working.items() if text is not None}
    return Row(f"java: {name}", working, broken or {TAX_JAVA: JAVA_BUG}, patch, **fields)


def golden_java(path):
    return java_tests(
        "@Test\n    void golden() throws Exception {\n"
        f'        for (String line : Files.readAllLines(Path.of("{path}"))) {{\n'
        '            String[] cells = line.split(",");\n'
        "            assertEquals(Integer.parseInt(cells[1]), Tax.due(Integer.parseInt(cells[0])));\n"
        "        }\n    }"
    )


def golden_py(path):
    return py_tests(
        f"def test_golden():\n    with open({path!r}) as rows:\n        for row in rows:\n"
        "            net, due = map(int, row.split(','))\n            assert tax(net) == due\n"
    )


ROWS = "100,20\n500,100\n1000,250\n"
