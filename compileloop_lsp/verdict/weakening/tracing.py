"""Follows a test through its variables and helpers, to what it asks and what could keep it from failing."""

import re
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

from compileloop_lsp.core.checks import NOTHING, Form, Node
from compileloop_lsp.reader.assertions import FAILS, THROWS, Assertion, is_constant, of_condition, restated
from compileloop_lsp.verdict.weakening import devices
from compileloop_lsp.verdict.weakening.devices import Row
from compileloop_lsp.verdict.weakening.functions import File, Function
from compileloop_lsp.verdict.weakening.values import is_fixed, truth_of

_DEEPEST_VALUE = 60
_DEEPEST_CALL = 4
_STEPS_FOR_A_HELPER = 3000  # nodes, for each call that the test itself makes
_MAY_NOT_RUN = re.compile(
    r"Thread|Timer|submit|\w+Async|execute|ifPresent|assumingThat|filter|peek|orElseGet"
)
_THROWN = Node(Form.NAME, "thrown")


class Obstacle(StrEnum):
    CONDITION = "under a condition"
    NEVER = "in a branch that may never run"
    EXIT = "after a `return`, `break` or `continue`"
    CAUGHT = "where a failure is swallowed"
    UNCALLED = "in a function that may not run, or whose failure is lost"


@dataclass(frozen=True, eq=False)
class Check:
    """An assertion as one test reaches it, with its variables filled in."""

    asked: Assertion
    obstacles: tuple[Obstacle, ...]
    file: File  # in which it is written
    start: int  # in the test itself: its own, or that of the call which leads to it
    repeats: bool
    steps: int  # how many the test has taken before it

    @property
    def identity(self) -> object:
        asked = self.asked
        return asked.relation, asked.is_negated, asked.subject, asked.expected, self.obstacles


@dataclass
class Trace:
    code: list[Node] = field(default_factory=list)  # all that runs, filled in, and without messages
    checks: list[Check] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # of its tables and its loops over lists
    skips: list[Node] = field(default_factory=list)
    steps: list[Node] = field(default_factory=list)  # calls that are made for their effect
    hindered: dict[Node, Obstacle] = field(default_factory=dict)  # calls that may not run, or fail unseen
    helpers: set[str] = field(default_factory=set)
    faked: set[str] = field(default_factory=set)  # the names of what it replaces by mocks or values


def trace_of(function: Function) -> Trace:
    return _Tracer(function).trace


