"""A short, seeded run of the fuzzer, and what its long runs found."""

import itertools
import sys
from functools import partial

import pytest

from benchmarks.fuzz import PARSERS, damaged, stack_reader
from tests.models.tasks import FIXED_TOTAL, cart_task, fenced, placed


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_a_sound_result_or_a_refusal(tmp_path, name):
    parse, samples = PARSERS[name]
    for text in damaged(samples, seed=1, count=150):
        parse(text, tmp_path)


def calls_made(work):
    count = itertools.count()
    sys.setprofile(lambda *_: next(count))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(count)


# The work for each of the inputs below once grew with the square of its length.
REPETITIONS = {
    "a model that repeats itself": lambda n: fenced("int total() {\n" * n + FIXED_TOTAL),
    "types without end": lambda n: fenced("class Cart {\n    public int tota\n" * n),
    "members without end": lambda n: fenced("".join(f"int more{k};\n" for k in range(4 * n))),
    "a declaration without end": lambda n: fenced(FIXED_TOTAL + "]" * n),
}


@pytest.mark.parametrize("reply", REPETITIONS.values(), ids=REPETITIONS)
def test_the_work_grows_no_faster_than_the_reply(tmp_path, reply):
    parse = PARSERS["code-reply"][0]
    short, long = (calls_made(partial(parse, reply(n), tmp_path)) for n in (100, 400))
    assert long < 5 * short


# Work inside a set or a regular expression cannot be counted. At these lengths, its square would take
# hours, and so meet the suite's limit for a test.
@pytest.mark.slow
def test_a_declaration_as_long_as_a_reply_may_be():
    reply = REPETITIONS["a declaration without end"](990_000)
    assert placed(reply, cart_task()) == placed(fenced(FIXED_TOTAL), cart_task())


def test_a_frame_is_found_after_millions_of_blank_lines(tmp_path):
    trace = "\n" * 3_000_000 + "at the end\n\tat demo.Calc.add(Calc.java:5)"
    assert [frame.method for frame in stack_reader(tmp_path).frames(trace, "m")] == ["add"]
