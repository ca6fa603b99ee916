"""Undo gives back the text from before the patch, with the user's later edits."""

import random

import pytest

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.outcome import Solution
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.undo import way_back


def edited(lines, number, how):
    own = {"change": [lines[number] + " changed"], "insert": [f"new {number}", lines[number]], "delete": []}
    return [*lines[:number], *own[how], *lines[number + 1 :]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_of_another_line_stays(newline):
    chance, lines = random.Random(1), [f"line {number}" for number in range(12)]

    def project(lines):
        return Snapshot.of({"A.java": newline.join([*lines, ""])})

    for _ in range(200):
        first = chance.randrange(9)
        edits = [(number, chance.choice(["change", "insert", "delete"])) for number in (first, first + 2)]
        ours, theirs = chance.sample(edits, 2)
        patch = Patch.between(project(lines), project(edited(lines, *ours)))
        now = project(edited(edited(lines, *edits[1]), *edits[0]))
        back = way_back(Solution(project(lines), patch), now)
        assert back.apply(now).id == project(edited(lines, *theirs)).id


def test_files_come_back_go_and_move_back_unless_they_were_edited():
    base = Snapshot.of({"Gone.java": "gone\n", "Old.java": "class Old\n"})
    texts = {"Gone.java": None, "Made.java": "made\n", "New.java": "class New\n"}
    accepted = Solution(base, Patch.from_texts(base, texts, {"Old.java": "New.java"}))
    now = accepted.patch.apply(base)
    assert way_back(accepted, now).apply(now).id == base.id
    for path in texts:
        with pytest.raises(PatchError, match=path):
            way_back(accepted, now.with_texts({path: "mine\n"}))
