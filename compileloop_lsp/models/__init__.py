"""Repairs from a model or a saved reply."""

from compileloop_lsp.models.provider import Exchange, ModelInfo, Provider, Reply, Request, Tool, ToolCall
from compileloop_lsp.models.scripted import ReplayProvider, ScriptedProvider

__all__ = [
    "Exchange",
    "ModelInfo",
    "Provider",
    "ReplayProvider",
    "Reply",
    "Request",
    "ScriptedProvider",
    "Tool",
    "ToolCall",
]
