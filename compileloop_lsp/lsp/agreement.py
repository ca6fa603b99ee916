"""Asks whether a project's tests may reach outside their copy when nobody asked for them."""

from collections.abc import Sequence

from compileloop_lsp.core.effects import Effect
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.lsp.editor import Editor

ALLOW, HOLD = "compileloop.allowOutsideTests", "compileloop.holdOutsideTests"
_ON_SAVE, _ON_REQUEST = "Run Them on Save", "Only When I Ask"
_MOST_NAMED = 2


async def ask_for_agreement(live: LiveProject, editor: Editor, effects: Sequence[Effect]) -> None:
    """A question that is dismissed comes again at the next start."""
    otherwise = f"To agree, run the workspace command {ALLOW}."
    answer = await editor.ask(_question(live.root.name, effects), _ON_SAVE, _ON_REQUEST, otherwise=otherwise)
    if answer in (_ON_SAVE, _ON_REQUEST):
        try:
            live.suite.answer(agrees=answer == _ON_SAVE)
        except CompileLoopError as error:
            editor.tell(f"Your answer could not be kept, so the tests still wait. {error}", "warning")


def allow(live: LiveProject, editor: Editor) -> None:
    live.suite.answer(agrees=True)
    editor.tell(f"Tests of {live.root.name} that use a database or a server now run on save.")


def hold(live: LiveProject, editor: Editor) -> None:
    live.suite.answer(agrees=False)
    editor.tell(f"Tests of {live.root.name} that use a database or a server now run only when you ask.")


def _question(project: str, effects: Sequence[Effect]) -> str:
    if effects:
        tried = ", and to ".join(map(str, effects[:_MOST_NAMED]))
        cause = f"Tests of {project} want to {tried}, which CompileLoop has prevented."
    else:
        cause = (
            f"On this system, CompileLoop cannot see whether tests of {project} use a database or a server."
        )
    return f"{cause} May such tests run whenever you save? They can then change real data."
