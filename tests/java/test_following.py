"""In changes.txt, «before¦after» is the user's change, and ⟦before¦after⟧ the repair. With none, there is no offer."""

import re
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import pytest

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from tests.java.support import LAYOUT, module, task_for

pytestmark = pytest.mark.asyncio(loop_scope="session")

_SECTIONS = re.split(r"^## ", Path(__file__).with_name("changes.txt").read_text(encoding="utf-8"), flags=re.M)
CHANGES = dict(section.split("\n", 1) for section in _SECTIONS[1:])


def files_of(code, *, changed, repaired):
    for marks, later in (("«(.*?)¦(.*?)»", changed), ("⟦(.*?)¦(.*?)⟧", repaired)):
        code = re.sub(marks, r"\2" if later else r"\1", code, flags=re.DOTALL)
    first, *rest = re.split(r"^// file: (.+)\n", code, flags=re.MULTILINE)
    return {"main/Changed.java": first, **dict(zip(rest[::2], rest[1::2], strict=True))}


async def task_of(compiler, code, layout=LAYOUT, **options):
    before = Snapshot.of(files_of(code, changed=False, repaired=False))
    return await task_for(
        compiler, files_of(code, changed=True, repaired=False), layout, previous=before, **options
    )


async def first_offer(compiler, task):
    async with aclosing(RuleProposer(compiler).propose(task)) as candidates:
        async for candidate in candidates:
            if not candidate.confidence.doubt:
                return candidate
    return None


def texts_after(task, candidate):
    fixed = candidate.patch.apply(task.snapshot) if candidate else task.snapshot
    return {path: fixed.text(path) for path in fixed.files}


@pytest.mark.parametrize("name", CHANGES)
async def test_the_first_offer_is_the_example(compiler, name, caplog):
    code = CHANGES[name]
    task = await task_of(compiler, code, allow_test_changes=True)
    offer = await first_offer(compiler, task)

    assert texts_after(task, offer) == files_of(code, changed=True, repaired=True)
    assert bool(offer and offer.confidence.is_skeleton) == ("Not implemented" in code)
    assert not caplog.records


async def test_500_callers_follow_in_one_step_after_a_click_on_one(compiler):
    calls = "        sum += door.⟦width¦breadth⟧();\n" * 20
    callers = (
        f"// file: main/C{n}.java\nclass C{n} {{\n    void f(Door door, int sum) {{\n{calls}    }}\n}}\n"
        for n in range(25)
    )
    code = "class Door { int «width¦breadth»() { return 1; } }\n" + "".join(callers)
    task = await task_of(compiler, code)
    offer = await first_offer(compiler, replace(task, leave=tuple(task.report.errors[1:])))

    assert offer.summary == "Follow the renaming of `width` to `breadth` in 500 places."
    assert texts_after(task, offer) == files_of(code, changed=True, repaired=True)


async def test_tests_follow_in_a_second_candidate_while_they_are_banned(compiler):
    task = await task_of(compiler, CHANGES["a result that became an Optional"])
    paths = [candidate.patch.paths async for candidate in RuleProposer(compiler).propose(task)]
    assert paths == [("main/Rack.java",), ("main/Rack.java", "test/T.java")]


async def test_tests_that_alone_are_broken_are_proposed_though_they_are_banned(compiler):
    code = "class A { int «width¦size»; }\n// file: test/T.java\nclass T { int n = new A().width; }"
    offer = await first_offer(compiler, await task_of(compiler, code))
    assert offer.patch.paths == ("test/T.java",)


async def test_line_endings_are_kept_when_git_has_others(compiler):
    code = CHANGES["a new parameter that nothing suggests"]
    task = await task_of(compiler, code.replace("\n", "\r\n").replace(".java\r", ".java"))
    task = replace(task, previous=Snapshot.of(files_of(code, changed=False, repaired=False)))
    expected = files_of(code, changed=True, repaired=True)["main/Hall.java"].replace("\n", "\r\n")
    assert texts_after(task, await first_offer(compiler, task))["main/Hall.java"] == expected


async def test_no_api_is_newer_than_the_target(compiler):
    code = """import java.util.*;
class Shelf {
    «String¦Optional<String>» find() { return «null¦Optional.empty()»; }
    void keep(«String¦List<String>» names) {}
}
// file: main/Hall.java
⟦¦import java.util.Collections;

⟧class Hall {
    boolean f(Shelf s) { return ⟦s.find() == null¦!s.find().isPresent()⟧ || s.find()⟦¦.get()⟧.isEmpty(); }
    void g(Shelf s) { s.keep(⟦"a"¦Collections.singletonList("a")⟧); }
}
"""
    task = await task_of(compiler, code, Layout((module(options=("-source", "1.8", "-target", "1.8")),)))
    assert texts_after(task, await first_offer(compiler, task)) == files_of(code, changed=True, repaired=True)


async def test_our_own_first_fix_is_not_taken_for_a_change_of_the_users(compiler):
    code = "class A {\n    int n = 0\n    char f() {\n        return '0' + n;\n    }\n}\n"
    task = await task_for(compiler, {"main/A.java": code})
    fixed = code.replace("= 0", "= 0;").replace("'0' + n", "(char) ('0' + n)")
    assert texts_after(task, await first_offer(compiler, task)) == {"main/A.java": fixed}


async def test_without_history_the_overrides_show_that_an_interfaces_method_was_renamed(compiler):
    code = CHANGES["an interface's method that was renamed and moved down"]
    task = replace(await task_of(compiler, code), previous=None)
    offer = await first_offer(compiler, task)
    assert texts_after(task, offer) == files_of(code, changed=True, repaired=True)
    assert not offer.rivals
