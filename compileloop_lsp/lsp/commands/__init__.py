"""The `compileloop.*` commands."""

from typing import Any

from pydantic import ValidationError

from compileloop_lsp.core.errors import CompileLoopError
from compileloop_lsp.lsp.commands import overview, repairs, tests
from compileloop_lsp.lsp.commands.argument import Argument, NothingToDo
from compileloop_lsp.lsp.workspace import Workspace

COMMANDS = repairs.COMMANDS | tests.COMMANDS | overview.COMMANDS


async def execute(name: str, workspace: Workspace, arguments: tuple[Any, ...]) -> Any:
    try:
        return await COMMANDS[name](
            workspace, Argument.model_validate(arguments[0] if arguments and arguments[0] else {})
        )
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or "argument"
        workspace.editor.tell(f"{name} got a wrong {field}: {error.errors()[0]['msg']}.", "warning")
    except NothingToDo as reason:
        workspace.editor.tell(str(reason))
    except CompileLoopError as error:
        workspace.editor.tell(str(error), "warning")
    return {"applied": False} if name in ("compileloop.accept", "compileloop.undo") else None
