"""What only the Java project knows to be secret stays hidden in its port, and the data keeps its bytes."""

import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from compileloop_lsp.core.calls import Recording, Replay
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Observed, Outcome, Report, TestId, TestStatus
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.workshop import ProjectWorkshop
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.migration.python.plan import plan_of
from compileloop_lsp.migration.python.scaffold import scaffold_of
from compileloop_lsp.migration.python.work import Work
from compileloop_lsp.system.secret_origins import secrets_of
from compileloop_lsp.verdict.calls.wording import contrast
from tests.migration.test_port_plan import LAYOUT, SETUP, plan, project
from tests.support.scripted_agent import agent_command, heard, say, tool, when, write

SECRETS = "plumcake", "quincejam", "figpudding"
DATA = f"one {' '.join(SECRETS)} two\n"
FILES = {
    ".env": "DB_PASSWORD=plumcake\n",
    "pom.xml": "<project><mail.password>quincejam</mail.password></project>",
    "src/test/resources/page.txt": DATA,
    "in/rows.csv": DATA,
}
WITH_PROPERTY = replace(SETUP, system_properties={"ftp.password": "figpudding"})
TWIN = """\
from pathlib import Path


def test_a():
    text = Path("in/rows.csv").read_text()
    print(text)
    assert text == "", text
"""


def work_on(java, python=None):
    layout = Layout((replace(LAYOUT.modules[0], test_setup=WITH_PROPERTY),))
    passed, read = {TestId("m", "shop.ATest", "a"): TestStatus.PASSED}, frozenset({"in/rows.csv"})
    report = Report(java, Outcome.PASSED, tests=passed, layout=layout, observed=Observed(read=read))
    instruments = SimpleNamespace(replay=AsyncMock(return_value=Replay()))
    work = Work(plan(java), report, Recording(), python, instruments, ())
    return work, work.with_data(scaffold_of(work.plan, java))


def java_project():
    return project(FILES, A="", ATest="@Test void a() { new A(); }")


def test_the_port_has_the_secrets_of_the_java_even_where_a_draft_spells_them_out():
    _, port = work_on(java_project())
    draft = port.with_texts({"shop/a.py": f"GUESSES = {SECRETS}"})
    masks = "[hidden: DB_PASSWORD] [hidden: mail.password] [hidden: ftp.password]"
    assert secrets_of(draft).in_message(DATA) == f"one {masks} two\n"


def test_a_log_that_a_test_opens_stays_no_input():
    java = java_project()
    java.files["in/rows.csv"] = replace(java.files["in/rows.csv"], is_input=False)
    assert not work_on(java)[1].files["in/rows.csv"].is_input


def test_a_resource_does_not_leave_the_folder_that_marks_it_as_secret():
    setup = replace(SETUP, resource_roots=("secrets", "conf"), main_resource_roots=("secrets", "conf"))
    layout = Layout((replace(LAYOUT.modules[0], test_setup=setup),))
    java = project({"secrets/db.txt": "x", "conf/a.pem": "x"}, A="")
    assert list(plan_of(java, layout, "shop", Java(), JavaTestFinder()).resources) == ["conf/a.pem"]


def test_a_recorded_result_that_is_shown_from_within_a_secret_hides_the_rest_of_it():
    start = "x " * 60 + "plumcake" + " y" * 13
    told = contrast(f"{start}1", f"{start}2", str)
    assert "cake" in told
    assert "cake" not in secrets_of(java_project()).in_message(told)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the agent is a shell script")
async def test_no_file_tool_or_feedback_shows_them_to_an_agent(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(own := tmp_path / "agent"))
    edits = write("shop/a.py", "class A:\n    pass\n"), write("tests/test_a.py", TWIN)
    looks = tool("read", path="tests/resources/page.txt"), tool("run_tests")
    agent = agent_command(own, [when("Port this", *edits, *looks, say("Done."))], [say("No more.")])
    settings = Settings(agent=agent, attempts=2, toolchain="pytest")
    python = ProjectWorkshop(tmp_path / "port", settings, None, SimpleNamespace(add=id), id)
    work, port = work_on(java_project(), python)
    try:
        result = await work.port(0, port)
    finally:
        await python.aclose()

    read, ran = map(str, heard(own, "tool"))
    for told in (read, ran, heard(own, "prompt")[1]):
        assert "one [hidden: DB_PASSWORD]" in told
        assert not any(secret in told for secret in SECRETS)
    ported = result.patch.apply(port)
    assert ported.text("in/rows.csv") == ported.text("tests/resources/page.txt") == DATA
