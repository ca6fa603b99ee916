"""Lets an agent work on a draft in a private copy, and makes a candidate of what it has changed there."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from compileloop_lsp.core.candidate import AttemptStatus, Candidate, Miss, Task
from compileloop_lsp.core.errors import InfrastructureError, PatchError
from compileloop_lsp.core.roles import Role
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import listed, printable
from compileloop_lsp.models.agents.access import confined_command, guarded_folders
from compileloop_lsp.models.agents.known import Agent, agent_for
from compileloop_lsp.models.agents.tool_server import ToolAnswer, ToolServer
from compileloop_lsp.models.agents.workplace import Workplace
from compileloop_lsp.models.briefing import briefing, rules
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.draft.tools import answer, tools_for
from compileloop_lsp.models.feedback import left_as_it_was, rejection
from compileloop_lsp.models.provider import ToolCall
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.system.confinement import Allowances
from compileloop_lsp.system.host import HostExecutor
from compileloop_lsp.system.shield import in_thread

if TYPE_CHECKING:
    from compileloop_lsp.models.agents.session import Session, Turn

_UNREADABLE = AttemptStatus.DID_NOT_APPLY
_UNDECIDED = "Undecided:"
_HOW_TO_WORK = f"""\
You work in a private copy of the project, and nobody can answer questions. Edit its files.
Run no commands. The tools of the MCP server `compileloop` compile, run the affected tests, show values, and move or \
delete files, in seconds. The real build judges your changes when you stop.
End with two sentences for the user: what was wrong, and why your change is right. If you had to choose without \
evidence, add a line that starts with "{_UNDECIDED}"."""
_GO_ON = "That was not allowed. Go on without it: edit the files, and use the tools of `compileloop`."


@dataclass(frozen=True)
class AgentProposer:
    """It knows a goal only through its draft, so it serves any."""

    choice: str  # a known name, or a command line
    settings: ModelSettings
    allowed: Allowances
    open_draft: Callable[[Task], Draft]
    open_copy: Callable[[Snapshot], AbstractAsyncContextManager[Workplace]]
    name: str = "agent"

    async def propose(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        """Raises ModelError when the agent cannot be asked, or fails."""
        agent, draft = agent_for(self.choice), self.open_draft(task)
        prompt = "\n\n".join([rules(draft), await briefing(draft), _HOW_TO_WORK])
        rejected = set[str]()
        given = await in_thread(draft.for_an_agent)
        async with self.open_copy(given) as place, self._session(agent, draft, place) as session:
            for _ in range(self.settings.attempts):
                task.progress(f"{agent.title} is working")
                proposal = await _attempt(agent, session, draft, place, draft.secrets.in_code(prompt))
                if isinstance(proposal, Candidate):
                    if proposal.patch.id in rejected:
                        task.note(left_as_it_was(agent.title, proposal))
                        return
                    rejected.add(proposal.patch.id)
                elif proposal.status is not _UNREADABLE:
                    task.note(f"{proposal.summary}: {' '.join(proposal.reasons)}")
                    yield proposal
                    return
                yield proposal
                if not task.attempts:
                    return
                prompt = rejection(task)

    @asynccontextmanager
    async def _session(self, agent: Agent, draft: Draft, place: Workplace) -> AsyncIterator["Session"]:
        # Imported late, because the protocol's library takes half a second.
        from compileloop_lsp.models.agents.session import Terms, agent_at_work

        executor = HostExecutor(allowances=self.allowed)
        is_confined = not (await executor.protection()).is_absent
        draft.task.warn(_notice(agent, is_confined=is_confined))
        draft.task.progress(f"{agent.title} is starting")
        guarded = guarded_folders(place)
        terms = Terms(self.settings.ai_timeout, is_confined, guarded, draft.secrets, draft.task.progress)
        tools = ToolServer(tools_for(draft), partial(_run_tool, draft, place))
        async with tools.listening():
            command = confined_command(agent, place, self.allowed, tools.port)
            async with agent_at_work(agent, executor, command, tools, terms) as session:
                yield session


async def _attempt(
    agent: Agent, session: "Session", draft: Draft, place: Workplace, prompt: str
) -> Candidate | Miss:
    turn = await session.ask(prompt)
    if turn.denied and not turn.words:  # some agents stop at the first no
        turn = await session.ask(_GO_ON)
    artifacts = {"prompt.txt": prompt, "reply.txt": "\n".join([*turn.steps, "", turn.words])}
    for refusal in session.refusals():
        draft.task.note(draft.secrets.in_message(refusal))
    try:
        left_out = await _take(draft, place)
    except (PatchError, InfrastructureError) as error:
        return Miss(
            _UNREADABLE, f"{agent.title}'s changes cannot be used", (printable(error.cause),), artifacts
        )
    if left_out:
        names = printable(listed(left_out, 5))
        draft.task.note(f"{agent.title} also changed {names}, which the patch leaves out.")
    return _proposal(agent, draft, turn, artifacts)


def _proposal(agent: Agent, draft: Draft, turn: "Turn", artifacts: dict[str, str]) -> Candidate | Miss:
    reason, _, undecided = turn.words.partition(_UNDECIDED)
    if turn.is_cut_off:  # so its last words are no account of its work
        reason, undecided = "", ""
        draft.task.note(f"{agent.title} stopped at a limit of its own.")
    proposal = draft.candidate(reason.strip(" \n*_"), undecided.strip(" \n*_"), artifacts)
    if isinstance(proposal, Miss):
        return replace(proposal, summary=f"{agent.title} changed nothing")
    return proposal


async def _take(draft: Draft, place: Workplace) -> list[str]:
    """Makes the draft what the copy is. Returns the files that are no part of it, such as the agent's settings."""
    changes = await in_thread(place.changes)
    taken = {path: text for path, text in changes.items() if _counts(path, draft, place)}
    draft.take(taken)
    return sorted(changes.keys() - taken.keys())


def _counts(path: str, draft: Draft, place: Workplace) -> bool:
    if module := draft.task.new_module:  # which is all that is kept
        return path == module.path
    if path in draft.task.snapshot.files and path not in place.given.files:
        return False  # it would replace a file that the agent has not seen
    is_build_file = draft.bench.is_build_file(path)  # the policy speaks of those
    return is_build_file or draft.role(path) is not Role.OTHER


async def _run_tool(draft: Draft, place: Workplace, call: ToolCall) -> ToolAnswer:
    await _take(draft, place)
    before = await in_thread(draft.for_an_agent)
    [said] = await answer(draft, [call])
    now = await in_thread(draft.for_an_agent)
    changed = now.paths_differing_from(before)
    files = {path: now.files[path].read() if path in now.files else None for path in changed}
    return ToolAnswer(said.text, files)


def _notice(agent: Agent, *, is_confined: bool) -> str:
    sent = f"{agent.title} reads a copy of this project, and sends code to {agent.destination}."
    return sent if is_confined else f"{sent} It is not confined: it can do all that it can in a terminal."
