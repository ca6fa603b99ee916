"""The pytest plugin that collects once, and then runs the tests that it is asked for.

Its job has `main`, the files whose code may be swapped; `files`, the only ones to collect, if not None; `fork`; and
`in_full`. With that, tests run through every plugin, all the project's lines are followed from the first import on,
errors are described, and each result is waited on until it is answered. Without it, only speed counts.

    ->  load_error  id
    ->  tests       tests: [id, path, line]...
    <-              tests: [id, steps, seconds]...  lines?  fail_fast?  path  text  constant
    ->  result      status  steps  seconds  errors  lines  saw_all?  seen  printed      for each test
    ->  done        spent?
"""

from __future__ import annotations

import builtins
import gc
import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from .audit import NEW_PROCESS, listen
from .channel import Channel
from .failures import compared, describe, printed_in, told_in
from .imports import Copy
from .swapping import Swapper
from .tracing import Lines, Values

_SPARE_MEMORY = 2 << 30
_WAITING_FACTOR = 4  # a limit is on CPU time, and a test may also wait, or share its core


class Worker:
    def __init__(self, channel: Channel, copy: Copy, job: dict[str, Any]) -> None:
        self._channel, self._copy, self._in_full = channel, copy, job["in_full"]
        self._main = {self._file(path): path for path in job["main"]}
        self._files = None if job["files"] is None else set(job["files"])
        self._forks = hasattr(os, "fork") and job["fork"]
        self._lines = Lines(copy.path_of if self._in_full else self._main.get, counts_calls=self._in_full)
        self._swapper = Swapper(copy.root)
        self._items: dict[str, Any] = {}
        # Of the test that is running.
        self._reports: list[Any] = []
        self._raised: dict[str, BaseException] = {}  # by phase: plugins may report them late
        self._errors: list[dict[str, Any]] = []
        self._compared: list[str] | None = None
        self._saw_all = True
        if self._in_full:
            listen(self._lose_sight, *NEW_PROCESS)
            self._trace_everything()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Any:
        outcome = yield
        if outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.UsageError):
            self._channel.send("load_error", id="")

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        if self._files is None or not collection_path.is_file() or collection_path.name == "__init__.py":
            return None
        return None if self._copy.path_of(str(collection_path)) in self._files else True

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._channel.send("load_error", id=report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self._items = {item.nodeid: item for item in session.items}
        self._swapper.find_functions(self._main)
        gc.freeze()  # or each child's collector would touch, and so copy, all of our memory
        tests = [
            [item.nodeid, self._copy.path_of(str(item.path)), item.location[1]] for item in session.items
        ]
        self._channel.send("tests", tests=tests)
        while request := self._channel.receive():
            if not self._forks:  # then only a new process can undo what a run leaves behind
                self._run(request, request["tests"], self._tell)
                self._channel.send("done", spent=True)
                break
            self._serve(request)
            self._channel.send("done", spent=False)
        os._exit(0)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        is_shared = fixturedef.scope != "function"
        self._lines.sharing += is_shared
        yield
        self._lines.sharing -= is_shared

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = compared(op, left, right)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        raised = call.excinfo
        yield  # on the way, an error of a unittest case is put into `call`
        if raised := raised or call.excinfo:
            self._raised[call.when] = raised.value

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
        raised = self._raised.pop(report.when, None)
        if report.failed and self._in_full:
            error = describe(raised, self._copy) if raised else told_in(report)
            self._errors.append({**error, "compared": self._compared})
        elif report.failed:
            self._errors.append({"type": type(raised).__name__ if raised else ""})

    def _tell(self, result: dict[str, Any]) -> None:
        self._channel.send("result", **result)
        if self._in_full:  # so that CompileLoop knows during which test the confinement has refused something
            self._channel.receive()

    def _serve(self, request: dict[str, Any]) -> None:
        tests = request["tests"]
        if request["path"]:
            self._swapper.original(self._file(request["path"]))  # once, for all children
        while tests:
            for result in self._in_a_child(request, tests):
                self._tell(result)
                tests = [] if request["fail_fast"] and result["status"] != "passed" else tests[1:]

    def _in_a_child(self, request: dict[str, Any], tests: list[list[Any]]) -> Iterator[dict[str, Any]]:
        """Ends early with the test in which the child dies."""
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                _limit_memory()
                with os.fdopen(writing, "w", buffering=1) as stream:
                    self._run(request, tests, lambda result: stream.write(json.dumps(result) + "\n"))
            finally:
                os._exit(0)
        os.close(writing)
        unread = b""
        try:
            for _, _, seconds in tests:
                while b"\n" not in unread:
                    is_ready = select.select([reading], [], [], _WAITING_FACTOR * seconds)[0]
                    chunk = os.read(reading, 1 << 16) if is_ready else b""
                    if not chunk:
                        yield {"status": "endless", "steps": 0, "seconds": seconds, "errors": [], "lines": []}
                        return
                    unread += chunk
                line, _, unread = unread.partition(b"\n")
                yield (result := json.loads(line))
                if request["fail_fast"] and result["status"] != "passed":
                    return
        finally:
            os.close(reading)
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)

    def _run(self, request: dict[str, Any], tests: list[list[Any]], tell: Callable[[Any], object]) -> None:
        if request["path"]:
            self._swapper.swap(self._file(request["path"]), request["text"], request["constant"])
        items = [self._items[test[0]] for test in tests]
        for at, (_, steps, seconds) in enumerate(tests):
            following = items[at + 1] if at + 1 < len(items) else None
            result = self._run_one(items[at], following, steps, seconds)
            stops = request["fail_fast"] and result["status"] != "passed"
            if stops:
                with suppress(BaseException):
                    items[at].session._setupstate.teardown_exact(None)
            tell(result if request["lines"] else {**result, "lines": []})
            if stops:
                return

    def _run_one(self, item: Any, following: Any, limit: int, seconds: float) -> dict[str, Any]:
        self._reports, self._errors, self._compared, values = [], [], None, Values()
        vars(builtins)["compileloop_see"] = values
        self._lines.steps, self._lines.limit = 0, limit
        if self._forks:
            signal.setitimer(signal.ITIMER_PROF, seconds)  # ends the process, even inside C code
        started = time.process_time()
        if self._in_full:
            self._run_in_full(item, following)
        else:
            self._run_quickly(item, following)
        has_passed = any(report.passed and report.when == "call" for report in self._reports)
        status = "failed" if self._errors else "passed" if has_passed else "skipped"
        return {
            "status": "endless" if self._lines.steps > limit else status,
            "steps": self._lines.steps,
            "seconds": time.process_time() - started,
            "errors": self._errors,
            "lines": self._lines.take(),
            "saw_all": self._saw_all,
            "seen": list(values.seen.items()),
            "printed": printed_in(self._reports[-1]) if self._in_full and self._reports else "",
        }

    def _run_in_full(self, item: Any, following: Any) -> None:
        self._saw_all = sys.gettrace() is self._lines.on_call  # a coverage tool takes our place
        self._trace_everything()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        self._saw_all &= sys.gettrace() is self._lines.on_call

    def _run_quickly(self, item: Any, following: Any) -> None:
        def traced(step: Callable[[], None]) -> Callable[[], None]:
            def run() -> None:
                sys.settrace(self._lines.on_call)
                try:
                    step()
                finally:
                    sys.settrace(None)

            return run

        def note_error(info: Any, **_: object) -> str:
            """Formatting a traceback takes longer than most tests."""
            self._errors.append({"type": info.typename})
            return ""

        item.repr_failure = item._repr_failure_py = note_error
        item.setup, item.runtest = traced(item.setup), traced(item.runtest)
        for report in runtestprotocol(item, log=False, nextitem=following):
            self.pytest_runtest_logreport(report)

    def _trace_everything(self) -> None:
        if sys.gettrace() is None:
            sys.settrace(self._lines.on_call)
            threading.settrace(self._lines.on_call)

    def _lose_sight(self, event: str, details: object) -> None:
        self._saw_all = False

    def _file(self, path: str) -> str:
        return str(os.path.normpath(os.path.join(self._copy.root, path)))


def _limit_memory() -> None:
    import resource

    with suppress(OSError, ValueError), open("/proc/self/statm") as stream:
        limit = int(stream.read().split()[0]) * resource.getpagesize() + _SPARE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, resource.getrlimit(resource.RLIMIT_AS)[1]))
