"""A pom's elements with their places in its text, which no XML library keeps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from compileloop_lsp.core.errors import PatchError

_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!DOCTYPE(?:[^>\[]|\[.*?])*>
      | <(?P<closes>/)?(?P<name>[\w.:-]+)(?:[^>"']|"[^"]*"|'[^']*')*?(?P<empty>/)?>""",
    re.DOTALL | re.VERBOSE,
)


@dataclass
class Element:
    name: str
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    value: str = ""  # of one without children
    children: list["Element"] = field(default_factory=list)

    def child(self, name: str) -> "Element | None":
        return next((child for child in self.children if child.name == name), None)

    def below(self, name: str) -> list["Element"]:
        """The children of a child."""
        return found.children if (found := self.child(name)) else []

    def descendants(self, *names: str) -> Iterator["Element"]:
        """Those with one of these names, at any depth."""
        for child in self.children:
            if child.name in names:
                yield child
            yield from child.descendants(*names)

    def __getitem__(self, name: str) -> str:
        return found.value if (found := self.child(name)) else ""


def project_in(text: str) -> Element:
    """Raises PatchError."""
    open_elements = [Element("", 0, 0)]
    for tag in (tag for tag in _MARKUP.finditer(text) if tag["name"]):
        if not tag["closes"]:
            open_elements[-1].children.append(Element(tag["name"], tag.start(), tag.end()))
            open_elements.append(open_elements[-1].children[-1])
        if tag["closes"] or tag["empty"]:
            element = open_elements.pop()
            if element.name != tag["name"]:
                raise PatchError("the pom is not well-formed")
            element.inner_end, element.end = tag.start() if tag["closes"] else tag.end(), tag.end()
            if not element.children:
                element.value = _MARKUP.sub("", text[element.inner_start : element.inner_end]).strip()
    if len(open_elements) > 1 or not (project := open_elements[0].child("project")):
        raise PatchError("the pom is not well-formed")
    return project
