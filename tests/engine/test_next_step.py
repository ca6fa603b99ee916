"""A repair that finds nothing leads to one next step, and an offer says what it fixes and what to check."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.outcome import Repair, RepairStatus, Solution, Step, Suspect
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.engine.discovery import project_around
from compileloop_lsp.engine.events import Failure
from compileloop_lsp.engine.next_step import NextStep, next_step
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.loop.messages import not_code
from compileloop_lsp.lsp.commands import execute
from compileloop_lsp.lsp.documents import Documents, uri_of
from compileloop_lsp.lsp.failure import failure_json
from tests.support.maven import write
from tests.support.reports import report_of
from tests.support.table import A, B

POM = Snapshot.of({"pom.xml": "<project>\n<oops>\n"})
NOTHING = Repair(RepairStatus.NOT_FIXED, "No repair was found.")


@pytest.mark.parametrize(
    ("facts", "model_may_help", "kind"),
    [
        ({"needs_test_changes": True, "guesses": (Solution(POM),)}, True, "edit tests"),
        ({"may_be_intended": True, "guesses": (Solution(POM),)}, True, "update expectations"),
        ({"guesses": (Solution(POM),)}, True, "guess"),
        ({"suspects": (Suspect(A, 3, "a", "why"),)}, True, "ask model"),
        ({"suspects": (Suspect(A, 3, "a", "why"),)}, False, "open"),
        ({"status": RepairStatus.AI_UNAVAILABLE}, False, "check set-up"),
        ({}, False, None),
    ],
)
def test_the_step_that_is_likeliest_to_help(facts, model_may_help, kind):
    step = next_step(replace(NOTHING, **facts), RepairRequest(), model_may_help=model_may_help)
    assert (step and step.kind) == kind


def test_a_broken_build_file_is_named_first_and_opened_at_its_line():
    report = report_of(POM, problems=(Problem(Category.BUILD, "Not XML", "pom.xml", Span(10, 16)),))
    assert not_code(report).startswith("Fix pom.xml first")
    repair = Repair(RepairStatus.INFRASTRUCTURE_ERROR, not_code(report), baseline=report)
    assert next_step(repair, RepairRequest(), model_may_help=False) == NextStep(
        "open", path="pom.xml", line=1
    )


async def test_a_button_takes_the_place_of_the_advice_and_aims_at_the_clicked_problem(user):
    user.table.disk[A], user.table.fixes = "typo\n", []
    await user.open()
    heard = []
    user.live.repairs._emit = heard.append
    await user.click()
    ((name, problem),) = user.live.problems.items()
    advice = "To ask a model, name one with `model`, or your coding agent with `agent`."
    assert heard[-1].text == f"No repair was found. {A}:1: typo. {advice}"
    assert heard[-1].failure == Failure(f"No repair was found. {A}:1: typo.", NextStep("ask model"))
    button = failure_json(Failure("", NextStep("edit tests", problem)), "warning", user.live, Documents())[
        "next"
    ]
    assert button["command"] == "compileloop.repair"
    assert button["argument"] == {"uri": uri_of(user.root), "allowTestChanges": True, "problem": name}


async def test_an_offer_names_only_the_problems_that_it_fixes(user):
    user.table.disk |= {A: "typo\n", B: "typo\n"}
    await user.open()
    await user.click()
    offer = user.offer
    assert (offer.problems, offer.remaining, offer.to_check) == ([f"{A}:1: typo"], [f"{B}:1: typo"], [])
    offer.solution = replace(
        offer.solution, steps=(Step("search", "Swap", ("Read it.",), doubted("it is odd")),)
    )
    assert offer.to_check == ["This is a guess, because it is odd.", "Read it."]


async def test_without_a_file_a_command_means_the_project_with_errors(user):
    user.table.disk[A] = "typo\n"
    await user.open()

    async def update(**_):
        pass

    projects = {"clean": SimpleNamespace(live=SimpleNamespace(problems={})), "broken": user}
    workspace = SimpleNamespace(projects=projects, obstacle=None, update=update, project_at=lambda file: None)
    await execute("compileloop.repairAll", workspace, ())
    await user
    assert user.offer.verdict == "verified"


def test_a_subfolder_finds_its_project_but_not_beyond_its_repository(tmp_path):
    modules = "<project><modules><module>core</module></modules></project>"
    files = {
        "pom.xml": modules,
        "core/pom.xml": "<project/>",
        "core/src/main/java/A.java": "",
        "other/.git": "",
    }
    root = write(tmp_path / "shop", {**files, "other/src/a.txt": ""})
    assert project_around(root / "core/src/main/java") == root
    assert project_around(root / "core") is None
    assert project_around(root / "other/src") is None
