"""Repairs of names that do not exist: a missing import, or a misspelt name, attribute or argument."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.patch import Edit, apply_edits
from compileloop_lsp.core.report import Location, Problem
from compileloop_lsp.core.rules import Fix, RuleSet, choosing
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.spelling import is_same_name, is_typo_of, likeness_cost
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.python.imports import with_import
from compileloop_lsp.languages.python.lexer import tokens_of
from compileloop_lsp.languages.python.rules.library import Library
from compileloop_lsp.languages.python.rules.rewrite import Rewrite
from compileloop_lsp.languages.python.rules.scopes import (
    BUILT_IN,
    Function,
    members_of,
    span_of,
    unbound,
    uses,
)
from compileloop_lsp.languages.python.syntax import parse

_FOREIGN = {"true": "True", "false": "False", "null": "None", "nil": "None", "none": "None", "this": "self"}
_UNBOUND = ("NameError", "UnboundLocalError")
_NOT_THERE = ("has no attribute '", "cannot import name '", "No module named '")
_MOST_NAMES = 12
_MOST_LIKE = 3


# A rule names the words of the messages that it is for. It gets the file and the place where the error arose.
name_rule = RuleSet[str, Callable[["_File", Problem, Location], Iterator[Fix]]](str.__contains__)


def name_fixes(problem: Problem, snapshot: Snapshot, layout: Layout) -> list[Rewrite]:
    """Cheapest first."""
    place = _origin(problem)
    if not place or place.path not in snapshot.files or not parse(snapshot.text(place.path)):
        return []
    file = _File(place.path, snapshot.text(place.path), Library(snapshot, layout))
    fixes = (fix for rule in name_rule.triggered_by(problem.headline) for fix in rule(file, problem, place))
    rewrites = [
        Rewrite.of(fix, snapshot.text(fix.edits[0].path)) for fix in sorted(fixes, key=_cost) if fix.edits
    ]
    return [_with_the_rest(each, file) for each in rewrites[:5]] if problem.code in _UNBOUND else rewrites


def missing_imports(path: str, text: str, before: str, library: Library) -> str:
    """`text` with an import for each name that it leaves unbound and `before` did not, where one fits."""
    known = {use.node.id for use in unbound(tree)} if (tree := parse(before)) else set()
    for name in _File(path, text, library).unbound_names():
        imports = [] if name in known else list(_File(path, text, library).imports(name))
        text = apply_edits(text, min(imports, key=_cost).edits) if imports else text
    return text


class _File:
    def __init__(self, path: str, text: str, library: Library) -> None:
        self.path, self.text, self.library = path, text, library
        self.lines, self.tree = Lines(text), parse(text) or ast.Module([], [])

    def mentioning(self, word: str) -> list["_File"]:
        paths = (path for path, _ in self.library.mentioning(word))
        return [_File(path, self.library.snapshot.text(path), self.library) for path in paths]

    def unbound_names(self) -> list[str]:
        has_star = any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(self.tree))
        return (
            [] if has_star else list(dict.fromkeys(use.node.id for use in unbound(self.tree)))[:_MOST_NAMES]
        )

    def unbound_fixes(self, name: str) -> Iterator[Fix]:
        wrong = [use for use in unbound(self.tree) if use.node.id == name]
        if not wrong:  # it is bound, but only later, or in a misspelt assignment
            yield from self._bound_too_late(name)
            return
        yield from self.imports(name)
        spans = [span_of(use.node, self.lines) for use in wrong]
        visible = frozenset.intersection(*(use.visible for use in wrong))
        if name in _FOREIGN:
            yield self.renamed(spans, name, _FOREIGN[name], 0.5)
        if (owner := wrong[0].owner) and "self" in visible and name in members_of(owner):
            yield self.renamed(spans, name, f"self.{name}", 0.5)
        yield from self._other_names(spans, name, visible)
        for cost, meant in _alike(name, visible):
            used = [use for use in uses(self.tree) if use.node.id == meant]
            # It is rather the one place that binds it that is wrong.
            if not used and len(wrong) > 1 and is_same_name(name, meant):
                yield self.renamed(self.words(meant), meant, name, cost - 0.05)

    @choosing
    def _other_names(self, spans: list[Span], name: str, visible: Iterable[str]) -> Iterator[Fix]:
        for cost, meant in _alike(name, visible):
            yield self.corrected(spans, name, meant, cost)
        for cost, meant in _alike(name, BUILT_IN):
            yield self.corrected(spans, name, meant, cost + 0.1)

    def imports(self, name: str) -> Iterator[Fix]:
        nodes = (node for node in ast.walk(self.tree) if isinstance(node, ast.Attribute))
        members = {node.attr for node in nodes if isinstance(node.value, ast.Name) and node.value.id == name}
        for statement, cost in self.library.imports_of(name, members, self.path).items():
            if (text := with_import(self.text, statement)) != self.text:
                yield Fix(f"Add `{statement}`", cost, (Edit(self.path, Span(0, len(self.text)), text),))

    def words(self, name: str, within: Span | None = None) -> list[Span]:
        spans = (Span(token.start, token.end) for token in tokens_of(self.text) if token.text == name)
        return [
            span for span in spans if not within or (within.start <= span.start and span.end <= within.end)
        ]

    def renamed(self, spans: Iterable[Span], old: str, new: str, cost: float) -> Fix:
        edits = (Edit(self.path, span, new) for span in set(spans) if self.text[span.start : span.end] == old)
        return Fix(f"Change `{old}` to `{new}` in {self.path.rpartition('/')[2]}", cost, tuple(edits))

    def corrected(self, spans: Iterable[Span], old: str, new: str, cost: float) -> Fix:
        """`new` was found for being like `old`."""
        return replace(self.renamed(spans, old, new, cost), needs_a_test=not is_same_name(old, new))

    def _bound_too_late(self, name: str) -> Iterator[Fix]:
        every = list(uses(self.tree))
        if first := next((use for use in every if use.node.id == name), None):
            for cost, meant in _alike(name, first.visible):
                yield self.corrected([span_of(first.node, self.lines)], name, meant, cost)
        targets = (node.target for node in ast.walk(self.tree) if isinstance(node, ast.AugAssign))
        for target in targets:
            if isinstance(target, ast.Name) and target.id == name:
                for cost, meant in _alike(name, {other for use in every for other in use.visible}):
                    yield self.corrected([span_of(target, self.lines)], name, meant, cost)


def _with_the_rest(rewrite: Rewrite, file: _File) -> Rewrite:
    """A test stops at the first unbound name, and passes only once those on its way are all fixed."""
    for name in _File(file.path, rewrite.texts[file.path], file.library).unbound_names():
        text = rewrite.texts[file.path]
        best = min(_File(file.path, text, file.library).imports(name), key=_cost, default=None)
        if best and best.cost < 1.5:
            rewrite = replace(rewrite.then(Rewrite.of(best, text)), cost=rewrite.cost)
    return rewrite


@name_rule("' is not defined", "local variable '")
def unbound_name(file: _File, problem: Problem, place: Location) -> Iterator[Fix]:
    if problem.code in _UNBOUND:
        yield from file.unbound_fixes(_quoted(problem, "name '", "local variable '"))


@name_rule(*_NOT_THERE)
@choosing
def wrong_member(file: _File, problem: Problem, place: Location) -> Iterator[Fix]:
    name = _quoted(problem, *_NOT_THERE)
    here = file.words(name, place.span)[-1:] or [place.span]
    is_import = problem.code != "AttributeError"
    everywhere = [span for span in file.words(name) if is_import or file.text[span.start - 1] == "."]
    for cost, meant in _alike(name, [other for other in problem.alternatives if other[:2] != "__"]):
        # An imported name is used below, in one spelling or the other.
        yield file.corrected(everywhere if is_import else here, name, meant, cost)
        if not is_import and len(everywhere) > 1:
            yield file.corrected(everywhere, name, meant, cost + 0.05)
    if name in ("length", "size", "len") and "__len__" in problem.alternatives:
        yield from _length(file, here[0])
    if problem.code == "ImportError":
        yield from _moved(name, place, file)


def _length(file: _File, at: Span) -> Iterator[Fix]:
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Attribute) and (span := span_of(node, file.lines)).end == at.end:
            inner = span_of(node.value, file.lines)
            end = span.end + (2 if file.text.startswith("()", span.end) else 0)
            new = f"len({file.text[inner.start : inner.end]})"
            yield file.renamed([Span(span.start, end)], file.text[span.start : end], new, 1)


def _moved(name: str, place: Location, file: _File) -> Iterator[Fix]:
    """The name exists, but in another module."""
    for node in ast.walk(file.tree):
        if isinstance(node, ast.ImportFrom) and (span := span_of(node, file.lines)).touches(place.span):
            others = [alias for alias in node.names if alias.name != name]
            kept = [ast.unparse(ast.ImportFrom(node.module, others, node.level))] if others else []
            line = file.lines.line_of(span.start)
            gap = file.text[file.lines.span(line).end : file.lines.offset(line + 1, 0)] or "\n"
            gap += file.text[file.lines.span(line).start : span.start]
            for statement, cost in file.library.imports_of(name, set(), file.path).items():
                if not statement.startswith(f"from {'.' * node.level}{node.module} "):
                    edit = Edit(file.path, span, gap.join([*kept, statement]))
                    yield Fix(f"Import `{name}` with `{statement}`", cost + 0.3, (edit,))


@name_rule(*_NOT_THERE)
def misspelt_definition(file: _File, problem: Problem, place: Location) -> Iterator[Fix]:
    """The use is right if the other spelling stands in only one place: where it is defined."""
    name, library = _quoted(problem, *_NOT_THERE), file.library
    slips = [other for other in problem.alternatives if is_typo_of(name, other)]
    for cost, other in _alike(name, slips):
        files = file.mentioning(other)
        if (
            len(files) == 1
            and library.layout.is_main(files[0].path)
            and len(spans := files[0].words(other)) == 1
        ):
            is_usual = sum(len(user.words(name)) for user in file.mentioning(name)) > 2
            yield files[0].renamed(spans, other, name, cost + (-0.1 if is_usual else 0.1))


@name_rule("() got an unexpected keyword argument '")
@choosing
def wrong_argument(file: _File, problem: Problem, place: Location) -> Iterator[Fix]:
    function = problem.headline.partition("() got")[0].rpartition(" ")[2]
    name = _quoted(problem, "argument '")
    called = function.removesuffix(".__init__").rpartition(".")[2]
    nodes = (node for _, tree in file.library.mentioning(called) for node in ast.walk(tree))
    homes = [node for node in nodes if isinstance(node, Function | ast.ClassDef) and node.name == called]
    names = {node.arg for home in homes for node in ast.walk(home) if isinstance(node, ast.arg)}
    names.update(*(members_of(home) for home in homes if isinstance(home, ast.ClassDef)))
    spans = [span for span in file.words(name, place.span) if file.text[span.end :].lstrip()[:1] == "="]
    return (file.corrected(spans, name, meant, cost) for cost, meant in _alike(name, names))


def _quoted(problem: Problem, *leads: str) -> str:
    """The last part of the name that follows one of these words in the message."""
    found = re.search(rf"(?:{'|'.join(leads)})(?:[\w.]*\.)?(\w+)'", problem.headline)
    return found[1] if found else ""


def _origin(problem: Problem) -> Location | None:
    """Where the exception was raised: the innermost frame, which ends in the name that it speaks of."""
    own = [Location(problem.path, problem.span)] if problem.path and problem.span else []
    frames = [place for place in problem.related if not place.suspect]
    return next(iter([*frames, *own] if problem.test else own), None)


def _alike(name: str, others: Iterable[str]) -> list[tuple[float, str]]:
    costs = ((likeness_cost(name, other), other) for other in set(others))
    return sorted((cost, other) for cost, other in costs if cost is not None)[:_MOST_LIKE]


def _cost(fix: Fix) -> float:
    return fix.cost
