"""What a project's own code does outside its copy. A build of altered code may do that, and no more."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.builds.mirror import top_of
from compileloop_lsp.builds.store import results_folder
from compileloop_lsp.core.effects import Action, Confinement, Effect, Protection, unlike
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cache_folder, keep_if_possible, project_key

_MOST_KEPT = 5000
_MOST_SNAPSHOTS = 8


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    effects: list[Effect] = []
    caches: list[Path] = []  # as the build tool named them
    deleted: dict[str, list[Effect]] = {}  # by the snapshot whose build did it


class OwnEffects:
    """Kept in the cache, for the repair of code that no longer compiles. Losing it only allows less."""

    def __init__(self, root: Path, *, sees_all: bool = True) -> None:
        """A build of only some tests does not see all that the project does."""
        self._sees_all = sees_all
        self._file = cache_folder() / "effects" / f"{project_key(root)}.json"

    @property
    def known(self) -> Sequence[Effect]:
        return self._read().effects

    @property
    def allowed(self) -> frozenset[object]:
        """The same for as long as altered code may do the same."""
        return frozenset(effect.identity for effect in self.known)

    def confinement(self, snapshot: Snapshot, copy: Path, scratch: Path) -> Confinement:
        stored = self._read()
        return Confinement(
            (top_of(copy), scratch),
            scratch / "temp",
            is_build=True,
            only_watch=not snapshot.altered,
            own_effects=tuple(stored.effects),
            caches=tuple(stored.caches),
        )

    def review(
        self, report: Report, effects: Sequence[Effect], protection: Protection, caches: Sequence[Path] = ()
    ) -> Report:
        """Learns from an unconfined build, and marks what a confined one was refused."""
        report, stored = replace(report, caches=tuple(caches)), self._read()
        if report.snapshot.altered:
            # What the same code has deleted in an unconfined build is not there to be refused now.
            effects = [*effects, *_strange(stored.deleted.get(report.snapshot.id, []), stored.effects)]
            new = set(unlike(effects, stored.effects))
            refused = tuple(replace(effect, usual=effect not in new) for effect in dict.fromkeys(effects))
            return replace(report, refused=refused, protection=protection)
        own = tuple(effect for effect in dict.fromkeys(effects) if not _is_in(effect, caches))
        is_whole = self._sees_all and report.tested_everything and not report.reused
        self._learn([*own, *(() if is_whole else stored.effects)], caches)
        if deleted := _deletions_of_older_files(own):
            latest = [*stored.deleted.items(), (report.snapshot.id, deleted)]
            self._update(deleted=dict(latest[-_MOST_SNAPSHOTS:]))
        if protection is not Protection.CONTAINER:  # which holds every build alike
            protection = Protection.OWN_CODE
        return replace(report, reached=own, protection=protection)

    def start_over(self, report: Report) -> None:
        """From now on, the project's own code is what this build ran, and no more."""
        self._learn(report.reached, report.caches)

    def learn_caches(self, report: Report) -> bool:
        """From a confined build of the user's own code. Returns whether it was kept from one of them."""
        stored = self._read()
        self._learn(stored.effects, report.caches)
        new = set(report.caches).difference(stored.caches)
        return any(_is_in(effect, new) for effect in report.refused)

    def _learn(self, effects: Iterable[Effect], caches: Sequence[Path]) -> None:
        # Altered code must never be allowed to write the stored results.
        effects = (effect for effect in effects if not _is_in(effect, [results_folder()]))
        self._update(
            effects=[*dict.fromkeys(effects)][:_MOST_KEPT], caches=[*(caches or self._read().caches)]
        )

    def _update(self, **changes: object) -> None:
        stored = self._read()
        if (latest := stored.model_copy(update=changes)) != stored:
            with suppress(ValueError):  # a path that is not Unicode
                keep_if_possible(self._file, latest.model_dump_json().encode())

    def _read(self) -> _Stored:
        try:
            return _Stored.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return _Stored()


def _deletions_of_older_files(effects: Sequence[Effect]) -> list[Effect]:
    made = {Path(effect.target) for effect in effects if effect.action is Action.CREATE}
    deletions = [effect for effect in effects if effect.action is Action.DELETE]
    older = (e for e in deletions if made.isdisjoint([Path(e.target), *Path(e.target).parents]))
    return list(older)[:_MOST_KEPT]


def _strange(deletions: Sequence[Effect], own: Sequence[Effect]) -> list[Effect]:
    """Not those in a folder where the project's own code works, and so may tidy up after an earlier run."""
    folders = {Path(effect.target).parent for effect in own}
    return [effect for effect in deletions if Path(effect.target).parent not in folders]


def _is_in(effect: Effect, folders: Iterable[Path]) -> bool:
    return any(Path(effect.target).is_relative_to(folder) for folder in folders)
