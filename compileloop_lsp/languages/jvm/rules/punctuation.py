"""The general search for one missing, stray or wrong token near a syntax error."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.report import Stage
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.spelling import typo_cost
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import UNRESOLVED, SyntaxContext, syntax_rule, typed_rule
from compileloop_lsp.languages.jvm.syntax.lexer import KEYWORDS, MODIFIERS

_MISSING = {
    ";": 0.8, ")": 1.0, "(": 1.1, ",": 1.2, "]": 1.0, "[": 1.2, "}": 1.7, "{": 1.7, ".": 1.6,
    ">": 1.4, "<": 1.6, "=": 1.5, ":": 1.6, "->": 1.7, "+": 1.7, "?": 2.0, "()": 2.0,
    "return": 1.6, "new": 2.0, "case": 2.0, "class": 2.0, "throws": 2.0, "import": 2.0,
    "extends": 2.4, "implements": 2.4, "&&": 3.0, "||": 3.1, "==": 3.0,
}  # fmt: skip
_CHANGES_MEANING = ("&&", "||", "==")
_CONFUSED = {
    ";": (",", ":", ".", "{", ")"),
    ",": (";", ".", "+"),
    ":": (";", "->", "::", "=", "extends", "implements"),
    ".": (",", ";", "::"),
    "::": (".", ":"),
    "->": (":", "."),
    "=": ("==", ":", "->"),
    "==": ("=",),
    "(": ("[", "{"),
    "[": ("(", "{"),
    "{": ("(", "["),
    ")": ("]", "}", ">", ";"),
    "]": (")", "}"),
    "}": (")", "]"),
    "throw": ("throws",),
    "throws": ("throw",),
    "extends": ("implements", ","),
    "implements": ("extends", ","),
    "else": ("else if",),
}
_PAIRS = {"(": ")", "[": "]", "{": "}"}
_BRACKETS = "()[]{}"
_HUGS_LEFT = (";", ",", ")", "]", ">", "()", "(", "[", "<", ".")
_STRAY = (*_BRACKETS, ";", ",", ".", ":", ">", "<", "`", "\\", "#", "@", "=", "+", "*", "/", "?", "'", '"')


@syntax_rule()
def missing_token(here: SyntaxContext) -> Iterator[Fix]:
    def adding(text: str, index: int) -> Fix:
        cost = _MISSING[text] + _remoteness(here, index, text)
        return here.fix(f"Add the missing `{text}`", cost, _insertion(here, index, text))

    for text in (text for text in _MISSING if _balances(here.counts, added=text)):
        for index in filter(None, (*here.suspects[1:], here.suspects.stop)):
            fix = adding(text, index)
            if _is_an_operator_of_ours(here, text, index):
                note = f"Another operator than `{text}` would compile too."
                others = (adding(other, index) for other in _CHANGES_MEANING)
                fix = replace(fix, note=note, needs_a_test=True).against(others)
            yield fix


def _is_an_operator_of_ours(here: SyntaxContext, text: str, index: int) -> bool:
    """Not so a `+` beside a text, the `=` of a statement, or the bracket of a type."""
    if text == "+":
        return not any(here.word(at).startswith('"') for at in (index - 1, index))
    if text in ("=", "<", ">"):
        starts = ("return", "=", "(", "&&", "||") if text == "=" else ("return", "=", "(", "&&", "||", ";")
        return here.word(index - 2) in starts and here.word(index + 1) not in (">", ",")
    return text in _CHANGES_MEANING


@syntax_rule()
def lost_opening_bracket(here: SyntaxContext) -> Iterator[Fix]:
    """Without its bracket, `abs(x)` reads as the one name `absx`."""
    known = here.corpus.occurrences
    for token in (here.tokens[index] for index in here.suspects):
        for cut in range(1, len(token.text)) if token.kind == "name" and known(token.text) == 1 else ():
            halves = sum(
                bool(known(half)) or half in KEYWORDS or half[0].isdigit()
                for half in (token.text[:cut], token.text[cut:])
            )
            for bracket in "([":
                if halves and _balances(here.counts, added=bracket):
                    yield here.fix(
                        f"Add the missing `{bracket}`",
                        2.6 - 0.9 * halves,
                        here.insert(token.start + cut, bracket),
                    )


@typed_rule()
@syntax_rule()
def dot_or_comma(here: SyntaxContext) -> Iterator[Fix]:
    """Either often parses in place of the other. The space after it shows which was meant."""
    for token in here.tokens_in(Span(here.line_at(here.span.start).start, here.line_at(here.span.end).end)):
        following = here.text[token.end : token.end + 1]
        if token.text == "." and following.isspace():
            yield here.fix("Replace `.` with `,`", 1.2, here.replace(token, ","))
        elif token.text == "," and following.isalpha():
            yield here.fix("Replace `,` with `.`", 1.3, here.replace(token, "."))


@syntax_rule()
def stray_token(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        token = here.tokens[index]
        if not _balances(here.counts, removed=token.text):
            continue
        if token.text == "*" and "*" in (here.word(index - 1), here.word(index + 1)):
            continue  # a power, not a product
        if token.text == here.word(index - 1):
            cost = 0.8 if token.text not in "{}" else 1.7
        elif token.text in _STRAY:
            cost = 1.9 if token.text in "{}" else 1.5
        elif token.text in (*MODIFIERS, "void", "new"):
            cost = 2.4
        elif token.kind == "name" and len(token.text) == 1:
            cost = 3.5
        else:
            continue  # a name, a value or an operator carries logic
        yield here.fix(
            f"Remove the stray `{token.text}`", cost + _remoteness(here, index), here.delete(token)
        )
    for index in here.suspects:
        if (here.word(index), here.word(index + 1)) in (("(", ")"), ("[", "]")):
            span = Span(here.tokens[index].start, here.tokens[index + 1].end)
            yield here.fix(f"Remove the stray `{here[span]}`", 2.6, here.delete(span))


@syntax_rule()
def wrong_token(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        token = here.tokens[index]
        for text in _CONFUSED.get(token.text, ()):
            if _balances(here.counts, added=text, removed=token.text):
                spaced = text[0].isalpha() or text in ("->", "+")
                gap = " " if spaced and not here.text[token.start - 1].isspace() else ""
                edit = here.replace(token, gap + text)
                yield here.fix(f"Replace `{token.text}` with `{text}`", 1.5 + _remoteness(here, index), edit)
        if token.text in _PAIRS and (end := here.partner(index)):
            for opener, closer in _PAIRS.items():
                if opener != token.text:
                    edits = (here.replace(token, opener), here.replace(here.tokens[end], closer))
                    yield here.fix(
                        f"Use `{opener}{closer}` in place of `{token.text}{here.word(end)}`", 2.4, *edits
                    )


@syntax_rule()
def swapped_tokens(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects[:-1]:
        first, second = here.tokens[index : index + 2]
        alike = first.kind == second.kind == "symbol" or (second.text in MODIFIERS and first.kind != "symbol")
        if alike and first.text != second.text:
            edits = (here.replace(first, second.text), here.replace(second, first.text))
            yield here.fix(f"Swap `{first.text}` and `{second.text}`", 2.0 + _remoteness(here, index), *edits)


@typed_rule(*UNRESOLVED)
@syntax_rule()
def misspelt_keyword(here: SyntaxContext) -> Iterator[Fix]:
    # `retrun x;` parses, as a declaration. Then only the name that javac does not know can be the keyword.
    parses = here.problem.stage is not Stage.SYNTAX
    for token in here.tokens_in(here.span)[:1] if parses else (here.tokens[index] for index in here.suspects):
        if token.kind != "name":
            continue
        for keyword in sorted(KEYWORDS | {"record", "yield", "var"}):
            # An unknown variable `full` must not become the value `null`.
            if keyword in ("true", "false", "null") and (
                keyword[0] != token.text[0].lower() or here.corpus.familiarity(token.text) > 2
            ):
                continue
            if cost := typo_cost(token.text, keyword):
                yield here.fix(f"Correct `{token.text}` to `{keyword}`", cost, here.replace(token, keyword))
            elif len(keyword) > 2 and token.text.startswith(keyword) and token.text != keyword:
                yield here.fix(
                    f"Add the space after `{keyword}`", 2.0, here.insert(token.start + len(keyword), " ")
                )


@syntax_rule()
def split_word(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects[:-1]:
        first, second = here.tokens[index : index + 2]
        joined = first.text + second.text
        if second.start != first.end + 1:
            continue
        is_operator = joined in ("==", "!=", "<=", ">=", "&&", "||", "->", "+=", "-=", "::", "++", "--")
        if (
            is_operator
            or joined in KEYWORDS
            or (first.kind == second.kind == "name" and here.corpus.uses(joined))
        ):
            yield here.fix(
                f"Remove the space in `{joined}`", 1.4, here.replace(Span(first.end, second.start), "")
            )


@syntax_rule("invalid.meth.decl.ret.type.req")
def missing_return_type(here: SyntaxContext) -> Iterator[Fix]:
    index = here.index_at(here.span.start)
    name = here.tokens[index]
    declared = [here.word(i + 1) for i in range(index) if here.word(i) in ("class", "enum", "record")]
    for owner in filter(str.isidentifier, declared):
        cost = typo_cost(name.text, owner) or (2.0 if name.text[0].isupper() else None)
        if cost:
            yield here.fix(
                f"Name the constructor after its class, `{owner}`", cost, here.replace(name, owner)
            )
    if not name.text[0].isupper():
        # A wrong guess here shows as a type error, which `declared_type` then knows how to fix.
        edit = here.insert(name.start, "void ")
        yield here.fix(f"Give `{name.text}` a return type", 1.5, edit, spreads=True)


@syntax_rule("expected")
def incomplete_parameter(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        token, before, after = here.tokens[index], here.word(index - 1), here.word(index + 1)
        if token.kind != "name" or after not in (",", ")"):
            continue
        if token.text[0].isupper() and here.word(index - 2) == "catch":
            yield here.fix("Name the caught exception", 1.0, here.insert(token.end, " e"))
        elif token.text[0].islower() and before == "," and here.word(index - 3)[:1].isalpha():
            shared = here.word(index - 3)
            yield here.fix(
                f"Repeat the type `{shared}` for `{token.text}`", 1.4, here.insert(token.start, f"{shared} ")
            )


def _balances(counts: Counter[str], added: str = "", removed: str = "") -> bool:
    """Whether an edit to brackets brings their numbers closer. Other edits always pass."""
    if not {added, removed} & {*_BRACKETS}:
        return True

    def surplus(bracket: str) -> int:
        return (added == bracket) - (removed == bracket)

    before = sum(abs(counts[a] - counts[b]) for a, b in _PAIRS.items())
    return sum(abs(counts[a] + surplus(a) - counts[b] - surplus(b)) for a, b in _PAIRS.items()) < before


def _insertion(here: SyntaxContext, index: int, text: str) -> Edit:
    """Insert `text` before the token at `index`, spaced as people write it."""
    end = here.tokens[index - 1].end
    start = here.tokens[index].start if index < len(here.tokens) else end
    gap, previous = here.text[end:start], here.word(index - 1)
    leads = text == "." or text.isalpha() or (text == "(" and not previous[-1].isalnum())
    leads |= text == "(" and previous in KEYWORDS - {"this", "super"}
    if leads and (gap or text != "."):
        return here.insert(start, text + " " if text.isalpha() else text)
    if text in _HUGS_LEFT or (text == ":" and here.starts_line(index)) or (text in "{}" and not gap):
        return here.insert(end, text)
    if gap == "  ":
        return here.insert(end + 1, text)
    return here.insert(end, f" {text}" + ("" if gap else " "))


def _remoteness(here: SyntaxContext, index: int, text: str = "") -> float:
    """Mistakes are mostly noticed soon. A doubled space, though, marks where a spaced token was lost."""
    distance = 0.01 * abs(here.index_at(here.span.start) - index)
    if text in ("", *_HUGS_LEFT) or not 0 < index < len(here.tokens):
        return distance
    gap = here.text[here.tokens[index - 1].end : here.tokens[index].start]
    return distance - 0.6 if gap == "  " else distance