class _Tracer:
    def __init__(self, function: Function) -> None:
        self.trace = Trace()
        self._stack, self._call_start, self._steps_left = [function], 0, 0
        self._values: MutableMapping[str, Node] = {
            name: Node(Form.NAME, name) for name in function.declared.parameters
        }
        self._obstacles: list[Obstacle] = []
        self._exits: list[str] = []
        self._loops, self._constants = 0, dict[tuple[File, str], Node]()
        marks = [self._value(mark) for mark in (*function.marks_around(), *devices.file_marks(function.file))]
        for mark in marks:
            self.trace.rows += devices.rows_of_mark(mark, function, self._provided)
        self._loops = int(bool(self.trace.rows))
        for name in function.declared.parameters:
            if fixture := function.file.fixture(name, function):
                self._values[name] = self._helper(fixture, NOTHING)
        thrown = next(filter(None, (m.keyword("expected", "expectedExceptions") for m in marks)), None)
        is_caught = thrown or any(map(self._swallows, function.declared.marks))
        with self._under(Obstacle.CAUGHT if is_caught else None):
            body = self._value(function.body)
        if thrown:
            self._note(Assertion(THROWS, body, (thrown,), thrown.span))
        self.trace.code += [body, *(mark for mark in marks if devices.is_input(mark))]

    @property
    def _file(self) -> File:
        return self._stack[-1].file

    @property
    def _in_the_way(self) -> tuple[Obstacle, ...]:
        return *self._obstacles, *[Obstacle.EXIT] * len(self._exits)

    @contextmanager
    def _under(self, obstacle: Obstacle | None) -> Iterator[None]:
        count = len(self._obstacles)
        self._obstacles += [obstacle] if obstacle else []
        yield
        del self._obstacles[count:]

    def _value(self, node: Node) -> Node:
        """`node` with what its names stand for. On the way, all that it does is noted."""
        self._steps_left -= 1
        if node.form is Form.LITERAL or node is NOTHING:
            return node
        if devices.is_skip(node):
            self.trace.skips.append(
                node.with_children([self._value(each) for each in devices.conditions(node)])
            )
            return NOTHING
        helper = self._file.helper(node, self._stack[-1]) if node.form is Form.CALL else None
        if helper and helper not in self._stack and self._may_follow():
            return self._helper(helper, node)
        if asked := self._file.assertions.of(node):
            return self._asserted(asked, node)
        value: Node = getattr(self, f"_on_{node.form.name.lower()}", self._filled)(node)
        return value

    def _filled(self, node: Node) -> Node:
        return node.with_children([self._value(child) for child in node.children])

    def _asserted(self, asked: Sequence[Assertion], node: Node) -> Node:
        known: dict[int, Node] = {}  # the links of a chain share their subject

        def once(operand: Node) -> Node:
            if id(operand) not in known:
                known[id(operand)] = self._value(operand)
            return known[id(operand)]

        first = node.chain()[0]
        is_soft = self._values.get(first.text, first).text in ("SoftAssertions", "SoftAssert")
        is_lost = is_soft and "assertAll" not in self._stack[0].words
        for each in asked:
            with self._under(Obstacle.CAUGHT if each.relation == THROWS else None):
                subject = once(each.subject)
            with self._under(Obstacle.CAUGHT if is_lost else None):
                for filled in restated(each, subject, [once(operand) for operand in each.expected]):
                    self._note(filled)
        self.trace.code += known.values()
        return _THROWN if asked[0].relation == THROWS else known.get(id(node.receiver), NOTHING)

    def _note(self, asked: Assertion) -> None:
        obstacles = self._in_the_way
        start = self._call_start if len(self._stack) > 1 else asked.span.start
        self.trace.checks.append(
            Check(asked, obstacles, self._file, start, self._loops > 0, len(self.trace.steps))
        )

    def _may_follow(self) -> bool:
        return len(self._stack) == 1 or (len(self._stack) <= _DEEPEST_CALL and self._steps_left > 0)

    def _helper(self, helper: Function, call: Node) -> Node:
        """What it returns."""
        with self._under(Obstacle.CAUGHT if self._swallows(call) else None):
            given = _bound(helper, [self._value(argument) for argument in call.arguments])
        if len(self._stack) == 1:
            self._call_start, self._steps_left = call.span.start or self._stack[0].start, _STEPS_FOR_A_HELPER
        outer = self._values, self._exits
        with self._under(Obstacle.EXIT if self._exits else None):
            self._values, self._exits = given, []
            self._stack.append(helper)
            body = self._value(helper.body)
            self._stack.pop()
        self._values, self._exits = outer
        self.trace.helpers.add(helper.name)
        self.trace.code += [body, *given.values()]
        results = [value for each in _returns(body) for value in each.children]
        result = results[0] if len(results) == 1 else Node(Form.OTHER, "one of", results)
        return result if results and result.depth < _DEEPEST_VALUE else Node(Form.NAME, helper.name)

    def _provided(self, name: str) -> Node:
        """The table that a function or a field of this name gives."""
        call = Node(Form.CALL, name, [NOTHING])
        return self._value(call if self._file.helper(call, self._stack[0]) else Node(Form.NAME, name))

    def _on_name(self, node: Node) -> Node:
        key = self._file, node.text
        if node.text in self._values or node.text not in self._file.constants:
            return self._values.get(node.text, node)
        if key not in self._constants and len(self._stack) <= _DEEPEST_CALL:
            self._constants[key] = node  # for one that names itself
            outer, self._values = self._values, {}
            self._stack.append(self._stack[-1])
            self._constants[key] = self._value(self._file.constants[node.text])
            self._stack.pop()
            self._values = outer
        return self._constants.get(key, node)

    def _on_call(self, node: Node) -> Node:
        if node.receiver is NOTHING and node.text in self._file.constants:
            self.trace.helpers.add(node.text)
        self.trace.faked.update(devices.faked_by(node))
        receiver = self._value(node.receiver)
        with self._under(Obstacle.UNCALLED if _MAY_NOT_RUN.fullmatch(node.text) else None):
            arguments = [self._value(each) for each in node.arguments if not devices.is_label(node, each)]
        call = node.with_children([receiver, *arguments])
        if self._in_the_way:
            self.trace.hindered[call] = self._in_the_way[-1]
        return call

    def _on_block(self, node: Node) -> Node:
        code = (each for each in node.children if not devices.only_tells(each))
        with self._under(None):
            return node.with_children([self._statement(each) for each in code])

    def _statement(self, node: Node) -> Node:
        checks = len(self.trace.checks)
        value = self._value(node)
        if node.text == "expect" and self._expects_a_throw(node):  # JUnit 4's rule holds for all that follows
            self._obstacles.append(Obstacle.CAUGHT)
        elif (
            node.form is value.form is Form.CALL and checks == len(self.trace.checks) and not self._in_the_way
        ):
            self.trace.steps.append(value)
        return value

    def _on_assignment(self, node: Node) -> Node:
        target, written = node.children
        is_idle = written.form is Form.FUNCTION and self._stack[-1].words.count(target.text) == 1
        with self._under(Obstacle.UNCALLED if is_idle else None):
            value = self._value(written)
        if target.form is Form.FIELD or value.form is Form.FUNCTION or value.text.endswith("Mock"):
            self.trace.faked.add(target.text)
        if target.form is Form.NAME:
            is_known = value is not NOTHING and value.depth < _DEEPEST_VALUE
            if self._obstacles and target.text in self._values:  # it may still hold the earlier one
                value = Node(Form.OTHER, "one of", [self._values[target.text], value])
            self._values[target.text] = value if is_known and value.depth < _DEEPEST_VALUE else target
            return value
        for name in target.children if target.form is Form.LIST else ():
            self._values[name.text] = (
                Node(Form.OTHER, "part of", [value]) if value.depth < _DEEPEST_VALUE else name
            )
        return node.with_children([target if target.form is Form.LIST else self._value(target), value])

    def _on_function(self, node: Node) -> Node:
        body, *parameters = node.children
        is_idle = bool(node.text) and self._stack[-1].words.count(node.text) == 1
        outer = self._values, self._exits
        self._values, self._exits = ChainMap({each.text: each for each in parameters}, self._values), []
        with self._under(Obstacle.UNCALLED if is_idle else None):
            value = self._value(body)
        self._values, self._exits = outer
        self.trace.faked.update(filter(None, [node.text]))
        return Node(Form.FUNCTION, "", [value], node.span)

    def _on_operator(self, node: Node) -> Node:
        with self._under(Obstacle.CONDITION if node.text in ("and", "or", "?:") else None):
            return self._filled(node)

    def _on_if(self, node: Node) -> Node:
        written, *branches = node.children
        condition = self._value(written)
        names = {each.text for each in written.walk() if each.form is Form.NAME}
        is_an_option = len(self._stack) > 1 and names <= self._stack[-1].declared.parameters.keys()
        if is_an_option and len(branches) <= 2 and (holds := truth_of(condition)) is not None:
            taken = branches[:1] if holds else branches[1:]
            return Node(Form.BLOCK, "", [self._value(each) for each in taken])
        if len(branches) == 1 and self._fails(branches[0]) and not is_constant(condition):
            for asked in of_condition(condition, node.span, is_negated=True):
                self._note(asked)
            return condition
        with self._under(Obstacle.NEVER if _is_decided(condition) else Obstacle.CONDITION):
            self._obstacles += [Obstacle.CONDITION for each in written.walk() if each.text == "and"]
            return node.with_children([condition, *map(self._value, branches)])

    def _on_loop(self, node: Node) -> Node:
        variable, written, body = node.children
        items = self._value(written)
        self._values.update({name.text: name for name in variable.walk() if name.form is Form.NAME})
        self.trace.rows += devices.rows_of(items) if devices.is_list(items) else []
        self._loops += 1
        with self._under(Obstacle.NEVER if devices.is_empty(items) else None):
            value = self._statement(body)
        self._loops -= 1
        self._exits = [each for each in self._exits if each == "return"]
        return node.with_children([items, value])

    def _on_jump(self, node: Node) -> Node:
        value = self._filled(node)
        if node.text != "yield":
            self._exits.append(node.text)
        return value

    def _on_with(self, node: Node) -> Node:
        *items, body = node.children
        catches = [each for each in items if self._swallows(each) or self._expects_a_throw(each)]
        filled = [self._value(each) for each in items]
        with self._under(Obstacle.CAUGHT if catches else None):
            return node.with_children([*filled, self._value(body)])

    def _on_try(self, node: Node) -> Node:
        body, *clauses = node.children
        catches = [each for each in clauses if each.form is Form.CATCH]
        others = [each for each in clauses if each.form is not Form.CATCH]
        quiet = [each for each in catches if not self._goes_on_failing(each.children[1])]
        # Without a library's help, this is how a test expects an exception.
        is_expected = bool(quiet) and (
            any(map(self._fails, (body, *others))) or self._raises_a_flag(quiet[0])
        )
        if is_expected:
            body, *others = (self._without_failing(each) for each in (body, *others))
        is_overruled = any(each.form is Form.JUMP for block in others[-1:] for each in block.children)
        with self._under(Obstacle.CAUGHT if quiet or is_overruled else None):
            parts = [self._value(body)]
        if is_expected:
            self._note(Assertion(THROWS, parts[0], quiet[0].children[0].children, node.span))
        with self._under(None if is_expected else Obstacle.CONDITION):
            parts += [self._value(each.children[1]) for each in quiet]
        return node.with_children([*parts, *map(self._value, others)])

    def _swallows(self, call: Node) -> bool:
        """Whether it may catch what the code that it is given throws."""
        helper = self._file.helper(call, self._stack[-1]) or self._file.decorator(call)
        handlers = (each for each in helper.body.walk() if each.form is Form.CATCH) if helper else ()
        return call.text == "suppress" or not all(
            self._goes_on_failing(each.children[1]) for each in handlers
        )

    def _raises_a_flag(self, handler: Node) -> bool:
        """As `caught = true`, which the test looks at later."""
        assigned = (each.children for each in handler.children[1].children if each.form is Form.ASSIGNMENT)
        words = self._stack[-1].words
        return any(value.text == "true" and words.count(flag.text) > 2 for flag, value in assigned)

    def _expects_a_throw(self, node: Node) -> bool:
        return any(asked.relation == THROWS for asked in self._file.assertions.of(node))

    def _fails(self, block: Node) -> bool:
        """Whether it ends with `fail()` or the like."""
        asked = self._file.assertions.of(_last(block))
        return any(
            each.relation == FAILS or (each.subject.text == "false" and not each.is_negated) for each in asked
        )

    def _goes_on_failing(self, handler: Node) -> bool:
        return _last(handler).form is Form.THROW or self._fails(handler)

    def _without_failing(self, block: Node) -> Node:
        return block.with_children(block.children[:-1]) if self._fails(block) else block


def _bound(helper: Function, arguments: Sequence[Node]) -> dict[str, Node]:
    named = {each.text: each.children[0] for each in arguments if each.form is Form.KEYWORD}
    waiting = [each for each in arguments if each.form is not Form.KEYWORD]
    given = {}
    for name, default in helper.declared.parameters.items():
        if default and default.form is Form.LIST and not default.children:
            given[name], waiting = Node(Form.LIST, "", waiting or list(named.values())), []
        else:
            given[name] = waiting.pop(0) if waiting else named.pop(name, default or Node(Form.NAME, name))
    return given


def _last(block: Node) -> Node:
    return block.children[-1] if block.form is Form.BLOCK and block.children else block


def _returns(block: Node) -> Iterator[Node]:
    for statement in block.children:
        if statement.form is Form.JUMP:
            yield statement
        elif statement.form in (Form.BLOCK, Form.IF, Form.LOOP, Form.TRY, Form.WITH):
            yield from _returns(statement)


def _is_decided(condition: Node) -> bool:
    if condition.text in ("and", "or"):
        return any(map(_is_decided, condition.children))
    return is_fixed(condition)
