"""Tells what the confinement kept the user's own code from doing apart from what is wrong with that code."""

from dataclasses import replace

from compileloop_lsp.core.effects import denial_in
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.system.secret_origins import secrets_of


def was_held_back(report: Report) -> bool:
    """Whether the build may have gone differently without its confinement."""
    return bool(report.refused or report.waiting) or any(
        _may_be_refusal(error, report) for error in report.errors
    )


def with_waiting(report: Report) -> Report:
    """`report` without a result for the tests that may have failed only because they were confined.

    A build does not show which of its tests was refused, so a true failure may be among them.
    """
    doubted = [error for error in report.errors if _may_be_refusal(error, report)]
    if not doubted or report.waiting:
        return report
    waiting = frozenset(error.test for error in doubted if error.test)
    problems = tuple(
        _explained(problem, report) if problem in doubted else problem
        for problem in report.problems
        if problem.test not in waiting
    )
    return replace(
        report,
        outcome=report.outcome if any(problem.is_error for problem in problems) else Outcome.PASSED,
        problems=problems,
        tests={test: status for test, status in report.tests.items() if test not in waiting},
        ran_tests=report.ran_tests and not waiting,
        waiting=waiting,
    )


def _may_be_refusal(error: Problem, report: Report) -> bool:
    if error.category in (Category.COMPILE, Category.STYLE) and not denial_in(error.message):
        return False
    return bool(denial_in(error.message) if report.protection.is_silent else report.refused)


def _explained(problem: Problem, report: Report) -> Problem:
    refusal = f", and was not allowed to {report.refused[0]}" if report.refused else ""
    # A path may hold the value of an environment variable.
    refusal = secrets_of(report.snapshot, report.layout).in_message(refusal)
    note = f"This build was confined{refusal}. To build without that, save all files and check now."
    return problem if note in problem.message else replace(problem, message=f"{problem.message}\n{note}")
