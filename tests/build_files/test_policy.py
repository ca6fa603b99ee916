"""A build file changes only with leave, and only as the build tool writes it."""

from dataclasses import replace

import pytest

from compileloop_lsp.builds.maven.dependencies import Poms
from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.libraries import MissingClass, NewDependency, Remedy
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.engine.next_step import next_step
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.engine.settings import load_settings
from compileloop_lsp.loop.dependencies import MissingDependencies
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import Again, ProposerBudget
from compileloop_lsp.verdict.policy import Policy
from tests.support.maven import child_pom, write
from tests.support.reports import JAVA_READER, LAYOUT, report_of, results

SOURCE, ONE, TWO = (
    "src/main/java/A.java",
    NewDependency("m", "g", "one", "1"),
    NewDependency("m", "g", "two", "1"),
)
WITH_POM = replace(LAYOUT, modules=(replace(LAYOUT.modules[0], build_file="pom.xml", address="shop:m:1"),))


class Build:
    """Each word of the source is a class, in the artifact of its name."""

    with_dependencies = Poms().with_dependencies

    def __init__(self, words="one", *, is_used=True, fails=None):
        self.start = Snapshot.of({"pom.xml": child_pom("m"), SOURCE: words})
        self.built, self.is_used, self.fails = [], is_used, fails

    def report(self, snapshot):
        text = snapshot.text(SOURCE)
        errors = [
            Problem(Category.COMPILE, word, SOURCE, Span(text.index(word), text.index(word) + 3), module="m")
            for word in text.split()
            if f">{word}<" not in snapshot.text("pom.xml")
        ]
        errors = errors or ([self.fails] if self.fails else [])
        return replace(report_of(snapshot, {} if errors else results(a="passed"), errors), layout=WITH_POM)

    async def check(self, snapshot, tests, progress):
        assert snapshot.altered
        self.built.append(snapshot.text("pom.xml"))
        return self.report(snapshot)

    async def remedy_for(self, problem, change):
        missing = MissingClass(f"g.{problem.message}", SOURCE, 17, self.is_used)
        return Remedy(missing, NewDependency("m", "g", problem.message, "1"), ("pom.xml",), "it is there")

    async def repair(self, proposer, *, allowed=True):
        goal = Goal(Policy(allow_build_changes=allowed))
        return await Loop(
            goal, self, None, [ProposerBudget(proposer)], lambda event: None, reader=JAVA_READER, edits=self
        ).run(self.report(self.start))


class Offers:
    name = "test"

    def __init__(self, pom, *dependencies):
        self.pom, self.dependencies = pom, dependencies

    async def propose(self, task):
        yield Candidate(
            Patch.from_texts(task.snapshot, {"pom.xml": self.pom}), "x", dependencies=self.dependencies
        )


def pom_with(*dependencies):
    return Poms().with_dependencies(Build().start, WITH_POM, dependencies).changes[0].after


async def test_two_dependencies_become_one_patch_that_can_be_verified_again():
    build = Build("one two")
    repair = await build.repair(MissingDependencies(build, is_allowed=True))
    assert (repair.status, build.built) == ("VERIFIED_CANDIDATE", [pom_with(ONE), pom_with(ONE, TWO)])
    assert repair.solution.patch.changes[0].after == build.built[-1]
    assert (await build.repair(Again(repair.solution))).status == "VERIFIED_CANDIDATE"


async def test_without_leave_the_dependency_is_only_named():
    build = Build()
    repair = await build.repair(MissingDependencies(build, is_allowed=False), allowed=False)
    assert (repair.status, build.built) == ("NOT_FIXED", [])
    assert repair.message.endswith("`g.one` is in g:one:1. `allow_build_changes=True` adds it to pom.xml.")
    assert next_step(repair, RepairRequest(), model_may_help=True).kind == "add dependency"


async def test_an_unused_import_gets_a_dependency_only_on_request():
    build = Build(is_used=False)
    assert (await build.repair(MissingDependencies(build, is_allowed=True))).status == "NOT_FIXED"
    assert (await build.repair(MissingDependencies(build, True, is_asked_for=True))).solution


@pytest.mark.parametrize(
    ("proposer", "allowed"),
    [
        (Offers(pom_with(ONE), ONE), False),
        (Offers(pom_with(ONE)), True),
        (Offers(pom_with(ONE, TWO), ONE), True),
        (Offers(pom_with(ONE).replace("</project>", "<build/></project>"), ONE), True),
        (Offers(pom_with(ONE), replace(ONE, module="absent")), True),
    ],
)
async def test_no_other_text_of_a_build_file_is_even_built(proposer, allowed):
    build = Build()
    repair = await build.repair(proposer, allowed=allowed)
    assert (repair.status, len(repair.attempts), build.built) == ("NOT_FIXED", 1, [])


@pytest.mark.parametrize(("has_writer", "status"), [(False, "VERIFIED_CANDIDATE"), (True, "NOT_FIXED")])
async def test_putting_back_a_removed_library_is_only_a_guess_beside_a_model(has_writer, status):
    class AfterARemoval(Build):
        async def remedy_for(self, problem, change):
            return replace(await super().remedy_for(problem, change), was_removed=True)

    build = AfterARemoval()
    repair = await build.repair(MissingDependencies(build, is_allowed=True, has_writer=has_writer))
    assert (repair.status, len(repair.guesses)) == (status, has_writer)


async def test_a_dependency_that_cannot_be_fetched_is_named_and_not_offered():
    build = Build(fails=Problem(Category.DEPENDENCY, "Could not resolve it."))
    repair = await build.repair(MissingDependencies(build, is_allowed=True))
    assert (repair.status, repair.solution) == ("INFRASTRUCTURE_ERROR", None)
    assert repair.message == "Not verified with g:one:1. Could not resolve it."


def test_a_project_cannot_give_the_leave(tmp_path):
    assert load_settings(tmp_path, {"allowBuildChanges": True}).allow_build_changes
    with pytest.raises(SettingsError, match="a project cannot set allow-build-changes"):
        load_settings(write(tmp_path, {".compileloop.toml": "allow-build-changes = true"}), {})
