"""Words a Java test's failure so that its first line tells the cause."""

import re
from dataclasses import dataclass
from difflib import unified_diff

from compileloop_lsp.builds.junit.reports import Case
from compileloop_lsp.core.text import first_difference

_COMPARISONS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        # JUnit, which names the classes of values that look alike
        r"expected: ?(?:[^\s<]+ ?)?<(?P<expected>.*)> but was: ?(?:[^\s<]+ ?)?<(?P<actual>.*)>\s*$",
        r"expected \[(?P<expected>.*)\] but found \[(?P<actual>.*)\]\s*$",  # TestNG
        r"[Ee]xpected ?:\s+(?P<expected>.*?)\n\s*(?:but was ?:|but: was|Actual ?:)\s+(?P<actual>.*?)\s*$",  # fluent
    )
]
_CAUSE = re.compile(r"(?ms)^Caused by: ([\w$.]+):? ?(.*?)(?=^\s+(?:at |\.\.\. \d)|^Caused by: |\Z)")
# These report a failed check. What caused one, such as the exception that was not expected, is in their message.
_CHECK = re.compile(r"Assertion|Comparison|MultipleFailures|mockito|ArgumentsAreDifferent|^$")
# Spock, Groovy and Kotlin draw lines from an expression down to its values, so every column counts.
_DIAGRAM = re.compile(r"(?m)^ *\|[ |]*\r?$")
_PACKAGE = re.compile(r"(?<![\w./-])(?:[a-z]\w*\.){2,}(?=[A-Z]\w*[a-z])")
_BEAN = re.compile(r"defined in file \[[^\]]*?classes[/\\](?:java[/\\]\w+[/\\])?([^\]]+)\.class\]")
_MOCKITO_FRAME = re.compile(r"(?m)^-> at .*\n?")
_LONGEST_LINE = 200
_LONGEST_MESSAGE = 4000
_LONGEST_VALUES = 120
_AROUND = 30


@dataclass(frozen=True)
class Cause:
    message: str
    expected: str | None = None
    actual: str | None = None
    culprit: str | None = None  # a class that the failure names, although no frame lies in it


def cause_of(case: Case) -> Cause:
    message = case.message.strip()
    if _DIAGRAM.search(message):
        return Cause(message[:_LONGEST_MESSAGE])
    if _CHECK.search(case.exception):
        return _failed_check(case.exception, message)
    chain = [(case.exception, message), *_CAUSE.findall(case.trace)]
    # The deepest cause that says anything. Frameworks wrap it in paragraphs about themselves.
    deepest = max((at for at, (_, said) in enumerate(chain) if said.strip()), default=len(chain) - 1)
    lines = [
        _thrown(*chain[deepest]),
        *(f"Wrapped in {_cut(_thrown(*outer))}" for outer in chain[:deepest][::-1]),
    ]
    beans = _BEAN.findall(case.trace)
    return Cause(
        _with_short_headline("\n".join(lines)), culprit=re.sub(r"[/\\]", ".", beans[-1]) if beans else None
    )


def _failed_check(exception: str, message: str) -> Cause:
    if "mockito" in exception or "ArgumentsAreDifferent" in exception:
        told = _PACKAGE.sub("", _MOCKITO_FRAME.sub("", message))
        first, _, rest = told.partition("\n\n")
        return Cause(_with_short_headline(f"{' '.join(first.split())}\n{rest.strip()}".strip()))
    if not (values := next(filter(None, (pattern.search(message) for pattern in _COMPARISONS)), None)):
        return Cause(_on_one_line(message) or exception.rpartition(".")[2] or "The test failed.")
    expected, actual = values["expected"], values["actual"]
    if expected != actual and (len(expected) + len(actual) > _LONGEST_VALUES or "\n" in expected + actual):
        message = " ".join([*message[: values.start()].split(), _difference(expected, actual)])
    else:
        message = _on_one_line(message)
    return Cause(message[:_LONGEST_MESSAGE], expected[:_LONGEST_MESSAGE], actual[:_LONGEST_MESSAGE])


def _difference(expected: str, actual: str) -> str:
    """The two around the first place where they differ, and for values of several lines, a diff."""
    at = first_difference(expected, actual)

    def excerpt(value: str) -> str:
        start, end = max(at - _AROUND, 0), at + _AROUND
        shown = value[start:end].replace("\r", "\\r").replace("\n", "\\n")
        return "…" * (start > 0) + shown + "…" * (end < len(value))

    lines = unified_diff(expected.splitlines(), actual.splitlines(), "expected", "actual", n=2, lineterm="")
    headline = f"expected: <{excerpt(expected)}> but was: <{excerpt(actual)}>"
    return "\n".join([headline, *(lines if "\n" in expected + actual else ())])


def _thrown(exception: str, message: str) -> str:
    return ": ".join(filter(None, (exception.rpartition(".")[2], _PACKAGE.sub("", message.strip()))))


def _on_one_line(message: str) -> str:
    """Fluent assertions spread a sentence over several."""
    joined = re.sub(r"\s*\n\s*", " ", message)
    return joined if len(joined) <= _LONGEST_LINE else message[:_LONGEST_MESSAGE]


def _cut(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def _with_short_headline(message: str) -> str:
    is_long = len(message.partition("\n")[0]) > _LONGEST_LINE
    return (f"{_cut(message)}\n{message}" if is_long else message)[:_LONGEST_MESSAGE]
