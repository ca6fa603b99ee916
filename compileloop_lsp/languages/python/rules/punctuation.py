"""Repairs of syntax errors. The parser judges them, so a rule need only say what may be missing."""

import heapq
import keyword
import re
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise

from compileloop_lsp.core.outline import Token
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix, RuleSet
from compileloop_lsp.core.spelling import distance
from compileloop_lsp.core.text import Lines, Span, plural
from compileloop_lsp.languages.python.lexer import CLOSERS, LogicalLine, is_name, is_string, logical_lines
from compileloop_lsp.languages.python.rules.narrowing import Narrowing
from compileloop_lsp.languages.python.rules.rewrite import Rewrite
from compileloop_lsp.languages.python.syntax import Flaw, Syntax

_OPENS_BLOCK = frozenset(
    {"if", "elif", "else", "for", "while", "def", "class", "try", "except", "finally", "with", "async"}
    | {"match", "case"}
)
_FOREIGN = {
    "&&": "and",
    "||": "or",
    "===": "==",
    "!==": "!=",
    "<>": "!=",
    "=<": "<=",
    "=>": ">=",
    "!": "not",
}
_OPENERS = {closer: opener for opener, closer in CLOSERS.items()}
_MOST_TOKENS = 200
_MOST_EXPANDED = 12
_MOST_CHANGES = 80


@dataclass(frozen=True)
class SuspectLine:
    """A statement at or near the error."""

    path: str
    text: str
    lines: Lines
    line: LogicalLine
    above: LogicalLine | None

    @cached_property
    def tokens(self) -> tuple[Token, ...]:
        """An open bracket swallows the statements below it, which their indentation gives away."""
        tokens = self.line.tokens[:_MOST_TOKENS]
        own = self.lines.position(tokens[0].start)[1]
        starts = (at for at, token in enumerate(tokens) if at and token.text not in _OPENERS)
        return tokens[: next((at for at in starts if self.lines.position(tokens[at].start)[1] <= own), None)]

    @property
    def line_ends(self) -> list[Token]:
        """The last token on each of its lines."""
        pairs = pairwise(self.tokens)
        ends = [a for a, b in pairs if self.lines.line_of(a.end) < self.lines.line_of(b.start)]
        return [*ends, self.tokens[-1]]

    def fix(self, summary: str, cost: float, start: int, end: int, text: str) -> Fix:
        return Fix(summary, cost, (Edit(self.path, Span(start, end), text),))

    def insert(self, what: str, text: str, cost: float, at: int) -> Fix:
        return self.fix(f"Add the missing {what} on line {self.lines.line_of(at) + 1}", cost, at, at, text)

    def replace(self, start: int, end: int, text: str, cost: float) -> Fix:
        old, line = self.text[start:end], self.lines.line_of(start) + 1
        told = f"Change `{old}` to `{text.strip()}`" if text else f"Remove the stray `{old}`"
        return self.fix(f"{told} on line {line}", cost, start, end, text)


# A rule names the kinds of error that it is for.
syntax_rule = RuleSet[str, Callable[[SuspectLine], Iterator[Fix]]]()


@syntax_rule("SyntaxError")
def missing_colon(here: SuspectLine) -> Iterator[Fix]:
    if here.tokens[0].text in _OPENS_BLOCK:
        last = here.tokens[-1]
        if last.text == ";":
            yield here.replace(last.start, last.end, ":", 0.9)
        for token in reversed(here.line_ends):
            yield here.insert("`:`", ":", 1, token.end)
        for token in here.tokens[:-1]:
            yield here.insert("`:`", ":", 2.5, token.end)


@syntax_rule("SyntaxError")
def unbalanced_bracket(here: SuspectLine) -> Iterator[Fix]:
    fixes: dict[str, Fix] = {}  # by summary, which tells rivals apart
    for fix in sorted(_balancings(here), key=lambda fix: fix.cost):
        if fix.summary in fixes and fixes[fix.summary].edits != fix.edits:
            column = here.lines.position(fix.edits[0].span.start)[1]
            fix = replace(fix, summary=f"{fix.summary}, column {column + 1}")
        fixes.setdefault(fix.summary, fix)
    rivals = [fix for fix in fixes.values() if not _breaks_a_call(here.text, fix.edits[0])]
    yield from (fix.against(rivals) for fix in fixes.values())


def _breaks_a_call(text: str, edit: Edit) -> bool:
    """`f(g)(a)` and `fg(a)` parse, but nobody who wrote `f(g(a)` has meant them."""
    start, end = edit.span.start, edit.span.end
    if edit.text:
        return edit.text in _OPENERS and text.startswith("(", end)
    return text[start] in CLOSERS and bool(re.fullmatch(r"[\w)\]]", text[max(start - 1, 0) : start]))


