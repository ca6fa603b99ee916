"""Findings of style checks: where they are placed, whom the verdict blames, and how patches are formatted."""

import re
from dataclasses import replace

import pytest

from compileloop_lsp.builds.javac import CompilerMessage, compile_problem
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.style import style_problems
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Formatter
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import FORMAT, Category, Phase, Problem
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.loop.formatting import Formatting
from compileloop_lsp.loop.goal import Goal
from compileloop_lsp.loop.loop import Loop
from compileloop_lsp.loop.source import Again, ProposerBudget
from compileloop_lsp.verdict.policy import Policy
from tests.support.maven import Proposes
from tests.support.reports import JAVA_READER, LAYOUT, report_of, results

A, B, TEST = "src/main/java/A.java", "src/main/java/B.java", "src/test/java/T.java"
LINES = "".join(f"  line {number}\r\n" for number in range(1, 13))


def placed(tmp_path, failure, *reports):
    places = Places(Snapshot.of({f"app/{A}": LINES, f"app/{B}": LINES}), tmp_path, tmp_path)
    failure, *reports = (text.replace("APP", str(tmp_path / "app")) for text in (failure, *reports))
    return [
        (p.path[-6:], LINES[p.span.start : p.span.end], p.severity, p.code, p.message)
        for p in style_problems(failure, reports, "app", places)
    ]


CHECKSTYLE = f"""<?xml version="1.0" encoding="UTF-8"?><checkstyle version="9.3"><file name="APP/{A}">
<error line="0" severity="warning" message="No package-info." source="a.b.JavadocPackageCheck"/>
<error line="4" column="8" severity="error" message="Unused &apos;Map&apos;." source="a.b.UnusedImportsCheck"/>
<error line="5" severity="ignore" message="Nothing." source="a.b.OtherCheck"/></file>
<file name="APP/target/Generated.java"><error line="1" severity="error" message="x" source="y"/></file></checkstyle>"""
PMD = f"""<pmd xmlns="http://pmd.sourceforge.net/report/2.0.0"><file name="APP/{B}">
<violation beginline="7" endline="9" rule="UnusedPrivateField" priority="3">
Avoid it.
</violation><violation beginline="2" rule="UnnecessaryImport" priority="4">Unused.</violation></file></pmd>"""


def test_checkstyle_and_pmd_findings_are_errors_as_far_as_the_build_counts_them(tmp_path):
    assert placed(tmp_path, "You have 1 Checkstyle violation.", CHECKSTYLE) == [
        (
            "A.java",
            "line 1",
            "warning",
            "checkstyle:JavadocPackage",
            "No package-info. (Checkstyle: JavadocPackage)",
        ),
        (
            "A.java",
            "line 4",
            "error",
            "checkstyle:UnusedImports",
            "Unused 'Map'. (Checkstyle: UnusedImports)",
        ),
    ]
    for failure, severities in (
        ("PMD 7.7.0 has found 1 violation and issued 1 warning.", ["error", "warning"]),
        ("PMD 7.7.0 has found 2 violations.", ["error", "error"]),
        ("2 PMD rule violations were found.", ["error", "error"]),
    ):
        assert [found[1:3] for found in placed(tmp_path, failure, PMD)] == [
            *zip(("line 7", "line 2"), severities, strict=True)
        ]


def test_a_check_that_could_not_run_has_no_findings(tmp_path):
    assert placed(tmp_path, "Failed during checkstyle execution: no such module", CHECKSTYLE) == []
    assert placed(tmp_path, "You have 1 Checkstyle violation.", CHECKSTYLE[:150]) == []
    assert placed(tmp_path, f"Unable to format file APP/{A}") == []


def test_a_formatters_differences_are_placed_on_their_lines(tmp_path):
    spotless = f"""Failed to execute goal: The following files had format violations:
    {A}
        @@ -2,9 +2,8 @@
         ··line·2
        -··line·3
         ··line·4
        -··line·5
        -··line·6
        +····line·5,·6
         ··line·7
    ... (12 more lines that didn't fit)
Violations also present in:
    {B}
Run 'mvn spotless:apply' to fix these violations."""
    assert [(found[0], found[1], found[4]) for found in placed(tmp_path, spotless)] == [
        ("A.java", "line 3", "Spotless would remove this line."),
        ("A.java", "line 5\r\n  line 6", "Spotless would reformat these lines.\n    line 5, 6"),
        ("B.java", "line 1", "Spotless would reformat this file."),
    ]
    spring = (
        f"Formatting violations found in the following files:\n * APP/{B}\n\nRun `spring-javaformat:apply`."
    )
    assert placed(tmp_path, spring) == [
        ("B.java", "line 1", "error", FORMAT, "Spring Java Format would reformat this file.")
    ]


