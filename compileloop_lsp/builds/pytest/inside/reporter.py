"""The pytest plugin that tells CompileLoop what happens."""

from __future__ import annotations

import _thread
import hashlib
import os
import sys
from typing import Any

import pytest

from .channel import Channel
from .failures import compared, describe, printed_in, stack, told_in
from .imports import Copy
from .witness import Witness

_HIDDEN = "A hook or a plugin reported this test as passed, but it raised an exception."


class Reporter:
    def __init__(self, channel: Channel, copy: Copy, job: dict[str, Any]) -> None:
        self._channel, self._copy, self._runs_tests = channel, copy, job["run_tests"]
        self._errors: dict[str, dict[str, Any] | None] = {}  # by phase: plugins may report them late
        self._compared: list[str] | None = None
        self._witness = Witness(copy)
        # Not `threading`, so that tests which count threads do not see it.
        _thread.start_new_thread(self._answer, (_thread.get_ident(),))

    def _answer(self, main_thread: int) -> None:
        while self._channel.receive():
            self._channel.send("stack", frames=stack(sys._current_frames().get(main_thread), self._copy))
        os._exit(1)

    def pytest_configure(self, config: Any) -> None:
        config.pluginmanager.register(self._witness)

    def pytest_collectstart(self, collector: Any) -> None:
        self._channel.send("collecting", id=collector.nodeid)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if not isinstance(node, pytest.Item):
            error = call.excinfo.value
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            self._channel.send("load_error", id=node.nodeid, error=describe(error, self._copy))

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            file, line, reason = report.longrepr if isinstance(report.longrepr, tuple) else (None, 0, "")
            path = self._copy.path_of(str(file))
            frames = [[path, "<module>", line, None, None, None]] if path and file else []
            error = {"type": "Skipped", "message": reason, "frames": frames}
            self._channel.send("file_skipped", id=report.nodeid, error=error)

    def pytest_collection_finish(self, session: Any) -> None:
        tests = [
            [item.nodeid, self._copy.path_of(str(item.path)), item.location[1], _examples(item)]
            for item in session.items
        ]
        manager = session.config.pluginmanager
        installed = [plugin for plugin, _ in manager.list_plugin_distinfo()]
        files = (getattr(p, "__file__", None) for p in manager.get_plugins() if p not in installed)
        self._channel.send(
            "collected", tests=tests, plugins=list(filter(None, map(self._copy.path_of, files)))
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool | None:
        if self._runs_tests:
            return None
        session.config.option.collectonly = True  # else pytest-cov holds the run to its threshold
        return True

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._compared = None
        self._channel.send("started", id=nodeid)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._compared = compared(op, left, right)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        raised = call.excinfo
        yield  # on the way, an error of a unittest case is put into `call`
        raised = raised or call.excinfo
        self._errors[call.when] = describe(raised.value, self._copy) if raised else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        error = self._errors.pop(report.when, None)
        is_subtest = type(report).__name__.lower() == "subtestreport"
        results = [(report.outcome, error)]
        if report.passed and error:
            results = [("failed", {**error, "message": f"{error['message']}\n{_HIDDEN}"})]
        elif not report.passed and not error:
            results = [(report.outcome, told_in(report))]
        if report.when == "call" and not is_subtest:
            endings = self._witness.take_endings()
            if report.passed and not error:
                results = self._as_witnessed(report.nodeid, endings)
        if report.when == "teardown" and report.sections:
            self._channel.send("printed", id=report.nodeid, text=printed_in(report))
        for outcome, cause in results:
            if (outcome, report.when) != ("passed", "setup"):
                self._channel.send(
                    "result",
                    id=report.nodeid,
                    when=report.when,
                    outcome=outcome,
                    error=cause,
                    compared=self._compared,
                    subtest=is_subtest,
                )

    def _as_witnessed(
        self, node: str, endings: list[list[Any] | None]
    ) -> list[tuple[str, dict[str, Any] | None]]:
        """The results of a test that pytest says has passed."""
        if not endings and self._witness.could_see(node):
            return [("skipped", _error("Its function never ran."))]
        if endings and endings[-1] is not None:
            return [("failed", _error(_HIDDEN, endings[-1]))]
        retried = [("rerun", _error("", frames)) for frames in endings if frames is not None]
        return [*retried, ("passed", None)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Any:
        outcome = yield
        if outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.UsageError):
            error = outcome.excinfo[1]
            self._channel.send("load_error", id="", error=describe(error.__cause__ or error, self._copy))


def _error(message: str, frames: list[list[Any]] | None = None) -> dict[str, Any]:
    return {"type": "", "message": message, "frames": frames or []}


def _examples(item: Any) -> str:
    """A doctest lies in main code, where a patch could change what it expects. That makes it another test."""
    if not hasattr(item, "dtest"):
        return ""
    examples = [(e.source, e.want, sorted(e.options.items())) for e in item.dtest.examples]
    return hashlib.sha256(ascii(examples).encode()).hexdigest()[:8]
