"""Puts the members of a reply into one file, each in the place of the one with its signature."""

from collections.abc import Iterator
from dataclasses import dataclass

from compileloop_lsp.core.outline import Kind, Member, words_of
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.text import Lines, Span, newline_of
from compileloop_lsp.models.replies.merge import (
    Style,
    indent_of,
    indented,
    likeness,
    merge,
    step_of,
)
from compileloop_lsp.models.sources import WORD, Sources

ALIKE = 0.6  # from this likeness on, new code is a version of old code


@dataclass(frozen=True)
class Written:
    """A member as the reply has it."""

    text: str  # of its whole block
    member: Member

    @property
    def code(self) -> str:
        return self.text[self.member.span.start : self.member.span.end]


class FileEditor:
    def __init__(self, sources: Sources, path: str) -> None:
        self.path = path
        self._language = sources.language
        self._text = sources.text(path)
        self._lines = Lines(self._text)
        self._problem = sources.task.target.message
        self._errors = sources.error_spans(path)
        self._style = Style(newline_of(self._text), step_of(self._text))

    def has_error(self, span: Span) -> bool:
        return any(span.touches(error) for error in self._errors)

    def likeness(self, old: Member, new: Written) -> float:
        return likeness(self._words(old.span), words_of(new.code, self._language))

    def wants(self, new: Written) -> bool:
        """Whether a member that replaces nothing is to be added."""
        return not new.member.is_entry_point or new.member.name in WORD.findall(self._problem)

    def is_version(self, old: Member, new: Written, is_expected: bool = False) -> bool:
        """Whether `new` is `old` under another signature, and not a member to add beside it."""
        if old.kind is not new.member.kind:
            return False
        if old.name == new.member.name:
            is_expected = is_expected or self.has_error(old.span)
        elif new.member.name in WORD.findall(self._text[old.header_end : old.span.end]):
            return False  # the member that it misses
        else:
            is_expected = is_expected or self.has_error(Span(old.span.start, old.header_end))
        return is_expected and self.likeness(old, new) >= ALIKE

    def replace(self, old: Member, new: Written) -> Iterator[Edit]:
        if old.kind is Kind.TYPE:
            yield from self._replace_type(old, new)
        elif not self._is_echo(old, new):
            yield from self.rewrite(old.span, _with_indent(new.text, new.member.span))

    def rewrite(self, span: Span, code: str) -> Iterator[Edit]:
        """`code` starts with its indentation."""
        indent, old = self._indent_at(span.start), self._text[span.start : span.end]
        merged = merge(indent + old, code, self._language, self._style).removeprefix(indent)
        if merged != old:
            yield Edit(self.path, span, merged)

    def add(self, owner: Member | None, new: Written, after: Member | None = None) -> Edit:
        """Into `owner`, or at the top level of the file."""
        siblings = owner.members if owner else ()
        if new.member.kind is Kind.VALUE and siblings:
            after = next((member for member in reversed(siblings) if member.kind is Kind.VALUE), after)
        if after:
            at = after.span.end
        else:
            at = self._language.new_member_offset(self._text, owner) if owner else len(self._text.rstrip())
        indent = self._indent_at(owner.span.start) + self._style.step if owner else ""
        indent = (self._indent_at(siblings[-1].span.start) if siblings else "") or indent
        rest = self._text[at : self._lines.span(self._lines.line_of(at)).end]
        at += 0 if words_of(rest, self._language) else len(rest)  # past a comment at the line's end
        code = _with_indent(new.text, Span(new.member.doc_start, new.member.span.end))
        gap = self._style.newline * (1 if new.member.kind is Kind.VALUE or (owner and not siblings) else 2)
        return Edit(self.path, Span(at, at), gap + indented(code, indent, self._language, self._style))

    def add_above(self, users: list[Member], new: Written) -> Edit:
        """At the top level, before the code that needs it, if we know which that is."""
        if not users:
            return self.add(None, new)
        code = _with_indent(new.text, Span(new.member.doc_start, new.member.span.end))
        at, gap = users[0].doc_start, self._style.newline * 3
        return Edit(self.path, Span(at, at), indented(code, "", self._language, self._style) + gap)

    def remove(self, old: Member) -> Edit:
        start = old.span.start if old.kind is Kind.IMPORT else old.doc_start
        first, last = self._lines.line_of(start), self._lines.line_of(old.span.end)
        if (self._lines.code_span(first).start, self._lines.code_span(last).end) != (start, old.span.end):
            return Edit(self.path, Span(start, old.span.end), "")
        return Edit(self.path, Span(self._lines.span(first).start, self._lines.offset(last + 1, 0)), "")

    def _replace_type(self, old: Member, new: Written) -> Iterator[Edit]:
        """A member that the reply leaves out stays: models are lazy far more often than they mean to delete."""
        if self._restates(old, new) and self._language.outline(new.code).is_balanced:
            yield from self.rewrite(old.span, _with_indent(new.text, new.member.span))
            return
        pairs, omitted = self._pair(old, new)
        ours = self._text[old.span.start : old.header_end].rstrip()
        header = Span(old.span.start, old.span.start + len(ours))
        theirs = _with_indent(new.text, Span(new.member.span.start, new.member.header_end)).rstrip()
        if not self._abridges(theirs, header):
            yield from self.rewrite(header, theirs)
        previous = None
        for was, now in pairs:
            yield from self.replace(was, now) if was else [self.add(old, now, previous)]
            previous = was or previous
        kept = {was.signature for was, _ in pairs if was}
        yield from (self.remove(duplicate) for duplicate in omitted if duplicate.signature in kept)

    def _pair(self, old: Member, new: Written) -> tuple[list[tuple[Member | None, Written]], list[Member]]:
        """Each member of the new type with the old one that it replaces, and the old ones that are left."""
        news = [Written(new.text, member) for member in new.member.members]
        left, found = list(old.members), dict[Written, Member]()
        for now in news:
            if same := [was for was in left if was.signature == now.member.signature]:
                found[now] = max(same, key=lambda was: self.likeness(was, now)) if same[1:] else same[0]
                left.remove(found[now])
        is_full = len(news) >= len(old.members) and len(found) * 2 >= len(news)
        for now in news:
            if now not in found and (alike := [was for was in left if self.is_version(was, now, is_full)]):
                found[now] = max(alike, key=lambda was: self.likeness(was, now))
                left.remove(found[now])
        return [(found.get(now), now) for now in news if now in found or self.wants(now)], left

    def _restates(self, old: Member, new: Written) -> bool:
        """Whether `new` has all of `old`, in the same order."""
        if old.kind is not Kind.TYPE:
            return not self._is_echo(old, new)
        pairs, omitted = self._pair(old, new)
        starts = [was.span.start for was, _ in pairs if was]
        if len(pairs) < len(new.member.members):
            return False
        return (
            not omitted
            and starts == sorted(starts)
            and all(self._restates(was, now) for was, now in pairs if was)
        )

    def _is_echo(self, old: Member, new: Written) -> bool:
        """A signature that was copied from the prompt, without the body."""
        if not old.has_body or new.member.has_body:
            return False
        return self._abridges(new.code.rstrip(";"), Span(old.span.start, old.header_end))

    def _abridges(self, code: str, span: Span) -> bool:
        """Whether `code` is the text at `span` with nothing added."""
        ours = iter(self._words(span))
        return all(word in ours for word in words_of(code, self._language))

    def _words(self, span: Span) -> list[str]:
        return words_of(self._text[span.start : span.end], self._language)

    def _indent_at(self, offset: int) -> str:
        return indent_of(self._text[self._lines.span(self._lines.line_of(offset)).start : offset])


def _with_indent(text: str, span: Span) -> str:
    code = text[span.start : span.end]
    indent = indent_of(text[text.rfind("\n", 0, span.start) + 1 : span.start])
    last = code.rpartition("\n")[2]
    # A reply may start at its first word, with the other lines indented as in the file.
    return (indent_of(last) if "\n" in code and last.strip() == "}" else indent) + code
