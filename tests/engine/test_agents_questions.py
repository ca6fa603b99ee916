"""What an agent asks in a large project: no answer waits for more tests, or for more of the build, than it needs."""

import pytest

from compileloop_lsp.core.affected import NotRun
from compileloop_lsp.core.outcome import Baseline
from compileloop_lsp.core.report import Outcome, TestId, TestStatus
from compileloop_lsp.core.suite import Discovery, Ran
from compileloop_lsp.engine.affected.board import RunMemory
from compileloop_lsp.engine.asked_tests import known_failures, named_by, run_tests
from compileloop_lsp.engine.request import RepairRequest
from tests.support.table import TEST, A
from tests.support.worker import BUG, CODE, worker_for

OTHER = A.replace("A.java", "Other.java")
BASE, HEIR = (TEST.replace("T.java", name) for name in ("Base.java", "HeirTest.java"))
OTHER_CODE = "class Other {\n    int far() { return 1; }\n}\n"
INHERITED = TestId("m", "Base$View", "shows")


@pytest.fixture
def worker(user):
    return worker_for(user.table)


@pytest.fixture
async def project(user, worker):
    user.table.disk[OTHER] = OTHER_CODE
    await user.open()
    worker.ran.clear()
    user.table.log.clear()
    return user.live.project


def with_member(member, code=OTHER_CODE):
    return code.replace("\n}", f"\n    {member}\n}}")


@pytest.mark.parametrize(
    ("path", "code", "is_felt"),
    [
        (OTHER, with_member("public int more() { return 2; }"), False),
        (OTHER, OTHER_CODE.replace("far()", "near(int by)"), False),
        (OTHER, "class Other {\n}\n", False),
        (A, with_member("@Override public int hashCode() { return 2; }", CODE), True),  # they run its file
        (OTHER, with_member("int halve() { return 2; }"), True),  # their files name it
        (OTHER, with_member("@Bean int more() { return 2; }"), True),
        (OTHER, with_member("default int more() { return 2; }"), True),
        (OTHER, with_member("abstract int more();"), True),
        (OTHER, with_member("Other(int by) { }"), True),
        (OTHER, with_member("Object readResolve() { return this; }"), True),
        (OTHER, with_member("int field; int more() { return 2; }"), True),
    ],
)
async def test_a_methods_declaration_affects_only_tests_that_can_feel_it(project, path, code, is_felt):
    now = (await project.snapshot()).with_texts({path: code})
    assert len(project.tests.affected(now)) == (2 if is_felt else 0)


async def test_any_test_may_feel_a_new_method_of_a_class_that_a_framework_reads(user, worker):
    user.table.disk[OTHER] = entity = f"@Entity {OTHER_CODE}"
    await user.open()
    project = user.live.project
    now = (await project.snapshot()).with_texts({OTHER: with_member("int getMore() { return 2; }", entity)})
    assert len(project.tests.affected(now)) == 2


async def test_of_very_many_tests_an_agent_gets_a_part_and_then_the_rest(user, worker):
    def suite(name):
        return (
            f"class {name} {{\n"
            + "".join(f"    @Test void t{n}() {{ add(); }}\n" for n in range(200))
            + "}\n"
        )

    user.table.disk[TEST] = suite("T")
    await user.open()
    project = user.live.project
    user.table.disk[TEST] = suite("T") + suite("U").replace("void t", "void u")
    user.table.disk[A] = CODE.replace("return 1", "return 5")
    worker.discover = unable_to_list
    snapshot = await project.snapshot()
    project.tests.board.seconds |= dict.fromkeys(project.tests.declared(snapshot), 0.1)
    first = (await run_tests(project, snapshot, None, print, promptly=True)).tested
    assert (len(first.ran), set(first.not_run.values())) == (200, {NotRun.OVER_BUDGET})
    second = (await run_tests(project, snapshot, None, print, promptly=True)).tested
    assert (len(second.ran), second.not_run) == (200, {})


async def unable_to_list(snapshot, layout, module):
    return Discovery(gap="only the text tells")


async def test_a_known_failure_is_explained_without_running_anything(user, project, worker):
    assert not await known_failures(project, await project.snapshot())
    project.tests.board.for_the_tool.add(halves := TestId("m", "T", "halves"))
    user.table.disk[A] = BUG.replace("return 2", "return 3")
    await run_tests(project, snapshot := await project.snapshot(), None, print)
    found = await known_failures(project, snapshot)
    assert (found.outcome, list(found.tested.not_run)) == (Outcome.FAILED, [halves])
    assert worker.ran == ["adds"] and not [step for step in user.table.log if step.startswith("build")]


@pytest.mark.parametrize("only", ["NoSuchTest", "T.addz", "T#addz"])
async def test_a_name_that_is_in_no_file_needs_no_build(user, project, only):
    found = await run_tests(project, await project.snapshot(), only, print)
    assert found.errors[0].message.startswith(f"No test matches {only}.")
    assert not [step for step in user.table.log if step.startswith("build")]


async def test_an_inherited_nested_test_belongs_to_each_heir_also_a_new_one(project):
    tests, board = project.tests, project.tests.board
    base = "abstract class Base {\n    @Nested class View { @Test void shows() { } }\n}\n"
    one = (await project.snapshot()).with_texts({BASE: base, HEIR: "class HeirTest extends Base { }"})
    declared = tests.declared(one)
    heirs = {test: each.heirs for test, each in declared.items()}
    assert named_by("HeirTest", declared, heirs) == [INHERITED]

    ran = Ran(INHERITED, TestStatus.PASSED, lines={BASE: {1}}, set_up_seconds=0)
    board.take_run(ran, one, declared[INHERITED], RunMemory())
    assert INHERITED not in tests.affected(one)
    second = {HEIR.replace("Heir", "Second"): "class SecondTest extends Base { @Test void own() { } }"}
    assert INHERITED in tests.affected(one.with_texts(second))


async def test_a_repair_starts_from_the_workers_failure_without_building_the_broken_code(user, project):
    user.table.disk[A] = BUG
    await run_tests(project, await project.snapshot(), None, print)
    events = []
    await project.repair(RepairRequest(is_accepted=lambda: False), events.append)
    assert not next(event for event in events if isinstance(event, Baseline)).is_built
