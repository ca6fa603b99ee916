"""Keeps the map and the results between starts, for all front ends. Losing them loses only time."""

import asyncio
import zlib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Stamp, TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.engine.affected.board import Board, Record, Trace
from compileloop_lsp.engine.affected.ground import Ground
from compileloop_lsp.engine.affected.parts import Packed, Parts, forgotten, packed, spelled, unpacked
from compileloop_lsp.engine.affected.roster import NOWHERE, Count
from compileloop_lsp.system.folders import cache_folder, make_private, project_key, write_atomically
from compileloop_lsp.system.stamps import stamp_of, stamps_of

_T = TypeVar("_T", bound=Hashable)
_NO_TEXT = -1
_MOST_TEXTS = 12  # each is compared with the present one at the next start


class _Record(NamedTuple):
    text: int
    status: TestStatus | None
    is_mapped: bool
    is_built: bool
    trace: tuple[bytes, Packed, int, bool] | None  # its shared footprint by its place in the list


class _Test(NamedTuple):
    name: tuple[str, str, str, str]
    times: tuple[float, float] | None
    marks: str
    own: _Record | None
    others: list[_Record]


class _Count(NamedTuple):
    """Its tests are given by their places in the list."""

    text: int
    gap: str
    tests: list[int]
    beyond_the_text: dict[int, str | None]

    @classmethod
    def of(cls, count: Count, text: int, places: dict[TestId, int]) -> "_Count":
        tests = [places[test] for test in count.tests if test in places]
        beyond = {places[test]: path for test, path in count.beyond_the_text.items() if test in places}
        return cls(text if count.tests <= places.keys() else _NO_TEXT, count.gap, tests, beyond)


class _Stored(BaseModel):
    model_config = ConfigDict(
        defer_build=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"
    )

    stamps: dict[str, Stamp]
    libraries: str
    files: dict[str, tuple[str, bool]]  # the digest, and whether it is executable
    texts: list[dict[str, tuple[str, bool] | None]]  # each by its differences from `files`
    ground: int
    wholly_built: int
    parts: dict[str, Parts]  # by digest
    numbers: list[tuple[str, str]]
    shared: list[Packed]
    tests: list[_Test]
    counts: dict[str, _Count]
    left_out: dict[int, tuple[str, bool]]


class _Places(Generic[_T]):
    """Numbers things in the order in which they come."""

    def __init__(self) -> None:
        self.all: dict[_T, int] = {}

    def __call__(self, thing: _T) -> int:
        return self.all.setdefault(thing, len(self.all))


class _Texts(_Places[Snapshot]):
    def place(self, text: Snapshot | None) -> int:
        is_full = len(self.all) >= _MOST_TEXTS and text not in self.all
        return _NO_TEXT if not text or text is NOWHERE or is_full else self(text)


