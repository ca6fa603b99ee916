"""What a rule is given: an error and its surroundings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.patch import Edit
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.rules import Fix, RuleSet
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.jvm.rules.corpus import Corpus
from compileloop_lsp.languages.jvm.semantics.facts import Detail, Facts
from compileloop_lsp.languages.jvm.semantics.kinds import CLASSES
from compileloop_lsp.languages.jvm.semantics.scope import TypedSource
from compileloop_lsp.languages.jvm.semantics.tree import Node
from compileloop_lsp.languages.jvm.semantics.types import UNKNOWN, Symbol, Type, home_of
from compileloop_lsp.languages.jvm.syntax.lexer import spellings
from compileloop_lsp.languages.jvm.syntax.source import SourceText

UNRESOLVED = ("cant.resolve", "doesnt.exist", "invalid.mref", "import.static.not.found")
BAD_OPERANDS = ("operator.cant.be.applied", "incomparable.types")
MISMATCH = ("prob.found.req",)
INAPPLICABLE = ("cant.apply.symbol", "cant.apply.diamond")
_LONGEST_STATEMENT = 80  # tokens


def short_code(problem: Problem) -> str:
    return (problem.code or "").removeprefix("compiler.err.")


class SyntaxContext(SourceText):
    """An error in a text that may not parse."""

    def __init__(self, snapshot: Snapshot, problem: Problem, corpus: Corpus) -> None:
        assert problem.path and problem.span
        SourceText.__init__(self, problem.path, snapshot.text(problem.path))
        self.snapshot, self.problem, self.span, self.corpus = snapshot, problem, problem.span, corpus
        self.code = short_code(problem)

    @cached_property
    def suspects(self) -> range:
        """Tokens that may be to blame. A parser notices late, so they reach back over the statement."""
        here = self.index_at(self.span.start)
        first = max(here - 3, 0)
        while first > max(here - _LONGEST_STATEMENT, 0) and not (
            self.word(first - 1) in (";", "{", "}") and self.starts_line(first)
        ):
            first -= 1
        last = min(self.index_at(self.span.end), here + 20) + 3
        return range(max(first - 1, 0), min(last, len(self.tokens)))

    def file(self, path: str) -> SourceText:
        return self if path == self.path else SourceText(path, self.snapshot.text(path))

    def fix(
        self,
        summary: str,
        cost: float,
        *edits: Edit,
        imports: Iterable[str | Type] = (),
        spreads: bool = False,
        carries: str = "",
        note: str = "",
        guess: str = "",
        needs_a_test: bool = False,
    ) -> Fix:
        """A fix that also imports what the file cannot see yet of these classes, and of those in these types."""
        added = map(self.add_import, sorted(set(self.unseen(imports))))
        return Fix(
            summary, cost, (*edits, *added), spreads, carries, note, doubted(guess), needs_a_test=needs_a_test
        )

    def unseen(self, classes: Iterable[str | Type]) -> Iterator[str]:
        for each in classes:
            if isinstance(each, str):
                yield from () if self.sees(each) else [each]
                continue
            if each.kind == "DECLARED" and each.package and not self.sees(each.name):
                yield from self.unseen([each.outermost])
            yield from self.unseen(each.arguments)


class TypedContext(SyntaxContext, TypedSource):
    """An error in a file that parses, with all that the compiler knows around it."""

    def __init__(
        self,
        error: SyntaxContext,
        facts: Facts,
        errors: Sequence[Problem],
        previous: Snapshot | None,
        callers: Sequence[TypedSource],
    ) -> None:
        SyntaxContext.__init__(self, error.snapshot, error.problem, error.corpus)
        TypedSource.__init__(self, self.text, facts.trees[self.path])
        self.facts, self.previous = facts, previous
        self.errors = errors  # of the whole project, this one included
        self.callers = callers  # the files that may compare with null an Optional that is called for here
        self.node = node = self.tree.at(Span(self.span.start, max(self.span.end, self.span.start + 1)))
        self.method, self.name = node.method, node.name
        self.classes = [around for around in node.ancestors() if around.kind in CLASSES]  # innermost first
        # If the error is on the name of a called method, the call.
        self.call = node.parent if node.role == "MethodSelect" else None
        # If it is on a member, what stands before the dot or the `::`.
        self.receiver = node.child("Expression" if node.kind == "MEMBER_SELECT" else "QualifierExpression")

    @cached_property
    def detail(self) -> Detail:
        own = (d for d in self.facts.details if (d.code, d.span) == (self.problem.code, self.span))
        return next(own, Detail(self.problem.code or "", self.span, (), (), ()))

    @cached_property
    def visible(self) -> list[Symbol]:
        """All that a simple name can stand for at the error, the nearest first."""
        found = list(self.in_scope(self.node, self.span.start))
        for name, clause in self.imports.items():
            if name.startswith("static ") and (member := self.tree.at(clause).child("QualifiedIdentifier")):
                offered = self.members(member.children[0].type if member.children else UNKNOWN)
                found += [
                    symbol for symbol in offered if symbol.is_static and member.name in ("*", symbol.name)
                ]
        return found

    @property
    def symbol(self) -> Symbol | None:
        """The first that the error's message names."""
        return next(iter(self.detail.symbols), None)

    def was_right_before(self, node: Node, name: str) -> bool:
        """Whether this code is as it was, and what changed is a build file or a source that had `name`."""
        previous = self.previous or self.snapshot
        if not _holds(previous.text_or_empty(self.path), self[node]):
            return False
        changed = (path for path in self.snapshot.paths_differing_from(previous) if path in previous.files)
        return any(not path.endswith(".java") or name in spellings(previous.text(path)) for path in changed)

    @cached_property
    def broke_from_afar(self) -> bool:
        """Whether the user left the error's line alone, and changed a build file or a source that it relies on."""
        previous, users, line = self.previous, self.corpus.snapshot, self.line_at(self.span.start)
        if not previous or self.path not in previous.files:
            return False
        old = previous.text(self.path)
        if old != users.text(self.path) and not _holds(old, self[line]):
            return False
        names = {token.text for token in self.tokens_in(line) if token.kind == "name"}
        changed = (path for path in users.paths_differing_from(previous) if path in previous.files)
        return any(
            not path.endswith(".java")
            or path == self.path
            or not names.isdisjoint(spellings(previous.text(path)))
            for path in changed
        )

    def name_of(self, declaration: Node) -> Span:
        file = self.file(declaration.path)
        later = file.tokens[file.index_at(declaration.caret) :]
        return next((token.span for token in later if token.text == declaration.name), declaration.span)

    def declaration(self, symbol: Symbol | None) -> Node | None:
        """Where the project declares `symbol`."""
        if not symbol or not symbol.path or symbol.path not in self.facts.trees:
            return None
        nodes = self.facts.trees[symbol.path].find("METHOD", "VARIABLE", *CLASSES)
        exact = (node for node in nodes if node.symbol is symbol)
        # A member of a generic type is listed with its type arguments filled in.
        alike = (
            node
            for node in nodes
            if (own := node.symbol)
            and symbol.owner
            and (own.owner, own.kind, own.name, own.parameter_names)
            == (symbol.owner, symbol.kind, symbol.name, symbol.parameter_names)
        )
        return next(exact, None) or next(alike, None)

    def sees(self, qualified: str) -> bool:
        inherited = any(node.type.is_a(home_of(qualified)) for node in self.classes)
        return inherited or super().sees(qualified)

    def spell(self, type: Type) -> str:
        """A type as this file would write it, given the imports that `fix` adds for it."""
        return type.spelt(lambda each: each.simple_name if self.sees(each.name) else each.name_in_package)


def _holds(text: str, code: str) -> bool:
    """Whatever the layout and the comments of either."""
    return f" {' '.join(spellings(code))} " in f" {' '.join(spellings(text))} "


# A rule names the starts of javac's codes that it is for, without `compiler.err.`.
syntax_rule = RuleSet[str, Callable[[SyntaxContext], Iterator[Fix]]](str.startswith)
typed_rule = RuleSet[str, Callable[[TypedContext], Iterator[Fix]]](str.startswith)
skeleton_rule = RuleSet[str, Callable[[TypedContext], Iterator[Fix]]](str.startswith)
