"""What javac reads and reports, whichever build tool ran it."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.encoding import decode
from compileloop_lsp.core.report import Category, Phase, Problem, Severity
from compileloop_lsp.core.wording import mention
from compileloop_lsp.system.windows import long_path

UNMAPPABLE = re.compile(r"\(0x[0-9A-F]{2,8}\)")  # in any language
WRONG_RELEASE = re.compile(r"(?:release version|invalid (?:source|target) release:) ([\w.]*\w)")
_ERROR_PRONE = re.compile(r"\[([A-Z]\w+)] .*\n\s+(?:\(see http|Did you mean)", re.DOTALL)
_BOM_REMEDY = "\nThe file starts with a byte order mark, which javac rejects. Save it as UTF-8 without BOM"


@dataclass
class CompilerMessage:
    file: str
    line: int | None
    column: int | None
    text: str
    is_error: bool = True


def compile_problem(
    message: CompilerMessage, module: str, places: Places, caret: Callable[[int, str], int]
) -> Problem:
    """`caret` turns the message's column into an offset in the text of its line."""
    severity = Severity.ERROR if message.is_error else Severity.WARNING
    problem = Problem(Category.COMPILE, message.text, severity=severity, module=module)
    path, line = places.file(message.file), message.line or 1
    if not path:  # a generated source
        return replace(problem, message=f"{places.path(message.file)}:{line}: {message.text}")
    declared, actual = places.snapshot.declared_encoding, places.snapshot.encoding(path).codec
    if actual.startswith("utf-16") and not declared.startswith("utf-16"):  # javac objects to every other byte
        text = (
            f"The file is saved as UTF-16, but the project's sources are {declared.upper()}. Save it as that."
        )
        return replace(problem, category=Category.BUILD, message=text, path=path, span=places.line(path, 1))
    if line == 1 and "ufeff" in message.text and places.snapshot.files[path].read().startswith(BOM_UTF8):
        problem = replace(problem, message=f"{message.text}{_BOM_REMEDY}{mention('repair', ', or run {}')}.")
    if rule := _ERROR_PRONE.match(message.text):  # javac alone accepts the code
        problem = replace(
            problem, category=Category.STYLE, code=f"errorprone:{rule[1]}", follows=Phase.TEST_COMPILE
        )
    if message.column is None or message.column < 0:
        return replace(problem, path=path, span=places.line(path, line))
    return replace(problem, path=path, span=places.token(path, line, partial(caret, message.column)))


def generated_sources(roots: list[str], places: Places) -> dict[str, str]:
    """Kept in memory, because the next build starts by deleting them."""
    return {
        file.relative_to(folder).as_posix(): decode(file.read_bytes(), places.snapshot.declared_encoding)[0]
        for folder in (Path(long_path(places.copy_root / root)) for root in roots)
        for file in sorted(folder.rglob("*.java"))
        if file.is_file()
    }
