"""Repairs from a model or a saved reply."""

from compileloop_lsp.models.provider import ModelInfo, Provider, Reply, Request
from compileloop_lsp.models.scripted import ReplayProvider, ScriptedProvider

__all__ = ["ModelInfo", "Provider", "ReplayProvider", "Reply", "Request", "ScriptedProvider"]
