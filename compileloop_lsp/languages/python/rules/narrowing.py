"""Which rivals of a repair of a syntax error are left for the tests to rule out."""

import ast
import asyncio
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property

from compileloop_lsp.languages.python.lexer import logical_lines
from compileloop_lsp.languages.python.rules.rewrite import Rewrite
from compileloop_lsp.languages.python.syntax import Syntax, parse

_Statements = Counter[tuple[object, ...]]


class Narrowing:
    """For the repairs of one file, which was `earlier` before the user's change."""

    def __init__(self, syntax: Syntax, earlier: str) -> None:
        self._syntax, self._earlier = syntax, earlier
        self._meaning, self._statements = cache(_meaning), cache(_statements)

    async def narrowed(self, fix: Rewrite) -> tuple[Rewrite, bool]:
        """With its real rivals only. And whether the earlier text speaks for one of those."""
        picks, is_outdone = [], False
        for pick in fix.picks:
            own, texts = fix.texts[pick.path], fix.rivals_of(pick)
            flaws = await self._syntax.flaws(texts)
            parsing = {
                text: edits for text, edits, flaw in zip(texts, pick.rivals, flaws, strict=True) if not flaw
            }
            left = await asyncio.to_thread(self._real_choices, own, list(parsing))
            is_outdone |= any(self._restores(text, own) for text in left)
            if left or pick.needs_a_test:
                picks.append(replace(pick, rivals=tuple(parsing[text] for text in left)))
        return replace(fix, picks=tuple(picks)), is_outdone

    def _real_choices(self, own: str, others: list[str]) -> list[str]:
        """One for each other meaning. Nobody means to drop a value, as in `print(a) + b`."""
        meaning, dropped = self._meaning(own)
        by_meaning = {meaning: own}
        for text in others:
            meaning, also_dropped = self._meaning(text)
            if also_dropped <= dropped:
                by_meaning.setdefault(meaning, text)
        return [text for text in by_meaning.values() if text != own and not self._restores(own, text)]

    def _restores(self, text: str, rival: str) -> bool:
        """Where the two differ, only `text` brings back statements that the user had."""
        if not self._earlier:
            return False
        one, other = self._statements(text), self._statements(rival)
        return not (one - other) & (one - self._had) and bool((other - one) & (other - self._had))

    @cached_property
    def _had(self) -> _Statements:
        return _statements(self._earlier)


def _meaning(text: str) -> tuple[str, int]:
    """And how many statements compute a value only to drop it."""
    if not (tree := parse(text)):  # it is for a newer Python
        return text, 0
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Expr))
    idle = ast.Tuple | ast.BinOp | ast.Compare | ast.Subscript | ast.Attribute | ast.BoolOp | ast.IfExp
    return ast.dump(tree), sum(isinstance(value, idle) for value in values)


def _statements(text: str) -> _Statements:
    return Counter((line.indent, *line.words) for line in logical_lines(text))
