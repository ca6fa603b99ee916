"""Keeps one project's problems current: a quick pass while typing, and the real build after a save."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from lsprotocol import types

from compileloop_lsp.core.compare import follow
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Category, Outcome, Problem, Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import plural
from compileloop_lsp.lsp.diagnostics import Publisher
from compileloop_lsp.lsp.editor import Editor
from compileloop_lsp.lsp.tasks import Slot
from compileloop_lsp.project.project import Project, Request

_TYPING_SECONDS = 0.06
_BUILD_SECONDS = 0.3  # a save-all or a checkout changes many files in a burst
_PAUSE_SECONDS = 1.5
_IDLE_SECONDS = 30 * 60
_TESTS = {"quick": Tests.QUICK, "all": Tests.ALL, "compile": Tests.NONE}


class Session:
    def __init__(
        self, project: Project, editor: Editor, publisher: Publisher, changed: Callable[[], None]
    ) -> None:
        self.project = project
        self.root = project.root
        self.disk = Snapshot({})
        self.built: Report | None = None
        self.failure: str | None = None  # why the build cannot start
        self.step: str | None = None  # of the running build
        self._editor, self._publisher, self._changed = editor, publisher, changed
        self._typed: Report | None = None  # the warm compiler's, when it is newer than the build's
        self._current: Snapshot | None = None
        self._problems: list[Problem] | None = None
        self._building_id: str | None = None
        self._asked_for = False
        self._prepared_id: str | None = None
        self._slots = [Slot() for _ in range(6)]
        self._typing, self._settling, self._building, self._locating, self._preparing, self._idle = (
            self._slots
        )

    @property
    def layout(self) -> Layout:
        return self.built.layout if self.built else Layout()

    @property
    def current(self) -> Snapshot:
        """The disk as last read, with the unsaved edits."""
        if not self._current:
            self._current = self._editor.documents.lay_over(self.disk, self.root, self.project.source_suffix)
        return self._current

    @property
    def problems(self) -> list[Problem]:
        """The latest findings, moved along with the edits made since."""
        if self._problems is None:
            built, typed = self._followed(self.built), self._followed(self._typed)
            others = [problem for problem in built if problem.category is not Category.COMPILE]
            self._problems = typed + others if self._typed else built
        return self._problems

    @property
    def summary(self) -> str | None:
        if self._typed and self.built and (self._typed.errors or self.built.errors):
            return f"{plural(sum(problem.is_error for problem in self.problems), 'error')}; edited since the last build"
        return self.built.summary if self.built else None

    async def read(self) -> Snapshot:
        """Look at the disk again."""
        self.disk = await self.project.snapshot()
        self._current = self._problems = None
        return self.current

    def edited(self) -> None:
        self._current = self._problems = None
        self._typing.run(self._check_quickly, after=_TYPING_SECONDS)

    def build_soon(self) -> None:
        self._settling.run(self._settled, after=_BUILD_SECONDS)

    def check_now(self) -> None:
        async def check() -> None:
            if snapshot := await self._read_or_fail():
                await self._build(snapshot, Tests.ALL, asked_for=True)

        self.failure = None  # so that it is told again
        self._building.run(check)

    def cancel_build(self) -> bool:
        was_running = self._building.busy
        self._building.cancel()
        return was_running

    def request(self, focus: Problem | None) -> Request:
        """A repair of the current text. Compile errors that we know of already need no build to find."""
        known = next((r for r in (self._typed, self.built) if r and r.snapshot.id == self.current.id), None)
        has_compile_errors = known and any(error.category is Category.COMPILE for error in known.errors)
        return Request(self.current, focus, baseline=known if has_compile_errors else None)

    def make_way_for(self, request: Request) -> None:
        """Builds take turns, so one that nobody asked for must not keep a repair waiting."""
        self._locating.cancel()
        needed = not request.baseline and request.snapshot and request.snapshot.id == self._building_id
        if not needed and not self._asked_for:
            self._building.cancel()

    async def close(self) -> None:
        for slot in self._slots:
            await slot.close()
        await self.project.aclose()
        self._publisher.publish(self.root, [], self.disk)

    def stay_awake(self) -> None:
        self._idle.run(self.project.aclose, after=_IDLE_SECONDS)

    async def _settled(self) -> None:
        if not (snapshot := await self._read_or_fail()):
            return
        self.edited()
        tests = _TESTS.get(self.project.settings.build_mode)
        if self._building.busy and (self._building_id == snapshot.id or self._asked_for):
            return
        self._building.cancel()
        # After a failed download or the like, saving again is how people retry.
        settled = (
            self.built
            and self.built.snapshot.id == snapshot.id
            and all(e.is_repairable for e in self.built.errors)
        )
        if tests and (self.failure or not settled):
            self._building.run(lambda: self._build(snapshot, tests, asked_for=False))

    async def _build(self, snapshot: Snapshot, tests: Tests, *, asked_for: bool) -> None:
        self._building_id, self._asked_for = snapshot.id, asked_for
        self._locating.cancel()  # two runs of the tests at once would fight over their ports
        if self.project.settings.check_while_typing:
            self.project.warm_up()
        try:
            async with self._editor.progress("CompileLoop: building", self._building.cancel) as show:

                def step(text: str) -> None:
                    self.step = text
                    show(text)
                    self._changed()

                step("starting the build")
                self.built = await self.project.build(snapshot, tests, step, fresh=asked_for)
            self.failure = None
        except CompileLoopError as error:
            self._fail(error)
            return
        finally:
            if self._building_id == snapshot.id:
                self._building_id, self._asked_for, self.step = None, False, None
            self._changed()
        self._editor.log(f"{self.root.name}: {self.built.summary} ({self.built.seconds:.1f} s).")
        for line in self.built.unrecognised:
            self._editor.log(line)
        if asked_for:
            self._editor.tell(f"{self.built.summary}.")
        # An older result never replaces a newer one: the warm compiler looks at any later edits first.
        await self._check_quickly()
        if self.built and self.built.outcome is Outcome.FAILED:
            self._locating.run(self._locate)
        if asked_for and self.current.id != snapshot.id:
            self.build_soon()

    async def _locate(self) -> None:
        built = self.built
        located = built and await self.project.locate(built)
        if located is not built and self.built is built:
            self.built = located
            await self._check_quickly()

    async def _check_quickly(self) -> None:
        snapshot, built, settings = self.current, self.built, self.project.settings
        typed = None
        if (
            built
            and self._differs_in_sources(snapshot, built)
            and settings.check_while_typing
            and settings.build_mode != "off"
        ):
            with suppress(CompileLoopError):
                typed = await self.project.compile(snapshot, built)
        if snapshot.id != self.current.id or built is not self.built:
            return  # a newer pass is on its way
        self._typed, self._problems = typed, None
        self._publish()
        self._prepare()
        self.stay_awake()

    def _differs_in_sources(self, snapshot: Snapshot, built: Report) -> bool:
        """After a change to a build file, the layout that the warm compiler has is out of date."""
        paths = snapshot.paths_differing_from(built.snapshot)
        sources = [path for path in paths if path.endswith(self.project.source_suffix)]
        return bool(sources) and not any(path.endswith("pom.xml") for path in paths)

    def _prepare(self) -> None:
        request, settings = self.request(None), self.project.settings
        if self._prepared_id == self.current.id:
            return
        self._preparing.cancel()
        self._prepared_id = None
        if request.baseline and settings.prepare_repairs and settings.build_mode in ("quick", "all"):
            self._prepared_id = self.current.id
            first = replace(request, focus=request.baseline.errors[0])
            self._preparing.run(
                lambda: self.project.prepare(first), after=_PAUSE_SECONDS if self._typed else 0
            )

    def _publish(self) -> None:
        hidden = Category.COMPILE if self.project.settings.hide_compile_diagnostics else None
        self._publisher.publish(
            self.root, (p for p in self.problems if p.category is not hidden), self.current
        )
        self._changed()

    def _followed(self, report: Report | None) -> list[Problem]:
        if not report:
            return []
        now, then = self.current, report.snapshot
        paths = {path for p in report.problems for path in (p.path, *(place.path for place in p.related))}
        edited = [p for p in paths if p and p in now.files and now.files[p] != then.files.get(p)]
        edits = Patch.from_texts(then, {path: now.text(path) for path in edited})
        return [follow(problem, edits) for problem in report.problems if problem.path in now.files]

    async def _read_or_fail(self) -> Snapshot | None:
        try:
            return await self.read()
        except CompileLoopError as error:
            self._fail(error)
            return None

    def _fail(self, error: CompileLoopError) -> None:
        if str(error) != self.failure:
            self._editor.tell(f"CompileLoop cannot build {self.root.name}. {error}", types.MessageType.Error)
        self.failure, self.built, self._typed, self._problems = str(error), None, None, None
        self._publish()
