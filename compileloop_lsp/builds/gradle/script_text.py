"""The `dependencies` blocks of a Groovy or Kotlin script. A new line is written like its neighbours."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from compileloop_lsp.core.text import Lines, newline_of

_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>\"{3}.*?\"{3}|'{3}.*?'{3}|"(?:\\.|\$\{[^{}\n]*}|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')
      | //[^\r\n]* | /\*.*?\*/""",
    re.DOTALL | re.VERBOSE,
)
_BLOCK_OR_BRACKET = re.compile(r"(?<![\w.])dependencies\s*\{|[{}]")
_DECLARATION = re.compile(r"""(?P<quoted>")?(?P<configuration>\w+)"?(?P<opens>\s*\(|[ \t]+)""")
_NOT_A_CONFIGURATION = ("def", "val", "var", "if", "for", "when", "constraints", "modules", "components")
_GOES_ON = re.compile(r"\s*[.{?]|\s*else\b")


@dataclass(frozen=True)
class Declaration:
    start: int
    end: int
    text: str
    configuration: str
    is_quoted: bool  # Kotlin's form for a configuration that has no accessor
    has_brackets: bool

    @property
    def is_for_tests(self) -> bool:
        return "test" in self.configuration.lower()


@dataclass(frozen=True)
class _Block:
    start: int  # after the opening brace
    end: int  # at the closing one
    declarations: list[Declaration]


class Script:
    def __init__(self, text: str, *, is_kotlin: bool) -> None:
        self.text, self._is_kotlin, self._lines = text, is_kotlin, Lines(text)
        # Of the same length, with no bracket or line break left in a string or a comment.
        self._code = _STRING_OR_COMMENT.sub(lambda f: ('"' if f["string"] else " ") * len(f[0]), text)
        self._blocks = list(self._own_blocks())
        self.declarations = [each for block in self._blocks for each in block.declarations]

    def quoted(self, value: str) -> str:
        quotes = (found[0] for each in self.declarations if (found := re.search("[\"']", each.text)))
        used = list(quotes) or re.findall("[\"']", self.text)
        quote = '"' if self._is_kotlin or used.count('"') > used.count("'") else "'"
        return f"{quote}{value}{quote}"

    def with_declaration(self, configuration: str, notation: str, *, has_accessor: bool) -> str:
        """After the last of its configuration. Failing that, test libraries go last, and others before them."""
        same = [each for each in self.declarations if each.configuration == configuration]
        for_tests = "test" in configuration.lower()
        earlier = same or [each for each in self.declarations if for_tests or not each.is_for_tests]
        models = earlier or self.declarations
        if self._is_kotlin:
            is_quoted = models[-1].is_quoted if same or (models and has_accessor) else not has_accessor
            line = f'"{configuration}"({notation})' if is_quoted else f"{configuration}({notation})"
        elif 2 * sum(each.has_brackets for each in models) > len(models):
            line = f"{configuration}({notation})"
        else:
            line = f"{configuration} {notation}"
        if not self._blocks:
            return self._with_new_block(line)
        indent = self._indent(models[-1].start) if models else ""
        return self._with_line(line, earlier[-1] if earlier else None, indent or self._step)

    def _with_new_block(self, line: str) -> str:
        newline, body = newline_of(self.text), self.text.rstrip("\r\n")
        block = f"dependencies {{{newline}{self._step}{line}{newline}}}"
        if not body:
            return block + newline
        return body + 2 * newline + block + self.text[len(body) :]

    def _with_line(self, line: str, after: Declaration | None, indent: str) -> str:
        """Without `after`, at the start of the first block."""
        newline, block = newline_of(self.text), self._blocks[0]
        offset = after.end if after else block.start
        end_of_line = self._lines.span(self._lines.line_of(offset)).end
        if not self._code[offset:end_of_line].strip(" \t;"):
            return self._inserted(end_of_line, newline + indent + line)
        # The line goes on.
        if after:
            return self._inserted(offset, f"; {line}")
        if self._code[block.start : block.end].strip():
            return self._inserted(offset, f" {line};")
        return self._inserted(offset, f"{newline}{self._step}{line}{newline}", skip=" \t")

    @property
    def _step(self) -> str:
        found = re.search(r"\{[ \t\r]*\n(?:[ \t\r]*\n)*([ \t]+)\S", self._code)
        return found[1] if found else "    "

    def _indent(self, offset: int) -> str:
        return self._lines.indent(self._lines.line_of(offset))

    def _inserted(self, offset: int, text: str, skip: str = "") -> str:
        return self.text[:offset] + text + self.text[offset:].lstrip(skip)

    def _own_blocks(self) -> Iterator[_Block]:
        """Not those inside `buildscript`, `subprojects` or a condition."""
        depth, start = 0, None
        for found in _BLOCK_OR_BRACKET.finditer(self._code):
            depth += -1 if found[0] == "}" else 1
            if depth == 1 and found[0].startswith("dependencies"):
                start = found.end()
            elif depth == 0 and start:
                yield _Block(start, found.start(), list(self._declarations(start, found.start())))
                start = None

    def _declarations(self, start: int, end: int) -> Iterator[Declaration]:
        depth, code = 0, self._code
        for offset in range(start, end + 1):
            depth += (code[offset] in "([{") - (code[offset] in ")]}")
            if offset < end and (depth or code[offset] not in "\n;"):
                continue
            statement = code[start:offset]
            if offset < end and (
                statement.rstrip().endswith((",", "+", "=")) or _GOES_ON.match(code, offset)
            ):
                continue
            first, last = offset - len(statement.lstrip()), start + len(statement.rstrip())
            found = _DECLARATION.match(self.text, first, last)
            if found and (name := found["configuration"]) not in _NOT_A_CONFIGURATION:
                text = self.text[first:last]
                yield Declaration(first, last, text, name, bool(found["quoted"]), "(" in found["opens"])
            start = offset + 1
