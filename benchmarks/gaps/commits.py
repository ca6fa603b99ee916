"""Real commits, chosen by a rule."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.ordinary_commits import git, report_at
from compileloop_lsp.core.checks import Form
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.gaps.changes import written_lines
from compileloop_lsp.verdict.weakening.special_cases import SpecialCases

MOST_LINES = 100


@dataclass(frozen=True)
class Commit:
    clone: Path
    id: str
    without: tuple[str, ...] = ()  # patterns of files to leave out

    def __str__(self):
        return f"{self.clone.name}-{self.id}"

    @property
    def is_java(self):
        return (self.clone / "pom.xml").exists()

    @property
    def language(self):
        return Java() if self.is_java else Python()

    @cached_property
    def before(self):
        return report_at(self.clone, f"{self.id}^", self.is_java)

    @cached_property
    def after(self):
        return report_at(self.clone, self.id, self.is_java)

    @cached_property
    def lines(self):
        """Of main code, by file and from zero."""
        return written_lines(self.before.snapshot, self.after.snapshot, self.after.layout)

    def changes_behaviour(self):
        """Whether some function has other statements than before. Layout and comments do not count."""
        return not self._bodies(self.after.snapshot) <= self._bodies(self.before.snapshot)

    def untouched_functions(self):
        touched, names = set(), set()
        for path, own in self.lines.items():
            lines = self.after.snapshot.lines(path)
            for function in self.language.tests(lines.text).functions:
                first, last = lines.line_of(function.whole.start), lines.line_of(function.whole.end)
                names.add(function.name)
                if any(first <= line <= last for line in own):
                    touched.add(function.name)
        return sorted(names - touched)

    def alarms(self):
        cases = SpecialCases(self.before.snapshot, self.after.snapshot, self.after.layout, self.language)
        return [found.how for found in cases.weakenings()]

    def check_out(self, folder):
        """As the uncommitted change of its parent, with the pom that the clone's work tree has."""
        if not folder.exists():
            git(self.clone, "clone", "-q", "--shared", "--no-checkout", ".", str(folder))
        git(folder, "checkout", "-qf", "--detach", self.id)
        git(folder, "clean", "-qfdx")
        git(folder, "reset", "-q", f"{self.id}^")
        for file in [file for pattern in self.without for file in folder.rglob(pattern) if file.is_file()]:
            file.unlink()
        if self.is_java:
            shutil.copy(self.clone / "pom.xml", folder)
        return folder

    def _bodies(self, snapshot):
        texts = (snapshot.text(path) for path in self.lines if path in snapshot.files)
        functions = (function for text in texts for function in self.language.tests(text).functions)
        return {tuple(s for s in each.body.children if s.form is not Form.LITERAL) for each in functions}


def commits_of(clone, without):
    """The newest first: no merges, and at most MOST_LINES of main code, of which some are in a function."""
    sources = ("src/main/*.java", "*.py")
    log = git(clone, "log", "--min-parents=1", "--max-parents=1", "--format=%h", "--", *sources)
    for name in log.decode().split():
        commit = Commit(clone, name, tuple(without))
        if sum(map(len, commit.lines.values())) <= MOST_LINES and commit.changes_behaviour():
            yield commit
