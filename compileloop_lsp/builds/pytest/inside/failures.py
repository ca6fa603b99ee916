"""An exception as data: where it came from, and what might have been meant."""

from __future__ import annotations

import itertools
import pkgutil
import re
import sys
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from .imports import Copy

_LONGEST_MESSAGE = 4000
_LONGEST_VALUE = 2000
_MOST_FRAMES = 30
_MOST_CAUSES = 5
_KEPT_OUTPUT = 10_000


def describe(error: BaseException, copy: Copy) -> dict[str, Any]:
    frames = _frames(error, copy)
    causes: list[list[Any]] = []  # for each, where its frames begin, and what it says
    cause = error.__cause__
    while cause is not None and len(causes) < _MOST_CAUSES:
        causes.append([len(frames), _said(cause)])
        frames += _frames(cause, copy)
        cause = cause.__cause__
    described: dict[str, Any] = {
        "type": type(error).__name__,
        "message": "",
        "frames": frames,
        "causes": causes,
        "alternatives": [],
    }
    with suppress(Exception):  # both run the project's code
        described["message"] = str(error)[:_LONGEST_MESSAGE]
        described["alternatives"] = _alternatives(error)
    path = copy.path_of(error.filename) if isinstance(error, SyntaxError) else None
    if isinstance(error, SyntaxError) and path:
        ends = [getattr(error, name, None) for name in ("end_lineno", "end_offset")]
        described["syntax"] = [path, error.msg, error.lineno, error.offset, *ends]
    return described


def printed_in(report: Any) -> str:
    """What a test has printed and logged up to this report. CompileLoop shows less of both ends than are kept."""
    text = "".join(each if each.endswith("\n") else each + "\n" for _, each in report.sections if each)
    return text if len(text) <= 2 * _KEPT_OUTPUT else text[:_KEPT_OUTPUT] + text[-_KEPT_OUTPUT:]


def compared(op: str, left: object, right: object) -> list[str] | None:
    """The two sides of an `assert` that has failed."""
    with suppress(Exception):
        return [repr(side)[:_LONGEST_VALUE] for side in (left, right)] if op == "==" else None
    return None


def told_in(report: Any) -> dict[str, Any]:
    """As `describe`, for a failure that pytest has only in words."""
    return {"type": "", "message": str(report.longrepr or "")[-_LONGEST_VALUE:], "frames": []}


def stack(frame: FrameType | None, copy: Copy) -> list[list[Any]]:
    """Of a running thread, innermost first."""
    frames = []
    while frame:
        frames.append(_place(frame.f_code, frame.f_lineno, -1, copy))
        frame = frame.f_back
    return _distinct(frames)


def _said(error: BaseException) -> str:
    with suppress(Exception):
        return f"{type(error).__name__}: {str(error)[:_LONGEST_MESSAGE]}"
    return type(error).__name__


def _frames(error: BaseException, copy: Copy) -> list[list[Any]]:
    frames, entry = [], error.__traceback__
    while entry:
        frames.append(_place(entry.tb_frame.f_code, entry.tb_lineno, entry.tb_lasti, copy))
        entry = entry.tb_next
    return _distinct(frames[::-1])


def _place(code: CodeType, line: int, instruction: int, copy: Copy) -> tuple[Any, ...]:
    """The path, the function, the first and last line, and columns in bytes where Python knows them."""
    position: tuple[int | None, ...] = (None,)
    if hasattr(code, "co_positions") and instruction >= 0:
        position = next(itertools.islice(code.co_positions(), instruction // 2, None), position)
    known = (line, None, None, None) if None in position else position
    return copy.path_of(code.co_filename), code.co_name, *known


def _distinct(frames: list[tuple[Any, ...]]) -> list[list[Any]]:
    own = [list(frame) for frame in dict.fromkeys(frames) if frame[0] and frame[2]]
    return own if len(own) <= _MOST_FRAMES else own[: _MOST_FRAMES - 5] + own[-5:]


def _alternatives(error: BaseException) -> list[str]:
    if isinstance(error, ModuleNotFoundError):
        parent = (error.name or "").rpartition(".")[0]
        return _modules_in(getattr(sys.modules.get(parent), "__path__", []) if parent else None)
    if isinstance(error, ImportError) and error.name in sys.modules:
        module = sys.modules[error.name or ""]
        return dir(module) + _modules_in(getattr(module, "__path__", []))
    if isinstance(error, AttributeError):
        if getattr(error, "name", None):
            return dir(error.obj)
        named = re.match(r"module '([\w.]+)'", str(error))
        return dir(sys.modules[named[1]]) if named else []
    return []


def _modules_in(folders: list[str] | None) -> list[str]:
    built_in = list(sys.builtin_module_names) if folders is None else []
    return built_in + [module.name for module in pkgutil.iter_modules(folders)]
