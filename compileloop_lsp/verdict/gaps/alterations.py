"""The few small edits of a statement that a good test would notice. Each lies within one line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from compileloop_lsp.core.checks import Form, Node
from compileloop_lsp.core.clipping import clipped
from compileloop_lsp.core.gaps import Spelling
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.reader.trees import is_text
from compileloop_lsp.verdict.gaps.steps import Step, is_null_check, is_tuning

# How much it tells if no test notices.
_NEGATED, _BOUNDARY, _ARITHMETIC, _CLAUSE, _RESULT, _REMOVED = 0.85, 0.8, 0.65, 0.6, 0.55, 0.5
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITES = {"+": "-", "-": "+", "*": "/", "/": "*", "//": "*"}
_CONDITIONS = (*_BOUNDARIES, "==", "!=", "is", "is not", "in", "not in", "not")
_SIZES = ("len", "size", "length", "count")
# Clauses that keep a later one from failing, or from doing needless work.
_PRECAUTIONS = (*_SIZES, "isinstance", "hasattr", "callable", "isEmpty", "isPresent", "hasNext")
_CLOCK = re.compile(r"(?i)nanoTime|currentTimeMillis|^time$|monotonic|deadline|elapsed|epsilon|random")
_TAKES_A_CAPACITY = re.compile(r"\w*(?:List|Map|Set|Deque|Queue|Builder|Buffer|Stream|Writer)|allocate\w*")
_REST_OF_A_STATEMENT = re.compile(r";?(?=\s*(?:$|//|#))")
_LONGEST_QUOTE = 50


@dataclass(frozen=True)
class Alteration:
    span: Span
    text: str
    says: str  # completes "No test notices if"
    weight: float


class Alterations:
    def __init__(self, lines: Lines, spelling: Spelling) -> None:
        self._lines, self._spelling = lines, spelling

    def of(self, step: Step) -> list[Alteration]:
        """The most telling first."""
        if step.node.form in (Form.THROW, Form.LOOP) or any(map(is_tuning, step.parts[:1])):
            return []
        kinds = (
            self._negations,
            self._boundaries,
            self._stages,
            self._sums,
            self._clauses,
            self._results,
            self._removal,
        )
        found = (each for kind in kinds for each in kind(step))
        return [each for each in found if not re.search(r"[\r\n]", self._text(each.span))]

    def _negations(self, step: Step) -> Iterator[Alteration]:
        for condition, _ in self._choices(step):
            text = self._spelling.negated.format(self._text(condition.span))
            yield Alteration(condition.span, text, f"{self._quoted(condition)} is negated", _NEGATED)

    def _boundaries(self, step: Step) -> Iterator[Alteration]:
        for node in _operations(step, _BOUNDARIES):
            if not self._is_the_same_at_the_boundary(node, step):
                yield from self._with_operator(node, _BOUNDARIES[node.text], _BOUNDARY)

    def _sums(self, step: Step) -> Iterator[Alteration]:
        sizing = {id(part) for node in step.parts if _is_allocation(node) for part in node.walk()}
        for node in _operations(step, _OPPOSITES):
            is_neutral = node.children[1].text == ("0" if node.text in "+-" else "1")
            if not (
                is_neutral or id(node) in sizing or any(map(is_text, node.walk())) or _reads_a_clock(node)
            ):
                yield from self._with_operator(node, _OPPOSITES[node.text], _ARITHMETIC)

    def _clauses(self, step: Step) -> Iterator[Alteration]:
        conditions = [condition for condition, _ in self._choices(step)]
        if step.node.form is Form.JUMP:
            conditions += filter(_is_condition, step.node.children)
        for node in (node for condition in conditions for node in _junctions(condition)):
            neutral = self._spelling.true if node.text == "and" else self._spelling.false
            for clause in node.children:
                if not _is_junction(clause) and not _is_precaution(clause, node):
                    says = f"the check {self._quoted(clause)} is dropped"
                    yield Alteration(clause.span, neutral, says, _CLAUSE)

    def _stages(self, step: Step) -> Iterator[Alteration]:
        """The lambdas of a stream or an `Optional`, which stand for branches and results."""
        for call in (node for node in step.parts if node.form is Form.CALL):
            functions = (each for each in call.arguments if each.form is Form.FUNCTION)
            bodies = (each.children[0] for each in functions if "->" in self._text(each.span))
            for body in (body for body in bodies if body.form is not Form.BLOCK):
                if call.text == "filter" and not is_null_check(body):
                    says = f"the check {self._quoted(body)} is dropped"
                    yield Alteration(body.span, self._spelling.true, says, _CLAUSE)
                elif call.text in ("map", "mapToObj"):
                    blank = self._spelling.null
                    yield Alteration(body.span, blank, f"{self._quoted(body)} gives `{blank}`", _RESULT)

    def _results(self, step: Step) -> Iterator[Alteration]:
        node, function, spelling = step.node, step.function, self._spelling
        if node.form is not Form.JUMP or node.text != "return" or not node.children or step.is_in_lambda:
            return
        value = node.children[0]
        if value.text in ("true", "false"):
            results = [spelling.false if value.text == "true" else spelling.true]
        elif any(_is_variable(part) for part in value.walk()):
            head = self._text(Span(function.whole.start, function.span.start))
            results = list(spelling.blank_results(head, _is_condition(value)))
        else:
            return
        has_semicolon = self._text(node.span).endswith(";")
        span = Span(node.span.start + len("return"), node.span.end - has_semicolon)
        for result in results:
            yield Alteration(span, f" {result}", f"`{function.name}` returns `{result}` here", _RESULT)

    def _removal(self, step: Step) -> Iterator[Alteration]:
        node, function = step.node, step.function
        if node.form is Form.CALL:
            does_something = _hands_over_a_value(node)
        elif node.form is Form.ASSIGNMENT:
            sets_up = function.name in ("__init__", *function.owners)
            does_something = not sets_up and node.children[1].text != "null"
        else:
            does_something = node.text == "update_expression"
        line = self._lines.code_span(self._lines.line_of(node.span.start))
        rest = _REST_OF_A_STATEMENT.match(self._lines.text, node.span.end, line.end)
        is_alone = line.start == node.span.start and step.parent.form is not Form.IF
        if does_something and is_alone and rest and step.parent.form is not Form.LOOP:
            span, says = Span(line.start, rest.end()), f"{self._quoted(node)} is removed"
            yield Alteration(span, self._spelling.no_statement, says, _REMOVED)

    def _choices(self, step: Step) -> Iterator[tuple[Node, tuple[Node, ...]]]:
        """Each condition, with what it chooses between."""
        node = step.node
        if node.form is Form.IF and self._text(node.span).startswith(("if", "elif")):
            yield node.children[0], node.children[1:]
        for choice in (part for part in step.parts if part.text == "?:" and len(part.children) == 3):
            first, second, third = choice.children
            is_value_first = "?" not in self._text(Span(first.span.end, second.span.start))
            yield (second, (first, third)) if is_value_first else (first, (second, third))

    def _is_the_same_at_the_boundary(self, comparison: Node, step: Step) -> bool:
        """Or no test could be made to stand on it."""
        sides = set(comparison.children)
        is_emptiness = any(side.text in _SIZES for side in sides) and any(side.text == "0" for side in sides)
        is_fraction = any(side.form is Form.LITERAL and "e-" in side.text for side in sides)
        if is_emptiness or is_fraction or _reads_a_clock(comparison):
            return True
        operations = (node for node in step.function.body.walk() if node.form is Form.OPERATOR)
        if any(node.text in ("==", "!=") and set(node.children) == sides for node in operations):
            return True  # that case is decided elsewhere
        # A maximum, a clamp or an absolute value: with equal sides, either branch gives the same.
        branches = (own for condition, own in self._choices(step) if comparison in condition.walk())
        return any(sides & _values_given(branch) for own in branches for branch in own)

    def _with_operator(self, node: Node, new: str, weight: float) -> Iterator[Alteration]:
        left, right = node.children[:2]
        between = re.compile(rf"[\s)]*({re.escape(node.text)})")
        if found := between.match(self._lines.text, left.span.end, right.span.start):
            says = f"`{node.text}` becomes `{new}` in {self._quoted(node)}"
            yield Alteration(Span(*found.span(1)), new, says, weight)

    def _quoted(self, node: Node) -> str:
        code = self._text(node.span).replace("`", "'")
        return f"`{clipped(code, _LONGEST_QUOTE)}`"

    def _text(self, span: Span) -> str:
        return self._lines.text[span.start : span.end]


def _operations(step: Step, operators: dict[str, str]) -> Iterator[Node]:
    for node in step.parts:
        if node.form is Form.OPERATOR and node.text in operators and len(node.children) > 1:
            yield node


def _values_given(branch: Node) -> set[Node]:
    statements = branch.children if branch.form is Form.BLOCK else (branch,)
    giving = (each for each in statements if each.form in (Form.JUMP, Form.ASSIGNMENT) and each.children)
    values = {branch, *(each.children[-1] for each in giving)}
    return values | {value.children[0] for value in values if value.text == "-" and len(value.children) == 1}


def _is_junction(node: Node) -> bool:
    return node.form is Form.OPERATOR and node.text in ("and", "or")


def _junctions(condition: Node) -> Iterator[Node]:
    if _is_junction(condition):
        yield condition
        for clause in condition.children:
            yield from _junctions(clause)


def _is_condition(node: Node) -> bool:
    if _is_junction(node):
        return any(map(_is_condition, node.children))
    return node.form is Form.OPERATOR and node.text in _CONDITIONS


def _is_precaution(clause: Node, junction: Node) -> bool:
    if is_null_check(clause) or any(part.text in _PRECAUTIONS for part in clause.walk()):
        return True
    # As in `name and name.strip()`, or `at != -1 && items[at].isOpen()`.
    subject = clause.children[0] if clause.text == "not" else clause
    excludes_a_value = clause.text == "!=" or (subject is not clause and subject.text == "equals")
    if excludes_a_value and subject.children[-1].form is Form.LITERAL:
        subject = subject.children[0]
    others = (other for other in junction.children if other is not clause and other.text != "!=")
    return any(subject in other.walk() for other in others)


def _is_variable(node: Node) -> bool:
    return node.form is Form.NAME and not node.text[:1].isupper() and node.text not in ("this", "self")


def _hands_over_a_value(call: Node) -> bool:
    """To an object. Other calls mostly tidy up, reset or check once more, and the same happens without them."""
    is_to_an_object = any(_is_variable(part) or _is_own_field(part) for part in call.receiver.walk())
    return is_to_an_object and any(_is_variable(part) for each in call.arguments for part in each.walk())


def _is_own_field(node: Node) -> bool:
    return node.form is Form.FIELD and node.receiver.text in ("this", "self")


def _is_allocation(node: Node) -> bool:
    is_sized = node.form is Form.CALL and bool(_TAKES_A_CAPACITY.fullmatch(node.text))
    return (is_sized and node.text != "subList") or node.text == "array_creation_expression"


def _reads_a_clock(node: Node) -> bool:
    return any(part.form is not Form.LITERAL and _CLOCK.search(part.text) for part in node.walk())
