"""Follows classes and packages to their new names. Imports and qualifiers say enough, so this needs no types."""

from collections.abc import Iterable, Iterator, Sequence

from compileloop_lsp.core.outline import Kind, walk
from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.follow.changes import Moved
from compileloop_lsp.languages.jvm.semantics.types import home_of, simple_name
from compileloop_lsp.languages.jvm.syntax.lexer import JavaToken
from compileloop_lsp.languages.jvm.syntax.outline import outline_of
from compileloop_lsp.languages.jvm.syntax.source import SourceText


def move_of(name: str, moves: Iterable[Moved]) -> Moved | None:
    matching = (move for move in moves if f"{name}.".startswith(f"{move.old}."))
    return max(matching, key=lambda move: len(move.old), default=None)


def new_name(name: str, moves: Iterable[Moved]) -> str:
    move = move_of(name, moves)
    return move.new + name.removeprefix(move.old) if move else name


def follow_moves(file: SourceText, moves: Sequence[Moved]) -> tuple[str, list[Moved]]:
    """The new text, and the move behind each edit."""
    applied = [move for move in moves if move.old.endswith(".*") and move.old in file.imports]
    edits, imports = list(_wildcard_edits(file, applied)), set[str]()
    known = _known_names(file, moves)
    for chain in _dotted_names(file):
        first, *rest = (token.text for token in chain)
        clause = _import_around(file, chain[0])
        start = first if clause else known.get(first, first)
        move = move_of(".".join([start, *rest]), moves)
        if not move or _word_before(file, chain[0]) in ("package", "class", "interface", "enum"):
            continue
        if start == first and (clause or "." in move.old):
            edits.append(_written_in_full(file, chain, move))
        else:
            extra = max(move.old.count(".") - start.count("."), 0)  # as in `Outer.Inner`
            text, imported = _short_name(
                new_name(".".join([start, *rest[:extra]]), moves), is_nested=extra > 0
            )
            edits.append(file.replace(Span(chain[0].start, chain[extra].end), text))
            imports.add(imported)
        applied.append(move)
    text = with_imports(SourceText(file.path, apply_edits(file.text, edits)), imports)
    return text, applied if text != file.text else []


def _wildcard_edits(file: SourceText, wildcards: Iterable[Moved]) -> Iterator[Edit]:
    taken = set(file.imports)
    for move in wildcards:
        clause = file.imports[move.old]
        yield file.delete(clause) if move.new in taken else file.replace(clause, f"import {move.new};")
        taken.add(move.new)


def _written_in_full(file: SourceText, chain: Sequence[JavaToken], move: Moved) -> Edit:
    last = move.old.count(".")
    span, clause = Span(chain[0].start, chain[last].end), _import_around(file, chain[0])
    is_all_of_it = _word_before(file, chain[0]) == "import" and file.word(file.index_at(span.end)) == ";"
    if clause and is_all_of_it and home_of(move.new) == file.package:
        return file.delete(clause)  # the class has come to this file's package
    return file.replace(span, move.new)


def _short_name(name: str, *, is_nested: bool) -> tuple[str, str]:
    """How to write this class, and what to import for that."""
    home = home_of(name)
    if is_nested and simple_name(home)[:1].isupper():
        return f"{simple_name(home)}.{simple_name(name)}", home
    return simple_name(name), name


def _import_around(file: SourceText, token: JavaToken) -> Span | None:
    return next((span for span in file.imports.values() if span.start < token.start < span.end), None)


def _word_before(file: SourceText, token: JavaToken) -> str:
    return file.word(file.index_at(token.start) - 1)


def with_imports(file: SourceText, names: Iterable[str]) -> str:
    text = file.text
    for name in sorted(names):
        file = SourceText(file.path, text)
        if not file.sees(name) and name not in _declared(file):
            text = apply_edits(text, [file.add_import(name)])
    return text


def _known_names(file: SourceText, moves: Sequence[Moved]) -> dict[str, str]:
    """What simple names stood for, as far as it matters here. The later hides the earlier."""
    declared = _declared(file)
    holders = {
        ".".join(move.old.split(".")[:end]) for move in moves for end in range(1, move.old.count(".") + 2)
    }
    classes = sorted(name for name in holders if simple_name(name)[:1].isupper())
    near = [name for name in classes if file.sees(name) or home_of(name) in declared]
    imported = [name.removeprefix("static ") for name in file.imports if simple_name(name)[:1].isupper()]
    return {simple_name(name): name for name in (*near, *imported, *declared)}


def _declared(file: SourceText) -> list[str]:
    outline = outline_of(file.text)
    return [
        ".".join([*filter(None, [file.package]), *(m.name for m in outline.around(member.header_end))])
        for member in walk(outline.members)
        if member.kind is Kind.TYPE
    ]


def _dotted_names(file: SourceText) -> Iterator[list[JavaToken]]:
    for index, token in enumerate(file.tokens):
        if token.kind == "name" and file.word(index - 1) not in (".", "::"):
            end = index + 1
            while file.word(end) == "." and file.word(end + 1).isidentifier():
                end += 2
            yield list(file.tokens[index:end:2])
