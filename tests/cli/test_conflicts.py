"""A merge conflict, from the command line."""

import pytest

from tests.cli.test_commands import run_json
from tests.support.maven import CALC, project

pytestmark = pytest.mark.slow


def with_conflict(folder, ours, theirs):
    line = "        return {};\n".format
    sides = f"<<<<<<< HEAD\n{line(ours)}=======\n{line(theirs)}>>>>>>> other\n"
    return project(folder, main=CALC.replace(line("a * 2"), sides))


def test_even_the_side_that_alone_passes_the_tests_is_a_guess(tmp_path):
    status, repair = run_json("repair", with_conflict(tmp_path, "a * 3", "a * 2"))
    assert (status, repair["status"]) == (1, "NOT_FIXED")
    [guess] = repair["guesses"]
    assert "-        return a * 3;" in guess["diff"].splitlines()


def test_if_both_sides_pass_each_is_a_guess(tmp_path):
    status, repair = run_json("repair", with_conflict(tmp_path, "a + 3", "a * 2"))
    assert (status, repair["status"], len(repair["guesses"])) == (1, "NOT_FIXED", 2)
