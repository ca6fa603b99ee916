"""The one list of a draft's tools, for the built-in conversation and for a coding agent's MCP server."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from compileloop_lsp.core.errors import CompileLoopError, PatchError
from compileloop_lsp.core.text import printable
from compileloop_lsp.models.draft import asking, editing
from compileloop_lsp.models.draft.action import Action
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.excerpts import shorten
from compileloop_lsp.models.provider import Tool, ToolCall

_Arguments = TypeVar("_Arguments", bound=BaseModel)

_FILE_EDITS = (editing.Replace, editing.Create, editing.Move, editing.Delete)
_EDITS = (*_FILE_EDITS, editing.EditBuild)
_LONGEST_ANSWER = 24_000  # characters
_LONGEST_STEP = 100


class Answer(NamedTuple):
    text: str
    is_error: bool = False


def tools_for(draft: Draft) -> tuple[Tool, ...]:
    return tuple(map(as_tool, _actions(draft)))


async def answer(draft: Draft, calls: Sequence[ToolCall]) -> list[Answer]:
    """In order. The compiler is asked once, after the last edit. Bad input is an answer too, never an error."""
    actions = {_name(action): action for action in _actions(draft)}
    edits = [at for at, call in enumerate(calls) if actions.get(call.name) in _EDITS]
    answers, before = [], draft.snapshot
    for at, call in enumerate(calls):
        try:
            if call.name not in actions:
                raise PatchError(f"there is no such tool; there are {', '.join(actions)}")
            action = arguments_of(call, actions[call.name])
            draft.task.progress(_step(draft, action))
            text, is_error = await action.run(draft), False
        except CompileLoopError as error:
            text, is_error = f"Error: {error}", True
        if at in edits[-1:] and draft.snapshot is not before:
            text += "\n" + asking.compiled(draft, await draft.errors())
        answers.append(Answer(shorten(draft.secrets.in_code(text), _LONGEST_ANSWER), is_error))
    return answers


def as_tool(kind: type[BaseModel]) -> Tool:
    """Without titles and defaults: every request pays for the schema."""
    schema = kind.model_json_schema()
    fields: dict[str, Any] = {
        name: {key: value for key, value in field.items() if key in ("type", "enum")}
        for name, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": fields, "required": schema.get("required", [])}
    return Tool(_name(kind), " ".join(schema["description"].split()), parameters)


def arguments_of(call: ToolCall, kind: type[_Arguments]) -> _Arguments:
    """Raises PatchError. Some models send null for what they leave out."""
    if call.flaw:
        raise PatchError(call.flaw)
    given = {name: value for name, value in call.arguments.items() if value is not None}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        faults = (f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}" for fault in error.errors())
        raise PatchError(
            f"{'; '.join(faults)}. It takes {', '.join(kind.model_fields) or 'nothing'}"
        ) from None


def _actions(draft: Draft) -> list[type[Action]]:
    actions: list[type[Action]] = [asking.Read, asking.Search, *_FILE_EDITS]
    actions += [asking.Usages, asking.Compile, asking.RunTests, asking.ValuesAt, asking.LibraryClass]
    if draft.may_edit_build:
        actions.append(editing.EditBuild)
    return actions


def _name(kind: type[BaseModel]) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", kind.__name__).lower()


def _step(draft: Draft, action: Action) -> str:
    return " ".join(printable(draft.secrets.in_code(action.step)).split())[:_LONGEST_STEP]
