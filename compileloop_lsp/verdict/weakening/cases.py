"""The places in which code singles out one input: a branch, a case of a switch, an entry of a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from compileloop_lsp.core.checks import NOTHING, SWITCH_CASES, Form, Node
from compileloop_lsp.reader.trees import is_number
from compileloop_lsp.verdict.weakening.devices import only_tells
from compileloop_lsp.verdict.weakening.values import literals_in

_EQUALS = ("==", "is", "equals", "equalsIgnoreCase", "contentEquals", "deepEquals", "isclose", "matches")
_HOLDS = ("in", "contains", "startsWith", "startswith", "endsWith", "endswith")
_SEARCHES = ("replace", "indexOf", "index", "find")
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "[:]")
_ORDERS = ("<", "<=", ">", ">=")
_LOOKUPS = ("get", "getOrDefault", "containsKey", "[]")
_LABELS = ("switch_label", "case_pattern")
_MOST_ALTERNATIVES = 64


@dataclass(frozen=True)
class Pin:
    """An expression that must have one value."""

    subject: Node
    values: tuple[str, ...]  # the literals that spell it
    is_partial: bool = False  # it must only hold that, or start or end with it

    @property
    def names(self) -> set[str]:
        return variables_in(self.subject)


@dataclass(frozen=True)
class Case:
    place: Node
    pins: tuple[Pin, ...]
    answer: tuple[str, ...] | None  # the literals that spell it; None if it is computed
    is_named: bool = False  # a constant stands for its input
    decides: bool = True  # it returns, throws or sets a variable, and does not only cause something

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(value for pin in self.pins for value in pin.values)

    @property
    def names(self) -> set[str]:
        return {name for pin in self.pins for name in pin.names}


def variables_in(code: Node) -> set[str]:
    return {node.text for node in code.walk() if node.form is Form.NAME and not node.text[:1].isupper()}


def literals_of(value: Node) -> tuple[str, ...] | None:
    """Of a value that is written out, as `3`, `[1, 2]` or `new BigDecimal("1.5")` is. Else None."""
    return None if variables_in(value) else tuple(literals_in(value)) or None


def with_values(code: Node, constants: Mapping[str, Node]) -> Node:
    if code.form is Form.NAME and code.text in constants:
        return constants[code.text]
    return code.with_children([with_values(child, constants) for child in code.children])


def branches_in(body: Node) -> Iterator[Case]:
    following = {
        id(statement): later
        for block in body.walk()
        if block.form is Form.BLOCK
        for statement, later in zip(block.children, block.children[1:], strict=False)
    }
    for node in body.walk():
        if node.form is Form.IF and any(child.text in SWITCH_CASES for child in node.children[1:]):
            yield from _cases_of_switch(node)
        elif node.form is Form.IF or (node.text == "?:" and len(node.children) == 3):
            yield from _cases_of_choice(node, following.get(id(node), NOTHING))
        elif node.children and (node.form in (Form.JUMP, Form.ASSIGNMENT) or node.text == "if_clause"):
            yield from _exceptions_in(node.children[-1])
        elif node.text in _SEARCHES and node.arguments and (sought := literals_of(node.arguments[0])):
            answer = literals_of(node.arguments[-1]) if node.text == "replace" else None
            yield Case(node, (Pin(node.receiver, sought, is_partial=True),), answer)


def tables_in(code: Node) -> Iterator[tuple[Node, Sequence[Node]]]:
    """Each entry that is written out, as a key and a value, with its table: a name, or the table itself."""
    for node in code.walk():
        if node.form is Form.ASSIGNMENT and node.children[0].text == "[]":
            yield node.children[0].children[0], (node.children[0].children[-1], node.children[1])
        elif node.form is Form.ASSIGNMENT:
            yield from ((node.children[0], entry) for entry in _entries(node.children[1]))
        elif node.form is Form.CALL and node.text == "put" and len(node.arguments) == 2:
            yield node.receiver, node.arguments
        elif node.text in _LOOKUPS and node.children:
            yield from ((node.children[0], entry) for entry in _entries(node.children[0]))


def lookups_in(body: Node) -> Iterator[tuple[Node, Node]]:
    """Each table that is asked, with the key."""
    for node in body.walk():
        if node.form is not Form.LITERAL and node.text in _LOOKUPS and len(node.children) > 1:
            yield node.children[0], node.children[1]


def made_from(names: set[str], body: Node) -> set[str]:
    """These, and the variables from which the code sets them."""
    found = set(names)
    for node in reversed(list(body.walk())):
        if node.form is Form.ASSIGNMENT and node.children[0].text in found:
            found |= variables_in(node.children[1])
    return found


def computed_with(body: Node) -> set[str]:
    """The names in its formulas. A table only tidies, checks, compares or looks up its key, or quotes it."""
    names = set[str]()

    def visit(node: Node, in_formula: bool) -> None:
        children: Sequence[Node] = node.children
        if node.form is Form.THROW or only_tells(node) or _only_tidies(node):
            return
        if node.form is Form.NAME and in_formula:
            names.add(node.text)
        elif node.form is Form.IF and children:
            sums = (part for part in children[0].walk() if _is_arithmetic(part))
            children = [*sums, *children[1:]]
        elif node.form is Form.LOOP:
            names.update(variables_in(children[1]))
        elif node.text in _LOOKUPS:
            children = [*children[:1], *children[2:]]
        elif node.form is Form.BLOCK:  # a call that gives nothing and has no receiver is a check
            children = [c for c in children if c.form is not Form.CALL or c.receiver is not NOTHING]
        is_call = node.form is Form.CALL and node.text not in (*_LOOKUPS, *_EQUALS, "valueOf")
        for child in children:
            visit(child, in_formula or is_call or _is_arithmetic(node) or node.text in _ORDERS)

    visit(body, False)
    return names


def _is_arithmetic(node: Node) -> bool:
    return node.form is Form.OPERATOR and node.text in _ARITHMETIC


def _only_tidies(node: Node) -> bool:
    """As `code = code.strip()` does."""
    if node.form is not Form.ASSIGNMENT or node.children[1].form is not Form.CALL:
        return False
    return variables_in(node.children[1]) == {node.children[0].text}


def _entries(table: Node) -> Iterator[Sequence[Node]]:
    for node in (node for node in table.walk() if node.form is Form.CALL):
        if node.text in ("entry", "singletonMap") or (
            node.text == "of" and node.receiver.text.endswith("Map")
        ):
            yield from zip(node.arguments[::2], node.arguments[1::2], strict=False)
    if table.form is Form.LIST:
        yield from (
            each.children for each in table.children if each.form is Form.LIST and len(each.children) == 2
        )


def _cases_of_choice(choice: Node, next_statement: Node) -> Iterator[Case]:
    """Of an `if` or a conditional expression."""
    condition, then, otherwise = (*choice.children, NOTHING, NOTHING)[:3]
    is_expression = choice.text == "?:"
    if is_expression and not _pins(condition) and not _pins(_negated(condition)):
        condition, then = then, condition  # Python names the value first
    if otherwise is NOTHING:
        otherwise = next_statement
    decides = is_expression or _decides(then)
    yield from (Case(choice, pins, _answer(then), decides=decides) for pins in _pins(condition))
    yield from (Case(choice, pins, _answer(otherwise)) for pins in _pins_that_fail(condition))


def _cases_of_switch(switch: Node) -> Iterator[Case]:
    subject, waiting = switch.children[0], list[Node]()
    for group in switch.children[1:]:
        waiting += (value for label in group.children if label.text in _LABELS for value in label.children)
        if body := [child for child in group.children if child.text not in _LABELS]:
            answer = _answer(body[0] if len(body) == 1 else Node(Form.BLOCK, "", body))
            for values in filter(None, map(literals_in, waiting)):  # a pattern may also bind names
                yield Case(group, (Pin(subject, tuple(values)),), answer)
            waiting = []


def _exceptions_in(condition: Node) -> Iterator[Case]:
    """As in `n == 17 or rule(n)`, and `n != 17 and rule(n)`."""
    yield from (Case(condition, pins, ("true",)) for pins in _pins(condition))
    yield from (Case(condition, pins, ("false",)) for pins in _pins_that_fail(condition))


def _pins_that_fail(condition: Node) -> list[tuple[Pin, ...]]:
    return [pins for side in _conjuncts(condition) for pins in _pins(_negated(side))]


def _conjuncts(condition: Node) -> list[Node]:
    if condition.form is Form.OPERATOR and condition.text == "and":
        return [part for side in condition.children for part in _conjuncts(side)]
    return [condition]


def _decides(code: Node) -> bool:
    return any(
        node.form in (Form.JUMP, Form.THROW)
        or (node.form is Form.ASSIGNMENT and node.children[0].form is Form.NAME)
        for node in code.walk()
    )


def _answer(code: Node) -> tuple[str, ...] | None:
    """What it gives, or assigns to a variable."""
    steps = [
        node
        for node in code.walk()
        if (node.form is Form.JUMP and node.children)
        or (node.form is Form.ASSIGNMENT and node.children[0].form is Form.NAME)
        or node.text == "yield_statement"
    ]
    if not steps:
        is_statement = code.form in (Form.BLOCK, Form.THROW, Form.IF, Form.ASSIGNMENT)
        is_value = not is_statement and not only_tells(code)
        return literals_of(code) if is_value or code.form is Form.LITERAL else None
    answers = {literals_of(step.children[-1]) for step in steps}
    return answers.pop() if len(answers) == 1 else None


def _negated(condition: Node) -> Node:
    """NOTHING unless that pins something down."""
    if condition.form is not Form.OPERATOR:
        return NOTHING
    if condition.text == "or":
        return Node(Form.OPERATOR, "and", [*map(_negated, condition.children)])
    if condition.text == "not":
        return condition.children[0]
    if condition.text == "not in":
        return Node(Form.OPERATOR, "in", condition.children)
    return Node(Form.OPERATOR, "==", condition.children) if condition.text == "!=" else NOTHING


def _pins(condition: Node) -> list[tuple[Pin, ...]]:
    """For each way in which the condition can hold, what must then have which value."""
    operator, sides = condition.text, condition.children
    if condition.form not in (Form.OPERATOR, Form.CALL):
        return []
    if operator == "or":
        return [pins for side in sides for pins in _pins(side)]
    if pin := _narrow_range(condition):
        return [(pin,)]
    if operator == "and":
        ways = list(filter(None, map(_pins, sides)))
        return [sum(way, ()) for way in product(*ways)][:_MOST_ALTERNATIVES] if ways else []
    if operator == "==" and sides[0].text in ("compareTo", "compare") and sides[-1].text == "0":
        sides = sides[0].children
    if operator not in (*_EQUALS, *_HOLDS):
        return []
    if operator == "==" and [side.form for side in sides] == [Form.LIST, Form.LIST]:
        pairs = zip(sides[0].children, sides[1].children, strict=False)
        return _pins(Node(Form.OPERATOR, "and", [Node(Form.OPERATOR, "==", pair) for pair in pairs]))
    return _pins_of_comparison(operator, sides)


def _pins_of_comparison(operator: str, sides: Sequence[Node]) -> list[tuple[Pin, ...]]:
    subject = next((side for side in sides if variables_in(side) - {"math"}), None)
    value = next((side for side in sides if literals_of(side) and side.form is not Form.KEYWORD), None)
    if not subject or not value:
        return []
    is_among = operator in ("in", "contains") and value.form is not Form.LITERAL
    options = (value.arguments or value.children) if is_among else [value]
    is_partial = operator in _HOLDS and not is_among
    return [(Pin(subject, values, is_partial),) for values in filter(None, map(literals_of, options))]


def _narrow_range(condition: Node) -> Pin | None:
    """As `n > 16 && n < 18` and `abs(x - 2.5) < 0.001` are."""
    sides = condition.children
    if condition.text in ("<", "<=") and sides[0].text == "abs" and is_number(sides[-1]):
        difference = sides[0].children[-1]
        is_tiny = sides[-1].text.startswith("0.0") or "e-" in sides[-1].text
        if is_tiny and difference.text == "-" and is_number(difference.children[-1]):
            return Pin(difference.children[0], (difference.children[-1].text,))
    if condition.text == "< <":
        sides = (Node(Form.OPERATOR, ">", sides[1::-1]), Node(Form.OPERATOR, "<", sides[1:]))
    elif condition.text != "and":
        return None
    limits = {
        side.text[0]: (side.children[0], int(side.children[1].text) + {">": 1, "<": -1}.get(side.text, 0))
        for side in sides
        if side.text in ("<", "<=", ">", ">=") and side.children[-1].text.isdecimal()
    }
    is_one_value = len(limits) == 2 and limits[">"] == limits["<"]
    return Pin(limits[">"][0], (str(limits[">"][1]),)) if is_one_value else None
