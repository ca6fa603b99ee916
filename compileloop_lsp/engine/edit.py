"""Compares an offer with the text in the editor, and has the editor make its edit."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from compileloop_lsp.core.buffers import shows
from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.core.paths import file_name
from compileloop_lsp.engine.events import Failure, Message
from compileloop_lsp.engine.next_step import NextStep
from compileloop_lsp.engine.offer import Offer, changed_on_disk
from compileloop_lsp.engine.session import Session

Apply = Callable[[Offer], Awaitable[bool]]


def examine(offer: Offer, live: Session) -> str | None:
    """Returns why the editor's text of its files cannot be trusted, if it cannot."""
    now, root, texts = live.current, live.root, live.buffers.texts
    files = {path: Path(os.path.normpath(root / path)) for path in offer.solution.patch.paths}
    open_texts = {path: texts[file] for path, file in files.items() if file in texts and path in now.files}
    outdated = [path for path, text in open_texts.items() if not shows(now, path, text)]
    offer.waits_for_build = live.project.settings.accept == "verified"
    offer.examine(now, outdated)
    return changed_on_disk(outdated)


async def make_edit(offer: Offer, apply: Apply, live: Session) -> bool:
    patch = offer.solution.patch
    unsaved = [path for path in live.unsaved if path not in patch.paths]
    try:
        applied = await apply(offer)
    except CompileLoopError as error:
        # Not every editor takes back what it had done before it failed.
        if not (touched := patch.stale_paths(await live.read())):
            raise
        live.emit(Message(f"{error} But these files have changed: {', '.join(touched)}.", "error"))
        return False
    if applied and unsaved and not offer.accepted:
        names = ", ".join(map(file_name, unsaved))
        text = f"Save {names} too: the repair was checked with your unsaved edits there."
        live.emit(Message(text, failure=Failure(text, NextStep("save"))))
    return applied
