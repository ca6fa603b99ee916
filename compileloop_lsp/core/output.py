"""What tests print, cut to a size that can be filtered, kept and shown."""

import re
from collections.abc import Iterable, Mapping

from compileloop_lsp.core.report import TestId, TestStatus

MOST_OF_A_TEST = 8000  # characters
_MOST_OF_A_BUILD = 500_000
_GAP = "\n[... output left out ...]\n"


def bounded(text: str, most: int = MOST_OF_A_TEST) -> str:
    """Its start, and more of its end. No word is cut, since the filter may not know half a secret."""
    if len(text) <= most:
        return text
    room = most - len(_GAP)
    start, end = text[: room // 4], text[-(room - room // 4) :]
    start = start.rpartition("\n")[0] or start.rpartition(" ")[0]
    end = end.partition("\n")[2] or re.sub(r"^\S*", "", end)
    return start + _GAP + end


def joined(texts: Iterable[str]) -> str:
    """Of the runs of one test, as with several sets of parameters."""
    return bounded("".join(text if text.endswith("\n") else f"{text}\n" for text in texts if text))


def of_a_build(printed: Mapping[TestId, str], statuses: Mapping[TestId, TestStatus]) -> dict[TestId, str]:
    """As much as one report may hold. Failing tests come first."""
    kept, room = {}, _MOST_OF_A_BUILD
    for test in sorted(printed, key=lambda test: statuses.get(test) is not TestStatus.FAILED):
        if printed[test] and len(text := bounded(printed[test])) <= room:
            kept[test] = text
            room -= len(text)
    return kept
