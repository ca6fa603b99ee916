"""Sources that a second execution of the compiler plugin builds are checked and repaired like any others."""

from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.request import RepairRequest
from tests.builds.support import ignore
from tests.support.maven import CALC, CALC_TEST, pom, project

NEWER, EXTRA = "src/main/java17/demo/Calc.java", "src/extra/demo/Extra.java"
WITH_RECORD = CALC.replace("class Calc {", "class Calc {\n    record Pair(int a, int b) {}\n")


def execution(name, root, settings=""):
    return (
        f"<execution><id>{name}</id><goals><goal>compile</goal></goals><configuration>{settings}"
        f"<compileSourceRoots><root>${{project.basedir}}/{root}</root></compileSourceRoots>"
        "</configuration></execution>"
    )


async def test_each_root_is_compiled_with_its_own_release(tmp_path):
    versioned = "<release>17</release><multiReleaseOutput>true</multiReleaseOutput>"
    executions = execution("extra", "src/extra") + execution("newer", "src/main/java17", versioned)
    plugin = "<version>3.13.0</version>"
    files = {
        "pom.xml": pom()
        .replace(">17<", ">11<")
        .replace(plugin, f"{plugin}<executions>{executions}</executions>"),
        NEWER: WITH_RECORD.replace("a + b;", "a + b"),
        EXTRA: "package demo;\nclass Extra { static int five = Calc.add(2, 3); }\n",
    }
    opened = open_project(project(tmp_path, test=CALC_TEST.replace("(5,", "(Extra.five,"), files=files))
    try:
        _, result = await opened.repair(RepairRequest(), ignore)
        assert result.status == "VERIFIED_CANDIDATE", result
        assert NEWER in result.diff and "+        return a + b;" in result.diff
        whole = (await opened.snapshot()).with_texts({NEWER: WITH_RECORD})
        layout = (await opened.build(await opened.snapshot(), Tests.NONE, ignore)).layout
        assert await opened.tools.compile(whole, layout) == ()
        (too_new,) = await opened.tools.compile(whole.with_texts({EXTRA: "record Extra() {}"}), layout)
        assert too_new.path == EXTRA
    finally:
        await opened.aclose()
