import asyncio
from dataclasses import replace

import pytest

from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from tests.java.support import TWO_MODULES, task_for

pytestmark = pytest.mark.asyncio(loop_scope="session")

DOOR = "public class Door { public boolean isAjar() { return true; } }"
CALLER = "class {} {{ boolean f(Door d) {{ return d.isOpen(); }} }}"


async def proposals(compiler, task):
    """The changed texts of each candidate that is no skeleton."""
    candidates = RuleProposer(compiler).propose(task)
    return [
        {c.path: c.after for c in one.patch.changes}
        async for one in candidates
        if not one.confidence.is_skeleton
    ]


async def test_errors_that_hide_each_other_are_mended_together(compiler):
    files = {
        "main/A.java": "class A {\n  int f(String s) {\n    int n = 1\n    return n + s.length;\n  }\n}",
        "main/B.java": "class B { int f(int[] all) { int sum; for (int n : all) sum += n; return sum; } }",
    }
    assert (await proposals(compiler, await task_for(compiler, files)))[0] == {
        "main/A.java": files["main/A.java"].replace("= 1", "= 1;").replace("length", "length()"),
        "main/B.java": files["main/B.java"].replace("int sum;", "int sum = 0;"),
    }


async def test_a_click_while_its_repair_is_prepared_gets_the_same_candidates(compiler):
    task, rules = await task_for(compiler, {"main/A.java": "class A { Strng s; }"}), RuleProposer(compiler)

    async def ask():
        return [candidate async for candidate in rules.propose(task)]

    prepared, clicked = await asyncio.gather(ask(), ask())
    assert prepared and prepared == clicked == await ask()


async def test_errors_that_the_user_did_not_ask_about_stay(compiler):
    files = {"main/A.java": "class A { Strng s; }", "main/B.java": "class B { Objet o; }"}
    task = await task_for(compiler, files)
    task = replace(task, leave=tuple(task.report.errors[1:]))
    assert (await proposals(compiler, task))[0] == {"main/A.java": "class A { String s; }"}


async def test_a_click_on_a_symptom_mends_the_cause_within_it(compiler):
    text = "import java.lang.annotation.Retention;\n@Retention(RetentionPolicy.RUNTIME) @interface A {}"
    task = await task_for(compiler, {"main/A.java": text})
    symptom = next(error for error in task.report.errors if "enum constant" in error.message)
    task = replace(task, target=symptom, leave=tuple(e for e in task.report.errors if e != symptom))
    assert (
        "import java.lang.annotation.RetentionPolicy;" in (await proposals(compiler, task))[0]["main/A.java"]
    )


@pytest.mark.parametrize(("name", "is_mended"), [("toStrng", True), ("toStringOf", False)])
async def test_a_typo_in_an_override_is_taken_back_but_a_new_name_is_not(compiler, name, is_mended):
    before = {"main/A.java": 'class A {\n  @Override\n  public String toString() { return ""; }\n}'}
    files = {"main/A.java": before["main/A.java"].replace("toString", name)}
    task = await task_for(compiler, files, previous=Snapshot.of(before))
    assert (before in await proposals(compiler, task)) == is_mended


RATES = """class A {{
  // The rate of events, and the rate's unit.
  private final int {} = 1;
  int twice(int {}) {{ return rateUnit + rateUnit + rateLimit; }}
}}"""


@pytest.mark.parametrize(
    ("names", "after"),
    [
        (("raneUnit", "rateLimit"), "rateUnit + rateUnit + rateLimit"),
        (("rateUnit", "ratteLimit"), "rateUnit + rateUnit + rateLimit"),
        (("ratesUnit", "rateLimit"), "ratesUnit + ratesUnit + rateLimit"),
        (("paceUnit", "rateLimit"), "paceUnit + paceUnit + rateLimit"),
    ],
)
async def test_a_typo_in_a_declaration_is_mended_and_a_new_name_is_followed(compiler, names, after):
    previous = Snapshot.of({"main/A.java": RATES.format("rateUnit", "rateLimit")})
    task = await task_for(compiler, {"main/A.java": RATES.format(*names)}, previous=previous)
    assert after in (await proposals(compiler, task))[0]["main/A.java"]


async def test_what_no_rule_can_mend_stays_without_blocking_the_target(compiler):
    files = {"main/A.java": "class A { Strng s; }", "main/B.java": "class B { Gadget g; }"}
    assert (await proposals(compiler, await task_for(compiler, files)))[0] == {
        "main/A.java": "class A { String s; }"
    }


async def test_a_refactoring_is_carried_to_callers_in_other_modules_even_if_left(compiler):
    files = {
        "core/main/Door.java": "public class Door { public void open(int angle, String key) {} }",
        "core/main/Hall.java": 'class Hall { void f(Door d) { d.open("a", 1); } }',
        "app/main/Porch.java": 'class Porch { void f(Door d) { d.open("b", 2); } }',
    }
    task = await task_for(compiler, files, TWO_MODULES)
    first, *_ = await proposals(compiler, replace(task, leave=tuple(task.report.errors[1:])))
    assert 'open(1, "a")' in first["core/main/Hall.java"] and 'open(2, "b")' in first["app/main/Porch.java"]


