"""An agent's private copy, and what it has changed there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compileloop_lsp.core.snapshot import Snapshot


@dataclass(frozen=True)
class Workplace:
    root: Path  # of the project, in the copy
    top: Path  # of the copy, which may hold a parent project too
    temporary: Path
    original: Path  # the user's own tree
    given: Snapshot  # what the copy held at first
    read: Callable[[], Snapshot]  # what it holds now, without the outputs of builds

    def changes(self) -> dict[str, str | None]:
        """The text of each file that differs, or None if it is gone. Raises InfrastructureError."""
        now = self.read()
        return {
            path: self._as_the_user_saves(path, now.text(path)) if path in now.files else None
            for path in now.paths_differing_from(self.given)
            if path not in self.given.files or self.given.files[path].is_input
        }

    def _as_the_user_saves(self, path: str, text: str) -> str:
        """Many agents write Unix line ends into any file."""
        before = self.given.text_or_empty(path)
        if before.count("\r\n") == before.count("\n") > 0:
            return text.replace("\r\n", "\n").replace("\n", "\r\n")
        return text
