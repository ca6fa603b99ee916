"""The gaps that the user does not want to see again."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from compileloop_lsp.engine.decisions import Decisions


class _Dismissed(BaseModel):
    version: Literal[1]
    projects: dict[str, list[str]]  # the ids of gaps, by root


_DISMISSED = Decisions("dismissed-gaps", _Dismissed(version=1, projects={}))


def dismissed_in(root: Path) -> set[str]:
    return set(_DISMISSED.read().projects.get(str(root), ()))


def dismiss(root: Path, gap_id: str) -> None:
    """Raises InfrastructureError if it cannot be stored."""

    def with_it(old: _Dismissed) -> _Dismissed:
        ids = sorted({*old.projects.get(str(root), ()), gap_id})
        return _Dismissed(version=1, projects=old.projects | {str(root): ids})

    _DISMISSED.change(with_it)
