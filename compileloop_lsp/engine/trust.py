"""The folders in which the user lets builds run."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from compileloop_lsp.engine.decisions import Decisions


class _Trusted(BaseModel):
    version: Literal[1]
    folders: list[str]


_TRUSTED = Decisions("trust", _Trusted(version=1, folders=[]))


def is_trusted(folder: Path) -> bool:
    trusted = map(Path, _TRUSTED.read().folders)
    return any(each.is_absolute() and folder.is_relative_to(each) for each in trusted)


def remember_trust(folder: Path) -> None:
    _TRUSTED.change(lambda old: _Trusted(version=1, folders=sorted({*old.folders, str(folder)})))