class Store:
    """One file, replaced whole. Each writer first takes in what the others have written."""

    def __init__(self, board: Board, ground: Ground, root: Path, settings_key: str) -> None:
        self._board, self._ground = board, ground
        self._file = cache_folder() / "descriptions" / f"{project_key(root)}-{settings_key}-tests.json"
        self._seen: Stamp = None

    def load(self) -> None:
        """If the file is new to us. What this process knows comes first."""
        if (stamp := stamp_of(str(self._file))) != self._seen:
            self._seen = stamp
            with suppress(OSError, ValueError, LookupError, zlib.error):
                self._take(_Stored.model_validate_json(self._file.read_bytes()))

    async def save(self, saved: Snapshot) -> None:
        self.load()
        # The first time, this reads every source.
        await asyncio.to_thread(dict, self._parts(saved, [saved] if self._is_mapped else []))
        stored, self._board.has_news = self._stored(saved), False
        with suppress(InfrastructureError, ValueError):
            await asyncio.to_thread(self._write, stored)

    def _write(self, stored: _Stored) -> None:
        make_private(self._file.parent)
        write_atomically(self._file, stored.model_dump_json().encode())
        self._seen = stamp_of(str(self._file))

    @property
    def _is_mapped(self) -> bool:
        return any(record.trace for record in self._board.records.values())

    def _marked(self) -> dict[str, set[TestId]]:
        board = self._board
        return {"r": board.reproduced, "t": board.for_the_tool, "w": board.roster.in_a_whole_build}

    def _take(self, stored: _Stored) -> None:
        board, ground = self._board, self._ground
        names = [TestId(*test.name) for test in stored.tests]
        for name, test in zip(names, stored.tests, strict=True):
            if test.times and name not in board.seconds:
                board.seconds[name], board.set_up_seconds[name] = test.times
        are_watched = any(stored.stamps.values())  # not so the libraries in a container
        if not are_watched or stamps_of(stored.stamps) != stored.stamps or not ground.libraries_hold():
            return
        files = {path: _file(*facts) for path, facts in stored.files.items()}
        texts = [*(_text(files, differences) for differences in stored.texts), NOWHERE]
        ground.stamps |= stored.stamps
        if stored.ground != _NO_TEXT:
            ground.snapshot = ground.snapshot or texts[stored.ground]
        board.libraries = board.libraries or stored.libraries
        board.cutter.stored |= stored.parts
        self._take_records(stored, names, texts)
        self._take_roster(stored, names, texts)

    def _take_records(self, stored: _Stored, names: list[TestId], texts: list[Snapshot]) -> None:
        board = self._board
        renumbered = _Renumbering([board.cutter.number(*part) for part in stored.numbers])
        shared = list(map(renumbered.footprint, stored.shared))

        def record(row: _Record) -> Record:
            trace = None
            if row.trace:
                parts, own, at, tells_all = row.trace
                trace = Trace(*renumbered.trace(_mask(parts), own), shared[at], tells_all)
            return Record(texts[row.text], row.status, trace, row.is_mapped, row.is_built)

        marked = self._marked() if board.libraries == stored.libraries else {}
        for name, test in zip(names, stored.tests, strict=True):
            for mark in marked.keys() & test.marks:
                marked[mark].add(name)
            board.take_stored(name, test.own and record(test.own), list(map(record, test.others)))

    def _take_roster(self, stored: _Stored, names: list[TestId], texts: list[Snapshot]) -> None:
        roster = self._board.roster
        for module, count in stored.counts.items():
            tests = {names[place] for place in count.tests}
            beyond = {names[place]: path for place, path in count.beyond_the_text.items()}
            roster.take_stored(module, Count(texts[count.text], count.gap, tests, beyond))
        roster.left_out = {names[n]: _file(*facts) for n, facts in stored.left_out.items()} | roster.left_out
        if stored.wholly_built != _NO_TEXT:
            roster.wholly_built = roster.wholly_built or texts[stored.wholly_built]
        if roster.first is None:
            roster.first = set(names)

    def _stored(self, saved: Snapshot) -> _Stored:
        board, roster = self._board, self._board.roster
        texts, shared = _Texts(), _Places[Packed]()
        texts(saved)
        # These get their places first, since there may not be one for every text.
        ground, wholly_built = texts.place(self._ground.snapshot), texts.place(roster.wholly_built)
        counted = {module: texts.place(count.snapshot) for module, count in roster.counts.items()}
        board.settle(saved)
        places = {test: place for place, test in enumerate(board.tests(saved))}
        rows = list(self._rows(places, texts, shared))
        return _Stored.model_construct(
            stamps=dict(self._ground.stamps),
            libraries=board.libraries,
            files={path: _facts(file) for path, file in saved.files.items() if file.is_input},
            texts=[_differences(each, saved) for each in texts.all],
            ground=ground,
            wholly_built=_NO_TEXT if roster.built_only else wholly_built,  # only that build knew those
            parts=dict(self._parts(saved, list(texts.all) if self._is_mapped else [])),
            numbers=list(board.cutter.numbers),
            shared=list(shared.all),
            tests=rows,
            counts={name: _Count.of(count, counted[name], places) for name, count in roster.counts.items()},
            left_out={places[t]: _facts(file) for t, file in roster.left_out.items() if file and t in places},
        )

    def _rows(self, tests: Iterable[TestId], texts: _Texts, shared: _Places[Packed]) -> Iterator[_Test]:
        board, marked = self._board, self._marked()

        def row(test: TestId, record: Record) -> _Record:
            # A failure runs again, for its details. So does a test that stands on a database.
            is_kept = record.status is not TestStatus.FAILED and test not in board.outside
            place = texts.place(record.holds_for) if is_kept else _NO_TEXT
            packed_trace = None
            if trace := record.trace:
                packed_trace = trace.packed_parts, trace.own, shared(trace.shared), trace.tells_all
            return _Record(place, record.status, record.is_mapped, record.is_built, packed_trace)

        for test in tests:
            times = None
            if test in board.seconds:
                times = board.seconds[test], board.set_up_seconds.get(test, 0)
            marks = "".join(mark for mark, members in marked.items() if test in members)
            own = row(test, board.records[test]) if test in board.records else None
            others = (row(test, record) for record in board.others.get(test, ())[:1])
            name = test.module, test.suite, test.name, test.separator
            yield _Test(name, times, marks, own, [each for each in others if each.text != _NO_TEXT])

    def _parts(self, saved: Snapshot, texts: list[Snapshot]) -> Iterator[tuple[str, Parts]]:
        """The texts will be gone. Without its parts, any edit of a file would affect every test."""
        cutter, suffix = self._board.cutter, self._board.roster.layout().source_suffix
        for text in texts:
            for path in saved.files if text is saved else text.paths_differing_from(saved):
                with suppress(InfrastructureError):  # it has changed on disk
                    if path.endswith(suffix) and (parts := cutter.parts(text, path)):
                        yield text.files[path].digest, parts


class _Renumbering:
    """From another process's numbers of the parts to ours. Both began with the same file, so most agree."""

    def __init__(self, ours: list[int]) -> None:
        self._ours = ours
        self._agreed = next((theirs for theirs, own in enumerate(ours) if theirs != own), len(ours))

    def footprint(self, footprint: Packed) -> Packed:
        if self._agreed == len(self._ours):
            return footprint
        return packed([spelled({self._ours[part]: lines for part, lines in unpacked(footprint).items()})])

    def trace(self, parts: int, own: Packed) -> tuple[int, Packed]:
        if not (differing := parts >> self._agreed):
            return parts, own
        bits = (self._agreed + at for at, bit in enumerate(reversed(f"{differing:b}")) if bit == "1")
        return parts % (1 << self._agreed) + sum(1 << self._ours[bit] for bit in bits), self.footprint(own)


def _mask(packed_parts: bytes) -> int:
    return int.from_bytes(zlib.decompress(packed_parts))


def _facts(file: File) -> tuple[str, bool]:
    return file.digest, file.executable


def _file(digest: str, is_executable: bool) -> File:
    return File(digest, forgotten, is_executable)


def _differences(text: Snapshot, base: Snapshot) -> dict[str, tuple[str, bool] | None]:
    return {p: _facts(text.files[p]) if p in text.files else None for p in text.paths_differing_from(base)}


def _text(files: dict[str, File], differences: dict[str, tuple[str, bool] | None]) -> Snapshot:
    kept = {path: file for path, file in files.items() if path not in differences}
    return Snapshot(kept | {path: _file(*facts) for path, facts in differences.items() if facts})
