"""A project's problems as they stand: the build's, brought up to date by the fast check and by each edit."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from compileloop_lsp.core.causes import folded
from compileloop_lsp.core.compare import as_a_build_sees, follow
from compileloop_lsp.core.patch import FileChange, Patch
from compileloop_lsp.core.report import Category, Problem, Report, Stage
from compileloop_lsp.core.snapshot import Snapshot, digest_of


def can_see(report: Report, problem: Problem) -> bool:
    """Whether its check finds such a problem. For Python, or with no layout, the fast check only parses."""
    if report.phases:  # a real build
        return True
    compiles = report.layout.modules and report.layout.source_suffix != ".py"
    return problem.category is Category.COMPILE and bool(compiles or problem.stage is Stage.SYNTAX)


def with_ids(problems: Iterable[Problem], snapshot: Snapshot) -> dict[str, Problem]:
    """An id stays the same, whichever check finds the problem, until the problem's own line is edited."""
    named, seen = {}, Counter[object]()
    for problem in problems:
        key: object = problem.test or (problem.category, problem.path, problem.code or problem.headline)
        if not problem.test and problem.span and problem.path and problem.path in snapshot.files:
            lines = snapshot.lines(problem.path)
            line = lines.code_span(lines.line_of(problem.span.start))
            key = (key, lines.text[line.start : line.end], problem.span.start - line.start)
        seen[key] += 1
        named[digest_of(ascii((key, seen[key])).encode())[:12]] = problem
    return named


class Followed:
    """A report's problems, moved along with the edits made since. The suite keeps those of tests."""

    def __init__(self, report: Report) -> None:
        self.report = report
        problems = [problem for problem in report.problems if not problem.test]
        self._found = self._moved = with_ids(folded(problems), report.snapshot)
        self._paths = {
            path for p in problems for path in (p.path, *(place.path for place in p.related)) if path
        } & report.snapshot.files.keys()
        self._seen = dict.fromkeys(self._paths, report.snapshot)

    def at(self, now: Snapshot) -> dict[str, Problem]:
        """Each step starts from the last one: a long file that is edited at both ends is slow to compare."""
        paths = [path for path in self._paths if path in now.files]
        edited = [path for path in paths if now.files[path] != self._seen[path].files[path]]
        if all(now.files[path] == self.report.snapshot.files[path] for path in paths):
            self._moved, self._seen = self._found, dict.fromkeys(self._paths, self.report.snapshot)
        elif edited:
            edits = Patch(tuple(FileChange(p, self._seen[p].text(p), now.text(p)) for p in edited))
            self._moved = {name: follow(problem, edits) for name, problem in self._moved.items()}
            self._seen |= dict.fromkeys(edited, now)
        return {name: problem for name, problem in self._moved.items() if problem.path in now.files}


def out_of_reach(built: Report, fast: Followed | None) -> Followed | None:
    """The errors behind those at which this build stopped, if the fast check has seen the same text."""
    has_stopped = any(error.category is Category.COMPILE for error in built.errors)
    if not fast or not has_stopped or fast.report.snapshot.id != built.snapshot.id:
        return None
    reached = set(as_a_build_sees(fast.report).problems)
    behind = tuple(error for error in fast.report.errors if error not in reached)
    return Followed(replace(fast.report, problems=behind))


def merged(built: Followed | None, fast: Followed | None, now: Snapshot) -> dict[str, Problem]:
    """By id. The fast check is the newer, so its word stands for all that it can see."""
    older = built.at(now) if built else {}
    if not fast:
        return older
    return fast.at(now) | {name: p for name, p in older.items() if not can_see(fast.report, p)}
