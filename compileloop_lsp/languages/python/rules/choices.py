"""A name that is unlike the one written merely exists. Only the tests can say that it is the one meant."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compileloop_lsp.core.candidate import Candidate
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.patch import Edit, FileChange, Patch, apply_edits
from compileloop_lsp.core.rules import UNCHECKED
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Lines, Span
from compileloop_lsp.languages.python.rules.rewrite import Rewrite
from compileloop_lsp.languages.python.rules.scopes import span_of
from compileloop_lsp.languages.python.syntax import parse

# It can be called, added and iterated over, so only a test that looks at the value fails.
_ANYTHING = "__import__('unittest.mock').mock.MagicMock()"


def candidate_of(rewrite: Rewrite, snapshot: Snapshot) -> Candidate:
    """With the rivals that the tests must rule out, or as a guess if they could not."""
    candidate = Candidate(Patch.from_texts(snapshot, rewrite.texts), rewrite.summary)
    rivals = []
    for pick in rewrite.picks:
        others = rewrite.rivals_of(pick)
        if pick.needs_a_test:
            final = rewrite.texts[pick.path]
            later = FileChange(pick.path, pick.text, final)
            blank = apply_edits(final, _blanks(pick.path, final, [*map(later.follow, pick.written)]))
            if blank == final:
                return replace(candidate, confidence=doubted(UNCHECKED))
            others.append(blank)
        patches = (Patch.from_texts(snapshot, {**rewrite.texts, pick.path: text}) for text in others)
        rivals += [Candidate(patch, f"Choose otherwise in {pick.path}") for patch in patches]
    return replace(candidate, rivals=tuple(rivals))


def _blanks(path: str, text: str, written: Sequence[Span]) -> Iterator[Edit]:
    """Puts an object that tolerates anything in the place of each value that was written."""
    lines, ends, starts = Lines(text), {span.end for span in written}, {span.start for span in written}
    waiting: list[ast.AST] = [parse(text) or ast.Module([], [])]
    for node in waiting:
        if isinstance(node, ast.keyword) and span_of(node, lines).start in starts:
            yield Edit(path, span_of(node.value, lines), _ANYTHING)
        elif (
            isinstance(node, ast.Name | ast.Attribute) and _is_read(node) and span_of(node, lines).end in ends
        ):
            yield Edit(path, span_of(node, lines), _ANYTHING)
        else:
            waiting += ast.iter_child_nodes(node)


def _is_read(node: ast.Name | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Load)
