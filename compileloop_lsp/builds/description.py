"""What is kept on disk about a project, so that the next start need not wait for a build."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.builds.generator_inputs import inputs_key, sources_behind
from compileloop_lsp.builds.times import TestTimes
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Report, Stamp
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.system.folders import cache_folder, keep_if_possible, project_key
from compileloop_lsp.system.pruning import DAY
from compileloop_lsp.system.stamps import stamps_of

_TIMES_HOLD_SECONDS = 7 * DAY  # slow tests do not run unasked, so nothing else shows that they became quick


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: Literal[3] = 3
    build_files: str = ""
    generated_from: str | None = None  # the key of what its generators may have read, if it has any
    sources_behind: list[str] = []
    layout: Layout | None = None
    stamps: dict[str, Stamp] = {}
    misleads: bool = False
    seconds: dict[str, float] = {}
    timed_at: float = 0


class Description:
    """A project's layout and test times. It is a cache: losing it loses nothing."""

    def __init__(
        self, root: Path, options: object, build_files: tuple[str, ...], *, is_kept: bool = True
    ) -> None:
        self.key = digest_of(ascii(options).encode())[:12]
        name = f"{project_key(root)}-{self.key}.json"
        self._file, self._build_files = cache_folder() / "descriptions" / name, build_files
        self._is_kept = is_kept
        try:
            self._stored = _Stored.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            self._stored = _Stored()
        is_recent = time.time() - self._stored.timed_at < _TIMES_HOLD_SECONDS
        self.times = TestTimes(self._stored.seconds if is_recent else {}, self._keep_times)

    def layout(self, snapshot: Snapshot) -> Layout | None:
        stored = self._stored
        if (
            stored.misleads
            or stored.build_files != self._key(snapshot)
            or stamps_of(stored.stamps) != stored.stamps
        ):
            return None
        if stored.layout and stored.generated_from:
            is_same = stored.generated_from == inputs_key(stored.layout, snapshot, stored.sources_behind)
            return stored.layout if is_same else None
        return stored.layout

    def stamps(self) -> dict[str, Stamp]:
        """Of the jars, tools and settings behind the layout."""
        return self._stored.stamps

    def needs_a_build(self, snapshot: Snapshot) -> bool:
        """Whether it is known that asking the build tool would not help."""
        stored = self._stored
        return stored.build_files == self._key(snapshot) and bool(stored.misleads or stored.generated_from)

    def remember(self, report: Report) -> bool:
        """Returns whether its layout is whole. With a part missing, correct code would seem to have errors."""
        snapshot, layout = report.snapshot, report.layout
        if snapshot.altered or not layout.modules or not all(module.is_complete for module in layout.modules):
            return False
        sets = [sources for module in layout.modules for sources in (module.main, module.test)]
        jars = stamps_of(
            {jar for s in sets for jar in (*s.class_path, *s.processor_path) if os.path.isabs(jar)}
        )
        key, behind = self._key(snapshot), sources_behind(layout, snapshot)
        self._update(
            build_files=key,
            generated_from=inputs_key(layout, snapshot, behind) if any(s.generated for s in sets) else None,
            sources_behind=behind,
            layout=layout if all(jars.values()) else None,  # we cannot watch those in a container
            stamps=jars | dict(report.stamps),
            misleads=self._stored.misleads and key == self._stored.build_files,
        )
        return True

    def distrust(self) -> None:
        """The fast check disagrees with the build. That stands until a build file changes."""
        self._update(misleads=True)

    def _keep_times(self, seconds: Mapping[str, float]) -> None:
        self._update(seconds=dict(seconds), timed_at=time.time())

    def _key(self, snapshot: Snapshot) -> str:
        return Snapshot(
            {path: file for path, file in snapshot.files.items() if path.endswith(self._build_files)}
        ).id

    def _update(self, **changes: object) -> None:
        if self._is_kept and any(getattr(self._stored, name) != value for name, value in changes.items()):
            self._stored = self._stored.model_copy(update=changes)
            with suppress(ValueError):  # a path that is not Unicode
                keep_if_possible(self._file, self._stored.model_dump_json().encode())
