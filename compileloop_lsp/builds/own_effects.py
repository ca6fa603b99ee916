"""What a project's own code does outside its copy. A build of altered code may do that, and no more."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.builds.mirror import top_of
from compileloop_lsp.core.effects import Confinement, Effect, Protection, unlike
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.folders import cache_folder, make_private, project_key, write_atomically

_MOST_KEPT = 5000


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    effects: list[Effect] = []
    caches: list[Path] = []  # as the build tool named them


class OwnEffects:
    """Kept in the cache, for the repair of code that no longer compiles. Losing it only allows less."""

    def __init__(self, root: Path, *, sees_all: bool = True) -> None:
        """A build of only some tests does not see all that the project does."""
        self._sees_all = sees_all
        self._file = cache_folder() / "effects" / f"{project_key(root)}.json"

    @property
    def known(self) -> Sequence[Effect]:
        return self._read().effects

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
        """Learns from a build of the user's own code, and marks what a confined build was refused."""
        report = replace(report, caches=tuple(caches))
        if report.snapshot.altered:
            new = set(unlike(effects, self.known))
            refused = tuple(replace(effect, usual=effect not in new) for effect in dict.fromkeys(effects))
            return replace(report, refused=refused, protection=protection)
        own = tuple(effect for effect in dict.fromkeys(effects) if not _is_in(effect, caches))
        earlier = () if self._sees_all and report.tested_everything and not report.reused else self.known
        self._keep([*own, *earlier], caches)
        if protection is not Protection.CONTAINER:  # which holds every build alike
            protection = Protection.OWN_CODE
        return replace(report, reached=own, protection=protection)

    def start_over(self, report: Report) -> None:
        """From now on, the project's own code is what this build ran, and no more."""
        self._keep(report.reached, report.caches)

    def learn_caches(self, report: Report) -> bool:
        """From a confined build of the user's own code. Returns whether it was kept from one of them."""
        stored = self._read()
        self._keep(stored.effects, report.caches)
        new = set(report.caches).difference(stored.caches)
        return any(_is_in(effect, new) for effect in report.refused)

    def with_also_refused(self, report: Report, reached: Sequence[Effect]) -> Report:
        """`reached` is what the same code did when it ran unconfined."""
        new = [effect for effect in unlike(reached, [*self.known, *report.refused]) if effect.destroys]
        return replace(report, refused=(*report.refused, *new)) if new else report

    def _keep(self, effects: Iterable[Effect], caches: Sequence[Path]) -> None:
        stored = self._read()
        latest = _Stored(effects=[*dict.fromkeys(effects)][:_MOST_KEPT], caches=[*(caches or stored.caches)])
        if latest != stored:
            with suppress(InfrastructureError, ValueError):
                make_private(self._file.parent)
                write_atomically(self._file, latest.model_dump_json().encode())

    def _read(self) -> _Stored:
        try:
            return _Stored.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return _Stored()


def _is_in(effect: Effect, folders: Iterable[Path]) -> bool:
    return any(Path(effect.target).is_relative_to(folder) for folder in folders)
