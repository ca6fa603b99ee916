"""Habits from other languages."""

from collections.abc import Iterator

from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import (
    UNRESOLVED,
    SyntaxContext,
    TypedContext,
    syntax_rule,
    typed_rule,
)

_SYNTAX = {
    **dict.fromkeys(("elif", "elsif", "elseif"), ("else if",)),
    **dict.fromkeys(("in", "of"), (":",)),
    **dict.fromkeys(("let", "auto", "val"), ("var",)),
    "and": ("&&",),
    "or": ("||",),
    "not": ("!",),
    "is": ("==", "instanceof"),
    "is not": ("!=",),
    "===": ("==",),
    "!==": ("!=",),
    "<>": ("!=",),
    "=>": ("->", ">="),
    "=<": ("<=",),
    ":=": ("=",),
    "foreach": ("for",),
    "except": ("catch",),
    "raise": ("throw", "throw new"),
    "using": ("import",),
    "const": ("final", "static final", "final var"),
    "readonly": ("final",),
    "?.": (".",),
}
_NAMES = {
    **dict.fromkeys(("None", "nil", "NULL", "Null", "nullptr", "undefined"), "null"),
    **dict.fromkeys(("let", "auto", "val"), "var"),
    **dict.fromkeys(("print", "println", "puts", "console.log", "Console.WriteLine"), "System.out.println"),
    "True": "true",
    "TRUE": "true",
    "False": "false",
    "FALSE": "false",
    "self": "this",
    "base": "super",
    "bool": "boolean",
    "str": "String",
    "printf": "System.out.printf",
}
_FUNCTIONS = {"len": ("{}.size()", "{}.length()", "{}.length"), "str": ("String.valueOf({})",)}


@syntax_rule()
def foreign_syntax(here: SyntaxContext) -> Iterator[Fix]:
    line = here.line_at(here.span.start)
    for index in range(here.suspects.start, max(here.suspects.stop, here.index_at(line.end))):
        for last in here.tokens[index : index + 2]:
            span = Span(here.tokens[index].start, last.end)
            written = here[span]
            for java in _SYNTAX.get(written, ()):
                end = span.end + (java == "!" and here.text[span.end] == " ")
                edits = [here.replace(Span(span.start, end), java)]
                if written == "foreach":
                    edits += [here.replace(t, ":") for t in here.tokens_in(line) if t.text == "in"][:1]
                # A condition may hold several such words.
                again = sum(token.text in _SYNTAX for token in here.tokens_in(line)) > len(edits)
                yield here.fix(f"Write `{java}` for `{written}`", 0.7, *edits, spreads=again)


@syntax_rule()
def bare_condition(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        if here.word(index) in ("if", "while", "switch", "for", "catch"):
            ahead = range(index + 2, min(index + 60, len(here.tokens)))
            if brace := next((i for i in ahead if here.word(i) == "{"), None):
                edits = here.wrap(here.tokens[index + 1].start, here.tokens[brace - 1].end)
                yield here.fix(f"Put parentheses after `{here.word(index)}`", 1.6, *edits)


@syntax_rule()
def untyped_loop_variable(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        if here.word(index) == "for" and here.word(index + 3) in (":", "in"):
            name, colon = here.tokens[index + 2 : index + 4]
            edits = (here.insert(name.start, "var "), here.replace(colon, ":"))
            yield here.fix(f"Declare the loop variable `{name.text}`", 1.2, *edits)


@syntax_rule()
def power_operator(here: SyntaxContext) -> Iterator[Fix]:
    for index in here.suspects:
        if here.word(index) == here.word(index + 1) == "*" and 0 < index < len(here.tokens) - 3:
            base, power = here.tokens[index - 1], here.tokens[index + 2]
            simple = {base.kind, power.kind} <= {"name", "number"} and here.word(index - 2) != "."
            if simple and here.word(index + 3) not in (".", "(", "["):
                edit = here.replace(Span(base.start, power.end), f"Math.pow({base.text}, {power.text})")
                yield here.fix("Write `Math.pow` for `**`", 0.2, edit, spreads=True)


@typed_rule(*UNRESOLVED)
def foreign_name(here: TypedContext) -> Iterator[Fix]:
    for node in filter(None, (here.node, here.node.parent)):
        if java := _NAMES.get(here[node]):
            yield here.fix(f"Write `{java}` for `{here[node]}`", 0.9, here.replace(node, java))
    if here.call and len(arguments := here.call.arguments) == 1:
        for form in _FUNCTIONS.get(here[here.node], ()):
            java = form.format(here.operand(arguments[0]))
            yield here.fix(f"Write `{java}` for `{here[here.call]}`", 1.0, here.replace(here.call, java))


@typed_rule("array.req.but.found")
def index_on_object(here: TypedContext) -> Iterator[Fix]:
    access = here.node.enclosing("ARRAY_ACCESS")
    if not access or not (target := access.child("Expression")) or not (index := access.child("Index")):
        return
    methods: tuple[str, ...]
    assignment = access.parent if access.role == "Variable" else None
    if assignment and assignment.kind == "ASSIGNMENT" and (value := assignment.child("Expression")):
        span, arguments = Span(target.end, assignment.end), f"{here[index]}, {here[value]}"
        methods = ("set", "put", "setCharAt")
    else:
        span, arguments, methods = Span(target.end, access.end), here[index], ("charAt", "get")
    for method in methods:
        edit = here.replace(span, f".{method}({arguments})")
        yield here.fix(f"Call `{method}`, since `{here[target]}` is no array", 1.0, edit)


@typed_rule(*UNRESOLVED)
def method_on_array(here: TypedContext) -> Iterator[Fix]:
    receiver = here.receiver
    if not here.call or not receiver or receiver.type.kind != "ARRAY":
        return
    array, arguments = here[receiver], [here[node] for node in here.call.arguments]
    forms = {
        ("get", 1): "{}[{}]",
        ("charAt", 1): "{}[{}]",
        ("set", 2): "{}[{}] = {}",
        ("isEmpty", 0): "({}.length == 0)",
        ("stream", 0): "Arrays.stream({})",
        ("sort", 0): "Arrays.sort({})",
        ("contains", 1): "Arrays.asList({}).contains({})",
    }
    form = forms.get((here.name, len(arguments)))
    if not form or ("asList" in form and receiver.type.element.is_primitive):
        return
    java = form.format(array, *arguments)
    imports = ["java.util.Arrays"] if form.startswith("Arrays") else []
    edit = here.replace(here.call, java)
    yield here.fix(f"Write `{java}`, since `{array}` is an array", 1.2, edit, imports=imports)
