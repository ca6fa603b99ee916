"""A helper class that the user has deleted, while one file still calls it."""

from collections.abc import Iterator, Sequence
from textwrap import dedent

from compileloop_lsp.core.outline import Kind, Member
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.rules import Fix
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.context import UNRESOLVED, TypedContext, typed_rule
from compileloop_lsp.languages.jvm.syntax.lexer import ACCESS, spellings
from compileloop_lsp.languages.jvm.syntax.outline import outline_of
from compileloop_lsp.languages.jvm.syntax.source import SourceText, class_in


@typed_rule(*UNRESOLVED)
def deleted_helper(here: TypedContext) -> Iterator[Fix]:
    """What is short enough to stand in the call's place never gets here: `follow` has inlined it."""
    helper, home = _deleted_class(here), outline_of(here.text).of_kind(Kind.TYPE)
    if not helper or not home:
        return
    name = class_in(helper.path)
    if list(here.corpus.uses(name)) != [here.path]:
        return
    clauses = {text: span for text, span in here.imports.items() if name in text.split(".")}
    body = range(here.index_at(home[0].span.start), len(here.tokens))
    qualifiers = [at for at in body if (here.word(at), here.word(at + 1)) == (name, ".")]
    called = {here.word(at + 2) for at in qualifiers} | {text.rpartition(".")[2] for text in clauses}
    moved = _with_what_they_use(helper, called)
    if not moved or any(own.name == member.name for own in home[0].members for member in moved):
        return
    used = {word for member in moved for word in spellings(helper[member.span])}
    yield here.fix(
        f"Move {', '.join(dict.fromkeys(f'`{m.name}`' for m in moved))} here from the deleted `{name}`",
        2.0,
        *map(here.delete, clauses.values()),
        *(here.replace(Span(here.tokens[at].start, here.tokens[at + 2].start), "") for at in qualifiers),
        *(_as_private(here, home[0], helper, member) for member in moved),
        imports=(text for text in helper.imports if text.rpartition(".")[2] in {*used, "*"}),
    )


def _deleted_class(here: TypedContext) -> SourceText | None:
    """The one that the error's line names."""
    previous, words = here.previous, spellings(here[here.line_at(here.span.start)])
    if not previous:
        return None
    gone = (path for path in previous.files.keys() - here.snapshot.files.keys() if path.endswith(".java"))
    paths = [path for path in gone if class_in(path) in words]
    return SourceText(paths[0], previous.text(paths[0])) if len(paths) == 1 else None


def _with_what_they_use(helper: SourceText, names: set[str]) -> Sequence[Member]:
    """The static members of these names, in their order."""
    members = (member for owner in outline_of(helper.text).of_kind(Kind.TYPE) for member in owner.members)
    static = [m for m in members if "static" in spellings(helper[Span(m.span.start, m.header_end)])]
    chosen: list[Member] = []
    while more := [member for member in static if member.name in names and member not in chosen]:
        chosen += more
        names = {word for member in more for word in spellings(helper[member.span])}
    return [member for member in static if member in chosen]


def _as_private(here: TypedContext, home: Member, helper: SourceText, member: Member) -> Edit:
    head = helper.tokens_in(Span(member.span.start, member.header_end))
    first = next(token for token in head if token.text in (*ACCESS, "static"))
    rest = first.end + 1 if first.text in ACCESS else first.start
    start = helper.line_at(member.doc_start).start
    text = f"{helper.text[start : first.start]}private {helper.text[rest : member.span.end]}"
    lines = dedent("\n".join(text.splitlines())).replace(helper.indent_step, "\t").splitlines()
    return here.append_member(home.span.end - 1, lines)
