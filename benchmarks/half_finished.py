"""Half-finished changes from a Git history, repaired by the rules and compared with the author's commit.

python -m benchmarks.half_finished REPOSITORY --class-path JARS --mine 10     prints cases
python -m benchmarks.half_finished REPOSITORY --class-path JARS COMMIT:FILE...

A case is a commit's parent, plus the commit's version of the named main sources, and the main sources that it adds.
Only the warm compiler checks it: no build runs, and no test. Tests that do not compile against JARS are left out.
"""

import argparse
import asyncio
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cache, partial

from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.patch import changed_ranges
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.rules.proposer import RuleProposer
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.system.host import HostExecutor

MOST_FILES = 10
_HEADER = re.compile(
    r"^-\s{0,8}(?!return|throw|new|else|private)(?:[\w<>\[\],.?]+ )+(\w+)"
    r"(?:\([^;=]*(?:\{|\);)| (?:extends .*|implements .*)?\{)\s*$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class History:
    repository: str
    folder: str
    roots: list[str]  # of main code and of tests
    compiler: Compiler
    layout: Layout

    def git(self, *arguments):
        return subprocess.run(
            ["git", "-C", self.repository, *arguments], capture_output=True, check=True
        ).stdout

    @cache  # noqa: B019
    def blob(self, name):
        return self.git("cat-file", "blob", name)

    def __hash__(self):
        return hash(self.repository)

    def files(self, commit):
        listing = self.git("ls-tree", "-r", f"{commit}:{self.folder}", *self.roots).decode()
        rows = (line.split(None, 3) for line in listing.splitlines() if line.endswith(".java"))
        return {path: File(name, partial(self.blob, name)) for _, _, name, path in rows}

    async def errors(self, snapshot):
        return [p for p in await self.compiler.compile(snapshot, self.layout) if p.is_error]

    def candidates(self):
        """Commits in which a header left one file while other files lost lines with its name."""
        main = self.folder + self.roots[0]
        for commit in (
            self.git("log", "--no-merges", "--min-parents=1", "--format=%h", "--", main).decode().split()
        ):
            diff = self.git("show", "-U0", "--format=", "--no-renames", commit, "--", main)
            parts = diff.decode(errors="replace").split("diff --git ")[1:]
            for part in parts if 1 < len(parts) <= MOST_FILES else ():
                others = "".join(
                    re.findall(r"^-.*\n", "".join(p for p in parts if p is not part), re.MULTILINE)
                )
                if any(re.search(rf"\b{name}\b", others) for name in _HEADER.findall(part)):
                    yield commit, part.split()[0].rpartition("/")[2]
                    break

    async def case(self, commit, name):
        """The last good state, the half-finished one and the author's. None unless only the users are broken."""
        old, new = self.files(f"{commit}^"), self.files(commit)
        while errors := await self.errors(Snapshot(old)):
            if not all(self.layout.is_test(error.path or "") for error in errors):
                print(commit, errors[0].path, errors[0].headline, file=sys.stderr)
                return None
            old = {path: file for path, file in old.items() if path not in {e.path for e in errors}}
        taken = {
            p
            for p in {*old, *new}
            if self.layout.is_main(p) and (p not in old or p.rpartition("/")[2] in name.split(","))
        }
        now = Snapshot(
            {p: f for p, f in old.items() if p not in taken} | {p: new[p] for p in taken if p in new}
        )
        errors = await self.errors(now)
        if not errors or any(error.path in taken for error in errors):
            return None
        return Snapshot(old), now, Snapshot(new), errors

    async def judge(self, before, now, authors, errors):
        report = Report(now, Outcome.FAILED, tuple(errors), layout=self.layout)
        task = Task(report, errors[0], allow_test_changes=True, previous=before)
        async with aclosing(RuleProposer(self.compiler).propose(task)) as candidates:
            candidate = await anext(candidates, None)
        if not candidate:
            return "no offer", [report.describe(error) for error in errors[:3]]
        left = await self.errors(candidate.patch.apply(now))
        unlike = [line for change in candidate.patch.changes for line in _unlike(change, authors)]
        result = "differs" if unlike else "as the author"
        result += (
            ", partial" * bool(left)
            + ", guess" * bool(candidate.confidence.doubt)
            + ", skeleton" * candidate.confidence.is_skeleton
        )
        return result, [
            candidate.summary,
            *candidate.notes,
            *unlike[:12],
            *(f"left: {e.path} {e.message}" for e in left[:2]),
        ]


def _unlike(change, authors):
    """The lines that we wrote and the author did not, each with the author's in that place."""
    theirs = authors.text(change.path) if change.path in authors.files else ""
    old, ours, their_lines = (text.splitlines() for text in (change.before, change.after, theirs))
    written = "".join(spellings(theirs))
    for was, now in changed_ranges(old, ours):
        if any("".join(spellings(line)) not in written for line in ours[now]):
            near = [
                t for w, t in changed_ranges(old, their_lines) if w.start <= was.stop and was.start <= w.stop
            ]
            yield from (f"- {line.strip()}" for line in old[was][:2])
            yield from (f"+ {line.strip()}" for line in ours[now][:2])
            yield from (f"= {line.strip()}" for part in near for line in their_lines[part][:3])


async def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository")
    parser.add_argument("cases", nargs="*", metavar="COMMIT:FILE")
    parser.add_argument("--class-path", default="")
    parser.add_argument("--folder", default="", help="of the module, with a slash at its end")
    parser.add_argument(
        "--roots", nargs=2, default=["src/main/java", "src/test/java"], metavar=("MAIN", "TEST")
    )
    parser.add_argument("--release", default="8")
    parser.add_argument("--mine", type=int, default=0, metavar="COUNT", help="the newest that qualify")
    options = parser.parse_intermixed_args()
    main_set = SourceSet(
        (options.roots[0],),
        tuple(filter(None, options.class_path.split(os.pathsep))),
        ("--release", options.release, "-proc:none"),
    )
    layout = Layout((Module("project", "", main_set, replace(main_set, roots=(options.roots[1],))),))
    history = History(
        options.repository, options.folder, options.roots, Compiler(HostExecutor(), print), layout
    )
    results, found = Counter(), 0
    try:
        for commit, name in history.candidates() if options.mine else ():
            if await history.case(commit, name):
                print(f"{commit}:{name}", flush=True)
                if (found := found + 1) == options.mine:
                    break
        for name in options.cases:
            case = await history.case(*name.split(":"))
            result, lines = await history.judge(*case) if case else ("no case", [])
            results[result] += 1
            print(
                f"{name}: {result}",
                *(" ".join(line.split())[:200] for line in lines),
                sep="\n    ",
                flush=True,
            )
    finally:
        await history.compiler.aclose()
    print(*(f"{count} {result}" for result, count in results.most_common()), sep="; ")


if __name__ == "__main__":
    asyncio.run(main())
