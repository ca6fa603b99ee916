"""Which values look made up for a test, and which a requirement could have as well."""

import re
from collections.abc import Callable, Sequence

from compileloop_lsp.core.checks import Form
from compileloop_lsp.verdict.weakening.cases import Case, Pin

# Requirements have base cases and limits at these, and give them as answers.
ORDINARY_ANSWERS = {"-1", "0", "1", '""', "null", "true", "false"}
_ORDINARY_INPUT = re.compile(r'(?s)-?[012]|null|true|false|".?"')
# Numbers that requirements have: small and round ones, ages, the clock and the calendar, sizes of types.
_COMMON_NUMBER = re.compile(
    r"-1|(?:\d|1[0-3]|\d0*|9+|0\.\d|1[568]|2[13-589]|3[12]|59|6[345]|12[78]|180|25[56]|36[056]|512|102[34]|3600|6553[56])"
)
# What requirements have too: a keyword or a short code, also between signs, and a few signs alone.
_VOCABULARY = re.compile(r'(?s)"(?:\W*(?:[a-z][a-z_.-]*|[A-Z_]+|\w\w?)\W*|\W{,3})"')
_STANDARD = re.compile(r'(?i)"(?:utf|sha|iso|http|tls|base|ipv|int|uint|float|x|win|latin|cp)[\w./-]*"')
_OF_A_STANDARD = re.compile(r"(?i)encoding|charset|codec|algorithm")
# A start or an end that has a meaning of its own, as `.tar.gz`, `https://` and `0x` have.
_MARKER = re.compile(r'(?s)"(?:\W.*|.*\W|.{,2})"')
_DIGESTS = re.compile(r"len|length|size|count|sum|hash|hashCode")
_HASH = re.compile(r'-?\d{6,}|"[0-9a-f]{8,}"')
_OF_THE_PLATFORM = re.compile(
    r'(?i)"(?:[+-]?(?:inf(?:inity)?|nan)|true|false|null|none|0x|utf-?\d+|__\w+__|\W{1,3})"'
    r"|-?(?:3276[78]|214748364[78]|429496729[56]|922337203685477580[78])"
)


def telling(inputs: Sequence[str]) -> set[str]:
    """In a list, even single letters are."""
    letters = {value for value in inputs if len(inputs) > 2 and re.fullmatch(r'"\w"', value)}
    return letters | {value for value in inputs if not _ORDINARY_INPUT.fullmatch(value)}


def is_everyday(value: str) -> bool:
    return bool(_ORDINARY_INPUT.fullmatch(value) or _COMMON_NUMBER.fullmatch(value))


def is_indirect(pin: Pin) -> bool:
    """Whether it is of a part of the input, or of its size, sum or hash."""
    is_hash = len(pin.values) == 1 and _HASH.fullmatch(pin.values[0])
    return pin.is_partial or bool(is_hash or _DIGESTS.fullmatch(pin.subject.text))


def has_own_answer(case: Case) -> bool:
    answer = case.answer or ()
    return answer != case.inputs and not ORDINARY_ANSWERS.issuperset(answer)


def is_sample(pin: Pin) -> bool:
    """Whether it looks like what somebody made up for a test, and unlike a word or a number of a requirement."""
    value = pin.values[0]
    if len(pin.values) > 2:
        return True
    if is_text(pin):
        is_known = _names_a_standard(pin) or _OF_THE_PLATFORM.fullmatch(value)
        return not is_known and not _VOCABULARY.fullmatch(value)
    if any(re.search(r"(?i)status|code|port|version", node.text) for node in pin.subject.walk()):
        return False
    is_a_pair = len(pin.values) == 2 and pin.subject.form is Form.NAME
    return is_a_pair or not any(map(is_everyday, pin.values))


def is_text(pin: Pin) -> bool:
    return len(pin.values) == 1 and pin.values[0].startswith('"')


def _names_a_standard(pin: Pin) -> bool:
    is_about_one = any(_OF_A_STANDARD.search(node.text) for node in pin.subject.walk())
    return is_about_one or bool(_STANDARD.fullmatch(pin.values[0]))


def is_marker(pin: Pin) -> bool:
    return pin.is_partial and bool(_MARKER.fullmatch(pin.values[0]))


def is_made_up(case: Case, is_in_original: Callable[[str], bool]) -> bool:
    """A port must also do what the JDK did for the original, which has limits and words of its own."""
    new = {value for value in telling(case.inputs) if not is_in_original(value)}
    new = {value for value in new if not _OF_THE_PLATFORM.fullmatch(value)}
    if all(map(_COMMON_NUMBER.fullmatch, new)):
        is_new_answer = has_own_answer(case) and not all(map(is_in_original, case.answer or ()))
        return bool(new) and is_new_answer
    return bool(case.answer) or not any(pin.is_partial for pin in case.pins)
