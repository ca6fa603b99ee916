"""What a test printed, and the project's own frames, from the workers and from real builds."""

import random
from contextlib import aclosing

import pytest

from compileloop_lsp.builds.junit.reports import parse_cases
from compileloop_lsp.core.output import MOST_OF_A_TEST, bounded, of_a_build
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.suite import Ran
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.system.secret_origins import secrets_of
from tests.support import maven

SECRET = "q7Zr2LmX9vB4nK8sT1wY"
JAVA = """\
package demo;

public class Calc {
    static int parse(String text) {
        try {
            return digits(text);
        } catch (RuntimeException cause) {
            throw new IllegalStateException("no number", cause);
        }
    }

    static int digits(String text) {
        throw new IllegalArgumentException(System.getenv("SHOP_TOKEN"));
    }
}
"""
JAVA_TEST = """\
package demo;

import org.junit.jupiter.api.Test;

class CalcTest {
    @Test void fails() {
        System.out.println("first");
        for (int i = 0; i < 50_000; i++) System.out.println("line " + i);
        System.out.println("with " + System.getenv("SHOP_TOKEN"));
        Calc.parse("x");
    }

    @Test void passes() { System.err.println("all well"); }
}
"""
PYTHON = """\
import os


def parse(text):
    try:
        return digits(text)
    except ValueError as cause:
        raise RuntimeError("no number") from cause


def digits(text):
    raise ValueError(os.environ["SHOP_TOKEN"])
"""
PYTHON_TEST = """\
import os, sys
import calc


def test_fails():
    print("first", *(f"line {i}" for i in range(50_000)), sep="\\n")
    print("with", os.environ["SHOP_TOKEN"])
    calc.parse("x")


def test_passes():
    print("all well", file=sys.stderr)
"""


@pytest.mark.parametrize("language", ["python", pytest.param("java", marks=pytest.mark.slow)])
async def test_the_worker_and_the_build_give_the_same(tmp_path, monkeypatch, language):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    if language == "java":
        maven.project(tmp_path, JAVA, JAVA_TEST)
        lines, cause = [8, 10, 13, 6], "IllegalArgumentException"
    else:
        maven.write(tmp_path, {"calc.py": PYTHON, "test_calc.py": PYTHON_TEST})
        lines, cause = [8, 8, 12, 6], "ValueError"
    async with aclosing(open_project(tmp_path)) as project:
        snapshot = await project.snapshot()
        report = await project.build(snapshot, Tests.ALL, print)
        fails, passes = sorted(report.tests)
        events = project.tools.on_save.run(snapshot, report.layout, [fails, passes])
        secrets = secrets_of(snapshot, report.layout)
        ran = {event.test: secrets.in_ran(event) async for event in events if isinstance(event, Ran)}
    in_worker = {test: result.output for test, result in ran.items()}
    for output, failure in ((report.output, report.errors[0]), (in_worker, ran[fails].failures[0])):
        assert output[passes].split() == ["all", "well"]
        printed = output[fails].splitlines()
        assert printed[:2] + printed[-2:] == ["first", "line 0", "line 49999", "with [hidden: SHOP_TOKEN]"]
        assert len(output[fails]) <= MOST_OF_A_TEST
        assert [snapshot.lines(f.path).line_of(f.span.start) + 1 for f in failure.stack] == lines
        assert [f.reason for f in failure.stack] == ["", "", f"Caused by {cause}: [hidden: SHOP_TOKEN]", ""]


def test_long_output_is_cut_between_words():
    chance = random.Random(1)
    for _ in range(200):
        words = ["x" * chance.choice([7, 30, 500]) for _ in range(chance.randrange(40))]
        text = "".join(word + chance.choice(" \n") for word in words)
        cut = bounded(text, 300)
        assert len(cut) <= 300 and bounded(cut, 300) == cut
        assert {word for word in cut.split() if "x" in word} <= set(words)


def test_a_build_keeps_the_output_of_its_failing_tests_first():
    tests = [TestId("m", "T", str(number)) for number in range(500)]
    kept = of_a_build(dict.fromkeys(tests, "word " * 1000), {tests[-1]: TestStatus.FAILED})
    assert tests[-1] in kept and len(kept) == 100


def test_what_a_whole_class_printed_is_no_tests_output():
    report = b"<testsuite><testcase name='a'/><system-out>all</system-out><testcase name='b'/></testsuite>"
    assert [case.output for case in parse_cases([report])] == ["", ""]
