"""Words a Java test's failure so that its first line tells the cause."""

import re
from dataclasses import dataclass, replace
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
_QUOTED = re.compile(r'(?ms)^[ \t]+<?".*?">?(?=[ \t]*\r?$)')  # a value as AssertJ and Truth show it
_LONGEST_LINE = 200
_LONGEST_PART = 60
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
        return _check_with_its_cause(case, message)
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


def _check_with_its_cause(case: Case, message: str) -> Cause:
    """As after `fail(error)`, or where another exception came than the one that was expected."""
    check = _failed_check(case.exception, message)
    causes = [cause for cause in _CAUSE.findall(case.trace) if not _CHECK.search(cause[0])]
    if not causes:
        return check
    exception, said = causes[-1]
    if exception.rpartition(".")[2] in message and said.strip() in message:
        return check
    thrown, (headline, _, rest) = _thrown(exception, said), check.message.partition("\n")
    lead = f"{headline.rstrip('.')}. Caused by " if message else "The test failed after "
    return replace(check, message=f"{lead}{_cut(thrown)}\n{rest}".strip())


def _failed_check(exception: str, message: str) -> Cause:
    if "mockito" in exception or "ArgumentsAreDifferent" in exception:
        told = _PACKAGE.sub("", _MOCKITO_FRAME.sub("", message))
        first, _, rest = told.partition("\n\n")
        return Cause(_with_short_headline(f"{' '.join(first.split())}\n{rest.strip()}".strip()))
    if not (values := next(filter(None, (pattern.search(message) for pattern in _COMPARISONS)), None)):
        return Cause(_on_one_line(message) or _without_a_message(exception))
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
        shown = _with_breaks_spelt(value[start:end])
        return "…" * (start > 0) + shown + "…" * (end < len(value))

    lines = unified_diff(expected.splitlines(), actual.splitlines(), "expected", "actual", n=2, lineterm="")
    headline = f"expected: <{excerpt(expected)}> but was: <{excerpt(actual)}>"
    return "\n".join([headline, *(lines if "\n" in expected + actual else ())])


def _thrown(exception: str, message: str) -> str:
    return ": ".join(filter(None, (exception.rpartition(".")[2], _PACKAGE.sub("", message.strip()))))


def _without_a_message(exception: str) -> str:
    name = exception.rpartition(".")[2]
    return f"{name}: the test's check failed, and gave no message" if name else "The test failed."


def _on_one_line(message: str) -> str:
    """Fluent assertions spread a sentence over several. A line break inside a value is part of that value."""
    spelt = _QUOTED.sub(lambda value: _with_breaks_spelt(value[0]), message)
    lines = [line.strip() for line in spelt.splitlines() if line.strip()]
    if len(joined := " ".join(lines)) <= _LONGEST_LINE:
        return joined
    if not lines[0].endswith(":"):
        return message[:_LONGEST_MESSAGE]
    # The first line alone would say nothing.
    parts = (line if len(line) <= _LONGEST_PART else f"{line[:_LONGEST_PART]}…" for line in lines)
    return f"{_cut(' '.join(parts))}\n{message}"[:_LONGEST_MESSAGE]


def _with_breaks_spelt(value: str) -> str:
    return value.replace("\r", "\\r").replace("\n", "\\n")


def _cut(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def _with_short_headline(message: str) -> str:
    is_long = len(message.partition("\n")[0]) > _LONGEST_LINE
    return (f"{_cut(message)}\n{message}" if is_long else message)[:_LONGEST_MESSAGE]
