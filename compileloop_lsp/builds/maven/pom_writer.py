"""Adds elements to a pom's text, laid out like their neighbours."""

import re
from collections.abc import Sequence
from itertools import pairwise

from compileloop_lsp.builds.maven.pom_text import Element
from compileloop_lsp.core.text import Lines, newline_of

_SECTIONS = (  # in their usual order
    *("properties", "dependencyManagement", "dependencies"),
    *("repositories", "pluginRepositories", "build", "reporting", "profiles"),
)
_COMMENT_ON_THE_LINE = re.compile(r"([ \t]*<!--(?:(?!-->)[^\r\n])*-->)*[ \t]*(?=[\r\n])")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class PomWriter:
    def __init__(self, text: str, project: Element) -> None:
        self._text, self._project, self._lines, self._newline = text, project, Lines(text), newline_of(text)
        inner = (self._indent(child) for child in project.children if self._starts_line(child.start))
        self._step = next(inner, "  ").removeprefix(self._indent(project))

    def with_dependency(self, parts: Sequence[str], *, for_tests: bool) -> str:
        """A test library goes last, and any other after the last that is not one."""
        section = self._project.child("dependencies")
        if not section or not section.children:
            return self.with_below(["dependencies"], "dependency", parts)
        earlier = [each for each in section.children if for_tests or each["scope"] != "test"]
        model = earlier[-1] if earlier else section.children[0]
        # The neighbour's own white space, so that one line stays one line.
        inside = self._space_before(model.children[0].start) if model.children else ""
        closing = self._space_before(model.inner_end)
        element = f"<dependency>{''.join(inside + part for part in parts)}{closing}</dependency>"
        before, gap = self._space_before(model.start), self._gap(section.children)
        if earlier:
            return self._inserted(self._after(model.end), gap + before + element)
        return self._inserted(self._after(section.inner_start), before + element + gap)

    def with_below(self, sections: Sequence[str], name: str, content: str | Sequence[str]) -> str:
        """With a last element in these nested sections, which are made if need be. `content` is a value or lines."""
        lines = [f"<{name}>{content}</{name}>"] if isinstance(content, str) else self.wrapped(name, content)
        parent, missing = self._project, list(sections)
        while missing and (section := parent.child(missing[0])):
            parent, missing = section, missing[1:]
        for section_name in reversed(missing):
            lines = self.wrapped(section_name, lines)
        if parent is self._project:
            return self._in_new_section(missing[0], lines)
        return self.with_last(parent, lines)

    def with_last(self, parent: Element, lines: Sequence[str]) -> str:
        return (
            self.with_after(parent.children[-1], lines) if parent.children else self._in_empty(parent, lines)
        )

    def with_after(self, neighbour: Element, lines: Sequence[str]) -> str:
        space = self._space_before(neighbour.start)
        return self._inserted(self._after(neighbour.end), "".join(space + line for line in lines))

    def wrapped(self, name: str, lines: Sequence[str]) -> list[str]:
        return [f"<{name}>", *(self._step + line for line in lines), f"</{name}>"]

    def _in_empty(self, section: Element, lines: Sequence[str]) -> str:
        outer = self._newline + self._indent(section)
        body = "".join(outer + self._step + line for line in lines)
        inner = self._text[section.inner_start : section.inner_end].rstrip()  # perhaps a comment
        whole = f"<{section.name}>{inner}{body}{outer}</{section.name}>"
        return self._text[: section.start] + whole + self._text[section.end :]

    def _in_new_section(self, name: str, lines: Sequence[str]) -> str:
        sections, followers = self._project.children, _SECTIONS[_SECTIONS.index(name) + 1 :]
        later = next((n for n, each in enumerate(sections) if n and each.name in followers), len(sections))
        last = sections[later - 1]
        if name == "dependencies":
            last = self._project.child("dependencyManagement") or last
        outer = self._newline + self._indent(self._project) + self._step
        is_airy = any(self._gap(sections[n : n + 2]) for n in range(len(sections)))
        return self._inserted(
            self._after(last.end), self._newline * is_airy + "".join(outer + line for line in lines)
        )

    def _gap(self, elements: Sequence[Element]) -> str:
        """A blank line, if there is one between all of these."""
        between = [self._text[a.end : b.start] for a, b in pairwise(elements)]
        return self._newline if between and all(map(_BLANK_LINE.search, between)) else ""

    def _space_before(self, offset: int) -> str:
        line = self._lines.span(self._lines.line_of(offset))
        before = self._text[line.start : offset]
        return self._newline + before if self._starts_line(offset) else before[len(before.rstrip()) :]

    def _starts_line(self, offset: int) -> bool:
        return self._lines.code_span(self._lines.line_of(offset)).start == offset

    def _indent(self, element: Element) -> str:
        return self._lines.indent(self._lines.line_of(element.start))

    def _after(self, offset: int) -> int:
        """Past a comment that belongs to the line."""
        return rest.end() if (rest := _COMMENT_ON_THE_LINE.match(self._text, offset)) else offset

    def _inserted(self, offset: int, text: str) -> str:
        return self._text[:offset] + text + self._text[offset:]
