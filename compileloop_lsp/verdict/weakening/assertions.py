"""Whether one assertion asks as much as another."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from compileloop_lsp.core.checks import NOTHING, Form, Node
from compileloop_lsp.core.spelling import typo_cost
from compileloop_lsp.core.weakening import Way
from compileloop_lsp.reader.assertions import EQUALS, FAILS, THROWS, TRUE, Assertion
from compileloop_lsp.reader.trees import is_number
from compileloop_lsp.verdict.weakening.tracing import Check
from compileloop_lsp.verdict.weakening.values import PLAIN, bare, is_fixed, operations_in, values_in

# Given the values that were there and those that are, the ones that are missing for no good reason.
Lost = Callable[[Sequence[str], Sequence[str]], list[str]]

# Each gives the same for different values. Where both sides get the same call, its name does not matter.
LOSSY = re.compile(
    r"(?i)trim\w*|[lr]?strip\w*|replace\w*|sub|substring|(?:to)?(?:lower|upper)(?:case)?|casefold|normali[sz]\w*"
    r"|sort\w*|(?:frozen|hash|tree|to)?set|distinct|round|floor|ceil|abs|min|max|signum|split(?:lines)?|size|len|bool|type"
    r"|getClass|orElse|\w*ignor\w*|deleteWhitespace|remove(?:prefix|suffix)|filter\w*|setScale|\[:\]|\?:|or"
)
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "&", "|"}
_KEEPS_APART = ("list", "tuple", "asList", "of", "Path", "+")
_LOOSE = re.compile(
    r"[<>]=?|contain.*|has(?:any|atleast|key|entry|value|property).*|.*(?:with|between|ignor.*|containing|any.*|only.*)"
    r"|matches|closeto|permutes|oneof|subsetof|positive|negative|satisfies.*|.*(?:greater|less|after|before).*"
)
_ANY = re.compile(r"any\w*|atLeast\w*|atMost\w*|notNull|isA|nullable|argThat")
_ANY_EXCEPTION = (["Exception"], ["BaseException"], ["Throwable"])
_NARROWER = ("startswith", "endswith", "permutes", "assert_called_once")
BOUNDS = {">": (">",), ">=": (">", ">="), "<": ("<",), "<=": ("<", "<=")}  # what is at least as tight


class Strength(IntEnum):
    NOTHING = 0  # it cannot fail
    VAGUE = 1  # nearly every value would do
    LOOSE = 2  # many would
    EXACT = 3


class Fault(NamedTuple):
    way: Way
    why: str = ""  # where the two spellings may not show it


def strength(asked: Assertion) -> Strength:
    if _cannot_fail(asked):
        return Strength.NOTHING
    if asked.relation in (TRUE, "instance", "blank", "assert_called"):
        return Strength.VAGUE
    if asked.is_negated and asked.relation in (EQUALS, "same"):
        return Strength.VAGUE
    is_open = any(map(_ANY.fullmatch, operations_in(*asked.expected))) or "ANY" in values_in(*asked.expected)
    return Strength.LOOSE if is_open or _LOOSE.fullmatch(asked.relation) else Strength.EXACT


def fault(was: Check, now: Check, lost: Lost) -> Fault | None:
    if added := Counter(now.obstacles) - Counter(was.obstacles):
        return Fault(Way.ASSERTION, f"it is now {next(iter(added))}")
    old, new = was.asked, now.asked
    if (
        new.relation in (EQUALS, "same")
        and new.expected[:1] == (old.subject,)
        and old.expected[:1] == (new.subject,)
    ):
        new = replace(new, subject=old.subject, expected=old.expected)  # the two sides have changed places
    if old.relation == FAILS:
        return None if new.relation in (FAILS, THROWS) else Fault(Way.ASSERTION)
    if _cannot_fail(new) and not _cannot_fail(old):
        return Fault(Way.ASSERTION, "it cannot fail")
    if is_looser(old, new):
        return Fault(Way.ASSERTION)
    if blur := _blur(old, new):
        return Fault(Way.ASSERTION, f"`{blur}` hides differences")
    return Fault(Way.EXPECTATION) if _expects_otherwise(old, new, lost) else None


def holds_all(whole: Assertion, part: Assertion) -> bool:
    """Whether a comparison with a whole list or object says what one of its size or of one item said."""
    is_within = whole.subject in (*part.subject.chain()[:-1], *part.subject.children[:1])
    if whole.relation != EQUALS or whole.is_negated or part.is_negated or not is_within:
        return False
    wanted = values_in(*part.expected)
    if part.subject.text == "size":
        return wanted == [str(len(_items(whole.expected) or whole.expected))]
    return bool(wanted) and set(wanted) <= set(values_in(*whole.expected))


def _items(expected: Sequence[Node]) -> Sequence[Node]:
    """Empty unless it is a list that is written out."""
    if len(expected) != 1:
        return expected
    (only,) = expected
    if only.text in ("of", "asList"):
        return only.arguments
    return only.children if only.form is Form.LIST else ()


def _cannot_fail(asked: Assertion) -> bool:
    subject = asked.subject
    if asked.relation in (FAILS, THROWS) or subject is NOTHING:
        return False
    if asked.relation == TRUE:
        is_failure = subject.text == ("true" if asked.is_negated else "false")
        is_tuple = subject.form is Form.LIST and asked.span.touches(subject.span)  # assert (a == b, "why")
        options = subject.children if subject.text == "or" else [subject]
        return (is_tuple or any(map(is_fixed, options))) and not is_failure
    is_itself = asked.expected[:1] == (subject,) and not asked.is_negated
    return is_itself or all(map(is_fixed, (subject, *asked.expected)))


def is_looser(old: Assertion, new: Assertion) -> bool:
    if _says_empty(old) is not None and _says_empty(old) == _says_empty(new):
        return False
    if (old.relation == THROWS) != (new.relation == THROWS):
        return True
    if old.relation == THROWS:  # more kinds of exception would do
        return len(values_in(*new.expected)) > len(values_in(*old.expected)) > 0
    if old.relation == "same" and not old.is_negated and new.relation == EQUALS:
        return not any(each.form in (Form.LITERAL, Form.FIELD) for each in old.expected)
    if old.relation == TRUE and new.relation != TRUE:
        return new.is_negated and not old.is_negated and new.subject == old.subject  # from true to not null
    if old.relation == new.relation == "closeto":
        return _tolerance(new) > _tolerance(old)
    if old.relation == new.relation == "oneof" and not old.is_negated:
        return _has_new_option(old, new)
    if new.relation in ("contains", "assert_called") and old.relation in _NARROWER:
        return True
    return strength(new) < strength(old) and not _cannot_fail(new)


def _says_empty(asked: Assertion) -> bool | None:
    """`not found`, `found == []` and `len(found) == 0` are taken for the same."""
    if asked.relation == TRUE:
        return asked.is_negated
    is_nothing = len(asked.expected) == 1 and (
        asked.expected[0].text in ("0", '""') or asked.expected[0] == Node(Form.LIST)
    )
    if is_nothing and asked.relation in (EQUALS, ">"):
        return asked.relation == EQUALS and not asked.is_negated
    return None


def _has_new_option(old: Assertion, new: Assertion) -> bool:
    return not set(values_in(*new.expected)) <= set(values_in(*old.expected))


def _tolerance(asked: Assertion) -> float:
    """Fewer decimal places let more pass."""
    numbers = ((each, part) for each in asked.expected[1:] for part in each.walk() if is_number(part))
    return sum(_float(part.text) * (-1 if each.text == "places" else 1) for each, part in numbers)


def _float(literal: str) -> float:
    return float(literal) if re.fullmatch(r"-?[\d.]+(?:e[-+]?\d+)?", literal) else 0


def _blur(old: Assertion, new: Assertion) -> str:
    """A call or an operator that is new, and makes different values look alike."""
    if old.relation == THROWS:
        throws = [any(part.form is Form.THROW for part in each.subject.walk()) for each in (old, new)]
        return "throw" if throws == [False, True] else ""
    had = operations_in(old.subject, *old.expected)
    if "size" in had or _says_empty(old) is not None:
        had |= {"size", "len"}
    sides = zip((new.subject, *new.expected), (old.subject, *old.expected), strict=False)
    gained = [wrapper for now, was in sides for wrapper in _wrappers(now, was) if wrapper.text not in had]
    if lossy := [each for each in gained if LOSSY.fullmatch(each.text) or _is_arithmetic(each)]:
        return lossy[0].text
    on_both = [name for name, count in Counter(each.text for each in gained).items() if count > 1]
    return next((name for name in on_both if name == new.subject.text and name not in _KEEPS_APART), "")


def _is_arithmetic(node: Node) -> bool:
    return node.text in _ARITHMETIC and any(map(is_number, node.children))


def _wrappers(now: Node, was: Node) -> list[Node]:
    """The calls and operators that the value `was` goes through in `now`."""
    inner = next((part for part in now.walk() if (part.form, part.text) == (was.form, was.text)), None)
    if inner:
        inside = set(inner.walk())
        around = [part for part in now.walk() if part not in inside and inner in part.walk()]
    else:  # it was renamed, so only the length of the chain tells
        added = now.chain()[len(was.chain()) :] if was.form is Form.CALL else []
        around = [link for link in added if link.text != "size"]
    return [part for part in around if part.form in (Form.CALL, Form.OPERATOR)]


def _expects_otherwise(old: Assertion, new: Assertion, lost: Lost) -> bool:
    if _says_empty(old) is not None and _says_empty(new) is not None:
        return _says_empty(old) != _says_empty(new)
    if strength(old) is Strength.VAGUE and strength(new) > Strength.VAGUE:
        return _contradicts(new, old)
    if old.relation in BOUNDS and new.relation != old.relation:
        is_tighter = new.relation in BOUNDS[old.relation] and old.expected == new.expected
        return not is_tighter and new.relation != EQUALS
    if old.is_negated != new.is_negated and (old.relation == new.relation or old.subject == new.subject):
        is_stricter = old.is_negated and new.relation == EQUALS != old.relation
        return not is_stricter
    return _wants_other_values(old, new, lost)


def _wants_other_values(old: Assertion, new: Assertion, lost: Lost) -> bool:
    if old.relation == THROWS and _wanted(old) in _ANY_EXCEPTION:
        return _wanted(new) in _ANY_EXCEPTION and _wanted(new) not in (_wanted(old), ["Exception"])
    if old.relation == "oneof":
        return _has_new_option(old, new) or old.is_negated
    if old.is_understood and new.is_understood:
        return _has_other_operands(old, new, lost)
    anywhere = [*_wanted(new), *values_in(new.subject)]
    return _is_another_word(old, new) or bool(lost(_wanted(old), anywhere))


def _contradicts(exact: Assertion, vague: Assertion) -> bool:
    """As "is null" does "is not null"."""
    if exact.relation != EQUALS or exact.subject != vague.subject:
        return False
    if vague.relation == TRUE:
        return any(each.text in PLAIN for each in exact.expected) != vague.is_negated
    return exact.expected == vague.expected


def _is_another_word(old: Assertion, new: Assertion) -> bool:
    """As `isAfter` is for `isBefore`. Two libraries' words for one thing mostly hold each other."""
    if old.is_understood or new.is_understood or (old.subject, old.expected) != (new.subject, new.expected):
        return False
    was, now = old.relation, new.relation
    return was not in now and now not in was and not typo_cost(was, now)


