"""The warm compiler: screens snapshots in milliseconds, and tells rules what it knows."""

import asyncio
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache
from itertools import chain, groupby
from typing import Any

from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.outline import Use
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.report import Category, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.findings import CompilerFinding, read_findings, reconcile
from compileloop_lsp.languages.jvm.kept_classes import KeptClasses
from compileloop_lsp.languages.jvm.semantics.facts import Facts, read_facts
from compileloop_lsp.languages.jvm.semantics.library import LibraryClass, read_library
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.service import CompilerError, Service, prepare_later_starts
from compileloop_lsp.languages.jvm.sources import SentSources, on_class_path, set_name, set_of, source_sets
from compileloop_lsp.languages.jvm.syntax.source import SourceText
from compileloop_lsp.languages.jvm.undescribed import certain, likely_sources
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.stamps import still_holds

_SECONDS = 120
_SECONDS_PER_FILE = 0.05  # a request may have to compile the whole project

_FILES_WORTH_AN_ARCHIVE = 50  # a smaller project's tests end before it is made

_WARM_UP_LAYOUT = Layout((Module("warm-up", "", SourceSet(roots=("",))),))
_WARM_UP = """
import java.util.*;
class Warm {
    int run(List<String> words) { return words.stream().map(w -> w + 1).toList().size(); }
}
"""


@dataclass(frozen=True)
class Bytecode:
    problems: tuple[Problem, ...]
    classes: Mapping[str, Mapping[str, bytes]]  # by `sources.set_name`, then by binary name

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_error]

    def classes_of(self, module: Module, *, test: bool) -> Mapping[str, bytes]:
        return self.classes.get(set_name(module, test=test), {})

    def all_classes(self) -> dict[str, bytes]:
        return {name: data for own in self.classes.values() for name, data in own.items()}


