"""What the warm compiler and the affected quick tests say of a patch. It can be accepted, and is not verified."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from compileloop_lsp.core.affected import NotRun
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.text import plural

_NOT_RUN = {
    NotRun.SLOW: "slow test",
    NotRun.NOT_COMPILED: "uncompiled test",
}


@dataclass(frozen=True)
class Check:
    passed: int = 0  # tests whose result holds for the patched text
    errors: tuple[str, ...] = ()  # compile errors that the user did not ask about
    failures: Mapping[TestId, str] = field(default_factory=dict)  # by test method
    not_run: Mapping[NotRun, int] = field(default_factory=dict)
    # Failures of tests that never passed in the worker, which may be to blame.
    unconfirmed: tuple[str, ...] = ()
    needs_test_changes: bool = False  # all `errors` are in tests, which the patch may not edit

    @property
    def is_clean(self) -> bool:
        return not (self.errors or self.failures or self.unconfirmed)

    @property
    def summary(self) -> str:
        head = "It compiles"
        if self.errors:
            head = f"It gets past the problem, with {plural(len(self.errors), 'compile error')} left"
        tests = [f"{plural(self.passed, 'test')} passed"] if self.passed else []
        if self.failures:
            tests.append(f"{plural(len(self.failures), 'test')} failed")
        if self.unconfirmed:
            tests.append(plural(len(self.unconfirmed), "unconfirmed failure"))
        return f"{head}; {', '.join(tests) or 'no test ran'}. Not run yet: {self._still_to_run}"

    @property
    def _still_to_run(self) -> str:
        counts = Counter[str]()
        for why, count in self.not_run.items():
            counts[_NOT_RUN.get(why, "other test")] += count
        tests = ", ".join(plural(count, kind) for kind, count in counts.items())
        return f"{tests} and the real build" if tests else "the real build"
