"""A short, seeded run of the fuzzer, and what its long runs found."""

import pytest

from tests.benchmarks.fuzz import PARSERS, damaged
from tests.models.tasks import FIXED_TOTAL, fenced


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_a_sound_result_or_a_refusal(tmp_path, name):
    parse, samples = PARSERS[name]
    for text in damaged(samples, seed=1, count=150):
        parse(text, tmp_path)


def failure(trace):
    return f'<testsuite><testcase name="a"><failure>{trace}</failure></testcase></testsuite>'


# The time that each took grew with the square of its length.
FINDINGS = {
    "blank lines in a trace": ("test-report", failure("\n" * 190_000)),
    "a model that repeats itself": ("code-reply", fenced("int total() {\n" * 2000 + FIXED_TOTAL)),
    "types without end": ("code-reply", fenced("class Cart {\n    public int tota\n" * 1000)),
    "a declaration without end": ("code-reply", fenced(FIXED_TOTAL + "]" * 100_000)),
}


@pytest.mark.parametrize("finding", FINDINGS)
def test_long_runs_are_read_to_their_end(tmp_path, finding):
    name, text = FINDINGS[finding]
    PARSERS[name][0](text, tmp_path)