async def test_a_repair_that_needs_the_tests_comes_last_unless_allowed(compiler):
    files = {
        "main/Door.java": DOOR,
        "main/Hall.java": CALLER.format("Hall"),
        "test/T.java": CALLER.format("T"),
    }
    task = await task_for(compiler, files)
    assert [set(texts) for texts in await proposals(compiler, task)] == [
        {"main/Hall.java"},
        {"main/Hall.java", "test/T.java"},
    ]
    first, *_ = await proposals(compiler, replace(task, allow_test_changes=True))
    assert set(first) == {"main/Hall.java", "test/T.java"}


@pytest.mark.parametrize(
    "call",
    ['assertSame("1", size);', "assertSame(1, size, size);", "assertNotSame(1, size);", "assertSame(size);"],
)
async def test_what_a_test_expects_is_never_changed(compiler, call):
    files = {"test/T.java": f"class T {{ void assertSame(int a, int b) {{}} void f(int size) {{ {call} }} }}"}
    assert await proposals(compiler, await task_for(compiler, files, allow_test_changes=True)) == []


async def test_each_choice_that_only_tests_can_make_is_offered(compiler):
    code = "class A { enum E { X, Y, Z } int f(E e) { return switch (e) { case X -> 1; case Y -> 2; }; } }"
    task = await task_for(compiler, {"main/A.java": code, "test/T.java": "class T { A.E e = A.E.Z; }"})
    *candidates, skeleton = [candidate async for candidate in RuleProposer(compiler).propose(task)]
    assert skeleton.confidence.is_skeleton
    assert [candidate.summary for candidate in candidates] == ["Treat `Z` like `Y`.", "Treat `Z` like `X`."]
    assert all(candidate.notes for candidate in candidates)
    assert [[rival.patch for rival in one.rivals] for one in candidates] == [
        [c.patch] for c in candidates[::-1]
    ]


async def test_a_skeleton_comes_also_with_the_tests_that_need_one(compiler):
    files = {
        "main/Job.java": "interface Job { void stop(); }",
        "main/A.java": "class A implements Job {}",
        "test/T.java": "class T implements Job {}",
    }
    candidates = [one async for one in RuleProposer(compiler).propose(await task_for(compiler, files))]
    assert [one.patch.paths for one in candidates if one.confidence.is_skeleton] == [
        ("main/A.java", "test/T.java"),
        ("main/A.java",),
    ]


@pytest.mark.parametrize(("name", "skeletons"), [("twiec", 0), ("halve", 1)])
async def test_a_typo_in_a_test_gets_no_skeleton(compiler, name, skeletons):
    main = "class A { static int twice(int a) { return a * 2; } }"
    task = await task_for(
        compiler, {"main/A.java": main, "test/T.java": f"class T {{ int n = A.{name}(2); }}"}
    )
    assert (
        sum([one.confidence.is_skeleton async for one in RuleProposer(compiler).propose(task)]) == skeletons
    )


async def test_tabs_and_line_endings_are_kept(compiler):
    good = "package p;\r\n\r\nimport java.util.List;\r\n\r\nclass A {\r\n"
    good += "\tvoid f(List<String> all) {\r\n\t\t// 😀\r\n\t\tf(all);\r\n\t}\r\n\r\n\tint n;\r\n}\r\n"
    broken = good.replace("import java.util.List;\r\n\r\n", "").replace("\t}\r\n", "")
    assert (await proposals(compiler, await task_for(compiler, {"main/p/A.java": broken})))[0] == {
        "main/p/A.java": good
    }


async def test_other_categories_get_nothing(compiler):
    task = await task_for(compiler, {"main/A.java": "class A { Strng s; }"})
    assert await proposals(compiler, replace(task, target=Problem(Category.TEST, "failed"))) == []


async def test_mend_completes_a_patch_with_small_slips_only(compiler):
    task = await task_for(compiler, {"main/A.java": "class A { Object o = make(); }"})

    async def mended(text):
        patch = await RuleProposer(compiler).mend(
            task, Patch.from_texts(task.snapshot, {"main/A.java": text})
        )
        return patch.apply(task.snapshot).text("main/A.java")

    whole = "import java.util.Random;\n\nclass A { Object o = new Random(); }"
    assert await mended("class A { Object o = new Random() }") == whole
    assert await mended("class A { Object o = new Gadget(); }") == "class A { Object o = new Gadget(); }"
    either = "class A { int f(int price, int prize) { return prie; } }"
    assert await mended(either) == either


async def test_a_slip_on_the_line_of_the_mended_error_is_mended_too(compiler):
    broken = "class A {\n  Object f(String[] all) { return List.of(all); }\n}\n"
    task = await task_for(compiler, {"main/A.java": broken})
    reply = Patch.from_texts(task.snapshot, {"main/A.java": broken.replace("List.of", "Arrays.asList")})
    mended = await RuleProposer(compiler).mend(task, reply)
    assert mended.changes[0].after.startswith("import java.util.Arrays;")
