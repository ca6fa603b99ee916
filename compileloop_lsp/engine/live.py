"""A project that somebody is editing: its text, its problems, and the builds that keep them true."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import islice

from compileloop_lsp.builds.waiting import was_held_back, with_waiting
from compileloop_lsp.core.candidate import Assignment
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Problem, Report, TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, plural
from compileloop_lsp.engine import scheduler as jobs
from compileloop_lsp.engine.buffers import Buffers
from compileloop_lsp.engine.events import Message, OfferChanged, ProblemsChanged, StepChanged, Update
from compileloop_lsp.engine.gaps_shown import ShownGaps
from compileloop_lsp.engine.problems import Followed, merged, out_of_reach, with_ids
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.repairs import PAUSE_SECONDS, Repairs
from compileloop_lsp.engine.settings import Settings
from compileloop_lsp.engine.suite.runs import Suite
from compileloop_lsp.engine.suite.view import TestsState
from compileloop_lsp.engine.watcher import folders_outside, watch
from compileloop_lsp.system.stamps import still_holds

TYPING_SECONDS = 0.06
SETTLING_SECONDS = 0.3  # a save-all or a checkout changes many files in a burst
SAVE_ALL_SECONDS = 0.01
IDLE_SECONDS = 30 * 60
_TESTS = {"quick": Tests.QUICK, "all": Tests.ALL, "compile": Tests.NONE}
_MOST_LOOKED_AT = 3
_READING = "reading the project"
_BUILDING = (jobs.START, jobs.ASKED_BUILD, jobs.BUILD)


class LiveProject:
    """A front end says what the user did, and gets updates. No method but `read` and `aclose` waits."""

    def __init__(
        self, project: Project, buffers: Buffers, emit: Callable[[Update], None], *, unasked: bool = True
    ) -> None:
        """Without `unasked`, it only follows the disk and keeps the compiler warm."""
        self.works_unasked = unasked
        self.project, self.root, self.buffers = project, project.root, buffers
        self._emit = emit
        self.scheduler = jobs.Scheduler(lambda job, step: emit(StepChanged(job, step)))
        self.repairs = Repairs(self)
        self.suite = Suite(self, self._tests_changed)
        self.gaps = ShownGaps(self)
        project.builds.is_agreed = lambda: self.suite.agreement.is_given
        self.current = self.disk = Snapshot({})  # `current` is the disk as last read, with the unsaved edits
        self.failure: str | None = None  # why the build cannot start
        self._built: Followed | None = None
        self._fast: Followed | None = None  # only while it is newer than the build
        self._last_fast: Followed | None = None  # also once the build has caught up with it
        self._is_due = False  # another build of the same text, since more may run in it now
        self._problems: dict[str, Problem] | None = None
        self._start(jobs.START, self._first_look)
        self.scheduler.start(jobs.WATCH, lambda: watch(self.root, [self.root], self._seen_on_disk, deep=True))

    @property
    def built(self) -> Report | None:
        return self._built.report if self._built else None

    @property
    def problems(self) -> dict[str, Problem]:
        """By id, as they lie in the current text."""
        if self._problems is None:
            failures = with_ids(self.suite.view.problems, self.current)
            found = merged(self._built, self._fast, self.current)
            if self.built and not self._fast and (behind := out_of_reach(self.built, self._last_fast)):
                found |= behind.at(self.current)
            self._problems = found | failures
        return self._problems

    @property
    def findings(self) -> Report | None:
        """A report of the very text that the user has now. The fast check counts once a build has vetted it."""
        reports = (found.report for found in (self._built, self._fast) if found and self._built)
        return next((r for r in reports if r.snapshot.id == self.current.id and still_holds(r)), None)

    @property
    def unsaved(self) -> list[str]:
        return self.current.paths_differing_from(self.disk)

    @property
    def build_step(self) -> str | None:
        """Until the first build, "no problems" would only mean that nobody has looked."""
        is_first = not self.built and not self.failure and self._unasked_tests
        is_coming = is_first and any(map(self.scheduler.is_active, _BUILDING))
        return next(filter(None, map(self.scheduler.steps.get, _BUILDING)), _READING if is_coming else None)

    @property
    def summary(self) -> str | None:
        built, errors = self.built, [problem for problem in self.problems.values() if problem.is_error]
        if all(error.test for error in errors) and (of_tests := self.suite.view.summary):
            return of_tests
        if self._fast and (errors or (built and built.errors)):
            since = "edited since the last build" if built else "not built yet"
            return f"{plural(len(errors), 'error')}; {since}"
        return built.summary if built else None

    @property
    def builds_tests(self) -> bool:
        steps = self.scheduler.steps
        return jobs.ASKED_BUILD in steps or (jobs.BUILD in steps and self.project.tests_unasked)

    @property
    def tests(self) -> TestsState:
        return self.suite.view.state

    def emit(self, update: Update) -> None:
        if isinstance(update, OfferChanged):
            self.gaps.offer_changed(update.offer)
        self._emit(update)

    def was_just_broken(self, test: TestId) -> bool:
        return self.suite.was_just_broken(test)

    def stub_at(self, path: str, here: Span) -> Assignment | None:
        """The function of main code there that waits to be implemented."""
        layout, stubs = self.project.layout, self.project.stubs(self.current, path)
        is_main = not layout.modules or layout.is_main(path)
        return next((stub for stub in stubs if is_main and stub.span and stub.span.touches(here)), None)

    def edited(self, *, pause: bool = True) -> None:
        """After a change to a buffer."""
        before = self.current
        if self.disk.files:
            self.current = self.buffers.lay_over(self.disk, self.root, self.project.is_source)
        if self.current.paths_differing_from(before):
            self._problems = None
            self.suite.typed()
            self.scheduler.cancel(jobs.PREPARE, jobs.PREPARE_SEARCH)
            self.scheduler.start(jobs.FAST_CHECK, self._check_fast, after=TYPING_SECONDS if pause else 0)
        self.repairs.refresh()

    def saved(self, *, by_the_user: bool = False) -> None:
        """A save in the editor is complete, so the tests need not wait for more changes."""

        async def read_for_tests() -> None:
            await self.read()
            self.suite.saved()

        if by_the_user and self.suite.view.is_ready:
            self._start(jobs.READ_AT_ONCE, read_for_tests, after=SAVE_ALL_SECONDS)
        self._start(jobs.READ, self._read_and_build, after=SETTLING_SECONDS)

    def check_now(self) -> None:
        """With all tests, and even if nothing has changed."""

        async def check() -> None:
            await self.read()
            self.project.builds.forget()
            self.suite.board.for_the_tool.clear()  # the worker gets another try
            build = partial(self.project.build, await self._fit_to_build(self.current), Tests.ALL)
            report = await self._build(jobs.ASKED_BUILD, build)
            self.emit(Message(f"{report.summary}."))

        self.failure = None  # so that it is told again
        self._start(jobs.ASKED_BUILD, check)

    def tested(self) -> None:
        self.repairs.prepare()

    def agreed(self) -> None:
        """The tests that have waited for the user's agreement can run."""
        self._is_due = True
        self.scheduler.cancel(jobs.BUILD)
        self.saved()

    def got_a_dependency(self) -> None:
        """The offer's own compilation knows the new jars, so its squiggles need not wait for its tests."""

        async def learn() -> None:
            snapshot = await self._fit_to_build(await self.read())
            await self._learn_the_layout(snapshot, jobs.FIND_TESTS)

        self._start(jobs.FIND_TESTS, learn)

    def cancel_builds(self) -> bool:
        """The user's own word stops even tests that have not cleaned up."""
        return self.scheduler.cancel(*_BUILDING) | self.suite.cancel() | self.project.builds.give_up()

    def configure(self, settings: Settings) -> bool:
        """False if they call for a new project. Otherwise all that runs goes on."""
        if settings == (before := self.project.settings):
            return True
        if not self.project.configure(settings):
            if self.scheduler.is_active(jobs.REPAIR):
                self.emit(Message("The repair ended, because a build setting changed.", "warning"))
            return False
        self.scheduler.start(jobs.FAST_CHECK, self._check_fast)
        self.gaps.refresh()
        if (settings.build_mode, settings.tests_on_save) != (before.build_mode, before.tests_on_save):
            self.suite.reconfigure()
        if settings.build_mode != before.build_mode:
            self.scheduler.cancel(jobs.BUILD)
            self.saved()
        return True

    async def read(self) -> Snapshot:
        """Look at the disk again. If it cannot be read, nothing more runs until it can."""
        try:
            disk = await self.project.snapshot()
        except CompileLoopError as error:
            self.current = self.disk = Snapshot({})
            self.scheduler.cancel(*_BUILDING, jobs.FAST_CHECK, jobs.LOCATE, jobs.PREPARE, jobs.PREPARE_SEARCH)
            self.repairs.withdraw()
            self._fail(error)
            raise
        if not self.disk.files:
            self.failure = None
        self.disk = disk
        self.edited(pause=False)
        if parents := folders_outside(self.root, disk):
            work = partial(watch, self.root, parents, self._seen_on_disk, deep=False)
            self.scheduler.start(jobs.WATCH_PARENTS, work, about=parents)
        return self.current

    def show(self, built: Report) -> None:
        """Take over the result of a real build of the user's own code."""

        async def locate() -> None:
            if built is not self.built or not await self.project.builds.may_test_unasked(built.snapshot):
                return
            if (located := await self.project.locate(built)) is not built:
                self._take(located)

        built = with_waiting(built)
        if self.disk.files and built is not self.built:
            self._take(built)
            if self.works_unasked:
                self._start(jobs.LOCATE, locate)

    async def aclose(self) -> None:
        await self.scheduler.aclose()
        self.suite.close()
        self.repairs.withdraw()
        await self.project.aclose()

    @property
    def _checks_while_typing(self) -> bool:
        return self.project.settings.check_while_typing and self.project.settings.build_mode != "off"

    @property
    def _unasked_tests(self) -> Tests | None:
        """Of the build after a save, if there is one."""
        return _TESTS.get(self.project.settings.build_mode) if self.works_unasked else None

    async def _first_look(self) -> None:
        """The build waits for this, or on two cores it would starve the check."""
        if self._unasked_tests:
            self.scheduler.show_step(jobs.START, _READING)
        if self._checks_while_typing:  # the first real check replaces it
            self._start(jobs.FAST_CHECK, self.project.tools.warm_up)
        await self._read_and_build()
        await self.scheduler.wait_for(jobs.FAST_CHECK)
        if self._checks_while_typing and self.works_unasked and not self.project.layout.modules:
            await self.project.describe(self.disk)
            self.scheduler.start(jobs.FAST_CHECK, self._check_fast)
        self.scheduler.start(jobs.FIND_TESTS, self.suite.find)

    async def _read_and_build(self) -> None:
        await self.read()
        self.suite.saved()
        self.gaps.refresh()  # the results of this text may be known already, so that none will come
        snapshot, tests = await self._fit_to_build(self.current), self._unasked_tests

        async def build() -> None:
            if tests and not self._is_built(snapshot):
                still_fit = await self._fit_to_build(snapshot)  # it may have waited for a repair
                if tests is not Tests.NONE and self._checks_while_typing and not self.project.layout.modules:
                    await self._learn_the_layout(still_fit, jobs.BUILD)
                await self._build(jobs.BUILD, partial(self.project.build_unasked, still_fit, tests))

        if tests and not self._is_built(snapshot):
            self._start(jobs.BUILD, build, about=snapshot.id)
        else:
            self.scheduler.cancel(jobs.BUILD)

    async def _learn_the_layout(self, snapshot: Snapshot, job: jobs.Job) -> None:
        """Where only a build can tell it. Squiggles and tests on save then need not wait for that build's tests."""
        await self.project.build_unasked(snapshot, Tests.NONE, partial(self.scheduler.show_step, job))
        self.scheduler.start(jobs.FAST_CHECK, self._check_fast)
        await self.suite.find()

    async def _fit_to_build(self, snapshot: Snapshot) -> Snapshot:
        """Unsaved text runs confined or not at all. That of a repair which was just accepted is built already."""
        builds = self.project.builds
        is_fit = not snapshot.altered or await builds.confines() or builds.known(snapshot, Tests.ALL)
        return snapshot if is_fit else self.disk

    def _is_built(self, snapshot: Snapshot) -> bool:
        built = self.built
        if not built or built.snapshot.id != snapshot.id or not still_holds(built) or self._is_due:
            return False
        was_confined_until_saved = built.snapshot.altered and not snapshot.altered and was_held_back(built)
        # After a failed download or the like, saving again is how people retry.
        return not was_confined_until_saved and all(error.is_repairable for error in built.errors)

    async def _build(
        self, job: jobs.Job, build: Callable[[Callable[[str], None]], Awaitable[Report]]
    ) -> Report:
        show_step = partial(self.scheduler.show_step, job)
        show_step("starting the build")
        report = with_waiting(await build(show_step))
        self._is_due = False
        await self.suite.find()
        self.show(report)
        for line in (f"{self.root.name}: {report.summary} ({report.seconds:.1f} s).", *report.unrecognised):
            self.emit(Message(line, "log"))
        return report

    def _take(self, built: Report) -> None:
        """An older result never replaces a newer one: the fast check looks at any later edits first."""
        self._built, self._problems, self.failure = Followed(built), None, None
        self.suite.take(built)
        if built.snapshot.id == self.current.id:
            self._publish(None)
        self.scheduler.start(jobs.FAST_CHECK, self._check_fast)

    async def _check_fast(self) -> None:
        """Any change to the text or the build starts it anew, so its result is never out of date."""
        built, fast = self.built, None
        with suppress(CompileLoopError):
            if self._checks_while_typing and self.disk.files:
                await self._check_open_files_first()
                fast = await self.project.compile(self.current, built)
            self._publish(fast)
            if self._checks_while_typing and built and not fast:
                await self.project.follow(built)

    async def _check_open_files_first(self) -> None:
        """The first check compiles the whole project, and the user is looking at one file."""
        layout, paths = self.project.layout, self.buffers.paths_in(self.root)
        is_first = not self._built and not self._fast and layout.modules and paths
        if is_first and (early := await self.project.tools.compile_ahead(self.current, layout, paths)):
            self._publish(early)

    def _publish(self, fast: Report | None) -> None:
        self._fast, self._problems = Followed(fast) if fast else None, None
        self._last_fast = self._fast or self._last_fast
        self.emit(ProblemsChanged())
        self.repairs.refresh()
        if self.works_unasked:
            self.repairs.prepare()
            self._find_library()
        self.scheduler.start(jobs.SLEEP, self.project.rest, after=IDLE_SECONDS)

    def _find_library(self) -> None:
        now, layout = self.current, self.project.layout
        errors = islice(self.problems.values(), _MOST_LOOKED_AT)
        if error := next((e for e in errors if self.project.tools.missing_class(e, now, layout)), None):
            work = partial(self.project.remedies.of, error, now)
            self.scheduler.start(jobs.FIND_LIBRARY, work, after=PAUSE_SECONDS)
        else:
            self.scheduler.cancel(jobs.FIND_LIBRARY)

    def _tests_changed(self) -> None:
        self.gaps.refresh()
        self._problems = None
        self.emit(ProblemsChanged())

    def _seen_on_disk(self, paths: set[str]) -> None:
        if any(map(self.project.tools.is_input, paths)):
            self.saved()

    def _start(
        self, job: jobs.Job, work: Callable[[], Awaitable[None]], *, after: float = 0, about: object = None
    ) -> None:
        async def guarded() -> None:
            try:
                await work()
            except CompileLoopError as error:
                self._fail(error)

        self.scheduler.start(job, guarded, after=after, about=about)

    def _fail(self, error: CompileLoopError) -> None:
        if str(error) != self.failure:
            self.emit(Message(f"CompileLoop cannot build {self.root.name}. {error}", "error"))
        self.failure, self._built = str(error), None
        self.suite.forget_results()
        self._publish(None)
        self.scheduler.start(jobs.FAST_CHECK, self._check_fast)
