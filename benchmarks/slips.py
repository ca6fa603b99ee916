"""Plants everyday slips in Java text. It knows tokens only, and shares no judgement with the rules."""

import random
from collections.abc import Callable, Iterator, Sequence

from compileloop_lsp.languages.jvm.syntax.lexer import PRIMITIVES, JavaToken, tokenize

Change = tuple[int, int, str]  # replace this range with this text
Tokens = Sequence[JavaToken]
SLIPS: dict[str, Callable[[Tokens, random.Random], Iterator[Change]]] = {}


def slip(places):
    """Registers a kind of slip: a function that yields every place where it can happen."""
    SLIPS[places.__name__.replace("_", "-")] = places
    return places


def plant(kind: str, text: str, chance: random.Random) -> tuple[str, int] | None:
    """The text with one slip of this kind, and where it is."""
    if changes := list(SLIPS[kind](tokenize(text), chance)):
        start, end, new = chance.choice(changes)
        return text[:start] + new + text[end:], start
    return None


def _runs(tokens: Tokens, length: int) -> Iterator[Tokens]:
    return (tokens[i : i + length] for i in range(len(tokens) - length + 1))


def _without(tokens: Tokens, *texts: str) -> Iterator[Change]:
    return ((token.start, token.end, "") for token in tokens if token.text in texts)


def _without_word(tokens: Tokens, word: str) -> Iterator[Change]:
    return ((first.start, second.start, "") for first, second in _runs(tokens, 2) if first.text == word)


def _body(tokens: Tokens) -> Tokens:
    return tokens[next((i for i, token in enumerate(tokens) if token.text == "{"), 0) :]


def _mistype(word: str, chance: random.Random) -> str:
    at = chance.randrange(1, len(word) - 1)
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    other = chance.choice("abcdefghijklmnopqrstuvwxyz")
    return head + chance.choice([tail, letter * 2 + tail, tail[0] + letter + tail[1:], other + tail])


@slip
def missing_semicolon(tokens, chance):
    return _without(tokens, ";")


@slip
def missing_parenthesis(tokens, chance):
    return _without(tokens, "(", ")")


@slip
def missing_brace(tokens, chance):
    return _without(tokens, "{", "}")


@slip
def missing_comma_or_bracket(tokens, chance):
    return _without(tokens, ",", "]")


@slip
def missing_quote(tokens, chance):
    return ((token.end - 1, token.end, "") for token in tokens if token.kind == "string")


@slip
def doubled_token(tokens, chance):
    return ((token.end, token.end, token.text) for token in tokens if token.text in ("(", ")", "}", ",", "."))


@slip
def wrong_punctuation(tokens, chance):
    neighbours = {";": ":", ",": ".", ".": ",", ")": "]"}
    return ((token.start, token.end, neighbours[token.text]) for token in tokens if token.text in neighbours)


@slip
def misspelt_keyword(tokens, chance):
    return (
        (t.start, t.end, _mistype(t.text, chance)) for t in tokens if t.kind == "keyword" and len(t.text) > 3
    )


@slip
def misspelt_name(tokens, chance):
    return (
        (t.start, t.end, _mistype(t.text, chance))
        for t in _body(tokens)
        if t.kind == "name" and len(t.text) > 3
    )


@slip
def wrong_case(tokens, chance):
    for token in _body(tokens):
        if token.kind == "name" and (
            capitals := [i for i, letter in enumerate(token.text) if letter.isupper()]
        ):
            at = token.start + chance.choice(capitals)
            yield at, at + 1, token.text[at - token.start].lower()


@slip
def missing_import(tokens, chance):
    for i, token in enumerate(tokens):
        if token.text == "import":
            end = next(j for j in range(i, len(tokens)) if tokens[j].text == ";")
            yield token.start, tokens[end + 1].start, ""


@slip
def missing_new(tokens, chance):
    return _without_word(tokens, "new")


@slip
def missing_return_keyword(tokens, chance):
    return _without_word(tokens, "return")


@slip
def missing_static(tokens, chance):
    return _without_word(_body(tokens), "static")


@slip
def missing_call_parentheses(tokens, chance):
    for dot, _, opener, closer in _runs(tokens, 4):
        if (dot.text, opener.text, closer.text) == (".", "(", ")"):
            yield opener.start, closer.end, ""


@slip
def size_or_length(tokens, chance):
    other = {"size": "length", "length": "size"}
    return (
        (t.start, t.end, other[t.text]) for dot, t in _runs(tokens, 2) if dot.text == "." and t.text in other
    )


@slip
def assignment_for_comparison(tokens, chance):
    return ((token.start, token.end, "=") for token in tokens if token.text == "==")


@slip
def missing_throws(tokens, chance):
    for before, keyword, name, after in _runs(tokens, 4):
        if keyword.text == "throws" and after.text in ("{", ";"):
            yield before.end, name.end, ""


def _argument_pairs(tokens: Tokens) -> Iterator[tuple[JavaToken, JavaToken]]:
    for before, first, comma, second, after in _runs(_body(tokens), 5):
        plain = first.kind == second.kind == "name" and comma.text == ","
        if plain and before.text in ("(", ",") and after.text in (")", ","):
            yield first, second


@slip
def swapped_arguments(tokens, chance):
    return ((a.start, b.end, f"{b.text}, {a.text}") for a, b in _argument_pairs(tokens))


@slip
def missing_argument(tokens, chance):
    return ((first.end, second.end, "") for first, second in _argument_pairs(tokens))


@slip
def wrong_declared_type(tokens, chance):
    for type, name, equals in _runs(tokens, 3):
        if type.text in (*PRIMITIVES, "String") and name.kind == "name" and equals.text == "=":
            yield type.start, type.end, "int" if type.text != "int" else "String"


@slip
def needless_final(tokens, chance):
    for before, type, name, after in _runs(tokens, 4):
        is_type = type.text in PRIMITIVES or type.text[0].isupper()
        if (
            before.text in (";", "{", "}", "private")
            and is_type
            and name.kind == "name"
            and after.text in ("=", ";")
        ):
            yield type.start, type.start, "final "
