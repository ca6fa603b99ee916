import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compileloop_lsp.builds.junit.reports import UnreadableReport, parse_cases
from compileloop_lsp.builds.maven.console import compiler_messages, split_by_step, unexplained_errors
from compileloop_lsp.builds.maven.launcher import check_arguments, command_line
from compileloop_lsp.builds.output import Output
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.report import TestStatus
from compileloop_lsp.core.snapshot import Snapshot

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="S" tests="0" failures="0">
  <testcase name="ok" classname="S"><system-out>é \ufffe &#27; &lt;failure/&gt;</system-out></testcase>
  <testcase name="bad" classname="S$In"><failure message="no" type="E">trace</failure>
    <rerunFailure message="again"><stackTrace>later</stackTrace></rerunFailure></testcase>
  <testcase name="flaky"><flakyFailure message="once"><stackTrace>first</stackTrace></flakyFailure></testcase>
  <testcase name="off"><skipped/></testcase>
</testsuite>""".encode()


def test_cases_are_counted_one_by_one_despite_illegal_characters():
    assert [(case.suite, case.name, case.status, case.trace) for case in parse_cases([REPORT])] == [
        ("S", "ok", "passed", ""),
        ("S$In", "bad", "failed", "trace"),
        ("S", "flaky", "flaky", "first"),
        ("S", "off", "skipped", ""),
    ]


@given(st.integers(0, len(REPORT)))
def test_a_report_reads_the_same_wherever_its_chunks_end(cut):
    assert parse_cases([REPORT[:cut], REPORT[cut:]]) == parse_cases([REPORT])


@given(st.integers(0, len(REPORT) - 1))
def test_a_cut_off_report_is_unreadable_rather_than_green(cut):
    with pytest.raises(UnreadableReport):
        parse_cases([REPORT[:cut]])


@given(st.integers(0, len(REPORT)), st.integers(0, 40), st.binary(max_size=8))
def test_a_damaged_report_never_crashes_the_reader(at, length, junk):
    with suppress(UnreadableReport):
        assert len(parse_cases([REPORT[:at] + junk + REPORT[at + length :]])) <= 4


def test_a_position_is_not_taken_from_a_folders_name():
    lines = ["[ERROR] /sp ace [1,2]/A.java:[3,4] cannot find symbol", "[ERROR]   symbol: x", "[INFO] 1 error"]
    (message,) = compiler_messages(lines)
    assert (message.file, message.line, message.column) == ("/sp ace [1,2]/A.java", 3, 4)
    assert message.text == "cannot find symbol\n  symbol: x"


def test_only_unexplained_error_lines_are_kept():
    lines = [
        "[ERROR] disk on fire",
        "[ERROR] known -> [Help 1]",
        "[ERROR] ",
        "[ERROR] Re-run Maven using -X",
        "[INFO] x",
    ]
    assert unexplained_errors(lines, "a known failure") == ["[ERROR] disk on fire"]


PARTS = [
    "[ERROR] ",
    "[WARNING] ",
    "A.java:",
    "[1,2]",
    "[9",
    " ",
    "\n",
    "[compileloop +1]",
    "[compileloop -1]",
    "x",
]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_any_console_is_split_without_losing_text(output):
    console = split_by_step(output)
    assert console.text.count("x") == output.count("x")
    assert all(message.file.endswith(".java") for message in compiler_messages(console.text.split("\n")))


def test_endless_output_keeps_its_start_and_end_without_colours():
    output = Output(limit=40)
    for chunk in (b"\x1b[31mstart\r\n", b"x" * 10_000, b"end"):
        output.add(chunk)
    text = output.text()
    assert (text[:6], text[-3:], "left out" in text, len(text) < 100) == ("start\n", "end", True, True)


@pytest.mark.parametrize(
    "arguments", [["install"], ["-o", "deploy:deploy"], ["-f", "../pom.xml"], ["--file=x"]]
)
def test_arguments_that_publish_or_leave_the_copy_are_refused(arguments):
    with pytest.raises(SettingsError):
        check_arguments(arguments)
    check_arguments(["-P", "install", "-fae", "-Dmaven.install.skip"])


def test_the_listener_joins_the_projects_own_extensions():
    snapshot = Snapshot.of({".mvn/maven.config": "-q\r\n-Dmaven.ext.class.path=own.jar\r\n"})
    for extra, kept in (([], "own.jar"), (["-Dmaven.ext.class.path=given.jar"], "given.jar")):
        arguments = command_line(["mvn"], "listener.jar", snapshot, extra, "test")
        assert [a for a in arguments if ".jar" in a] == [
            f"-Dmaven.ext.class.path=listener.jar{os.pathsep}{kept}"
        ]


@pytest.mark.parametrize(("value", "status"), [("true", TestStatus.SKIPPED), ("false", TestStatus.PASSED)])
def test_a_dry_run_of_testng_passes_no_test(value, status):
    properties = f'<properties><property name="testng.mode.dryrun" value="{value}"/></properties>'
    (case,) = parse_cases([f'<testsuite name="A">{properties}<testcase name="a"/></testsuite>'.encode()])
    assert case.status is status
