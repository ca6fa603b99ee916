"""The base of a draft's tools. The class is the tool, its docstring the description, and an instance one call."""

from abc import abstractmethod

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.models.draft.draft import Draft


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @property
    @abstractmethod
    def step(self) -> str:
        """What the user sees meanwhile."""

    @abstractmethod
    async def run(self, draft: Draft) -> str:
        """The answer. Raises CompileLoopError."""
