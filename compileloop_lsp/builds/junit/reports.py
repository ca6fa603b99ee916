"""Reads JUnit-style XML reports, case by case: their suite counters cannot be trusted."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from compileloop_lsp.core.output import bounded
from compileloop_lsp.core.report import TestStatus

# Tests print characters that XML forbids, and Surefire writes some of them down as they are.
_ILLEGAL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:0*(?:[0-8]|1[1245-9]|2[0-9]|3[01]|6553[45]));"
)
_STATUSES = {
    "failure": TestStatus.FAILED,
    "error": TestStatus.FAILED,
    "flakyFailure": TestStatus.FLAKY,
    "flakyError": TestStatus.FLAKY,
    "skipped": TestStatus.SKIPPED,
}
_GRAVITY = [TestStatus.PASSED, TestStatus.SKIPPED, TestStatus.FLAKY, TestStatus.FAILED]
_DRY_RUN = "testng.mode.dryrun"  # with which TestNG calls every test passed, and runs none
_MAX_TEXT = 200_000
_KEPT_PIECES = 8  # of each end of a test's output, which the parser hands over in pieces of 8 kB or more


class UnreadableReport(Exception):
    pass


@dataclass
class Case:
    suite: str
    name: str
    status: TestStatus = TestStatus.PASSED
    exception: str = ""
    message: str = ""
    trace: str = ""
    hung: bool = False  # we stopped it
    output: str = ""


def read_cases(file: Path) -> list[Case]:
    try:
        with file.open("rb") as stream:
            return parse_cases(iter(lambda: stream.read(1 << 20), b""))
    except OSError as error:
        raise UnreadableReport(str(error)) from error


def parse_cases(chunks: Iterable[bytes]) -> list[Case]:
    """Streams, because a report holds all that its tests printed."""
    reader = _CaseParser()
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text
    parser.buffer_text = True
    try:
        for text in _legal_text(chunks):
            parser.Parse(text, False)
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise UnreadableReport(str(error)) from error
    return reader.cases


def _legal_text(chunks: Iterable[bytes]) -> Iterator[str]:
    held = ""  # the start of a character reference that the next chunk completes
    for chunk in codecs.iterdecode(chunks, "utf-8-sig", "replace"):
        text = held + chunk
        cut = text.rfind("&", max(len(text) - 10, 0))
        text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield _ILLEGAL.sub("\ufffd", text)
    yield _ILLEGAL.sub("\ufffd", held)


class _CaseParser:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self._open: list[str] = []
        self._suite = ""
        self._is_dry = False
        self._printed: list[str] = []  # by the open case
        self._traced_at: int | None = None  # the depth of the element whose trace we keep

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testsuite":
            self._suite = attributes.get("name", "")
        elif tag == "property" and attributes.get("name") == _DRY_RUN:
            self._is_dry = attributes.get("value", "").lower() == "true"
        elif tag == "testcase":
            status = TestStatus.SKIPPED if self._is_dry else TestStatus.PASSED
            suite = attributes.get("classname") or self._suite
            self.cases.append(Case(suite, attributes.get("name", ""), status))
        elif tag in _STATUSES and self._open[-1:] == ["testcase"]:
            case = self.cases[-1]
            if _GRAVITY.index(_STATUSES[tag]) > _GRAVITY.index(case.status):
                case.status, case.trace = _STATUSES[tag], ""
                # Surefire takes the start of an error's own text for its class, as with Spock's.
                case.exception = "" if " " in attributes.get("type", "") else attributes.get("type", "")
                case.message = attributes.get("message", "")[:_MAX_TEXT]
                self._traced_at = len(self._open)
        self._open.append(tag)

    def end(self, tag: str) -> None:
        self._open.pop()
        if tag == "testcase":
            self.cases[-1].output, self._printed = bounded("".join(self._printed)), []
        if len(self._open) == self._traced_at:
            self._traced_at = None

    def text(self, text: str) -> None:
        if self._open[-1].startswith("system-"):
            if "testcase" in self._open:
                self._printed.append(text)
                del self._printed[_KEPT_PIECES:-_KEPT_PIECES]
        elif self._traced_at is not None and len(self.cases[-1].trace) < _MAX_TEXT:
            self.cases[-1].trace += text
