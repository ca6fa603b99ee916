"""Tests that a model or an agent is to write."""

from dataclasses import dataclass

from compileloop_lsp.core.gaps import Gap


@dataclass(frozen=True)
class WantedTests:
    """One of the two."""

    gaps: tuple[Gap, ...] = ()  # to close
    stack_trace: str = ""  # to fail with
