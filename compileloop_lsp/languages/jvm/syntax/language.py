"""Java, as the code that shows it to a model and places the reply needs to know it."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from compileloop_lsp.core.checks import Source
from compileloop_lsp.core.outline import Kind, Member, Outline, Token, walk
from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.syntax.lexer import JavaToken, scan, spellings
from compileloop_lsp.languages.jvm.syntax.outline import outline_of
from compileloop_lsp.languages.jvm.syntax.source import SourceText, imported_name
from compileloop_lsp.reader.java import JavaReader

_STUB = re.compile(r"\{ throw new (?:java \. lang \. )?UnsupportedOperationException \(")


class Java:
    name = "Java"
    has_top_level_code = False

    def tokens(self, text: str) -> list[Token]:
        return [_token(token) for token in scan(text, forgiving=True)]

    def outline(self, text: str) -> Outline:
        return outline_of(text)

    def tests(self, text: str) -> Source:
        return JavaReader.read(text, outline_of)

    def signatures(self, text: str, *, private: bool) -> str:
        return "\n".join(_signatures(text, outline_of(text).declarations, private, ""))

    def with_import(self, text: str, statement: str) -> str:
        source, name = SourceText("", text), imported_name(statement)
        return text if source.sees(name) else apply_edits(text, [source.add_import(name)])

    def new_member_offset(self, text: str, owner: Member) -> int:
        if owner.members:
            return owner.members[-1].span.end
        return min(owner.header_end + 1, owner.span.end)

    def new_file(self, code: str, name: str, beside: str) -> tuple[str, str]:
        own, other = (outline_of(text).of_kind(Kind.NAMESPACE) for text in (code, beside))
        package = next((member.name for member in (*own, *other)), "")
        head = f"package {package};\n\n" if package and not own else ""
        return "/".join([*filter(None, package.split(".")), f"{name}.java"]), f"{head}{code.strip()}\n"

    def stubs(self, text: str) -> list[Member]:
        def is_stub(member: Member) -> bool:
            words = spellings(text[member.header_end : member.span.end])
            return words.count(";") == 1 and bool(_STUB.match(" ".join(words)))

        members = walk(outline_of(text).members) if "UnsupportedOperationException" in text else ()
        return [member for member in members if member.kind is Kind.FUNCTION and is_stub(member)]

    def without_examples(self, code: str, module: str, entry_point: str) -> str:
        """A `main` method does nothing until it is called."""
        return f"{code.strip()}\n"


def _token(token: JavaToken) -> Token:
    text = token.text
    if text.startswith('"""'):  # its indentation and its kind of line ending mean nothing
        text = textwrap.dedent(re.sub(r"\r\n?", "\n", text[3:]))
    return Token(text, token.start, token.end, token.kind == "comment", (text == "{") - (text == "}"))


def _without_comments(code: str) -> str:
    comments = (token for token in scan(code, forgiving=True) if token.kind == "comment")
    return apply_edits(code, (Edit("", Span(token.start, token.end), " ") for token in comments))


def _signatures(text: str, members: Iterable[Member], private: bool, indent: str) -> Iterator[str]:
    for member in members:
        if member.is_private and not private:
            continue
        header = _without_comments(text[member.span.start : member.header_end])
        header = " ".join(header.split()).removeprefix("@Override ")
        if member.kind is Kind.TYPE:
            yield f"{indent}{header} {{"
            yield from _signatures(text, member.members, private, indent + "    ")
            yield f"{indent}}}"
        elif member.kind is Kind.VALUE:
            yield indent + (header if len(header) <= 120 else header.partition(" = ")[0]).rstrip(";") + ";"
        elif member.parameters != ("{",):
            yield indent + header.rstrip(";") + ";"