def _balancings(here: SuspectLine) -> Iterator[Fix]:
    opened: list[Token] = []
    for token in here.tokens:
        if token.text in CLOSERS:
            opened.append(token)
        elif token.text in _OPENERS and opened and opened[-1].text == _OPENERS[token.text]:
            opened.pop()
        elif token.text in _OPENERS:
            yield from _unmatched_closer(here, token, opened[-1] if opened else None)
            return
    if not opened:
        return
    closer = CLOSERS[opened[-1].text]
    later = [token for token in here.tokens if token.start >= opened[-1].start]
    # The latest place that parses is the likeliest, but the tests may say otherwise.
    ends = [token for token in here.line_ends if token in later]
    for token in ends:
        at = token.start if token.text == ":" else token.end
        yield here.insert(f"`{closer}`", closer, 1 + 0.3 * (token.text == ","), at)
        if len(opened) > 1:
            closers = "".join(CLOSERS[opener.text] for opener in reversed(opened))
            yield here.insert(f"`{closers}`", closers, 1.6, at)
    first_line = [token for token in later if token.end <= ends[0].end]
    for rank, token in enumerate([*reversed(first_line), *later[len(first_line) :]]):
        yield here.insert(f"`{closer}`", closer, 1.5 + 0.01 * rank, token.end)
    yield here.replace(opened[-1].start, opened[-1].end, "", 1.8)


def _unmatched_closer(here: SuspectLine, closer: Token, opener: Token | None) -> Iterator[Fix]:
    yield here.replace(closer.start, closer.end, "", 1.2)
    if opener:
        wanted = CLOSERS[opener.text]
        yield here.replace(closer.start, closer.end, wanted, 1)
        yield here.replace(opener.start, opener.end, _OPENERS[closer.text], 1.4)
        inside = [token for token in here.tokens if opener.start <= token.start < closer.start]
        for rank, token in enumerate(reversed(inside)):
            yield here.insert(f"`{wanted}`", wanted, 1.1 + 0.1 * rank, token.end)
    missing = _OPENERS[closer.text]
    for before, token in pairwise(here.tokens):
        if token.start <= closer.start:
            is_call = is_name(before.text) and (
                token.text[0].isalnum() or is_string(token.text) or token == closer
            )
            change = here.insert(f"`{missing}`", missing, 1.1 if is_call else 1.9, token.start)
            yield (
                here.fix(change.summary, change.cost, before.end, token.start, missing) if is_call else change
            )


@syntax_rule("SyntaxError")
def open_string(here: SuspectLine) -> Iterator[Fix]:
    for token in here.tokens:
        body = token.text.lstrip("rRbBuUfFtT")
        if is_string(token.text) and (len(body) < 2 or body[-1] != body[0]):
            end = token.start + len(token.text.rstrip())
            if len(body) > 1 and here.text[end - 1] in "\"'":
                yield here.replace(end - 1, end, body[0], 0.9)
            for back in range(len(token.text.rstrip()) - len(token.text.rstrip().rstrip(")]},:")) + 1):
                yield here.insert("quote", body[0], 1 + 0.1 * back, end - back)


@syntax_rule("SyntaxError")
def missing_separator(here: SuspectLine) -> Iterator[Fix]:
    for at, (one, other) in enumerate(pairwise(here.tokens)):
        ends = is_name(one.text) or one.text[-1] in ")]}\"'" or one.text[0].isdigit()
        if ends and (is_name(other.text) or other.text[0].isdigit() or is_string(other.text)):
            # A name that opens a statement is being annotated.
            yield here.insert("`:`", ":", 1.4 if at else 1.25, one.end)
            yield here.insert("`,`", ",", 1.3, one.end)


@syntax_rule("SyntaxError")
def assignment_in_condition(here: SuspectLine) -> Iterator[Fix]:
    if here.tokens[0].text in ("if", "elif", "while", "assert", "return"):
        yield from (here.replace(t.start, t.end, "==", 1) for t in here.tokens if t.text == "=")


@syntax_rule("SyntaxError")
def misspelt_keyword(here: SuspectLine) -> Iterator[Fix]:
    for token in here.tokens:
        if is_name(token.text) and len(token.text) > 1:
            for word in keyword.kwlist:
                if distance(token.text.lower(), word.lower()) <= 1 and abs(len(word) - len(token.text)) <= 1:
                    yield here.replace(token.start, token.end, word, 1.2 if len(word) > 3 else 1.7)


@syntax_rule("SyntaxError")
def foreign_habit(here: SuspectLine) -> Iterator[Fix]:
    first, code = here.tokens[0], here.text[here.line.start : here.line.end]
    for token in here.tokens:
        written = next((sign for sign in _FOREIGN if here.text.startswith(sign, token.start)), None)
        if written and (written, token.text) != ("!", "!="):
            end = token.start + len(written)
            yield here.replace(
                token.start, end, _set_apart(_FOREIGN[written], here.text, token.start, end), 1
            )
    if found := re.match(r"else\s+if\b|elseif\b|elsif\b", code):
        yield here.replace(first.start, first.start + found.end(), "elif", 1)
    if code.endswith(("++", "--")):
        yield here.replace(here.line.end - 2, here.line.end, f" {code[-1]}= 1", 1)
    if found := re.fullmatch(r"print\s+([^(\s].*)", code):
        yield here.replace(first.start, here.line.end, f"print({found[1]})", 1)


