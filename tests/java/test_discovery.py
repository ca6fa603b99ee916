"""The test engines say which tests there are. Each can run on save, and has the name that the build gives it."""

from contextlib import aclosing

import pytest

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine.api import open_project
from tests.support import maven
from tests.support.maven import CALC, JUNIT, MAIN, dependency

pytestmark = pytest.mark.slow

SLOW_LEFT_OUT = "<excludedGroups>%s</excludedGroups>"
ADDS = "assert Calc.add(2, 3) == 5;"
BROKEN = CALC.replace("a + b", "(int) System.nanoTime()")
JUNIT4 = dependency("junit", "junit", "4.13.2", "test")
PLATFORM = {
    "dependencies": JUNIT
    + JUNIT4
    + dependency("org.junit.vintage", "junit-vintage-engine", "5.11.4", "test")
    + dependency("org.junit.platform", "junit-platform-suite", "1.11.4", "test")
    + dependency("com.tngtech.archunit", "archunit-junit5", "1.3.0", "test"),
    "surefire": SLOW_LEFT_OUT % "slow",
    "imports": "org.junit.jupiter.api org.junit.jupiter.params org.junit.jupiter.params.provider "
    "com.tngtech.archunit.junit org.junit.platform.suite.api",
    "classes": {
        "CalcTest": f"""class CalcTest extends BaseTest {{
            @ParameterizedTest @ValueSource(ints = {{1, 2}}) void adds(int n) {{ {ADDS} }}
            @Test @Tag("slow") void tagged() {{}}
            @Test @Disabled void disabled() {{}}
            @TestFactory DynamicTest made() {{ return DynamicTest.dynamicTest("one", () -> {{}}); }}
            @Nested class Inner {{ @Test void inner() {{}} }}
            static class NeverRunTest {{ @Test void never() {{}} }}
        }}""",
        "BaseTest": """abstract class BaseTest {
            int sum() { return 5; }
            @Test void inherited() {}
            @Nested class View { @Test void viewed() { assert sum() == 5; } }
        }""",
        "SumTest": "class SumTest extends CalcTest { int sum() { return Calc.add(2, 3); } }",
        "NeedsTest": """class NeedsTest {
            @Test void loader() { assert ClassLoader.getSystemResource("demo/Calc.class") != null; }
            @Test void memory() { assert new byte[800 << 20].length > 0; }
        }""",
        "CalcIT": "class CalcIT { @Test void notSelected() {} }",
        "OldTest": f"public class OldTest {{ @org.junit.Test public void old() {{ {ADDS} }} }}",
        "AllTest": "@Suite @SelectClasses(Checks.class) class AllTest {}",
        "Checks": f"class Checks {{ @Test void member() {{ {ADDS} }} @Test void other() {{}} }}",
        "RulesTest": """@AnalyzeClasses(packages = "demo") class RulesTest {
            @ArchTest static final com.tngtech.archunit.lang.ArchRule noClock =
                com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses()
                    .should().callMethod(System.class, "nanoTime");
        }""",
    },
    "fail": {
        "CalcTest.adds",
        "SumTest.adds",
        "BaseTest$View.viewed",
        "OldTest.old",
        "Checks.member",
        "RulesTest.noClock",
    },
}
SUITES = {
    "dependencies": JUNIT4,
    "surefire": SLOW_LEFT_OUT % "java.io.Serializable",
    "imports": "org.junit org.junit.runner org.junit.runners org.junit.experimental.categories",
    "classes": {
        "CalcTest": f"""@RunWith(Parameterized.class) public class CalcTest {{
            @Parameterized.Parameters public static Object[] rows() {{ return new Object[] {{1, 2}}; }}
            @Parameterized.Parameter public int row;
            @Test public void adds() {{ {ADDS} }}
            @Test @Category(java.io.Externalizable.class) public void tagged() {{}}
        }}""",
        "TestData": "public class TestData {}",
        "OldTest": "public class OldTest extends junit.framework.TestCase { public void testOld() {} }",
        "AllTest": """@RunWith(Suite.class) @Suite.SuiteClasses(Checks.class) public class AllTest {
            static boolean isSetUp;
            @BeforeClass public static void setUp() { isSetUp = true; }
        }""",
        "Checks": f"""public class Checks {{
            @Test public void member() {{ {ADDS} }}
            @Test public void needsItsSuite() {{ assert AllTest.isSetUp; }}
        }}""",
    },
    "fail": {"CalcTest.adds", "Checks.member"},
}
TESTNG = {
    "dependencies": dependency("org.testng", "testng", "7.10.2", "test"),
    "surefire": SLOW_LEFT_OUT % "slow",
    "imports": "org.testng.annotations",
    "classes": {
        "CalcTest": f"""@Test public class CalcTest {{
            public void adds() {{ {ADDS} }}
            @Test(groups = "slow") public void tagged() {{}}
            @Test(enabled = false) public void disabled() {{}}
            @DataProvider Object[] rows() {{ return new Object[] {{1, 2}}; }}
            @Test(dataProvider = "rows") public void table(int row) {{}}
        }}""",
        "TestData": "public class TestData {}",
    },
    "fail": {"CalcTest.adds"},
}


def project_of(root, case):
    head = "package demo;\n" + "".join(f"import {name}.*;\n" for name in case["imports"].split())
    files = {f"src/test/java/demo/{name}.java": head + text for name, text in case["classes"].items()}
    return maven.project(root, files=files, dependencies=case["dependencies"], surefire=case["surefire"])


async def last_results(tools, snapshot, layout, tests):
    events = tools.on_save.run(snapshot, layout, list(tests))
    return {event.test: event async for event in events if isinstance(event, Ran)}


@pytest.mark.parametrize("case", [PLATFORM, SUITES, TESTNG], ids=["Platform", "JUnit 4", "TestNG"])
async def test_the_engines_find_what_the_build_runs_and_each_runs_on_save(tmp_path, case):
    async with aclosing(open_project(project_of(tmp_path, case))) as project:
        tools, snapshot = project.tools, await project.snapshot()
        built = await project.build(snapshot, Tests.ALL, lambda step: None)
        layout, expected = built.layout, {tools.finder.function_of(t): s for t, s in built.tests.items()}
        module = layout.modules[0].name

        found = await tools.on_save.discover(snapshot, layout, module)
        assert (set(found.tests), found.gap) == (set(expected), "")
        for test, path in found.tests.items():
            assert path == f"src/test/java/{test.suite.partition('$')[0].replace('.', '/')}.java"
        ran = await last_results(tools, snapshot, layout, found.tests)
        assert {test: each.status for test, each in ran.items()} == expected

        ran = await last_results(tools, snapshot.with_texts({MAIN: BROKEN}), layout, found.tests)
        assert {str(t).removeprefix("demo.") for t in ran if ran[t].status == "failed"} == case["fail"]
        assert {t.name for t in ran if ran[t].lines is None} <= {"noClock"}
        assert all(ran[t].lines is None for t in ran if t.name == "noClock"), "any edit may break a rule"

        broken = await tools.on_save.discover(snapshot.with_texts({MAIN: "class"}), layout, module)
        assert broken.gap == "its code does not compile"