@pytest.mark.parametrize(
    ("text", "category", "code"),
    [
        (
            "[DeadException] Not thrown\n    (see https://errorprone.info/x)",
            "style",
            "errorprone:DeadException",
        ),
        ("[unchecked] unchecked call", "compile", None),
        ("[Hilt] A processor's complaint\n  with details", "compile", None),
    ],
)
def test_error_prone_is_told_from_javac(tmp_path, text, category, code):
    places = Places(Snapshot.of({A: LINES}), tmp_path, tmp_path)
    problem = compile_problem(CompilerMessage(A, 2, None, text), "m", places, lambda column, line: column)
    assert (problem.category, problem.code, LINES[problem.span.start : problem.span.end]) == (
        category,
        code,
        "line 2",
    )


class Build:
    """`typo` does not compile. Then two spaces fail the formatter's check, and then `smell` a style check."""

    def __init__(
        self, texts, *, formats=lambda text: re.sub("  +", " ", text), checks_format=True, **formatter
    ):
        self.start, self.formats, self.checks_format = Snapshot.of(texts), formats, checks_format
        self.formatter = Formatter("Tidy", ("tidy",), **formatter)
        self.built, self.formatted, self.notes = [], [], []

    def report(self, snapshot):
        steps = [
            ("typo", Category.COMPILE, None),
            ("  +", Category.STYLE, FORMAT),
            ("smell", Category.STYLE, "pmd:X"),
        ]
        for word, category, code in steps:
            errors = [
                Problem(
                    category, word, path, Span(*found.span()), code=code, module="m", follows=Phase.COMPILE
                )
                for path in snapshot.files
                for found in re.finditer(word, snapshot.text(path))
                if code != FORMAT or self.checks_format
            ]
            if errors:
                break
        module = replace(LAYOUT.modules[0], formatter=self.formatter)
        report = report_of(snapshot, {} if errors else results(a="passed"), errors)
        return replace(report, layout=replace(LAYOUT, modules=(module,)))

    async def check(self, snapshot, tests, progress):
        self.built.append(snapshot.text(A))
        return self.report(snapshot)

    async def format(self, snapshot, layout, paths):
        self.formatted.append(list(paths))
        return Patch.from_texts(snapshot, {path: self.formats(snapshot.text(path)) for path in paths})

    async def repair(self, *texts, first=(), **goal):
        def hear(event):
            self.notes += [event.message] if hasattr(event, "urgent") else []

        proposers = (
            *first,
            Formatting(self),
            Proposes(*(t if isinstance(t, dict) else {A: t} for t in texts)),
        )
        loop = Loop(
            Goal(Policy(), **goal),
            self,
            None,
            [*map(ProposerBudget, proposers)],
            hear,
            reader=JAVA_READER,
            edits=self,
        )
        return await loop.run(self.report(self.start))


def offered(repair):
    return {change.path: change.after for change in repair.solution.patch.changes}


async def test_only_the_formatted_patch_is_built_offered_and_recorded():
    build = Build({A: "typo\nb\nc  c\n", B: "b  b\n"}, checks_format=False)
    repair = await build.repair("a  a\nb\nc  c\n")
    assert (repair.status, build.built, offered(repair)) == (
        "VERIFIED_CANDIDATE",
        ["a a\nb\nc c\n"],
        {A: build.built[0]},
    )
    assert repair.attempts[0].proposal.patch == repair.solution.patch
    assert repair.solution.steps[0].notes == ("Tidy also reformats 1 other line.",)

    build.formats = str.upper
    assert offered(await build.repair(first=[Again(repair.solution)])) == offered(repair)
    build.formats = lambda text: re.sub("  +", " ", text)
    assert not (
        await build.repair("a  a\nb\nc  c\n", declined=frozenset([repair.solution.patch.id]))
    ).solution


