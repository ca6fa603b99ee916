"""When a call says nothing about the port, whatever the port answers."""

import re

from compileloop_lsp.core.calls import Call, Member, parts_of
from compileloop_lsp.verdict.calls.objects import parameters_of
from compileloop_lsp.verdict.calls.script import Border, Step

FOLLOWS = "it follows a call that differs"
UNSTEADY = "it varies from run to run, as with a clock, chance or the order of a hash table"
QUESTIONS = ("compare", "compareTo", "equals", "hashCode", "toString")
_DEFAULT_TEXT = re.compile(r"\.[A-Z][\w$]*@[0-9a-f]{4,8}\b")  # of `Object.toString`
_TEXTS = ("Ljava/lang/String;", "Ljava/lang/CharSequence;", "Ljava/lang/Object;")
# Python has one type for these and the wider one, whose overload the port must then follow.
_WIDER = {"B": ("S", "I", "J"), "S": ("I", "J"), "I": ("J",), "F": ("D",), "C": _TEXTS}


def why_not_compared(call: Call, border: Border, *, is_varied: bool) -> str:
    member, thrown = call.member, call.thrown
    if member.owner not in border.classes and (member.is_static or member.is_constructor):
        return "its class has no name in the port"
    if member.is_static and "java.lang.Enum" in border.lineage(member.owner) and _is_of_every_enum(member):
        return "the language itself gives an enum this method"
    if thrown and "java.lang.VirtualMachineError" in border.lineage(thrown.type):
        return "Java ran out of stack or memory"
    if thrown and is_varied and not thrown.is_own:
        return "the original was not written for these arguments"
    return ""


def why_unsure(step: Step, border: Border) -> str:
    """Why a difference may not be the port's fault."""
    call = step.call
    if isinstance(call.result, str) and _DEFAULT_TEXT.search(call.result):
        return "its text holds the hash code of an object"
    if not call.is_steady and call.member.name != "hashCode":
        return UNSTEADY
    if any(_hides(other, call) for other in border.overloads(call.member)):
        return "Python cannot tell this overload from another"
    parts = [part for each in call.arguments for part in parts_of(each)]
    if any(part["kind"] == "set" and part["isOrdered"] and len(part["value"]) > 1 for part in parts):
        return "it takes a set in an order, which Python's has not"
    return ""


def is_optional(call: Call, border: Border) -> bool:
    """Whether a port may do without the method."""
    member = call.member
    is_java_only = member.name == "remove" and "java.util.Iterator" in border.lineage(member.owner)
    return is_java_only or not member.is_public


def is_a_question(call: Call) -> bool:
    """Of a callback that another algorithm may well make more often, or less."""
    return call.member.name in QUESTIONS or not (call.arguments or call.member.is_void)


def _hides(other: Member, call: Call) -> bool:
    own, others = parameters_of(call.member), parameters_of(other)
    return len(own) == len(others) and all(
        mine == theirs or theirs in _WIDER.get(mine, ()) or (value is None and theirs[0] in "L[")
        for mine, theirs, value in zip(own, others, call.arguments, strict=True)
    )


def _is_of_every_enum(member: Member) -> bool:
    return (member.name, parameters_of(member)) in (("values", []), ("valueOf", [_TEXTS[0]]))
