"""What a stored result looks like in each format. Text from a build stays text."""

import json
import re
from datetime import UTC, datetime

import pytest

from compileloop_lsp.cli import show
from compileloop_lsp.cli.options import Format
from compileloop_lsp.cli.progress import live_progress
from compileloop_lsp.core.outcome import Note, Repair, RepairStatus
from compileloop_lsp.core.weakening import Way, Weakening
from compileloop_lsp.runs.markdown import markdown
from compileloop_lsp.runs.recorder import RepairRecorder
from compileloop_lsp.runs.records import RepairResult

HOSTILE = (
    "no\n::error file=a::b\n \u00a0::add-mask::x\r::stop-commands::y ##[error]z ##vso[task.complete] "
    "##teamcity[buildProblem] \x1b]0;title\x07\x1b[2J [bold]rich[/] \\[a[b]\\](http://x) <img src=x> ```"
)
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n ::warning::in context\n-a\n+b\n"


def repair(root, **fields):
    return RepairResult(project=str(root), started=datetime.now(UTC), **fields)


@pytest.fixture
def hostile(tmp_path):
    problem = {"category": "test", "severity": "error", "message": HOSTILE, "file": "::a", "test": HOSTILE}
    weakened = {"kind": "deleted", "how": HOSTILE}
    return repair(
        tmp_path, message=HOSTILE, notes=[HOSTILE], problems=[problem], weakened=[weakened], diff=DIFF
    )


def assert_inert(output):
    assert not re.search(r"(?m)^\s*::|##\w*\[|[\x1b\x07\r]", output), output


@pytest.mark.parametrize("form", [Format.TEXT, Format.JSON, Format.SARIF])
def test_no_text_of_a_build_becomes_a_command(hostile, form, capsys):
    show.result(hostile, form)
    output = capsys.readouterr().out
    assert_inert(output)
    assert "error file=a::b" in output
    if form is Format.JSON:
        assert json.loads(output)["message"] == HOSTILE
    if form is Format.TEXT:
        assert "[bold]rich[/]" in output


def test_nor_in_progress_and_errors(capsys):
    with live_progress() as listen:
        listen(Note(HOSTILE, urgent=True))
    show.error(HOSTILE)
    output = capsys.readouterr().err
    assert_inert(output)
    assert output.count("error file=a::b") == 2


def test_nor_a_link_or_markup(hostile, capsys):
    show.result(hostile, Format.SARIF)
    message = json.loads(capsys.readouterr().out)["runs"][0]["results"][0]["message"]["text"]
    outside_fences = re.sub(r"(?ms)^(`{3,})\w+$.*?^\1$", "", markdown(hostile))
    for text, markup in ((message, r"[\[\]]"), (outside_fences, r"[\[\]<`\x1b]")):
        assert "http://x" in text
        assert not re.search(markup, re.sub(r"\\.", "", text))


@pytest.mark.parametrize("form", [Format.TEXT, Format.JSON, Format.SARIF, Format.GITHUB])
def test_a_repair_names_the_weakenings_that_it_turned_down(tmp_path, form, capsys):
    found = Weakening(Way.ASSERTION, "test_total", "test_a.py", 3, "an assertion was removed")
    result = RepairRecorder(tmp_path).finish(Repair(RepairStatus.NOT_FIXED, "Not fixed.", weakened=(found,)))
    show.result(result, form)
    assert "an assertion was removed" in capsys.readouterr().out
    assert "an assertion was removed" in markdown(result)


def test_a_guess_that_was_taken_is_nowhere_called_verified(tmp_path, capsys):
    status, message = RepairStatus.VERIFIED_CANDIDATE, "This is a guess, because of a doubt."
    guess = repair(
        tmp_path, status=status, message=message, confidence="low", diff=DIFF, patch_file="fix.patch"
    )
    for form in (Format.TEXT, Format.SARIF, Format.GITHUB):
        show.result(guess, form)
    show.runs([guess])
    output = capsys.readouterr().out + markdown(guess)
    assert "verified" not in output.replace(str(tmp_path), "").lower()
    assert "::warning title=CompileLoop repair::This is a guess" in output
