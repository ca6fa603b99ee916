"""Which rules and kinds of edit win a case, and whether another would have. Nothing is built, and no test runs.

python -m benchmarks.rule_wins REPOSITORY RECORDS [--defects FILE] [--planted N] [--history N] [--tiny]
python -m benchmarks.rule_wins . RECORDS --examples --roots main test
python -m benchmarks.rule_wins --table RECORDS

A compile rule wins if it is in the first repair that restores the code, or else in the first that compiles. It is
then switched off, and the case is tried again. A kind of edit wins if one of its edits near the fault restores the
code, so an edit that is right in other words is missed. Each case is appended to RECORDS as a line of JSON.
"""

import argparse
import asyncio
import json
import os
import re
from collections import Counter, defaultdict
from contextlib import aclosing
from dataclasses import replace
from functools import wraps
from itertools import islice
from pathlib import Path

from benchmarks import injected, tiny
from benchmarks.evidence import bugs
from benchmarks.half_finished import History
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.edits.code import edit_rule
from compileloop_lsp.languages.jvm.rules import catalogue
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.search.edits import JavaEdits
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.languages.python.search import expressions, statements
from compileloop_lsp.languages.python.search.edits import PythonEdits
from compileloop_lsp.search.edits import Site
from compileloop_lsp.system.host import HostExecutor
from tests.java.rule_examples import examples, files_of

SETS = {
    "rule": (catalogue.SYNTAX_RULES, catalogue.TYPED_RULES, catalogue.SKELETON_RULES),
    "java-edit": (edit_rule,),
    "python-edit": (statements.edit_rule, expressions.edit_rule),
}
RESTORES, COMPILES, NOTHING = 2, 1, 0
_MOST_CANDIDATES = 3
_NEARBY = 3  # lines


class Switchboard:
    """Stands between the sets and their functions."""

    def __init__(self):
        self.off, self.proposed, self.names = "", defaultdict(list), []
        for group, sets in SETS.items():
            for rules in sets:
                rules._triggers = {self._wired(group, rule): on for rule, on in rules._triggers.items()}

    def _wired(self, group, rule):
        self.names.append(name := f"{group} {rule.__name__}")

        @wraps(rule)
        def wired(*arguments):
            for proposal in () if name == self.off else rule(*arguments):
                self.proposed[name].append(proposal)
                yield proposal

        return wired


class Census:
    def __init__(self, compiler, layout):
        self.compiler, self.layout, self.board = compiler, layout, Switchboard()

    async def errors(self, snapshot):
        return tuple(p for p in await self.compiler.compile(snapshot, self.layout) or () if p.is_error)

    async def of_error(self, broken, right, previous=None):
        self.board.proposed.clear()
        grade, winners = await self._repair(broken, right, previous)
        proposed, needed = list(self.board.proposed), []
        for self.board.off in winners:
            if (await self._repair(broken, right, previous))[0] < grade:
                needed.append(self.board.off)
        self.board.off = ""
        return {"grade": grade, "proposed": proposed, "won": winners, "needed": needed}

    async def _repair(self, broken, right, previous):
        errors, best, seen = await self.errors(broken), (NOTHING, []), 0
        report = Report(broken, Outcome.FAILED, errors, layout=self.layout)
        task = Task(report, errors[0], allow_test_changes=True, previous=previous)
        async with aclosing(RuleProposer(self.compiler).propose(task)) as candidates:
            async for candidate in candidates:
                named = {f"rule {line.split()[0]}" for line in candidate.artifacts["rules.txt"].splitlines()}
                rules, repaired = sorted(named.intersection(self.board.names)), candidate.patch.apply(broken)
                if injected.is_restored(repaired, right):
                    return RESTORES, rules
                if not best[0] and not await self.errors(repaired):
                    best = COMPILES, rules
                if (seen := seen + 1) == _MOST_CANDIDATES:
                    break
        return best

    async def of_bug(self, broken, right):
        """None if the bug is a compile error."""
        path = min(broken.paths_differing_from(right))
        text, wanted = broken.text(path), right.text(path)
        failure = Problem(Category.TEST, "")
        task = Task(Report(broken, Outcome.FAILED, (failure,), layout=self.layout), failure)
        if path.endswith(".java") and await self.errors(broken):
            return None
        edits = JavaEdits(self.compiler, task) if path.endswith(".java") else PythonEdits(task)
        lines = text.splitlines()
        near = {
            line: 1.0
            for was, _ in changed_ranges(lines, wanted.splitlines())
            for line in range(max(was.start - _NEARBY, 0), min(was.stop + _NEARBY, len(lines)))
        }
        self.board.proposed.clear()
        for site in await edits.sites(path, near):
            if isinstance(site, Site):
                list(site.changes())
        wanted = _bare(wanted)
        winners = [
            name
            for name, changes in self.board.proposed.items()
            if any(_bare(_changed(text, change)) == wanted for change in changes)
        ]
        return {
            "grade": RESTORES if winners else NOTHING,
            "proposed": list(self.board.proposed),
            "won": winners,
            "needed": winners if len(winners) == 1 else [],
        }

    async def of_defect(self, broken, right):
        return await self.of_bug(broken, right) or await self.of_error(broken, right)