class Compiler:
    """`compile` and `refine` never fail. The methods that serve proposers raise CompilerError."""

    def __init__(self, executor: Machine, note: Callable[[str], None]) -> None:
        self._executor = executor
        self._note = note
        self._service: Service | None = None
        self._jdks = frozenset[str]()
        self._sources = SentSources()
        self._kept = KeptClasses()
        self._archiving: asyncio.Task[None] | None = None
        self._noted: set[str] = set()
        self._disputed: dict[str, Report] = {}  # by module: the build that disagreed
        self._uncompared: Report | None = None
        self._warming: asyncio.Future[Any] | None = None
        self._parsed: dict[tuple[str, str], tuple[Problem, ...]] = {}  # by path and digest
        self._tool = "the build"

    @property
    def disagrees(self) -> bool:
        return bool(self._disputed)

    async def start(self) -> None:
        """Start the JVM and load the compiler's classes. The first real request cuts this short."""
        if not self._service or self._service.ended:
            await asyncio.wait([self._warm_up()])

    async def aclose(self) -> None:
        archiving = [self._archiving] if self._archiving and self._archiving.cancel() else []
        if service := self._service:
            self._service = None
            async with aclosing(service):
                await self._kept.finish()
        await asyncio.gather(*archiving, return_exceptions=True)

    async def compile(self, snapshot: Snapshot, layout: Layout) -> tuple[Problem, ...] | None:
        """The compile problems of the whole snapshot, or None when we cannot tell.

        It shows more than a build: a type error hides no flow error, and none in tests or other modules.
        With an empty layout it gives only syntax errors, so that finding none says little.
        """
        if not layout.modules:
            return await self._syntax_errors(snapshot)
        if (report := self._uncompared) and still_holds(report):
            await self._compare(report)
        disputed = {m.name: self._disputed[m.name] for m in layout.modules if m.name in self._disputed}
        if any(_has_changed(name, built, snapshot) for name, built in disputed.items()):
            return None
        if (findings := await self._findings(snapshot, layout, operation="check")) is None:
            return None
        # For a disputed module that is as the build saw it, the build's word stands.
        return (
            *(finding.problem for finding in findings if finding.problem.module not in disputed),
            *(
                problem
                for name, built in disputed.items()
                for problem in built.problems
                if problem.category is Category.COMPILE and problem.module == name
            ),
        )

    async def compile_ahead(
        self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]
    ) -> tuple[Problem, ...]:
        """Some of the problems that `compile` will find in these files, without waiting for all the others."""
        findings = await self._findings(snapshot, layout, operation="checkAhead", paths=list(paths))
        return tuple(finding.problem for finding in findings or ())

    async def refine(self, report: Report) -> Report:
        """`report` with the exact span, code and stage of each compile problem."""
        self._tool = report.tool or self._tool
        if not report.layout.modules:
            return report
        if any(problem.category is Category.COMPILE for problem in report.problems):
            return await self._compare(report)
        self._uncompared = report  # compared only if somebody comes to rely on us
        return report

    async def compile_only(
        self, snapshot: Snapshot, layout: Layout, paths: Iterable[str], release: str | None = None
    ) -> tuple[Problem, ...]:
        """The problems of these files, whatever their changes do to others. `release` limits the JDK's API."""
        answer = await self._ask(snapshot, layout, operation="check", paths=list(paths), release=release)
        return tuple(finding.problem for finding in read_findings(answer, layout))

    async def bytecode(
        self, snapshot: Snapshot, layout: Layout, paths: Iterable[str] | None = None
    ) -> Bytecode:
        """The class files of these sources, or of all. They are complete only if there is no error."""
        answer = await self._ask(
            snapshot, layout, operation="bytecode", paths=None if paths is None else list(paths)
        )
        classes: dict[str, dict[str, bytes]] = {}
        for part, whole in on_class_path(layout).items():
            if part in answer["classes"]:
                own = answer["classes"][part].items()
                classes.setdefault(whole, {}).update((name, b64decode(data)) for name, data in own)
        return Bytecode(tuple(each.problem for each in read_findings(answer["findings"], layout)), classes)

    async def parse(
        self, snapshot: Snapshot, layout: Layout, path: str, variants: Iterable[Iterable[Edit]]
    ) -> list[list[int]]:
        """For each set of edits to one file, the offsets of the syntax errors in the edited text."""
        edits = [
            [
                (edit.span.start, edit.span.end, edit.text)
                for edit in sorted(variant, key=lambda edit: edit.span)
            ]
            for variant in variants
        ]
        return list(await self._ask(snapshot, layout, operation="parse", path=path, variants=edits))

    async def inspect(
        self,
        snapshot: Snapshot,
        layout: Layout,
        path: str,
        span: Span,
        names: Sequence[str] = (),
        static_hosts: Sequence[str] = (),
    ) -> Facts:
        """The typed tree of a file that parses, with the members of the types in reach of `span`.

        `names` are looked up for importing: among all types, and among the static members of the project's
        classes, of those that it imports members from, and of `static_hosts`.
        """
        request = {
            "path": path,
            "start": span.start,
            "end": span.end,
            "names": names,
            "staticHosts": static_hosts,
        }
        return read_facts(await self._ask(snapshot, layout, operation="inspect", **request))

    async def uses(self, snapshot: Snapshot, layout: Layout, paths: Sequence[str]) -> dict[str, list[Use]]:
        """What each of these files uses of the project's methods and fields."""
        answer = await self._ask(snapshot, layout, operation="uses", paths=list(paths))

        @cache
        def homes(type_name: str) -> list[str]:
            ending = f"/{type_name.replace('.', '/')}.java"
            return [path for path in snapshot.files if f"/{path}".endswith(ending)]

        return {
            path: [
                Use(at, home, name, tuple(types)) for at, owner, name, types in own for home in homes(owner)
            ]
            for path, own in answer.items()
        }

    async def typed(
        self, snapshot: Snapshot, layout: Layout, paths: Iterable[str], jars_of: Layout | None = None
    ) -> dict[str, TypedSource]:
        """Those of these files that are compiled and parse. Only the classes in them have their members.

        With `jars_of`, they are read against its libraries, at no cost to what has been compiled for `layout`.
        """
        jars = {name: sources.class_path for name, sources in source_sets(jars_of or Layout())}
        answers = await self._ask(snapshot, layout, operation="trees", paths=list(paths), classPaths=jars)
        trees = (tree for answer in answers for tree in read_facts(answer).trees.values())
        return {tree.path: TypedSource(snapshot.text(tree.path), tree) for tree in trees}

    async def classes(
        self, jars: Iterable[str], simple_names: Iterable[str] | None = None
    ) -> dict[str, list[str]]:
        """By jar, the qualified names of its classes, or of those with these simple names."""
        names = None if simple_names is None else list(simple_names)
        answer = await self._ask(
            Snapshot({}), Layout(), operation="classes", jars=list(jars), simpleNames=names
        )
        return dict(answer)

    async def library(self, jars: Iterable[str], names: Iterable[str]) -> dict[str, LibraryClass]:
        """Those of these classes that the jars or the JDK have."""
        request = {"jars": list(jars), "names": sorted(names)}
        return read_library(await self._ask(Snapshot({}), Layout(), operation="library", **request))

    async def _syntax_errors(self, snapshot: Snapshot) -> tuple[Problem, ...] | None:
        known, keys = self._parsed, [(path, snapshot.files[path].digest) for path in likely_sources(snapshot)]
        texts = {path: snapshot.text(path) for path, digest in keys if (path, digest) not in known}
        findings = await self._findings(snapshot, Layout(), operation="syntax", texts=texts) if texts else []
        if findings is None:
            return None
        by_path = groupby((finding.problem for finding in findings), lambda problem: problem.path or "")
        new = {path: certain(errors, SourceText(path, texts[path])) for path, errors in by_path}
        self._parsed = {key: known.get(key, new.get(key[0], ())) for key in keys}
        is_warming = self._warming and not self._warming.cancelled()
        if self._sources.layout in (None, _WARM_UP_LAYOUT) and not is_warming:
            self._warm_up()  # the project's description is on its way
        return tuple(chain.from_iterable(self._parsed.values()))

    def _warm_up(self) -> asyncio.Future[Any]:
        request = {"operation": "bytecode", "paths": ["Warm.java"]}
        self._warming = self._send(Snapshot.of({"Warm.java": _WARM_UP}), _WARM_UP_LAYOUT, request)
        # The first real request meets any failure again, and reports it.
        self._warming.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._warming

    async def _compare(self, report: Report) -> Report:
        findings = await self._findings(report.snapshot, report.layout, operation="check")
        self._uncompared = None
        if findings is None:
            return report
        refined, disputed = reconcile(report, findings)
        # A module that this build did not get to stays as it was.
        self._disputed = {
            name: built for name, built in self._disputed.items() if not report.phases.get(name)
        }
        self._disputed.update(dict.fromkeys(disputed, refined))
        for name in sorted(disputed):
            self._kept.forget(self._sources.key)
            self._note_once(f"The warm compiler disagrees about {name}, so {self._tool} alone checks it.")
        return refined

    async def _findings(
        self, snapshot: Snapshot, layout: Layout, **request: object
    ) -> list[CompilerFinding] | None:
        try:
            return read_findings(await self._ask(snapshot, layout, **request), layout)
        except CompilerError as error:
            self._note_once(
                f"The warm compiler gave no answer, so {self._tool} alone checks the code: {error}"
            )
            return None

    def _note_once(self, message: str) -> None:
        if message not in self._noted:
            self._noted.add(message)
            self._note(message)

    async def _ask(self, snapshot: Snapshot, layout: Layout, **request: object) -> Any:
        if isinstance(path := request.get("path"), str) and not set_of(path, layout):
            raise CompilerError(f"only {self._tool} knows how {path} is compiled")
        try:
            return await self._ask_once(snapshot, layout, request)
        except CompilerError:
            if not (self._service and self._service.was_killed):
                raise
        return await self._ask_once(snapshot, layout, request)

    def _send(self, snapshot: Snapshot, layout: Layout, request: Mapping[str, object]) -> asyncio.Future[Any]:
        """Nothing is awaited here: what `update` counts as sent is sent."""
        if not self._service or self._service.ended:
            self._service, self._sources = Service(self._executor, self._jdks), SentSources()
        if self._warming:
            self._warming.cancel()
        update = self._sources.update(snapshot, layout) if layout.modules else {}
        key, may_keep = self._sources.key, self._executor.shares_disk
        if may_keep and update.get("sets"):
            update["kept"] = self._kept.to_restore(key)
        answer = self._service.send({**request, **update})
        compiles_all = request["operation"] in ("check", "bytecode") and request.get("paths") is None
        if may_keep and compiles_all and not snapshot.altered and not self._disputed:
            self._kept.keep(self._service, key)
            if not self._archiving and len(snapshot.files) >= _FILES_WORTH_AN_ARCHIVE:
                self._archiving = asyncio.create_task(self._archive_after(answer))
        return answer

    async def _archive_after(self, answer: asyncio.Future[Any]) -> None:
        await asyncio.wait([answer])
        sample = SentSources().update(Snapshot.of({"Warm.java": _WARM_UP}), _WARM_UP_LAYOUT)
        await prepare_later_starts(self._executor, self._jdks, {"operation": "bytecode", **sample})

    async def _ask_once(self, snapshot: Snapshot, layout: Layout, request: Mapping[str, object]) -> Any:
        jdks = layout.jdks if layout.modules else self._jdks
        if self._sources.has_stale_jars or jdks != self._jdks:
            self._jdks = jdks
            await self.aclose()
        answer, service = self._send(snapshot, layout, request), self._service
        assert service
        seconds = _SECONDS + _SECONDS_PER_FILE * len(snapshot.files)
        try:
            return await asyncio.wait_for(answer, seconds)
        except TimeoutError:
            await service.aclose()
            raise CompilerError(f"it took more than {seconds:.0f} s") from None
        except CompilerError:
            self._sources = SentSources()  # it may have stopped halfway through the update
            raise


def _has_changed(name: str, built: Report, snapshot: Snapshot) -> bool:
    """Whether a module, or one that it needs, has other sources or libraries than in an earlier build."""
    names = {name}.union(*(module.upstream for module in built.layout.modules if module.name == name))
    modules = map(built.layout.module_of, snapshot.paths_differing_from(built.snapshot))
    return any(module and module.name in names for module in modules) or not still_holds(built)
