"""Repairs that have passed the project's real build before anyone sees them."""

from compileloop_lsp.system.collector import collector_paused

with collector_paused():
    from compileloop_lsp.core.candidate import AttemptStatus, Candidate, Task
    from compileloop_lsp.core.errors import CompileLoopError, InfrastructureError, ModelError, SettingsError
    from compileloop_lsp.core.gaps import GapsStatus
    from compileloop_lsp.core.outcome import RepairStatus, VerifyStatus
    from compileloop_lsp.core.patch import Patch
    from compileloop_lsp.core.protocols import Command, Executor, Proposer
    from compileloop_lsp.core.report import Outcome
    from compileloop_lsp.engine.api import (
        check,
        check_async,
        gaps,
        gaps_async,
        migrate,
        migrate_async,
        repair,
        repair_async,
        solve,
        solve_async,
        verify,
        verify_async,
    )
    from compileloop_lsp.engine.challenge import Challenge
    from compileloop_lsp.models import (
        Exchange,
        ModelInfo,
        Provider,
        ReplayProvider,
        Reply,
        Request,
        ScriptedProvider,
        Tool,
        ToolCall,
    )
    from compileloop_lsp.runs.records import (
        CheckResult,
        GapsResult,
        MigrateResult,
        RepairResult,
        SolveResult,
        VerifyResult,
    )

__all__ = [
    "AttemptStatus",
    "Candidate",
    "Challenge",
    "CheckResult",
    "Command",
    "CompileLoopError",
    "Exchange",
    "Executor",
    "GapsResult",
    "GapsStatus",
    "InfrastructureError",
    "MigrateResult",
    "ModelError",
    "ModelInfo",
    "Outcome",
    "Patch",
    "Proposer",
    "Provider",
    "RepairResult",
    "RepairStatus",
    "ReplayProvider",
    "Reply",
    "Request",
    "ScriptedProvider",
    "SettingsError",
    "SolveResult",
    "Task",
    "Tool",
    "ToolCall",
    "VerifyResult",
    "VerifyStatus",
    "check",
    "check_async",
    "gaps",
    "gaps_async",
    "migrate",
    "migrate_async",
    "repair",
    "repair_async",
    "solve",
    "solve_async",
    "verify",
    "verify_async",
]
