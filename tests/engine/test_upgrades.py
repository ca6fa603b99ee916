"""Which two states of the libraries are compared, and where the result shows."""

import subprocess
from dataclasses import replace

import pytest

from compileloop_lsp.core.layout import Dependency
from tests.support.maven import write
from tests.support.reports import LAYOUT
from tests.support.table import A, B

POM, CAUSE = "pom.xml", "The upgrade from 1 removed it."


def commit(user):
    write(user.root, user.table.disk)
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "work"]):
        subprocess.run(["git", *identity, *arguments], cwd=user.root, check=True, capture_output=True)


@pytest.fixture
def table(user):
    """Version 1 of a library had the name `typo`."""

    async def libraries_of(snapshot):
        user.table.log.append(f"libraries {snapshot.text(POM)}")
        library = Dependency("g", "lib", snapshot.text(POM), "compile", "")
        return replace(LAYOUT, modules=(replace(LAYOUT.modules[0], dependencies=(library,)),))

    async def upgrade_behind(change, report):
        return lambda error, snapshot: CAUSE * any(d.before == "1" for d in change.dependencies)

    vars(user.table).update(library_files=(POM,), libraries_of=libraries_of, upgrade_behind=upgrade_behind)
    user.table.disk |= {A: "typo\n", POM: "1"}
    commit(user)
    return user.table


@pytest.fixture
def tasks(table):
    """Those given to a proposer that has no candidate."""
    tasks = []

    async def propose(task):
        tasks.append(task)
        return
        yield

    table.propose = propose
    return tasks


async def test_the_problem_names_the_upgrade_since_head_also_while_the_user_types(user, table):
    table.disk[POM] = "2"
    await user.open()
    assert user.problems == [(A, f"typo\n{CAUSE}")]

    await user.type(B, "b, and more\n")
    assert user.problems == [(A, f"typo\n{CAUSE}")]
    await user.save(B, "b, and more\n")
    assert table.log.count("libraries 1") == 1


async def test_head_itself_may_be_the_upgrade(user, table):
    table.disk[POM] = "2"
    commit(user)
    await user.open()
    assert user.problems == [(A, f"typo\n{CAUSE}")]


async def test_with_the_same_build_files_the_build_tool_is_not_asked(user, table):
    await user.open()
    assert user.problems == [(A, "typo")]
    assert "libraries 1" not in table.log


async def test_proposers_get_the_old_libraries_and_without_a_repair_the_user_gets_the_cause(
    user, table, tasks
):
    table.disk[POM] = "2"
    await user.open()
    await user.click()
    assert (tasks[-1].target.upgrade, tasks[-1].change.dependencies[0].before) == (CAUSE, "1")
    assert any(CAUSE in str(message) for message in user.messages)


async def test_an_edit_of_the_build_is_part_of_the_change_also_if_it_explains_no_error(user, table, tasks):
    table.disk[POM] = "2"
    commit(user)
    table.disk[POM] = "3"
    await user.open()
    await user.click()
    assert (tasks[-1].target.upgrade, tasks[-1].change.before.text(POM)) == ("", "2")