def _set_apart(operator: str, text: str, start: int, end: int) -> str:
    """A word needs the spaces that a sign can do without: `a&&b` must not become the name `aandb`."""
    if not operator.isalpha():
        return operator
    before = "" if text[start - 1 : start] in " \t\r\n([{=" else " "
    return before + operator + ("" if text[end : end + 1].isspace() else " ")


@syntax_rule("IndentationError", "TabError")
def wrong_indentation(here: SuspectLine) -> Iterator[Fix]:
    line = here.lines.line_of(here.line.start)
    start = here.lines.span(line).start
    earlier = [x for x in logical_lines(here.text) if x.start < start][-30:]
    leads = [here.text[here.lines.span(here.lines.line_of(x.start)).start : x.start] for x in earlier]
    step = next((b[len(a) :] for a, b in pairwise(leads) if b.startswith(a) and b != a), "    ")
    opens = here.above is not None and here.above.words[-1] == ":"
    fixes, near = [], []
    for lead in [leads[-1] + step] if opens else dict.fromkeys([*reversed(leads), ""]):
        width = len(lead.expandtabs(8))
        away = abs(width - here.line.indent)
        summary = f"Correct the indentation of line {line + 1} to {plural(width, 'column')}"
        fixes.append(here.fix(summary, 1.2 + away / 50, start, here.line.start, lead))
        # A line between two levels may belong to either, and a tab may have any width.
        has_tabs = "\t" in lead + here.text[start : here.line.start]
        if away < len(step.expandtabs(8)) or (lead and has_tabs):
            near.append(fixes[-1])
    yield from (fix.against(near) for fix in fixes)


async def syntax_fixes(path: str, text: str, syntax: Syntax, earlier: str = "") -> AsyncIterator[Rewrite]:
    """Versions of the file that parse, likeliest first. `earlier` is its text before the user's change."""
    narrowing, outdone = Narrowing(syntax, earlier), []
    async for found in _parsing_versions(path, text, syntax):
        fix, is_outdone = await narrowing.narrowed(found)
        if is_outdone:
            outdone.append(fix)
        else:
            yield fix
    for fix in outdone:
        yield fix


async def _parsing_versions(path: str, text: str, syntax: Syntax) -> AsyncIterator[Rewrite]:
    """Cheapest first. Each step must get the parser further."""
    (flaw,) = await syntax.flaws([text])
    order, seen, expanded = count(), {text}, 0
    queue: list[tuple[float, int, Rewrite | None, Flaw | None]] = (
        [(0, next(order), None, flaw)] if flaw else []
    )
    while queue:
        _, _, fix, flaw = heapq.heappop(queue)
        if not flaw:
            assert fix
            yield fix
            continue
        if (expanded := expanded + 1) > _MOST_EXPANDED:
            continue
        current = fix.texts[path] if fix else text
        steps = []
        for option in sorted(_fixes(path, current, flaw), key=lambda option: option.cost)[:_MOST_CHANGES]:
            if (step := Rewrite.of(option, current)).texts[path] not in seen:
                seen.add(step.texts[path])
                steps.append(step)
        for step, left in zip(steps, await syntax.flaws([step.texts[path] for step in steps]), strict=True):
            if not left or _is_further(left, flaw):
                whole = fix.then(step) if fix else step
                # What is left costs one more step at least. After a whole statement, it is another mistake.
                ahead = 0 if not left else -0.5 if (left.line or 0) > (flaw.line or 0) + 1 else 1
                heapq.heappush(queue, (whole.cost + ahead, next(order), whole, left))


def _is_further(now: Flaw, before: Flaw) -> bool:
    # Python reports unpaired brackets and quotes first, wherever they are.
    was_early = re.search(r"unmatched|does not match|never closed|unterminated", before.message)
    moved = (now.line or 0, now.column or 0) > (before.line or 0, before.column or 0)
    return moved or bool(was_early and now.message != before.message)


def _fixes(path: str, text: str, flaw: Flaw) -> Iterator[Fix]:
    lines, statements = Lines(text), logical_lines(text)
    offset = lines.reported(flaw.line, flaw.column, None, None).start
    offset = lines.span(lines.line_of(offset)).end if flaw.kind != "SyntaxError" else offset
    last = max((at for at, line in enumerate(statements) if line.start <= offset), default=0)
    for at in (last, last - 1):
        if 0 <= at < len(statements):
            here = SuspectLine(path, text, lines, statements[at], statements[at - 1] if at else None)
            for rule in syntax_rule.triggered_by(flaw.kind):
                yield from (replace(fix, cost=fix.cost + (at != last)) for fix in rule(here))
