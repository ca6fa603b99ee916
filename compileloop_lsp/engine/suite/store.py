"""Keeps the map from code to tests between starts. It holds no result, and losing it loses only time."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.engine.suite.board import Board, Record, Trace
from compileloop_lsp.engine.suite.parts import Parts, forgotten
from compileloop_lsp.system.folders import cache_folder, make_private, project_key, write_atomically

_Packed = dict[int, str]  # a footprint, in hexadecimal


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    files: dict[str, tuple[str, Parts | None]]
    numbers: list[tuple[str, str]]
    times: list[tuple[TestId, float, float]]
    shared: list[_Packed]
    traces: list[tuple[TestId, str, _Packed, int]]  # of the tests that passed on `files`


def load(board: Board, root: Path) -> None:
    with suppress(OSError, ValueError, IndexError):
        stored = _Stored.model_validate_json(_file(root).read_bytes())
        then = Snapshot({path: File(digest, forgotten) for path, (digest, _) in stored.files.items()})
        shared = list(map(_unpacked, stored.shared))
        board.records = {
            test: Record(then, None, Trace(int(parts, 16), _unpacked(own), shared[at]), is_mapped=True)
            for test, parts, own, at in stored.traces
        }
        board.cutter.numbers = {part: number for number, part in enumerate(stored.numbers)}
        board.cutter.known.update({then.files[p]: parts for p, (_, parts) in stored.files.items() if parts})
        board.reproduced = set(board.records)
        for test, seconds, set_up in stored.times:
            board.seconds[test], board.set_up_seconds[test] = seconds, set_up


def store(board: Board, root: Path, saved: Snapshot) -> None:
    tests = board.tests(saved)
    traces = {
        test: record.trace
        for test, record in board.records.items()
        if record.trace
        and record.trace.tells_all
        and record.status in (None, TestStatus.PASSED)
        and test in tests
        and board.holds(test, saved)
    }
    shared = {id(trace.shared): trace.shared for trace in traces.values()}
    places = {key: at for at, key in enumerate(shared)}
    stored = _Stored.model_construct(
        files={
            p: (file.digest, board.cutter.known.get(file)) for p, file in saved.files.items() if file.is_input
        },
        numbers=list(board.cutter.numbers),
        times=[(t, board.seconds[t], board.set_up_seconds.get(t, 0.0)) for t in tests if t in board.seconds],
        shared=[_packed(dict(each)) for each in shared.values()],
        traces=[(t, f"{c.parts:x}", _packed(dict(c.own)), places[id(c.shared)]) for t, c in traces.items()],
    )
    with suppress(InfrastructureError, ValueError):
        make_private(_file(root).parent)
        write_atomically(_file(root), stored.model_dump_json().encode())


def _file(root: Path) -> Path:
    return cache_folder() / "descriptions" / f"{project_key(root)}-tests.json"


def _packed(footprint: dict[int, int]) -> _Packed:
    return {part: f"{lines:x}" for part, lines in footprint.items()}


def _unpacked(packed: _Packed) -> dict[int, int]:
    return {part: int(lines, 16) for part, lines in packed.items()}
