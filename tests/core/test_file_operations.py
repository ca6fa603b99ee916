"""Patches that create, move and delete files."""

import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compileloop_lsp.core.compare import compare
from compileloop_lsp.core.diff import git_diff, readable_diff
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.outside_patch import apply_patch
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.text import Span
from tests.support.reports import LAYOUT

SNAPSHOT = Snapshot(
    {
        "run.py": replace(File.of(b"one\r\ntwo\r\n"), executable=True),
        "old é/latin.py": File.of(b"caf\xe9\nno end"),
        "empty.py": File.of(b""),
        "plain.py": File.of(b"plain\n"),
    }
)
PATCHES = {
    "delete": ({"run.py": None}, {}),
    "delete an empty file": ({"empty.py": None}, {}),
    "create an empty file": ({"new dir/__init__.py": ""}, {}),
    "move": ({}, {"run.py": "bin/run it.py", "empty.py": "void.py"}),
    "move and edit": ({"new.py": "café!\nno end"}, {"old é/latin.py": "new.py"}),
    "all at once": ({"a.py": "a\n", "plain.py": "b\n", "old é/latin.py": None}, {"run.py": "go.py"}),
}


def contents(snapshot):
    return {path: (file.read(), file.executable) for path, file in snapshot.files.items()}


def test_a_moved_file_keeps_its_encoding_and_its_mode():
    patch = Patch.from_texts(SNAPSHOT, {"b.py": "café!"}, {"run.py": "a.py", "old é/latin.py": "b.py"})
    after = contents(patch.apply(SNAPSHOT))
    assert after.keys() == {"a.py", "b.py", "empty.py", "plain.py"}
    assert (after["a.py"], after["b.py"]) == ((b"one\r\ntwo\r\n", True), (b"caf\xe9!", False))


def test_deleting_a_file_is_not_emptying_it():
    deleted, emptied = (Patch.from_texts(SNAPSHOT, {"plain.py": text}) for text in (None, ""))
    assert deleted.id != emptied.id
    assert Patch.between(SNAPSHOT, deleted.apply(SNAPSHOT)) == deleted


@pytest.mark.parametrize("meanwhile", [{"run.py": "edited"}, {"run.py": None}, {"go.py": "appeared"}])
def test_a_move_is_refused_if_either_end_has_changed(meanwhile):
    patch = Patch.from_texts(SNAPSHOT, {}, {"run.py": "go.py"})
    with pytest.raises(PatchError, match="changed since"):
        patch.apply(Patch.from_texts(SNAPSHOT, meanwhile).apply(SNAPSHOT))


@pytest.mark.parametrize("moves", [{"no.py": "a"}, {"run.py": "plain.py"}, {"run.py": "a", "plain.py": "a"}])
def test_a_move_needs_a_file_and_a_free_name(moves):
    with pytest.raises(PatchError, match="cannot be moved"):
        Patch.from_texts(SNAPSHOT, {}, moves)


def test_two_moves_and_an_edit_are_one_move():
    patch = Patch()
    for texts, moves in [({}, {"run.py": "a.py"}), ({}, {"a.py": "b.py"}), ({"b.py": "one\r\n"}, {})]:
        patch = patch.then(Patch.from_texts(patch.apply(SNAPSHOT), texts, moves))
    assert patch == Patch.from_texts(SNAPSHOT, {"b.py": "one\r\n"}, {"run.py": "b.py"})
    assert readable_diff(patch).startswith("diff --git a/run.py b/b.py\nrename from run.py\nrename to b.py\n")


names = st.sampled_from("abcd")


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.tuples(names, names, st.sampled_from([None, "", "x", "y"])), max_size=6))
def test_steps_add_up_to_one_patch_with_the_same_result(steps):
    now = base = Snapshot.of({"a": "x", "b": ""})
    whole = Patch()
    for old, new, text in steps:
        can_move = old in now.files and new not in now.files
        step = Patch.from_texts(now, {}, {old: new}) if can_move else Patch.from_texts(now, {old: text})
        now, whole = step.apply(now), whole.then(step)
    assert whole.apply(base).id == now.id
    assert bool(whole) == (base.id != now.id)


@pytest.mark.parametrize("prefix", ["", "sub dir/"])
@pytest.mark.parametrize("name", PATCHES)
def test_git_and_verify_make_of_the_diff_what_was_built(tmp_path, name, prefix):
    snapshot, root = replace(SNAPSHOT, prefix=prefix), tmp_path / prefix
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    for path, file in snapshot.files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(file.read())
        (root / path).chmod(0o755 if file.executable else 0o644)
    patch = Patch.from_texts(snapshot, *PATCHES[name])
    diff, wanted = git_diff(patch, snapshot), contents(patch.apply(snapshot))

    git_apply = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"]
    subprocess.run(git_apply, input=diff, cwd=root, check=True)

    found = {f.relative_to(root).as_posix(): f for f in root.rglob("*.py")}
    assert {path: file.read_bytes() for path, file in found.items()} == {p: c[0] for p, c in wanted.items()}
    if sys.platform != "win32":
        assert all(bool(file.stat().st_mode & 0o100) == wanted[path][1] for path, file in found.items())
    assert contents(apply_patch(snapshot, diff, prefix)[0]) == wanted


def test_an_error_that_moves_with_its_file_is_still_the_same_error():
    before = Snapshot.of({"A.java": "class A { oops }"})
    patch = Patch.from_texts(before, {"p/A.java": "package p;\nclass A { oops }"}, {"A.java": "p/A.java"})
    error = Problem(category=Category.COMPILE, message="oops", path="A.java", span=Span(10, 14))
    moved = replace(error, path="p/A.java", span=Span(21, 25))
    assert compare([error], [moved], patch, LAYOUT).kept == {error: moved}
