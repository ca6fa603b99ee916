"""Follows a renamed member into the links of Javadoc, which no compiler reads."""

import re

from compileloop_lsp.core.patch import apply_edits
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Renamed
from compileloop_lsp.languages.jvm.syntax.source import SourceText

_TAG = r"(?:\{@(?:link|linkplain|value)|@see)[\s*]+"


def follow_links(file: SourceText, renamed: Renamed, owner: SourceText) -> tuple[str, int]:
    """The new text, and the number of links. `owner` is the file of the member's top-level class."""
    if owner.counts[renamed.name]:  # a link may mean an overload that has kept the name
        return file.text, 0
    spellings = "|".join(map(re.escape, _spellings(file, renamed.owner, owner)))
    link = re.compile(rf"{_TAG}(?:{spellings})#({re.escape(renamed.name)})(?![\w$])")
    literals = [Span(token.start, token.end) for token in file.tokens if "#" in token.text]
    names = [Span(*found.span(1)) for found in link.finditer(file.text)]
    edits = [file.replace(name, renamed.new_name) for name in names if not any(map(name.touches, literals))]
    return apply_edits(file.text, edits), len(edits)


def _spellings(file: SourceText, name: str, owner: SourceText) -> list[str]:
    """How `file` may name that class."""
    package, _, simple = name.rpartition(".")
    namesakes = [imported for imported in file.imports if imported.endswith(f".{simple}")]
    is_near = file.package == package or f"{package}.*" in file.imports
    spellings = [name]
    if name in namesakes or (is_near and not namesakes):
        spellings.append(simple)
    if file.path == owner.path:
        spellings.append("")
    return spellings
