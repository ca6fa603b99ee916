"""Turns what the worker tells of a run into one result for each test method."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.output import joined
from compileloop_lsp.core.report import Problem, TestId, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.suite import Began, Ran, Thrown
from compileloop_lsp.languages.jvm.runner.class_sources import source_finder
from compileloop_lsp.languages.jvm.runner.jvm import Answer, Jvm, Layers, decoded, line_sets_in

_Lines = defaultdict[str, set[int]]
# These say more about the worker than about the code.
_NOT_THE_TESTS_FAULT = ("OutOfMemoryError", "LinkageError", "VerifyError", "ClassFormatError")
_READS_CLASS_FILES = b"com/tngtech/archunit/"


def group_of(test: TestId) -> str:
    """Nested classes share the set-up of the one around them."""
    return test.suite.partition("$")[0]


@dataclass
class NewJvmResults:
    """What new JVMs have shown, from run to run."""

    # The exceptions and messages with which each test has failed there, since it last passed.
    failures: dict[TestId, set[tuple[str, str]]] = field(default_factory=dict)
    refuted: set[TestId] = field(default_factory=set)  # it passed there, having failed in a used one


@dataclass
class _Outcome:
    statuses: set[str] = field(default_factory=set)
    seconds: float = 0.0
    failures: list[Problem] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    lines: _Lines = field(default_factory=lambda: defaultdict(set))
    output: str = ""
    refused: tuple[Effect, ...] = ()
    is_doubtful: bool = False  # only the build tool can tell
    is_unconfirmed: bool = False  # it may have failed for what earlier tests have left in the JVM
    is_unusual: bool = False  # as in `Ran`

    def add(self, status: str, failure: Problem | None, arguments: str, printed: str) -> None:
        """The end of the test, or of one set of its parameters."""
        self.statuses.add(status)
        if failure or not self.failures:  # later sets of parameters must not crowd out a failing one
            self.output = joined([self.output, printed])
        if failure and failure.test:
            self.failures.append(failure)
            if arguments:
                self.arguments[failure.test.plain_name] = arguments

    def of(self, test: TestId) -> Ran:
        if self.is_doubtful or not self.statuses:
            return Ran(test, None, self.seconds, refused=self.refused)
        status = next(TestStatus(each) for each in ("failed", "passed", "skipped") if each in self.statuses)
        ran = Ran(test, status, self.seconds, tuple(self.failures), self.arguments)
        return replace(ran, is_unusual=self.is_unusual, output=self.output)


class Stream:
    """For one module.

    Libraries keep their state from run to run, and the build's JVM is always new. It also runs the classes in another
    order. So the last word on a new failure comes from a new JVM, after the other tests.
    """

    def __init__(
        self,
        tests: Sequence[TestId],
        snapshot: Snapshot,
        new_reader: Callable[[], Callable[[Thrown], Problem]],
        known: NewJvmResults,
    ) -> None:
        self.waiting = dict.fromkeys(tests)
        self.to_confirm: list[TestId] = []
        self._module, self._known = tests[0].module, known
        self._new_reader, self._read = new_reader, new_reader()
        self._paths = source_finder(snapshot)
        self._group: dict[TestId, _Outcome] = {}
        self._current: _Outcome | None = None
        self._unconfirmed: set[TestId] = set()
        # Initialisers run once for all later classes, and so does the set-up of a shared context.
        self._initialisers, self._contexts, self._set_up = (_Lines(set) for _ in range(3))
        self._shares_context = self._reads_code = self._has_answered = self._is_confirming = False
        self._follows_a_class = False
        self._began = self._last = time.monotonic()

    def take(self, answer: Answer, jvm: Jvm, layers: Layers) -> Iterator[Began | Ran]:
        event, lines, *rest = answer
        self._note(lines)
        self._has_answered = True
        match event, rest:
            case "group", [name, shares_context]:
                jvm.effects()  # those of tests that have passed all the same
                self._group = {test: _Outcome() for test in self.waiting if group_of(test) == name}
                self._shares_context, self._began = shares_context == "1", time.monotonic()
                self._reads_code = _READS_CLASS_FILES in layers.test.get(name, b"")
                self._set_up, self._current = _Lines(set), None
                yield Began(tuple(self._group), is_set_up=True)
            case "began", [suite, method]:
                self._current = self._group.get(test := TestId(self._module, suite, method))
                yield Began((test,)) if self._current else Began(tuple(self._group), is_set_up=True)
            case "ended", [suite, method, status, origin, *texts]:
                yield from self._end(jvm, TestId(self._module, suite, method), status, origin, *texts)
            case "groupEnded", ["", _, _, saw_all_lines, _]:
                yield from self._finish(lines_are_known=saw_all_lines == "1" and not self._reads_code)
            case "groupEnded", _:
                jvm.is_used = True  # code that was stopped has cleaned nothing up
                yield from self._give_up(list(self._group))

    def interrupted(self) -> Iterator[Ran]:
        """After the worker's last answer. The class in which it ended, or that it never got to, is not for it."""
        yield from self._give_up(list(self._group if self._has_answered else self.waiting))
        self._has_answered = False

    def start_confirming(self) -> Began:
        self.waiting, self.to_confirm, self._is_confirming = dict.fromkeys(self.to_confirm), [], True
        self._read = self._new_reader()  # the old one would number a repeated failure as a second case
        return Began(tuple(self.waiting), is_set_up=True)

    def _give_up(self, tests: list[TestId]) -> Iterator[Ran]:
        group, self._group = self._group, {}
        for test in tests:
            del self.waiting[test]
            yield Ran(test, None, refused=group[test].refused if test in group else ())

    def _end(self, jvm: Jvm, test: TestId, status: str, origin: str, *texts: str) -> Iterator[Ran]:
        name, arguments, printed, exception, message, trace = map(decoded, texts)
        self._current = None
        refused = () if status == "passed" else tuple(jvm.effects())
        # A refusal may be felt by every later test, as through a context that did not start.
        jvm.is_used |= bool(refused)
        follows_refusal = any(outcome.refused for outcome in self._group.values())
        if not test.suite or origin == "initialiser" or exception.endswith(_NOT_THE_TESTS_FAULT):
            origin = "worker"
        thrown = Thrown(replace(test, name=name), exception, message, trace)
        failure = self._read(thrown) if status == "failed" else None
        is_doubtful = bool(refused) or (status != "passed" and follows_refusal)
        is_all_of_it = not arguments and "[" not in name
        for each in self._concerned(test):
            outcome = self._group[each]
            outcome.add(status, failure, arguments, printed)
            outcome.refused += refused
            outcome.is_doubtful |= is_doubtful
            if failure and failure.test:
                self._weigh(each, thrown, origin, jvm)
            is_news = is_all_of_it or (failure and len(outcome.failures) == 1)
            if is_news and self._is_certain(each):
                yield outcome.of(each)

    def _is_certain(self, test: TestId) -> bool:
        """Enough to be told before its class ends."""
        outcome = self._group[test]
        may_be_refuted = outcome.is_unconfirmed and (outcome.is_unusual or test in self._known.refuted)
        return not outcome.is_doubtful and not may_be_refuted

    def _weigh(self, test: TestId, thrown: Thrown, origin: str, jvm: Jvm) -> None:
        """Whether to believe a failure. `Thrown.java` has the origins."""
        outcome, failure = self._group[test], (thrown.exception, thrown.message)
        outcome.is_unusual |= origin not in ("check", "project")
        if outcome.is_doubtful or failure in self._known.failures.get(test, ()):
            return
        if jvm.is_used or (self._follows_a_class and not self._is_confirming):
            outcome.is_unconfirmed = True
        elif origin == "worker":
            outcome.is_doubtful = True
        else:
            self._known.failures.setdefault(test, set()).add(failure)

    def _concerned(self, test: TestId) -> list[TestId]:
        """The end of a whole class is that of its tests which have none yet, or else of its last."""
        if test.name:
            return [test] if test in self._group else []
        below = [each for each in self._group if f"{each.suite}$".startswith(f"{test.suite}$")]
        below = below or list(self._group)  # it is their suite, or the framework
        return [each for each in below if not self._group[each].statuses] or below[-1:]

    def _finish(self, *, lines_are_known: bool) -> Iterator[Ran]:
        group, self._group, self._current, self._follows_a_class = self._group, {}, None, True
        if self._shares_context:
            self._set_up = self._contexts = _joined(self._contexts, self._set_up)
        shared, self._set_up = _joined(self._initialisers, self._set_up), _Lines(set)
        set_up = time.monotonic() - self._began - sum(outcome.seconds for outcome in group.values())
        runs_again = not self._is_confirming and any(outcome.is_unconfirmed for outcome in group.values())
        for test, outcome in group.items():
            del self.waiting[test]
            if runs_again and not outcome.refused:  # the passing ones too, since it may need them
                self.to_confirm.append(test)
                self._unconfirmed |= {test} if outcome.is_unconfirmed else set()
                continue
            outcome.is_doubtful |= outcome.is_unconfirmed
            if not outcome.failures:
                self._known.failures.pop(test, None)
                self._known.refuted |= {test} & self._unconfirmed
            lines = outcome.lines if lines_are_known else None
            yield replace(outcome.of(test), lines=lines, shared=shared, set_up_seconds=max(set_up, 0))

    def _note(self, lines: str) -> None:
        before, self._last = self._last, time.monotonic()
        if self._current:
            self._current.seconds += self._last - before
        own = self._current.lines if self._current else self._set_up
        for when, file, numbers in line_sets_in(lines):
            for path in self._paths(file):
                (own if when == "each" else self._initialisers)[path] |= numbers


def _joined(one: _Lines, other: _Lines) -> _Lines:
    return _Lines(set, {path: {*one.get(path, ()), *other.get(path, ())} for path in {*one, *other}})
