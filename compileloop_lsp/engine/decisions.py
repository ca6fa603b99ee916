"""A file of the user's decisions. Kept outside every project, so that none can decide for itself."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.system.folders import cannot_write, make_private, state_folder, write_atomically

Content = TypeVar("Content", bound=BaseModel)


@dataclass(frozen=True)
class Decisions(Generic[Content]):
    name: str
    empty: Content

    def read(self) -> Content:
        """A file that cannot be read grants nothing."""
        try:
            return self._read()
        except InfrastructureError:
            return self.empty

    def change(self, changed: Callable[[Content], Content]) -> None:
        file = self._file
        try:
            with FileLock(make_private(file.parent) / f"{self.name}.lock", timeout=5):
                content = changed(self._read()).model_dump()
                write_atomically(file, json.dumps(content, indent=2).encode())
        except OSError as error:
            raise cannot_write(file, error) from error

    @property
    def _file(self) -> Path:
        return state_folder() / f"{self.name}.json"

    def _read(self) -> Content:
        try:
            return self.empty.model_validate(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return self.empty
        except (OSError, ValueError) as error:
            # Never overwritten: it may hold decisions in a later format.
            raise InfrastructureError(
                f"{self._file} is damaged or from a newer CompileLoop.", remedy="Upgrade, or delete it."
            ) from error
