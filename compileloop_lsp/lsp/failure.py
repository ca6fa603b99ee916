"""A failure as a client gets it that can show the next step as a button."""

from typing import Any

from compileloop_lsp.core.compare import is_same
from compileloop_lsp.core.paths import file_name, short_place
from compileloop_lsp.core.text import printable
from compileloop_lsp.engine.events import Failure
from compileloop_lsp.engine.live import LiveProject
from compileloop_lsp.engine.next_step import Kind, NextStep
from compileloop_lsp.lsp.documents import Documents, file_at

_BUTTONS: dict[Kind, tuple[str, str, dict[str, bool]]] = {
    "read log": ("Show the Build Log", "log", {}),
    "check set-up": ("Check the Set-up", "doctor", {}),
    "add dependency": ("Add the Dependency", "repairAll", {"allowBuildChanges": True}),
    "edit tests": ("Repair the Tests Too", "repairAll", {"allowTestChanges": True}),
    "update expectations": ("Update the Expected Values", "repairAll", {"updateExpectations": True}),
    "guess": ("Show the Guess", "repairAll", {"guess": True}),
    "ask model": ("Ask a Model", "askModel", {}),
}


def failure_json(failure: Failure, level: str, live: LiveProject, documents: Documents) -> dict[str, Any]:
    return {
        "level": level,
        "message": printable(failure.cause),
        "next": _button(failure.next, live, documents),
    }


def _button(step: NextStep, live: LiveProject, documents: Documents) -> dict[str, Any]:
    if step.kind == "open":
        name = printable(short_place(step.path, step.line) if step.line else file_name(step.path))
        return {
            "title": f"Open {name}",
            "uri": documents.uri(file_at(live.root, step.path)),
            "line": step.line,
        }
    if step.kind == "save":  # the client's own command
        uris = [documents.uri(file_at(live.root, path)) for path in live.unsaved]
        return {"title": "Save", "command": "compileloop.save", "argument": {"uris": uris}}
    title, command, options = _BUTTONS[step.kind]
    argument: dict[str, Any] = {"uri": documents.uri(live.root), **options}
    clicked = [name for name, problem in live.problems.items() if step.focus and is_same(step.focus, problem)]
    if clicked:
        command, argument["problem"] = "repair", clicked[0]
    return {"title": title, "command": f"compileloop.{command}", "argument": argument}
