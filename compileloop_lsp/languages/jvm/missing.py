"""The name of the class that a compile error misses, as far as the code or javac says it."""

import re

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.libraries import MissingClass
from compileloop_lsp.core.report import Category, Problem, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.sources import release_of
from compileloop_lsp.languages.jvm.syntax.source import SourceText

_UNRESOLVED = re.compile(r"compiler\.err\.(cant\.resolve|doesnt\.exist|cant\.access|import\.static\.not)")
_IN_WORDS = re.compile(r"cannot find symbol|does not exist")  # only the warm compiler gives codes
_NO_CLASS_FILE = re.compile(r"class file for ([\w.$]+) not found")
_CLASS = re.compile(r"(?:[a-z_][\w$]*\.)+(?:[A-Z]\w*|\*)")  # an inner class lies in its outer one's jar


def missing_class(problem: Problem, snapshot: Snapshot, layout: Layout) -> MissingClass | None:
    path, span = problem.path, problem.span
    if problem.category is not Category.COMPILE or problem.stage is Stage.SYNTAX or not problem.is_error:
        return None
    if not path or not span or path not in snapshot.files:
        return None
    if problem.code and not _UNRESOLVED.match(problem.code):
        return None
    source = SourceText(path, snapshot.text(path))
    clause = next((name for name, at in source.imports.items() if at.start <= span.start < at.end), None)
    if said := _NO_CLASS_FILE.search(problem.message):
        written, is_used = said[1], True
    elif clause:
        written, last = clause.removeprefix("static "), clause.rpartition(".")[2]
        is_used = last == "*" or source.counts[last] > 1
    elif problem.code or _IN_WORDS.search(problem.message):
        written, is_used = _in_code(source, span), True
    else:
        return None
    release = release_of(layout, path)
    if written[:1].isupper():
        return MissingClass(written.partition(".")[0], path, release, importing=source.add_import)
    found = _CLASS.match(written)
    if not found or written.startswith("java."):
        return None
    return MissingClass(found[0], path, release, is_used, may_be_known=not problem.code)


def _in_code(source: SourceText, span: Span) -> str:
    """The dotted name at `span`, with its first part as the file imports it."""
    first = last = source.index_at(span.start) + (source.text[span.start : span.start + 1] == ".")
    while source.word(first - 1) == "." and source.word(first - 2).isidentifier():
        first -= 2
    while source.word(last + 1) == "." and source.word(last + 2).isidentifier():
        last += 2
    imported = (name for name in source.imports if name.endswith(f".{source.word(first)}"))
    return next(imported, "".join(map(source.word, range(first, last + 1)))).removeprefix("static ")