@pytest.mark.parametrize(
    ("formatter", "wanted", "runs"),
    [({"is_enforced": False}, "a  a\nb\nc  c\n", 0), ({"is_in_our_build": False}, "a a\nb\nc  c\n", 1)],
)
async def test_a_formatter_runs_only_if_enforced_and_leaves_other_lines_if_the_build_lets_it(
    formatter, wanted, runs
):
    build = Build({A: "typo\nb\nc  c\n"}, checks_format=False, **formatter)
    assert (offered(await build.repair("a  a\nb\nc  c\n")), len(build.formatted)) == ({A: wanted}, runs)


@pytest.mark.parametrize(
    ("patched", "runs"), [("x = a - 2;\n", 0), ("x = a-2;\n", 1), (f"x = {'a' * 90} + 1;\n", 1)]
)
async def test_a_patch_that_cannot_spoil_the_format_does_not_wait_for_the_formatter(patched, runs):
    build = Build({A: "x = typo + 1\n"})
    assert (offered(await build.repair(patched)), len(build.formatted)) == ({A: patched}, runs)


async def test_the_policy_comes_before_the_formatter_and_again_after_it():
    build = Build({A: "typo\n", "pom.xml": "x"}, formats=lambda text: text + "\u202e")
    repair = await build.repair({A: "a\n", "pom.xml": "y"}, "a\n")
    assert [attempt.status for attempt in repair.attempts] == ["POLICY_REJECTED"] * 2
    assert (build.formatted, build.built) == ([[A]], [])


def fails(text):
    raise InfrastructureError("No network.")


@pytest.mark.parametrize(
    "formats", [lambda text: text.replace("b", "B"), lambda text: text.replace("\n", "\r\n"), fails]
)
async def test_a_patch_stays_as_it_is_if_the_formatter_fails_or_would_rewrite_the_file(formats):
    build = Build(
        {A: "typo\n" + "b\n" * (50 if formats is not fails and "B" in formats("b") else 2)}, formats=formats
    )
    wanted = build.start.text(A).replace("typo", "a")
    assert offered(await build.repair(wanted)) == {A: wanted}
    assert build.notes == ["The project's formatter did not run through: No network."] * (formats is fails)


async def test_a_format_failure_is_repaired_in_all_files_or_in_the_clicked_one():
    build = Build({A: "a  a\nb\na  a\n", B: "b  b\n"})
    repair = await build.repair()
    assert (repair.status, repair.solution.title) == ("VERIFIED_CANDIDATE", "Format 2 files with Tidy.")
    repair = await build.repair(focus=build.report(build.start).errors[0])
    assert (repair.status, offered(repair)) == ("PARTIAL", {A: "a a\nb\na a\n"})
    assert "1 style finding left" in repair.message


async def test_formatting_a_test_needs_the_leave_to_edit_tests():
    repair = await Build({A: "a\n", TEST: "t  t\n"}).repair()
    assert (repair.status, repair.needs_test_changes) == ("NOT_FIXED", True)


@pytest.mark.parametrize(
    ("start", "patched", "status"),
    [
        ("typo\nb\nc\n", "smell\nb\nc\n", "NOT_FIXED"),  # its own
        ("typo\nb\nsmell\n", "a\nb\nsmell\n", "PARTIAL"),  # it was behind the compiler
        ("a  smell\n", "a  smell\n", "PARTIAL"),  # it was behind the formatter
        ("smell\nb\nc\n", "a\nb\nc\n", "VERIFIED_CANDIDATE"),
        ("smell\nb\nsmell\n", "a\nb\nsmell\n", "PARTIAL"),
        ("smell\nb\nc\n", "smell\nb\nd\n", "NOT_FIXED"),
        ("smell\nb\nc\n", "a\nb\nsmell\n", "NOT_FIXED"),
        ("smell\nb\nc\n", "typo\nb\nc\n", "NOT_FIXED"),
        ("smell\nb\nc\n", "a // NOPMD\nb\nc\n", "NOT_FIXED"),
    ],
)
async def test_the_verdict_on_findings(start, patched, status):
    assert (await Build({A: start}).repair(patched)).status == status
