"""Whether a project's tests may reach outside their copy, as to a database, when nobody asked for them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, StrictBool

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.engine.decisions import Decisions


class _Answers(BaseModel):
    version: Literal[1]
    projects: dict[str, StrictBool]  # by root. Unlike trust, an answer says nothing of the folders below


_ANSWERS = Decisions("agreements", _Answers(version=1, projects={}))


class Agreement:
    """Read each time, so that taking it back in one editor holds in all."""

    def __init__(self, root: Path, put_question: Callable[[tuple[Effect, ...]], None]) -> None:
        self._root, self._put_question = str(root), put_question
        self._has_asked = False

    @property
    def is_given(self) -> bool:
        return self._answer is True

    def ask(self, effects: Iterable[Effect]) -> None:
        """Once, and only if the user has never answered. Without `effects`, this system cannot see them."""
        if not self._has_asked and self._answer is None:
            self._has_asked = True
            self._put_question(tuple(dict.fromkeys(effects)))

    def answer(self, *, agrees: bool) -> None:
        """Raises InfrastructureError if it cannot be stored, and then the earlier answer stands."""
        _ANSWERS.change(lambda old: _Answers(version=1, projects=old.projects | {self._root: agrees}))

    @property
    def _answer(self) -> bool | None:
        return _ANSWERS.read().projects.get(self._root)