def _changed(text, change):
    new = change.text
    for name in change.imports:
        new = new.replace(name, name.rpartition(".")[2])
    return text[: change.span.start] + new + text[change.span.end :]


def _bare(text):
    return "".join(re.sub(r"(?m)^import .*|[{}]", "", text).split())


async def records(census, history, options):
    """Each with the name of its case."""
    is_java = (options.repository / options.roots[0]).glob("**/*.java")
    suffix, language = (".java", Java()) if any(is_java) else (".py", Python())
    files = (file for root in options.roots for file in (options.repository / root).glob(f"**/*{suffix}"))
    green = Snapshot.of(
        {
            file.relative_to(options.repository).as_posix(): file.read_text("utf-8", "replace")
            for file in files
        }
    )
    main = [path for path in green.files if path.startswith(options.roots[0])]
    for entry in json.loads(options.defects.read_bytes()) if options.defects else ():
        broken = green
        for edit in entry["edits"]:
            broken = broken.with_texts(
                {edit["file"]: broken.text(edit["file"]).replace(edit["old"], edit["new"])}
            )
        yield f"listed {entry['id']}", await census.of_defect(broken, green)
    for case in tiny.cases() if options.tiny else ():
        yield f"tiny {case.name}", await census.of_defect(case.project(), case.project(mended=True))
    for example in (each for each in examples() if options.examples and not each.declines):
        broken, earlier = files_of(example.code), files_of(example.code, marker="was")
        right, previous = files_of(example.code, fixed=True), earlier and Snapshot.of(broken | earlier)
        yield (
            f"example {example.rule}",
            await census.of_error(Snapshot.of(broken), Snapshot.of(right), previous or None),
        )
    if options.planted and suffix == ".java":
        async for defect in injected.defects(census.compiler, green, census.layout, 1, options.planted):
            yield f"planted {defect.name}", await census.of_error(defect.snapshot, green)
    everywhere = {(path, line) for path in main for line in range(len(green.lines(path)))}
    planted = (bug for some in bugs.planted(green, language, everywhere, 1) for bug in some[:1])
    real = bugs.taken_back(options.repository, green, main, ())
    for bug in (*islice(planted, options.planted), *islice(real, options.history)):
        if record := await census.of_bug(green.with_texts({bug.path: bug.text}), green):
            yield f"{'real' if bug.name else 'planted'} {bug.name or bug.kind}", record
    for commit, name in islice(history.candidates(), options.history if suffix == ".java" else 0):
        if case := await history.case(commit, name):
            before, now, authors, _ = case
            yield f"half-finished {commit}", await census.of_error(now, authors, before)


def table(file):
    cases = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    columns = ("proposed", "won", "needed")
    counts = [Counter(name for case in cases for name in case[column]) for column in columns]
    print(Counter(case["name"].split()[0] for case in cases))
    print("| Rule | Proposed in | Won | No other would have |\n|---|---|---|---|")
    for name in dict.fromkeys(Switchboard().names):
        print("", name, *(count[name] for count in counts), "", sep=" | ")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path, nargs="?")
    parser.add_argument("records", type=Path)
    parser.add_argument("--table", action="store_true")
    parser.add_argument("--defects", type=Path, help="a JSON list of `id` and `edits`: `file`, `old`, `new`")
    parser.add_argument("--planted", type=int, default=0, help="compile errors, and as many bugs")
    parser.add_argument(
        "--history", type=int, default=0, help="small fixes, and as many changed declarations"
    )
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--examples", action="store_true", help="those of the compile rules")
    parser.add_argument("--class-path", default="")
    parser.add_argument("--release", default="17")
    parser.add_argument("--roots", nargs=2, default=["src/main/java", "src/test/java"])
    options = parser.parse_args()
    if options.table:
        table(options.records)
        return
    jars = tuple(filter(None, options.class_path.split(os.pathsep)))
    sources = SourceSet((options.roots[0],), jars, ("--release", options.release, "-proc:none"))
    layout = Layout((Module("project", "", sources, replace(sources, roots=(options.roots[1],))),))
    async with aclosing(Compiler(HostExecutor(), print)) as compiler:
        history = History(str(options.repository), "", options.roots, compiler, layout)
        async for name, record in records(Census(compiler, layout), history, options):
            with options.records.open("a", encoding="utf-8") as file:
                print(json.dumps({"name": name, "project": options.repository.name, **record}), file=file)


if __name__ == "__main__":
    asyncio.run(main())