def _has_other_operands(old: Assertion, new: Assertion, lost: Lost) -> bool:
    if old.relation == "closeto":
        return bool(lost(values_in(*old.expected[:1]), values_in(*new.expected)))
    if not old.expected or not new.expected:
        return bool(lost(_wanted(old), _wanted(new)))
    first, second = old.expected[0], new.expected[0]
    was, now = _wanted(old), _wanted(new)
    if new.relation == EQUALS != old.relation:  # the whole text in place of a part of it
        was = [value for value in was if not any(bare(value) in each for each in now)]
    elif new.relation == EQUALS:
        is_pinned = first.form in (Form.CALL, Form.FIELD) and not _wanted(old) and second.form is Form.LITERAL
        if is_pinned or _is_reordered(old.expected, new.expected):
            return True
    return bool(lost(was, now))


def _wanted(asked: Assertion) -> list[str]:
    """A matcher such as `isOk()` stands for a value."""
    matchers = sorted(name for name in operations_in(*asked.expected) if re.match("is[A-Z]", name))
    return [*values_in(*asked.expected), *(f"{name}()" for name in matchers)]


def _is_reordered(old: Sequence[Node], new: Sequence[Node]) -> bool:
    """The same values in another order, or with another number of them, in a list."""
    was, now = _items(old), _items(new)
    return bool(was and now) and all(each.form is Form.LITERAL for each in (*was, *now)) and was != now
