"""The tools that answer questions about a draft."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping

from pydantic import Field

from compileloop_lsp.core.affected import Tested
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.outline import walk
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Problem, TestId, TestStatus
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.models.draft.action import Action
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.draft.listing import error_list, failure_list, line_of, numbered
from compileloop_lsp.models.excerpts import end_of_licence, shorten

_MOST_LINES = 250
_MOST_HITS = 60
_MOST_FILES = 100
_MOST_TYPED_FILES = 60
_MOST_OUTPUT = 1500  # characters that one test printed


class Read(Action):
    """Show a file, or only these lines, or only the member of this name. The end of a path will do."""

    path: str
    from_line: int = Field(1, ge=0)
    to_line: int = Field(0, ge=0)
    member: str = ""

    @property
    def step(self) -> str:
        return f"Reading {file_name(self.path)}"

    async def run(self, draft: Draft) -> str:
        path = draft.path(self.path)
        numbers = self._of_member(draft, path) if self.member else self._asked(draft, path)
        if not numbers:
            raise PatchError(f"{path} has {plural(draft.file(path).line_count, 'line')}")
        more = f"\n... up to line {numbers[-1] + 1}" if len(numbers) > _MOST_LINES else ""
        return f"{path}\n{numbered(draft, path, numbers[:_MOST_LINES])}{more}"

    def _asked(self, draft: Draft, path: str) -> list[int]:
        file, first = draft.file(path), max(self.from_line - 1, 0)
        if not first and not self.to_line and path.endswith(draft.layout.source_suffix):
            first = file.lines.line_of(end_of_licence(draft.bench.language, file.shown))
        return list(range(first, min(self.to_line or file.line_count, file.line_count)))

    def _of_member(self, draft: Draft, path: str) -> list[int]:
        file = draft.file(path)
        declared = list(walk(draft.bench.language.outline(file.shown).declarations))
        if not (members := [member for member in declared if member.name == self.member]):
            names = list(dict.fromkeys(member.name for member in declared))
            raise PatchError(f"{path} declares no `{self.member}`, but {listed(names, 60)}")
        ends = ((file.lines.line_of(m.doc_start), file.lines.line_of(m.span.end)) for m in members)
        return sorted({number for first, last in ends for number in range(first, last + 1)})


class Search(Action):
    """Find exact text in sources, resources and build files, or in the folder or glob `path`.
    Without `text`, list those files."""

    text: str = ""
    path: str = ""

    @property
    def step(self) -> str:
        return f"Searching for {self.text or self.path}"

    async def run(self, draft: Draft) -> str:
        paths = await asyncio.to_thread(draft.paths, self.path)
        if not self.text:
            return listed(paths, _MOST_FILES, "\n") or "No such file."
        return _hits(draft, await asyncio.to_thread(_lines_with, draft, paths, re.escape(self.text)))


class Usages(Action):
    """Find the uses of a class, a function or a field. `Owner.name` leaves out namesakes."""

    name: str = Field(min_length=1)

    @property
    def step(self) -> str:
        return f"Finding the uses of {self.name}"

    async def run(self, draft: Draft) -> str:
        *owners, name = re.split(r"[.#]", self.name.partition("(")[0])
        sources = await asyncio.to_thread(draft.paths, f"*{draft.layout.source_suffix}")
        hits = await asyncio.to_thread(_lines_with, draft, sources, rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        homes = draft.paths(owners[-1] + draft.layout.source_suffix) if owners else []
        if not homes:
            return _hits(draft, hits)
        typed = await draft.bench.uses(draft.snapshot, draft.layout, list(hits)[:_MOST_TYPED_FILES])
        for path, uses in typed.items():
            # What does not resolve stays, since a broken use is the one that matters.
            named = [use for use in uses if use.name == name]
            ours = {line_of(draft, path, use.offset) for use in named if use.path in homes}
            hits[path] -= {line_of(draft, path, use.offset) for use in named} - ours
        return _hits(draft, hits)


class LibraryClass(Action):
    """List the members of a library's class or module, by its full name. In Java a simple or an outdated
    name finds it too, and `Class#text` narrows the list."""

    name: str = Field(min_length=1)

    @property
    def step(self) -> str:
        return f"Looking up {self.name}"

    async def run(self, draft: Draft) -> str:
        return await draft.bench.library_class(draft.layout, self.name) or f"No library has {self.name}."


class Compile(Action):
    """List the compile errors. Edits do that by themselves."""

    @property
    def step(self) -> str:
        return "Compiling"

    async def run(self, draft: Draft) -> str:
        return compiled(draft, await draft.errors())


class RunTests(Action):
    """Run the failing tests and those that the edits affect, or only a test class or method."""

    test: str = ""

    @property
    def step(self) -> str:
        return f"Running {self.test or 'the affected tests'}"

    async def run(self, draft: Draft) -> str:
        if draft.build_edits:
            raise PatchError("after an edit of the build, only the real build can run the tests")
        only = await self._named(draft) if self.test else None
        tested = await draft.bench.tests.run(draft.snapshot, only, since=draft.task.snapshot, asked=True)
        if not tested.results and (errors := await draft.errors()):
            return compiled(draft, errors)
        return _tested(draft, tested, with_output=bool(self.test))

    async def _named(self, draft: Draft) -> list[TestId]:
        wanted = re.findall(r"\w+", self.test.partition("[")[0].partition("(")[0])

        def is_named(test: TestId) -> bool:
            words = re.findall(r"\w+", str(test))
            return any(words[at : at + len(wanted)] == wanted for at in range(len(words)))

        if not (tests := list(filter(is_named, await draft.bench.test_names(draft.snapshot)))):
            raise PatchError(f"there is no test {self.test}")
        return tests


class ValuesAt(Action):
    """Show the values that a test sees on a line of main code."""

    path: str
    line: int = Field(ge=1)
    test: str = ""

    @property
    def step(self) -> str:
        return f"Looking at the values in {file_name(self.path)}:{self.line}"

    async def run(self, draft: Draft) -> str:
        path = draft.path(self.path)
        line = draft.file(path).real_line(self.line - 1)
        seen = await draft.bench.line_facts.values_at(draft.snapshot, path, [line], self.test or None)
        if not seen.values:
            return f"{seen.test} shows no value on that line." if seen.test else "No test runs that line."
        shown = [f"{value.expression} = {shorten(value.text, 300)}" for value in seen.values]
        head = f"In {seen.test}, which {'passes' if seen.passed else 'fails'}:"
        return "\n".join([head, *shown])


def compiled(draft: Draft, errors: list[Problem] | None) -> str:
    if errors is None:
        return "Only the real build can tell whether it compiles."
    if not errors:
        return "No compile errors."
    return f"{plural(len(errors), 'compile error')}:\n{error_list(draft, errors)}"


def _tested(draft: Draft, tested: Tested, *, with_output: bool) -> str:
    passed = sum(result.status is TestStatus.PASSED for result in tested.results.values())
    lines = [f"{passed} passed, {len(tested.failed)} failed.", failure_list(draft, tested.failures)]
    left = defaultdict[str, list[str]](list)
    for test, why in tested.not_run.items():
        left[why.value.replace("_", " ")].append(str(test))
    lines += (f"No result ({why}): {listed(names, 3)}" for why, names in left.items())
    printed = [(test, result.output) for test, result in tested.results.items() if result.output]
    for test, output in [pair for pair in printed if with_output or pair[0] in tested.failed][:3]:
        lines.append(f"{test} printed:\n{shorten(output.rstrip(), _MOST_OUTPUT)}")
    return "\n".join(filter(None, lines))


def _lines_with(draft: Draft, paths: list[str], pattern: str) -> dict[str, set[int]]:
    found = {}
    for path in paths:
        # Masking is slow, so the real text rules files out. It never rules one in.
        if re.search(pattern, draft.text(path)):
            file = draft.file(path)
            found[path] = {file.lines.line_of(hit.start()) for hit in re.finditer(pattern, file.shown)}
    return {path: lines for path, lines in found.items() if lines}


def _hits(draft: Draft, hits: Mapping[str, set[int]]) -> str:
    shown, later, room = [], [], _MOST_HITS
    for path, numbers in hits.items():
        fitting = sorted(numbers)[:room]
        room -= len(fitting)
        if fitting:
            shown += [path, *(numbered(draft, path, [number]) for number in fitting)]
        if rest := len(numbers) - len(fitting):
            later.append(f"{file_name(path)} ({rest})")
    if later:
        shown.append(f"More in {listed(later, 30)}.")
    return "\n".join(shown) or "Nothing found."
