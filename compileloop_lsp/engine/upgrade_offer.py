"""A move to a newer Java, as an editor asks for it. It ends in an offer, or in a message."""

from dataclasses import replace

from compileloop_lsp.core.outcome import Event, Listener, Note, Progress, Repair, RepairStatus
from compileloop_lsp.engine.events import Failure, Message
from compileloop_lsp.engine.migrations import Migrator
from compileloop_lsp.engine.next_step import NextStep
from compileloop_lsp.engine.offer import Offer
from compileloop_lsp.engine.project import Project
from compileloop_lsp.engine.request import RepairRequest
from compileloop_lsp.runs.records import MigrateResult


async def upgrade(project: Project, request: RepairRequest, listen: Listener) -> Offer | Message:
    """Only a verified one is offered: half an upgrade would break a build that passes."""

    def without_patches(event: Event) -> None:  # those of a stage apply only after the earlier ones
        if isinstance(event, Progress | Note):
            listen(event)

    agent = request.agent or (None if request.model else project.settings.agent)
    chosen = {"to": f"java{request.upgrade}", "agent": agent, "plan": False, "restart": False}
    settings, provider = project.settings.model_copy(update=chosen), request.model or project.provider
    migrator = Migrator(project.root, settings, provider, source=request.snapshot)
    repair, record = await migrator.migrate(without_patches)
    if repair.status is not RepairStatus.VERIFIED_CANDIDATE:
        return _message(repair, record, has_writer=bool(agent or provider))
    assert repair.solution
    *earlier, last = repair.solution.steps  # a preview puts a step's notes above the diff
    solution = replace(repair.solution, steps=(*earlier, replace(last, notes=tuple(record.by_hand))))
    return Offer(solution, request, repair, record.model_copy(update={"notes": record.not_proven}))


def _message(repair: Repair, record: MigrateResult, *, has_writer: bool) -> Message:
    if repair.status is RepairStatus.ALREADY_PASSING:
        return Message(repair.message)
    if not repair.solution:
        return Message(repair.message, "warning")
    so_far = f"Its steps so far are in {record.partial_patch_file}."
    text = " ".join([repair.message, *record.by_hand, so_far])
    return Message(text, "warning", None if has_writer else Failure(text, NextStep("ask model")))
