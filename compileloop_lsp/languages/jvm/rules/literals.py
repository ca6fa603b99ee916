"""Broken strings, characters, numbers and comments, and merge conflicts."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from compileloop_lsp.core.outline import Kind
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.text import Span, split_lines
from compileloop_lsp.languages.jvm.rules.context import SyntaxContext, syntax_rule, typed_rule
from compileloop_lsp.languages.jvm.syntax.lexer import scan
from compileloop_lsp.languages.jvm.syntax.outline import outline_of

_LONGEST_QUOTE = 120
# What word processors and chat programs make of ASCII.
_LOOKALIKES = {
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("–—−", "-"),
    **dict.fromkeys("\u00a0\u202f\u3000", " "),
    **dict.fromkeys("\u200b\ufeff", ""),
    "；": ";",
    "\u037e": ";",
    "，": ",",
    "（": "(",
    "）": ")",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "×": "*",
}


@syntax_rule()
def unclosed_string(here: SyntaxContext) -> Iterator[Fix]:
    line = here.line_at(here.span.start)
    code = here[line]
    for quote in "\"'":
        if not any(token.text == quote for token in scan(code)):
            continue
        for at in range(len(code) + 1):
            if not code[at - 1 : at + 1].isalnum() or quote == "'":
                cost = _quoting_cost(code[:at] + quote + code[at:], at)
                if cost is not None:
                    yield here.fix(f"Add the missing `{quote}`", cost, here.insert(line.start + at, quote))
            span = Span(line.start + at, line.start + at + 1)
            if code[at : at + 1] == quote:
                doubled = code[at + 1 : at + 2] == quote
                yield here.fix(f"Remove the stray `{quote}`", 1.2 if doubled else 2.6, here.replace(span, ""))
                yield here.fix(f"Escape the `{quote}`", 2.8, here.insert(span.start, "\\"))
                if code[at - 1 : at] == "\\":
                    yield here.fix("Escape the backslash", 1.2, here.insert(span.start, "\\"))
            elif code[at : at + 1] in ('"', "'"):
                yield here.fix("Make the quotes match", 0.9, here.replace(span, quote))


def _quoting_cost(code: str, at: int) -> float | None:
    """The less that looks like code ends up between the quotes, the better."""
    tokens = scan(code)
    literal = next((token for token in tokens if at in (token.start, token.end - 1)), None)
    if not literal or not literal.is_literal or any(token.text in ('"', "'") for token in tokens):
        return None
    quoted = "".join(token.text for token in tokens if token.kind == "string")
    # The space between an operator and its operand belongs to the code, and any further space to the string.
    opens = at == literal.start
    outside = code[:at][::-1] if opens else code[at + 1 :]
    first, second = outside[:1], outside[1:2]
    hugs = first in ("(", ")", ";", ".", "{", "}", "]", "") or (first in (",", ":") and not opens)
    spaced = first == " " and second not in (" ", "(", ")", ";", ".") and (opens or second != ",")
    return 1.0 + 0.004 * len(quoted) + 0.5 * quoted.count(" + ") + (0 if hugs or spaced else 0.8)


@syntax_rule()
def quotes_inside_string(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        first = here.tokens[index]
        later = (t for t in here.tokens[index + 1 : index + 12] if t.kind == "string")
        if first.kind == "string" and (last := next(later, None)):
            inner = here.text[first.end : last.start]
            if inner and inner == inner.strip() and inner[0].isalnum():
                edits = (here.insert(first.end - 1, "\\"), here.insert(last.start, "\\"))
                yield here.fix("Escape the quotes inside the string", 1.8, *edits)


@syntax_rule("unclosed.char.lit", "empty.char.lit", "illegal.char")
def single_quoted_string(here: SyntaxContext) -> Iterator[Fix]:
    line = here.line_at(here.span.start)
    edits = [
        here.replace(token, '"' + token.text[1:-1].replace("\\'", "'").replace('"', '\\"') + '"')
        for token in here.tokens_in(line)
        if token.kind == "char"
        and len(token.text) != 3
        and not (token.text[1] == "\\" and len(token.text) == 4)
    ]
    if edits:
        yield here.fix("Put the string in double quotes", 1.0, *edits)


@syntax_rule("illegal.esc.char", "illegal.unicode.esc")
def unescaped_backslash(here: SyntaxContext) -> Iterator[Fix]:
    for token in here.tokens_in(here.line_at(here.span.start)):
        if token.kind == "string" and token.span.touches(here.span):
            lone, at = [], token.start
            while (at := here.text.find("\\", at, token.end)) >= 0:
                lone += [] if here.text[at + 1] in '\\"' else [at]
                at += 2
            # In a path or a pattern, `\t` and `\b` are as little meant as the escape that javac refuses.
            illegal = [at for at in lone if here.text[at + 1] not in "btnfr'01234567"]
            is_path = ":\\" in token.text
            for places, cost in ((lone, 1.0 if is_path else 1.5), (illegal, 1.2)):
                yield here.fix("Escape the backslash", cost, *(here.insert(at, "\\") for at in places))


@syntax_rule("illegal.char")
def lookalike_character(here: SyntaxContext) -> Iterator[Fix]:
    tokens = here.tokens_in(here.line_at(here.span.start))
    if edits := [here.replace(t, _LOOKALIKES[t.text]) for t in tokens if t.text in _LOOKALIKES]:
        is_bom = [edit.span for edit in edits] == [Span(0, 1)] and here.text[0] == "\ufeff"
        summary = "Remove the byte order mark" if is_bom else "Replace typographic characters with plain ones"
        yield here.fix(summary, 0.5, *edits)


@syntax_rule("int.number.too.large")
def long_literal(here: SyntaxContext) -> Iterator[Fix]:
    for token in here.tokens_in(here.line_at(here.span.start)):
        if token.kind == "number" and token.span.touches(here.span):
            if token.text.isdigit() and token.text.startswith("0"):
                yield here.fix(
                    "Drop the zero that makes the number octal",
                    1.0,
                    here.replace(token, str(int(token.text))),
                )
            yield here.fix(f"Make `{token.text}` a long", 1.1, here.insert(token.end, "L"))


@typed_rule()
@syntax_rule()
def unclosed_comment(here: SyntaxContext) -> Iterator[Fix]:
    """An open comment runs on to the end of the next one, so any error can be its symptom."""
    for comment in scan(here.text):
        is_closed = comment.text.endswith("*/") and "/*" not in comment.text[2:]
        if is_closed or not comment.text.startswith("/*"):
            continue
        first, *rest = split_lines(comment.text)
        starred = next((i for i, line in enumerate(rest) if not line.lstrip().startswith("*")), None)
        if starred is None and comment.text.endswith("*/"):
            continue
        end = comment.start + len("".join([first, *rest[:starred]]).rstrip())
        if here.text[end - 1] == "*" and starred:
            closer = "/"
        else:
            closer = f"{here.newline}{here.indent_at(comment.start)} */" if starred else " */"
        yield here.fix("Close the comment", 0.9, here.insert(end, closer))


@syntax_rule()
def unopened_comment(here: SyntaxContext) -> Iterator[Fix]:
    for index in filter(here.starts_line, here.suspects):
        token = here.tokens[index]
        if token.text == "*":
            yield here.fix(
                "Open the comment",
                1.2,
                here.insert_line(token.start, "/**", here.indent_at(token.start)[:-1]),
            )
            yield here.fix("Open the comment", 1.3, here.insert(token.start, "/"))
        elif token.text in ("/", "#", "--"):
            yield here.fix("Start the comment with `//`", 1.2, here.replace(token, "//"))


@syntax_rule()
def merge_conflict(here: SyntaxContext) -> Iterator[Fix]:
    lines = split_lines(here.text)

    def find(marker: str, start: int) -> int:
        return next((i for i in range(start, len(lines)) if lines[i].startswith(marker * 7)), len(lines))

    def span(first: int, stop: int) -> Span:
        return Span(here.lines.offset(first, 0), here.lines.offset(stop, 0))

    start = find("<", 0)
    middle = find("=", start)
    end = find(">", middle)
    if end == len(lines):
        for leftover in {find(marker, 0) for marker in "<=>"} - {len(lines)}:
            yield here.fix(
                "Remove the leftover merge marker", 0.5, here.replace(span(leftover, leftover + 1), "")
            )
        return
    ours, theirs = "".join(lines[start + 1 : min(find("|", start), middle)]), "".join(lines[middle + 1 : end])

    def keep(name: str, text: str, cost: float, guess: str = "") -> Fix:
        edit = here.replace(span(start, end + 1), text)
        return here.fix(f"Resolve the merge conflict by keeping {name}", cost, edit, guess=guess)

    if [*map(str.strip, split_lines(ours))] == [*map(str.strip, split_lines(theirs))]:
        yield keep("the first side", ours, 0.0)
        return
    # The tests of the side that is dropped may be missing, or be in conflict themselves.
    sides = [
        keep("the first side", ours, 0.0, _drops(theirs)),
        keep("the second side", theirs, 0.1, _drops(ours)),
    ]
    yield from sides
    if not ours.strip() or not theirs.strip():
        return
    # Sides that are alike, or had a common text before, are two versions of one thing. Others were each added.
    shared = SequenceMatcher(None, ours.split(), theirs.split()).ratio()
    are_alike = shared > 0.5 and not ours.startswith("import")
    if are_alike or find("|", start) + 1 < middle:
        both = keep("both sides", ours + theirs, 0.6, "the two sides are versions of the same code")
    else:
        both = keep("both sides", ours + theirs, -0.4)
        around = outline_of(here.text).around(span(start, end).start)
        is_in_a_body = any(member.kind is not Kind.TYPE for member in around)
        both = both.against(sides if is_in_a_body else ())
    yield replace(both, keeps_all=True, note="Check that both sides of the conflict are wanted.")


def _drops(side: str) -> str:
    code = " ".join(side.split())
    shown = f"`{code[:_LONGEST_QUOTE]}{'…' if code[_LONGEST_QUOTE:] else ''}`" if code else "a deletion"
    return f"it drops the other side of the conflict, {shown}"
