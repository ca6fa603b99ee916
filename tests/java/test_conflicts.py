"""Merge conflicts: whatever drops a side is a guess."""

import pytest

from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from tests.java.support import task_for

pytestmark = pytest.mark.asyncio(loop_scope="session")


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n"


def text_of(candidate):
    return candidate.patch.changes[0].after


async def resolutions(compiler, text):
    task = await task_for(compiler, {"main/A.java": text})
    return [candidate async for candidate in RuleProposer(compiler).propose(task)]


@pytest.mark.parametrize(
    ("around", "ours", "theirs"),
    [
        ("class A {\n%s}\n", 'String gap = " ";\n', 'String gap = "  ";\n'),
        ("class A {\n%s}\n", "static final int MOST = 2;\n", "static final int MOST = 3;\n"),
        ("class A {\nint f(int a) {\n%s}\n}\n", "return a;\n", "return Math.abs(a) + 1;\n"),
        ("class A {\nint f(int a) {\n%sreturn a;\n}\n}\n", "a = a + 1;\n", "a = a + 2;\n"),
        ("class A {\nint f(int a) {\n%sreturn a;\n}\n}\n", "", "a++;\n"),
        ("class A {\nint f(int a) {\n%sreturn b;\n}\n}\n", "int b = a;\n", "final int b=Math.abs(a);\n"),
    ],
)
async def test_a_version_of_one_thing_is_only_ever_a_guess(compiler, around, ours, theirs):
    candidates = await resolutions(compiler, around % conflict(ours, theirs))
    assert list(map(text_of, candidates[:2])) == [around % ours, around % theirs]
    assert all(candidate.confidence.is_guess for candidate in candidates)
    assert (
        candidates[0].confidence.doubt
        == f"it drops the other side of the conflict, `{' '.join(theirs.split())}`"
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "kept"),
    [
        ("int width;\n", "String title = null;\n", "int width;\nString title = null;\n"),
        ("int a;\n", "  int a;\n", "int a;\n"),
    ],
)
async def test_where_nothing_is_lost_there_is_no_rival(compiler, ours, theirs, kept):
    first, *_ = await resolutions(compiler, f"class A {{\n{conflict(ours, theirs)}}}\n")
    assert (text_of(first), first.rivals) == (f"class A {{\n{kept}}}\n", ())


async def test_statements_of_both_sides_have_each_side_as_a_rival_with_all_the_other_steps(compiler):
    around = "class A {\nint f(int a) {\n%sreturn a;\n}\n%s s;\n}\n"
    ours, theirs = "a += 1;\n", "System.gc();\n"
    first, *_ = await resolutions(compiler, around % (conflict(ours, theirs), "Strng"))
    assert text_of(first) == around % (ours + theirs, "String")
    assert set(map(text_of, first.rivals)) == {around % (ours, "String"), around % (theirs, "String")}


async def test_a_side_is_not_dropped_just_because_it_does_not_compile(compiler):
    sides = conflict("int f() { return size(); }\n", "int f() { return oldSize() + 1; }\n")
    candidates = await resolutions(compiler, f"class A {{\nint size() {{ return 1; }}\n{sides}}}\n")
    assert candidates and all(
        one.confidence.doubt or one.confidence.is_skeleton or "+ 1" in text_of(one) for one in candidates
    )
