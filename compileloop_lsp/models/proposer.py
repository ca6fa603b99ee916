"""Asks a provider for repairs, and turns each reply into a candidate or a miss."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from functools import cache

from compileloop_lsp.core.candidate import Candidate, Miss, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import ModelError, PatchError
from compileloop_lsp.core.outcome import Listener, Note
from compileloop_lsp.core.outline import Language
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.secrets.filter import Secrets, adds_a_mask
from compileloop_lsp.core.text import listed, printable, storable
from compileloop_lsp.models.asker import MOST_SHRINKS, Asker
from compileloop_lsp.models.context import Context, FindUses, gather_typed
from compileloop_lsp.models.conversation import Conversation, Turn
from compileloop_lsp.models.doubt import doubt_of
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.feedback import outcome
from compileloop_lsp.models.provider import (
    OutOfRepliesError,
    PromptTooLongError,
    Provider,
    Reply,
    Request,
    ToolsRefusedError,
)
from compileloop_lsp.models.replies.code_blocks import without_reasoning
from compileloop_lsp.models.replies.code_format import patch_from_code
from compileloop_lsp.models.replies.diff_format import DiffReply, patch_from_diff, read_diff_reply
from compileloop_lsp.models.replies.dropped import refuse_dropped_logic
from compileloop_lsp.models.replies.module_format import patch_from_module
from compileloop_lsp.models.replies.refusal import RefusedReplyError, did_not_apply, invalid
from compileloop_lsp.models.replies.stale_imports import without_stale_imports
from compileloop_lsp.models.settings import ModelSettings, ReplyFormat
from compileloop_lsp.models.sources import Sources, secrets_for
from compileloop_lsp.models.summary import one_line, summary_of
from compileloop_lsp.models.tool_loop import NoUseOfToolsError, ToolLoop
from compileloop_lsp.models.usage import SpentError

Mend = Callable[[Task, Patch], Awaitable[Patch]]

MAX_REPLY_CHARACTERS = 1_000_000
_MOST_NAMED = 5


class ModelProposer:
    """For one repair, whose requests and tokens it counts."""

    def __init__(
        self,
        settings: ModelSettings,
        provider: Provider,
        language: Language,
        mend: Mend | None = None,
        find_uses: FindUses | None = None,
        open_draft: Callable[[Task], Draft] | None = None,
    ) -> None:
        self._is_replay = settings.response_file is not None
        self.name = "replay" if self._is_replay else "model"
        self._asker = Asker(settings, provider)
        self.usage = self._asker.usage
        self._language = language
        chosen = settings.reply_format or ("diff" if self._is_replay else None)
        self._format: ReplyFormat = "diff" if chosen == "diff" else "code"  # where tools are not used
        self._open_draft = open_draft if chosen in (None, "tools") and not self._is_replay else None
        self._insists_on_tools = chosen == "tools"
        self._attempts = 1 if self._is_replay else settings.attempts
        self._keys = known_keys(settings)
        self._secrets = Secrets()  # of the task at hand
        self._exhausted: set[str] = set()  # snapshots; with tools, the model sees all their problems at once
        self._mend, self._find_uses = mend, find_uses

    @contextmanager
    def showing_usage(self, emit: Listener) -> Iterator[None]:
        """Also when the repair fails or is cancelled, since the requests are paid for all the same."""
        try:
            yield
        finally:
            if self._asker.usage.requests and not self._is_replay:
                emit(Note(self._asker.usage.summary))

    async def propose(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        """Raises ModelError when the model is unavailable."""
        try:
            async with aclosing(self._proposals(task)) as proposals:
                async for proposal in proposals:
                    yield proposal
        except OutOfRepliesError:
            return
        except SpentError as bound:
            task.note(str(bound))

    async def _proposals(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        self._secrets = secrets_for(task, self._keys)
        if task.snapshot.id in self._exhausted:
            return
        await self._asker.describe()
        answered = NoUseOfToolsError()
        takes_tools = self._asker.info.takes_tools or self._insists_on_tools
        if self._open_draft and takes_tools and not task.new_module:  # all of that is one reply
            loop = ToolLoop(self._open_draft(task), self._asker, self._exhausted)
            try:
                async for proposal in loop.proposals(self._attempts):
                    yield proposal
                return
            except ToolsRefusedError:
                if self._insists_on_tools:
                    raise
                self._open_draft = None
            except NoUseOfToolsError as error:
                answered = error
        if task.order:
            work = "port code" if task.original else "write a test"
            raise ModelError(
                f"Only a model that calls tools can {work}.", remedy="Choose another, or an agent."
            )
        async for proposal in self._from_text(task, answered):
            yield proposal

    async def _from_text(
        self, task: Task, answered: NoUseOfToolsError
    ) -> AsyncGenerator[Candidate | Miss, None]:
        """In the `code` or `diff` format."""
        # Each note once, however many turns repeat it. The first prompt stays as it is while attempts come in.
        sources = Sources(replace(task, note=cache(task.note), attempts=tuple(task.attempts)), self._language)
        context = await gather_typed(sources, None if self._is_replay else self._find_uses)
        if not context.suspects:
            task.note("The model was not asked: the project has no code that it may change.")
            return
        conversation = Conversation(sources, context, self._format)
        for attempt in range(self._attempts):
            if not attempt and (reply := answered.reply):
                proposal = await self._read(answered.asked, context, reply, sources)
            else:
                turn, reply = await self._ask(conversation, attempt)
                asked = f"{turn.prompt.system}\n\n{turn.text}\n"
                proposal = await self._read(asked, turn.prompt.context, reply, sources)
            yield proposal
            if task.attempts and task.attempts[-1].proposal is proposal:
                # A part of a reply is no good example.
                said = "(a reply without a whole fix)" if reply.flaw else _said(reply.text)
                conversation.answer(said, outcome(task.attempts[-1], task.report))

    async def _ask(self, conversation: Conversation, attempt: int) -> tuple[Turn, Reply]:
        asker, task = self._asker, conversation.sources.task
        again = f", attempt {attempt + 1} of {self._attempts}" if attempt else ""
        turn, shrinks = await asyncio.to_thread(conversation.next_turn, asker.info.window), 0
        while True:
            request = self._request(turn, attempt, task)
            try:
                return turn, await asker.ask(request, task, self._secrets, f"Asking {asker.info.name}{again}")
            except PromptTooLongError as refusal:
                if (shrinks := shrinks + 1) > MOST_SHRINKS:
                    raise
                asker.shrink(request)
                try:
                    turn = await asyncio.to_thread(conversation.next_turn, asker.info.window)
                except PromptTooLongError:
                    raise refusal from None

    def _request(self, turn: Turn, attempt: int, task: Task) -> Request:
        prompt, info = turn.prompt, self._asker.info
        if prompt.left_out and not (self._is_replay or turn.turns[1:]):
            task.note(f"Not shown to the model, for lack of room: {listed(prompt.left_out, _MOST_NAMED)}.")
        # The cap grows in case the last reply was cut off, and the heat so that it is not repeated.
        wanted = prompt.reply_tokens * (attempt + 1) + info.thinking
        return Request(
            prompt.system,
            self._secrets.in_code(turn.text),
            max_tokens=min(wanted, info.longest_reply or prompt.spare_tokens),
            temperature=min(0.4 * attempt, 0.8),
            json_schema=DiffReply.model_json_schema() if self._format == "diff" else None,
            turns=tuple(map(self._secrets.in_code, turn.turns)) if turn.turns[1:] else (),
        )

    async def _read(self, asked: str, shown: Context, reply: Reply, sources: Sources) -> Candidate | Miss:
        text = storable(self._secrets.in_code(reply.text[:MAX_REPLY_CHARACTERS]))
        artifacts = {"prompt.txt": self._secrets.in_code(asked), "reply.txt": text}
        try:
            if len(reply.text) > MAX_REPLY_CHARACTERS:
                raise invalid(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
            if reply.flaw:
                raise invalid(reply.flaw)
            candidate = await asyncio.to_thread(self._as_written, text, shown, sources, artifacts)
            return await self._finished(candidate, sources)
        except RefusedReplyError as refusal:
            return Miss(refusal.status, refusal.summary, tuple(map(printable, refusal.reasons)), artifacts)

    def _as_written(
        self, text: str, shown: Context, sources: Sources, artifacts: dict[str, str]
    ) -> Candidate:
        """Raises RefusedReplyError. A diff joins `artifacts` even then."""
        if module := sources.task.new_module:
            return Candidate(patch_from_module(text, module, sources), f"Write {module.path}", (), artifacts)
        if self._format == "diff":
            answer = read_diff_reply(text)
            artifacts["raw.diff"] = answer.diff
            patch = patch_from_diff(answer.diff, sources.task)
            notes = tuple(f"Assumes: {one_line(note)}" for note in answer.assumptions[:10])
            return Candidate(patch, one_line(answer.summary), notes, artifacts)
        patch = patch_from_code(text, shown, sources)
        return Candidate(patch, summary_of(patch, sources), (), artifacts)

    async def _finished(self, candidate: Candidate, sources: Sources) -> Candidate:
        """Tidied, and with what speaks against it. Raises RefusedReplyError."""
        task = sources.task
        patch = without_stale_imports(self._checked(candidate.patch, task), sources)
        candidate = replace(candidate, patch=patch)
        if not all(map(task.may_edit, patch.paths)):
            return candidate  # for the policy to refuse
        candidate = await self._with_typos_fixed(candidate, task)
        # After the rules: with their fix added, a removal is no longer all that the patch does.
        if not task.new_module:
            await asyncio.to_thread(refuse_dropped_logic, candidate.patch, sources)
        if self._is_replay:  # the user chose that patch
            return candidate
        return replace(candidate, confidence=doubted(doubt_of(candidate.patch, sources)))

    def _checked(self, patch: Patch, task: Task) -> Patch:
        """A model that rewrites a function copies its masks. A line that it left alone gets its text back."""
        try:
            patched = patch.apply(task.snapshot)
        except PatchError as error:
            raise did_not_apply(str(error)) from None
        for change in patch.files:
            before, after = change.before or "", change.after
            if adds_a_mask(before, after):
                restored = self._secrets.restored(after, before)
                if adds_a_mask(before, restored):
                    raise invalid(
                        "the reply's code holds a secret, or changes a line that has a hidden value"
                    )
                patch = patch.then(Patch.from_texts(patched, {change.path: restored}))
        return patch

    async def _with_typos_fixed(self, candidate: Candidate, task: Task) -> Candidate:
        """A diff is taken as it is written."""
        if not self._mend or self._format == "diff":
            return candidate
        patch = await self._mend(task, candidate.patch)
        if not patch or patch.id == candidate.patch.id:
            return candidate
        return replace(candidate, patch=patch, notes=("Built-in rules fixed typos in the model's code.",))


def _said(reply: str) -> str:
    """A reply as a turn of the conversation. Servers refuse an empty one."""
    return storable(without_reasoning(reply[:MAX_REPLY_CHARACTERS])).strip() or "(nothing)"
