from dataclasses import replace

import pytest

from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.verdict.policy import Policy
from tests.support.reports import LAYOUT

SNAPSHOT = Snapshot(
    {
        "src/main/java/A.java": File.of(b"class A {}"),
        "src/test/java/Old.java": File.of(b"class Old {}"),
        "pom.xml": File.of(b"<project/>"),
        "src/main/java/L.java": replace(File.of(b"x"), linked=True),
    },
    linked_folders=frozenset({"src/main/java/linked"}),
)


def violations(texts, moves=None, **limits):
    return Policy(**limits).violations(Patch.from_texts(SNAPSHOT, texts, moves), SNAPSHOT, LAYOUT)


def test_main_sources_may_change_or_be_new():
    assert violations({"src/main/java/A.java": "class A { }", "src/main/java/p/é.java": "class é {}"}) == []


def test_tests_may_change_only_when_allowed():
    texts = {"src/test/java/T.java": "class T {}"}
    assert violations(texts) == ["src/test/java/T.java: tests may change only with `allow_test_changes=True`"]
    assert violations(texts, allow_test_changes=True) == []


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("pom.xml", "x", "only .java files"),
        ("src/main/java/run.sh", "x", "only .java files"),
        ("src/main/javax/A.java", "x", "only .java files"),
        (".github/workflows/ci.yml", "x", "CI metadata"),
        ("src/main/java/.git/A.java", "x", "CI metadata"),
        ("/etc/A.java", "x", "absolute"),
        ("C:/A.java", "x", "absolute"),
        ("src/main/java/../../../A.java", "x", "leave the project"),
        ("src/main/java/..\\A.java", "x", "refused"),
        ("src/main/java/a:b.java", "x", "not valid on every system"),
        ("src/main/java/Nul.java", "x", "device name"),
        ("src/main/java/com1/A.java", "x", "device name"),
        ("src/main/java/a.java", "x", "exists already"),
        ("src/Main/java/B.java", "x", "exists already"),
        ("src/main/java/A.java/B.java", "x", "exists already"),
        ("src/main/java/L.java", None, "symbolic link"),
        ("pom.xml", None, "only .java files"),
        ("src/main/java/L.java", "y", "symbolic link"),
        ("src/main/java/linked/New.java", "x", "symbolic link"),
        ("src/main/java/A.java", "class A {\0}", "binary"),
        ("src/main/java/A.java", "class A {/*\u202e*/}", "invisible"),
        ("src/main/java/A.java", "\n", "deleting"),
    ],
)
def test_refusals(path, text, reason):
    assert reason in " ".join(violations({path: text}))


def test_every_violation_is_listed():
    texts = {"pom.xml": "1\n2\n", "src/main/java/B.java": "class B {}\n"}
    assert len(violations(texts, max_files=1, max_lines=2, max_bytes=5)) == 4


@pytest.mark.parametrize(
    ("texts", "moves", "is_of_tests"),
    [
        ({"src/main/java/A.java": None}, {}, False),
        ({}, {"src/main/java/A.java": "src/main/java/p/B.java"}, False),
        ({}, {"src/main/java/A.java": "src/main/java/a.java"}, False),
        ({"src/test/java/Old.java": None}, {}, True),
        ({}, {"src/test/java/Old.java": "src/main/java/Old.java"}, True),
        ({}, {"src/main/java/A.java": "src/test/java/A.java"}, True),
    ],
)
def test_sources_may_be_deleted_and_moved_and_tests_only_when_allowed(texts, moves, is_of_tests):
    assert ["tests may change only" in found for found in violations(texts, moves)] == [True] * is_of_tests
    assert violations(texts, moves, allow_test_changes=True) == []


def test_both_ends_of_a_move_are_checked():
    assert "only .java files" in violations({}, {"pom.xml": "src/main/java/Pom.java"})[0]
    assert "only .java files" in violations({}, {"src/main/java/A.java": "A.java"})[0]


def test_two_new_files_may_not_differ_in_case_alone():
    assert "exists already" in violations({"src/main/java/B.java": "x", "src/main/java/b.java": "x"})[0]


def test_a_move_counts_as_one_file_with_the_lines_that_it_changes():
    moves = {"src/main/java/A.java": "src/main/java/B.java"}
    assert violations({}, moves, max_files=1, max_lines=1, max_bytes=1) == []


def test_a_limit_that_was_set_is_never_widened_even_if_it_is_the_usual_one():
    patch = Patch.from_texts(SNAPSHOT, {f"src/main/java/N{n}.java": "x" for n in range(51)})
    assert Policy().excess(patch)
    assert not Policy().widened().excess(patch)
    assert Policy(max_files=50).widened().excess(patch)
