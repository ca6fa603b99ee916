"""What the verifying build ran, in figures and in one honest line."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    summary: str
    command: tuple[str, ...]
    modules: tuple[str, ...]  # built and tested from empty outputs
    passed: int
    failed: int
    skipped: int
    fixed: int
    baseline: str  # what the tests were compared with: "current", "earlier" or "none"
    seconds: float
    reused: tuple[str, ...] = ()  # passed an earlier build of the same inputs
    protection: str = ""  # what kept the altered code from the user's files and servers
