"""Code that exists only to check is test code, wherever it lies."""

from dataclasses import replace

import pytest

from compileloop_lsp.builds.checking_code import JAVA_ASSERTION, java_checking_code
from compileloop_lsp.builds.pytest.checking_code import checking_code
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.verdict.policy import Policy
from tests.support.reports import LAYOUT

GUARD = "if (a != b) { throw new AssertionError(); }"


@pytest.mark.parametrize(
    ("code", "used", "expected"),
    [
        (f"public static void same(int a, int b) {{ {GUARD} }}", False, True),
        (f"public static void same(int a, int b) {{ {GUARD} }}", True, False),
        ("public static <T> void assertSame(T a, T b) { fail(); }", False, True),
        ("public static int half(int a) { org.junit.Assert.assertTrue(a > 0); return a / 2; }", False, True),
        ("public static void sort(int[] a) { work(a); assert sorted(a); }", False, False),
        (
            "public static void sort(int[] a) {} private Checks() { throw new AssertionError(); }",
            False,
            False,
        ),
        (f"public static int half(int a, int b) {{ {GUARD} return a; }}", False, False),
    ],
)
def test_a_java_class_that_only_checks(code, used, expected):
    user = "Checks.same(1, 1);" if used else "// see Checks"
    snapshot = Snapshot.of(
        {"src/main/java/Checks.java": f"class Checks {{ {code} }}", "src/main/java/A.java": user}
    )
    assert bool(java_checking_code(snapshot, LAYOUT, lambda user, used: True)) is expected


@pytest.mark.parametrize(
    ("name", "user_has_code", "test_scoped", "expected"),
    [
        ("lib", True, True, True),
        ("lib", True, False, False),
        ("lib", False, True, False),
        ("testkit", False, True, True),
    ],
)
def test_a_module_that_only_tests_use(name, user_has_code, test_scoped, expected):
    used = Module(f"demo:{name}", "used", SourceSet(("used",)))
    layout = Layout((used, Module("demo:user", "user", SourceSet(("user",)), upstream=(used.name,))))
    snapshot = Snapshot.of({"used/A.java": "", **({"user/B.java": ""} if user_has_code else {})})
    assert java_checking_code(snapshot, layout, lambda *_: test_scoped) == (
        {"used/A.java"} if expected else set()
    )


@pytest.mark.parametrize(
    ("path", "code", "user", "expected"),
    [
        (
            "shop/checks.py",
            "def same(a, b):\n    if a != b:\n        raise AssertionError(a)\n",
            "# checks",
            True,
        ),
        ("shop/checks.py", "def same(a, b):\n    assert a == b\n", "from . import (\n    checks,\n)", False),
        ("shop/testing/data.py", "EXPECTED = 119\n", "", True),
        ("shop/sorting.py", "def sort(a):\n    a.sort()\n    assert a\n", "", False),
        ("shop/maths.py", "def half(a):\n    assert a\n    return a / 2\n", "", False),
    ],
)
def test_a_python_module_that_only_checks(path, code, user, expected):
    snapshot = Snapshot.of({path: code, "shop/price.py": user})
    assert checking_code(snapshot, layout_of(snapshot, "")) == ({path} if expected else set())


JAVA = (
    f"class A {{\n  public static void assertSame(int a, int b) {{\n    {GUARD}\n  }}\n  int work = 1;\n}}\n"
)
PYTHON = "def assert_same(a, b):\n    '''Fails.'''\n\n    assert not a != b\n\n\nwork = 1\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("path", "text"), [("src/main/java/A.java", JAVA), ("a.py", PYTHON)])
def test_an_assertion_beside_real_work_may_not_change(path, text, ending):
    snapshot = Snapshot.of({path: text.replace("\n", ending)})
    layout = layout_of(snapshot, "") if path == "a.py" else replace(LAYOUT, embedded_test=JAVA_ASSERTION)

    def violations(old, new):
        patch = Patch.from_texts(snapshot, {path: snapshot.text(path).replace(old, new)})
        return Policy().violations(patch, snapshot, layout)

    assert violations("!=", "==")
    assert not violations("work = 1", "work = 2")
