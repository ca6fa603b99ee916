"""Answers an agent that asks before it acts. The user agreed to a repair in a copy, and to nothing else."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from compileloop_lsp.models.servers.fields import list_at, text_at

SERVER_NAME = "compileloop"
_ON_FILES = ("read", "search", "edit", "delete", "move")
# The protocol has no field for a tool's server, so each agent spells it into the name.
_SPELLINGS = (
    re.compile(rf"(?:Tool: )?(?:mcp[_.]+)?{SERVER_NAME}[_./-]+(\w+)"),
    re.compile(rf"(\w+) \({SERVER_NAME} MCP Server\)(?:: \{{.*)?", re.DOTALL),
)


def is_ours(call: Mapping[str, Any], tools: Collection[str]) -> bool:
    names = (text_at(call, "name"), text_at(call, "title"))
    matches = (spelling.fullmatch(name) for spelling in _SPELLINGS for name in names)
    return any(match and match[1] in tools for match in matches)


def stays_in_copy(call: Mapping[str, Any], root: Path, *, is_confined: bool) -> bool:
    """A command never does for sure: over the agent's own connection it could push, post or deploy."""
    if call.get("kind") not in _ON_FILES:
        return call.get("kind") == "think"
    places = (*list_at(call, "locations"), *list_at(call, "content"))
    paths = [path for place in places if (path := text_at(place, "path"))]
    if not paths:
        return is_confined
    return all("\0" not in path and (root / path).resolve().is_relative_to(root) for path in paths)
