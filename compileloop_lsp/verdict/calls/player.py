"""Plays one history against the port: it is the caller, and judges each answer."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto

from compileloop_lsp.core.calls import CALL_SECONDS, Call, Changed, Message, RunningPort, Unseen, Value, snake
from compileloop_lsp.verdict.calls.answers import is_well_formed
from compileloop_lsp.verdict.calls.excuses import (
    FOLLOWS,
    QUESTIONS,
    UNSTEADY,
    is_a_question,
    is_optional,
    why_not_compared,
    why_unsure,
)
from compileloop_lsp.verdict.calls.meaning import (
    COLLECTIONS,
    Comparison,
    DiffersError,
    are_enum_members,
    kind_of,
)
from compileloop_lsp.verdict.calls.objects import UNKNOWN_ORIGIN, NotReplayableError, Objects
from compileloop_lsp.verdict.calls.script import Action, Border, Callback, Step
from compileloop_lsp.verdict.calls.wording import call_text, cut, shown, simple_name

_CHANGEABLE = ("list", "set", "map", "chars", "bytes", "writer", "output")
_NO_COUNTERPART = "Python has no counterpart for the method, or for an argument"
_ASKS_OTHERWISE = "the port asks the caller's object what Java did not"


class Outcome(Enum):
    AGREES = auto()
    DIFFERS = auto()
    NOT_COMPARED = auto()


class PortEndedError(Exception):
    """It hung or exited, so the history cannot go on."""


class _WrongError(Exception):
    """Its text goes on from the call."""


class Player:
    def __init__(
        self,
        border: Border,
        port: RunningPort,
        note: Callable[[Call, Outcome, str], None],
        *,
        is_varied: bool,
    ) -> None:
        """`note` is told of each call, with a sentence or a reason unless it agrees."""
        self._border, self._port, self._note, self._is_varied = border, port, note, is_varied
        self._objects = Objects(border)
        self._doubted_classes: dict[str, str] = {}
        self._answered: list[Callback] = []
        self.has_ended = False

    async def start(self) -> None:
        classes = {name: (each.module, each.name) for name, each in self._border.classes.items()}
        self.has_ended = not await self._port.ask({"do": "start", "classes": classes})

    async def play(self, actions: Iterable[Action]) -> None:
        for action in actions:
            if isinstance(action, Step):
                await self._step(action)
            elif isinstance(action, Changed):
                await self._change(action.value)
            else:
                self._miss(action)

    def _miss(self, unseen: Unseen) -> None:
        if unseen.owner:
            self._doubted_classes.setdefault(unseen.owner.partition("$")[0], unseen.reason)
        elif not unseen.calls:
            self._objects.doubt_all(f"it follows calls that were {unseen.reason}")

    async def _change(self, value: Value) -> None:
        if self.has_ended or "id" not in value:
            return
        try:
            if value["id"] in self._objects.handles:
                await self._result_of(
                    self._request(lambda: {"do": "make", "value": self._objects.for_port(value)})
                )
                return
        except (NotReplayableError, PortEndedError, _WrongError):
            pass
        self._objects.doubt([value], "the caller changed a value that is no list, set or dict in the port")

    async def _step(self, step: Step) -> None:
        call = step.call
        involved = [call.on, *call.arguments, call.result]
        if call.member.name == "equals":
            involved = involved[:1]
        text, owner = self._objects.tell(call), call.member.owner.partition("$")[0]
        doubt = self._objects.join(involved) or self._objects.join(call.arguments[:1])
        doubt = doubt or self._doubted_classes.get(owner, "")
        try:
            left_out = await self._compare(step)
            if not call.is_steady and call.member.name != "hashCode":
                raise NotReplayableError(UNSTEADY)
        except NotReplayableError as obstacle:
            outcome, words = Outcome.NOT_COMPARED, str(obstacle)
        except (_WrongError, DiffersError, PortEndedError) as wrong:
            if excuse := doubt or why_unsure(step, self._border):
                outcome, words = Outcome.NOT_COMPARED, excuse
            else:
                verb = "gives " if isinstance(wrong, DiffersError) else ""
                outcome, words = Outcome.DIFFERS, f"`{text}` {verb}{wrong}"
        else:
            self._objects.lose(call.result, left_out or UNKNOWN_ORIGIN)
            self._note(call, Outcome.NOT_COMPARED if left_out else Outcome.AGREES, left_out)
            return
        reason = FOLLOWS if outcome is Outcome.DIFFERS else words
        self._objects.lose(call.result, reason)
        self._objects.doubt(involved, reason)
        if call.member.is_void and (not call.on or call.on.get("constant")):
            self._doubted_classes.setdefault(owner, reason)
        self._note(call, outcome, words)

    async def _compare(self, step: Step) -> str:
        """Gives why a part of it was left out, if one was."""
        call = step.call
        if self.has_ended:
            raise NotReplayableError("it follows a call that did not return")
        if why := why_not_compared(call, self._border, is_varied=self._is_varied):
            raise NotReplayableError(why)
        count = len(self._objects.handles)
        answer = await self._ask(self._request(lambda: self._call(call)))
        pending = list(step.callbacks)
        answer = await self._serve_callbacks(answer, step, pending)
        if answer["event"] in ("unusable", "missing"):
            self._objects.forget_since(count)
            if answer["event"] == "missing" and not is_optional(call, self._border):
                raise _WrongError(f"cannot be called: {cut(answer['reason'], 300)}")
            raise NotReplayableError(_NO_COUNTERPART)
        comparison = self._comparison()
        if call.thrown:
            self._compare_errors(call, answer, comparison)
        elif answer["event"] != "returned":
            java = "returns" if call.member.is_void else f"gives {shown(call.result)}"
            raise _WrongError(f"raises {_error_text(answer)}, but Java {java}")
        elif call.member.name == "hashCode":
            return "a hash code is no promise"
        elif not call.member.is_void:
            await self._compare_results(call, answer["value"], comparison)
        if missed := next((each for each in pending if not is_a_question(each.call)), None):
            raise _WrongError(f"does not call {self._callback_text(missed.call)}, but Java does")
        await self._settle(comparison)
        return await self._compare_effects(step) or comparison.left_out

    def _call(self, call: Call) -> Message:
        member, objects = call.member, self._objects
        is_inherited = member.is_constructor and call.makes != member.owner
        spread = member.has_varargs and call.arguments[-1] is not None
        return {
            "do": "call",
            "class": member.owner,
            "method": None if member.is_constructor else objects.method(member),
            "makes": objects.stand_in(call.makes) if is_inherited else None,
            "on": objects.for_port(call.on),
            "arguments": list(map(objects.for_port, call.arguments)),
            "spread": spread,
        }

    def _compare_errors(self, call: Call, answer: Message, comparison: Comparison) -> None:
        assert call.thrown
        java, message, is_own = call.thrown
        python = simple_name(self._objects.error(java, None)["class"])
        wanted = f"Java throws {simple_name(java)}({shown(message) if message else ''})"
        if answer["event"] == "returned":
            raise _WrongError(f"gives {shown(answer['value'])}, but {wanted}")
        if not answer["place"] and simple_name(answer["value"]["types"][0]) == "TypeError":
            raise _WrongError(f"raises {_error_text(answer)} before it begins, but {wanted}")
        if not comparison.is_error_for(java, answer["value"]):
            raise _WrongError(f"raises {_error_text(answer)}, but {wanted}, which is {python} in Python")
        if is_own and message and message not in answer["messages"]:
            raise _WrongError(f"raises {_error_text(answer)}, but {wanted}: keep the message")
        if kind_of(call.result) == "object":
            comparison.pairs.append((call.result, answer["value"]))

    async def _compare_results(self, call: Call, given: Value, comparison: Comparison) -> None:
        wanted = call.result
        if call.member.name in ("compareTo", "compare") and type(wanted) is type(given) is int:
            wanted, given = (wanted > 0) - (wanted < 0), (given > 0) - (given < 0)
        if kind_of(wanted) in COLLECTIONS and kind_of(given) == "object":
            given = await self._result_of({"do": "items", "value": _held(given)})
        comparison.compare(wanted, given)

    async def _compare_effects(self, step: Step) -> str:
        """On the arguments, whether Java changed them or not, and on what the port was given earlier."""
        objects, left_out = self._objects, ""
        arguments = step.call.arguments[: -1 if step.call.member.has_varargs else None]
        own = {each["id"]: each for each in arguments if kind_of(each) in _CHANGEABLE}
        for identity, value in (own | step.effects).items():
            is_view = value["kind"] != "object" and identity not in objects.given and identity not in own
            if identity not in objects.handles or is_view:  # for a view the port may give a copy
                continue
            now = await self._result_of({"do": "make", "value": _held({"handle": objects.handles[identity]})})
            comparison = self._comparison()
            try:
                if _is_ahead(value, now) and identity not in own:
                    left_out = "it may write through a buffer"
                else:
                    comparison.compare(value, now)
            except DiffersError as difference:
                raise _WrongError(f"leaves in what it was given {difference}") from None
            await self._settle(comparison)
            objects.known[identity], left_out = value, left_out or comparison.left_out
        return left_out

    async def _settle(self, comparison: Comparison) -> None:
        """Asks the port what only it can tell about its objects, and takes them for Java's from now on."""
        objects = self._objects
        for wanted, given in comparison.pairs:  # which grows with the objects in public fields
            if wanted["kind"] != "object":
                if wanted["id"] not in objects.handles:
                    objects.bind(wanted, given)
                continue
            handle = objects.handles.get(wanted["id"])
            if handle not in (None, given["handle"]):
                await self._check_same(wanted, given, _held({"handle": handle}))
            elif handle is None and wanted["constant"] and wanted["constant"][0] in self._border.classes:
                await self._check_same(wanted, given, objects.constant(wanted))
            if wanted["value"] and self._border.is_ported(wanted["class"]):
                await self._compare_fields(wanted, given, comparison)
            objects.bind(wanted, {"handle": handle or given["handle"]})

    async def _check_same(self, wanted: Value, given: Value, other: Message) -> None:
        if are_enum_members(wanted, given):
            return
        answer = await self._look({"do": "same", "value": _held(given), "other": other})
        if answer["event"] != "missing" and answer.get("value") is not True:
            known = self._objects.counterpart_of(given)
            own = shown(known, self._objects.origin) if known else "another object"
            raise DiffersError(f"{own}, but Java gives the same {shown(wanted, self._objects.origin)}")

    async def _compare_fields(self, wanted: Value, given: Value, comparison: Comparison) -> None:
        names = [name if name.isupper() else snake(name) for name in wanted["value"]]
        fields = await self._result_of({"do": "fields", "value": _held(given), "names": names})
        if kind_of(fields) != "list" or len(fields["value"]) != len(names):
            raise DiffersError(f"{shown(fields)} for its fields")
        for name, value, other in zip(names, wanted["value"].values(), fields["value"], strict=True):
            try:
                comparison.compare(value, other)
            except DiffersError as difference:
                raise DiffersError(f"in the field `{name}` {difference}") from None

    async def _serve_callbacks(self, answer: Message, step: Step, pending: list[Callback]) -> Message:
        refusal: Exception | None = None
        while answer["event"] == "callback":
            reply: Message = {"do": "refuse"}
            try:
                reply = reply if refusal else await self._reply(answer, step, pending)
            except (NotReplayableError, _WrongError, DiffersError) as error:
                refusal = error
            answer = await self._ask(reply)
        if refusal:
            raise refusal
        return answer

    async def _reply(self, asked: Message, step: Step, pending: list[Callback]) -> Message:
        """Questions may come in any order and again. Other calls come in Java's order."""
        due = [each for each in pending if not is_a_question(each.call)][:1]
        questions = [each for each in (*pending, *self._answered[::-1]) if is_a_question(each.call)]
        for callback in (*due, *questions):
            if comparison := self._fits(callback.call, asked):
                await self._settle(comparison)
                self._objects.join(
                    [step.call.on, step.call.result, callback.call.on, *callback.call.arguments]
                )
                if any(each is callback for each in pending):
                    pending[:] = [each for each in pending if each is not callback]
                    self._answered = [*self._answered[-100:], callback]
                    await self.play(callback.actions)
                return self._outcome_of(callback.call)
        is_question = any(asked["name"] in ("", each.call.member.name) for each in questions)
        if step.has_gaps or (is_question and not due) or asked["name"] in QUESTIONS:
            raise NotReplayableError(_ASKS_OTHERWISE)
        java = f"calls {self._callback_text(due[0].call)}" if due else "makes no such call"
        own = call_text(snake(asked["name"]) or "callback", asked["arguments"], self._objects.origin)
        raise _WrongError(f"calls the caller's `{own}`, where Java {java}")

    def _outcome_of(self, call: Call) -> Message:
        if call.thrown:
            return {"do": "raise", "value": self._objects.error(call.thrown.type, call.thrown.message)}
        return self._request(lambda: {"do": "return", "value": self._objects.for_port(call.result)})

    def _fits(self, call: Call, asked: Message) -> Comparison | None:
        # An object that is still under construction has no handle yet.
        handle = self._objects.handles.get(call.on.get("id"), asked["on"])
        if handle != asked["on"] or asked["name"] not in ("", call.member.name):
            return None
        wanted: Sequence[Value] = call.arguments
        if call.member.has_varargs and kind_of(wanted[-1]) == "list":
            is_spread = len(wanted) != len(asked["arguments"]) or kind_of(asked["arguments"][-1]) != "list"
            wanted = [*wanted[:-1], *wanted[-1]["value"]] if is_spread else wanted
        if len(wanted) != len(asked["arguments"]):
            return None
        comparison = self._comparison()
        try:
            for value, given in zip(wanted, asked["arguments"], strict=True):
                comparison.compare(value, given)
        except DiffersError:
            return None
        handles = self._objects.handles
        objects = [(w, g) for w, g in comparison.pairs if w["kind"] == "object" and not g["name"]]
        is_other = any(handles.get(w["id"], g["handle"]) != g["handle"] for w, g in objects)
        return None if is_other and is_a_question(call) else comparison

    def _callback_text(self, call: Call) -> str:
        return f"the caller's `{call_text(snake(call.member.name), call.arguments, self._objects.origin)}`"

    def _comparison(self) -> Comparison:
        return Comparison(self._border, self._objects.handles, self._objects.origin)

    def _request(self, write: Callable[[], Message]) -> Message:
        count = len(self._objects.handles)
        try:
            return write()
        except NotReplayableError:
            self._objects.forget_since(count)
            raise

    async def _result_of(self, request: Message) -> Value:
        answer = await self._look(request)
        if answer["event"] == "raised":
            raise _WrongError(f"gives what raises {_error_text(answer)} when it is read")
        if answer["event"] != "returned":
            raise NotReplayableError(_NO_COUNTERPART)
        return answer["value"]

    async def _look(self, request: Message) -> Message:
        answer = await self._ask(request)
        if answer["event"] != "callback":
            return answer
        while answer["event"] == "callback":
            answer = await self._ask({"do": "refuse"})
        raise NotReplayableError(_ASKS_OTHERWISE)

    async def _ask(self, request: Message) -> Message:
        answer = None if self.has_ended else await self._port.ask(request)
        if not answer or not is_well_formed(answer):
            self.has_ended = True
            raise PortEndedError(f"ends the process, or does not return within {CALL_SECONDS} s")
        return answer


def _held(given: Value) -> Message:
    return {"kind": "held", "handle": given["handle"], "value": None}


def _is_ahead(wanted: Value, given: Value) -> bool:
    if wanted["kind"] not in ("writer", "output") or kind_of(given) not in ("writer", "bytes"):
        return False
    return bool(given["value"] != wanted["value"] and given["value"].startswith(wanted["value"]))


def _error_text(answer: Message) -> str:
    place = f" at {cut(answer['place'])}" if answer["place"] else ""
    message = shown(answer["messages"][0]) if answer["messages"] else ""
    return f"{simple_name(answer['value']['types'][0])}({message}){place}"
