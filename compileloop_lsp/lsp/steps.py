"""What a repair has done so far, for whoever watches a model or an agent at work."""

import re
import time

from compileloop_lsp.core.text import printable

_MOST_KEPT = 200
_COUNTER = re.compile(r"(?<![\w:./-])\d[\d,.]*(?![\w./-])")


class Steps:
    def __init__(self) -> None:
        self.lines: list[str] = []  # of the running repair, else of the last
        self.changed_at = 0.0
        self._has_ended = True

    def add(self, step: str | None) -> None:
        """None ends the repair. A step that only counts on, as of tokens, takes the place of the last."""
        if step is not None:
            earlier, line = [] if self._has_ended else self.lines, " ".join(printable(step).split())
            if earlier and _COUNTER.sub("", earlier[-1]) == _COUNTER.sub("", line):
                earlier = earlier[:-1]
            self.lines = [*earlier, line][-_MOST_KEPT:]
            self.changed_at = time.monotonic()
        self._has_ended = step is None
