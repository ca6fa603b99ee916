"""Counts the lines that tests run, and keeps the values that pass the probes of an edit."""

from __future__ import annotations

import math
import re
import reprlib
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from inspect import CO_OPTIMIZED
from typing import Any


class Endless(BaseException):
    pass


class Lines:
    """`on_call` is for `sys.settrace`."""

    def __init__(self, path_of: Callable[[str], str | None], *, counts_calls: bool) -> None:
        """`path_of` has the path of each file whose lines count. A call shows a function with no line to run."""
        self.steps, self.limit = 0, math.inf
        # Above zero during an import, or a fixture that outlives a test: what runs then serves all later tests.
        self.sharing = 0
        self._path_of, self._counts_calls = path_of, counts_calls
        self._paths: dict[str, str | None] = {}
        self._tracers: dict[tuple[str, str], Any] = {}
        self._counts: dict[tuple[str, str], Counter[int]] = {}
        self.on_call = self._on_call  # one object, to be recognised

    def take(self) -> list[tuple[str, str, int, int]]:
        """Since the last call: what each line is, its path, its number and how often it ran."""
        taken = []
        for (kind, path), counts in list(self._counts.items()):
            taken += [(kind, path, line, times) for line, times in list(counts.items()) if line]
            counts.clear()
        return taken

    def _on_call(self, frame: Any, event: str, _: object) -> Any:
        code = frame.f_code
        if code.co_filename not in self._paths:
            self._paths[code.co_filename] = self._path_of(code.co_filename)
        path = self._paths[code.co_filename]
        if not path:
            return None
        if not code.co_flags & CO_OPTIMIZED:  # the body of a module or a class
            return self._sharing_tracer(self._tracer("body", path))
        kind = "shared" if self.sharing else "own"
        tracer = self._tracer(kind, path)
        if self._counts_calls:
            self._counts[kind, path][frame.f_lineno] += 1
        return tracer

    def _tracer(self, kind: str, path: str) -> Any:
        if (kind, path) not in self._tracers:
            counts = self._counts[kind, path] = Counter()

            def trace(frame: Any, event: str, _: object) -> Any:
                if event == "line":
                    counts[frame.f_lineno] += 1
                    self.steps += 1
                    if self.steps > self.limit:
                        raise Endless
                return trace

            self._tracers[kind, path] = trace
        return self._tracers[kind, path]

    def _sharing_tracer(self, counting: Any) -> Any:
        def trace(frame: Any, event: str, argument: object) -> Any:
            self.sharing -= event == "return"
            counting(frame, event, argument)
            return trace

        self.sharing += 1
        return trace


class Values:
    """What the probes in an edited file call. It keeps each one's last value."""

    def __init__(self) -> None:
        self.seen: dict[int, str] = {}
        self._repr = reprlib.Repr()
        self._repr.maxstring = self._repr.maxother = 80

    def __call__(self, number: int, value: object) -> object:
        with suppress(Exception):
            # A repr is no part of the test, and may come to a probe itself.
            tracer = sys.gettrace()
            if tracer:
                sys.settrace(None)
                try:
                    text = self._repr.repr(value)
                finally:
                    sys.settrace(tracer)
                if not text.startswith("<") or not re.search(r"^<(?:class|module|built-in)| at 0x", text):
                    self.seen[number] = text
        return value
