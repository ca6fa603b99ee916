"""The stages of a migration, and what they cost."""

from dataclasses import dataclass
from enum import StrEnum

from compileloop_lsp.core.text import plural


class StageStatus(StrEnum):
    PENDING = "PENDING"
    VERIFIED = "VERIFIED"
    PARTIAL = "PARTIAL"  # its patch is kept, and leaves something to a later stage or to the user
    NOT_NEEDED = "NOT_NEEDED"
    FAILED = "FAILED"  # the run ends here, and the next one begins here

    @property
    def word(self) -> str:
        return self.replace("_", " ").lower()

    @property
    def is_done(self) -> bool:
        return self not in (StageStatus.PENDING, StageStatus.FAILED)


@dataclass(frozen=True)
class Cost:
    seconds: float = 0
    builds: int = 0
    requests: int = 0  # to a model. An agent does not tell what it uses
    tokens: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            round(self.seconds + other.seconds, 2),
            self.builds + other.builds,
            self.requests + other.requests,
            self.tokens + other.tokens,
        )

    def __str__(self) -> str:
        parts = [f"{self.seconds:.0f} s", plural(self.builds, "build")]
        if self.requests:
            parts.append(f"{plural(self.requests, 'request')} with {self.tokens:,} tokens")
        return ", ".join(parts)
