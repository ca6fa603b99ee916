"""Asks a provider for repairs, and turns each reply into a candidate or a miss."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from compileloop_lsp.core.candidate import Candidate, Miss, Task
from compileloop_lsp.core.confidence import doubted
from compileloop_lsp.core.errors import CompileLoopError, ModelError, PatchError
from compileloop_lsp.core.outcome import Listener, Note
from compileloop_lsp.core.outline import Kind, Language
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.secrets.filter import Secrets, adds_a_mask
from compileloop_lsp.core.text import printable
from compileloop_lsp.models.context import FindUses, gather_typed
from compileloop_lsp.models.conversation import Conversation, Turn
from compileloop_lsp.models.doubt import doubt_of
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.excerpts import estimate_tokens
from compileloop_lsp.models.feedback import outcome
from compileloop_lsp.models.lookup import requested_names
from compileloop_lsp.models.provider import (
    DescribedProvider,
    ModelInfo,
    OutOfRepliesError,
    PromptTooLongError,
    Provider,
    Reply,
    Request,
)
from compileloop_lsp.models.replies.code_blocks import without_reasoning
from compileloop_lsp.models.replies.code_format import patch_from_code
from compileloop_lsp.models.replies.diff_format import DiffReply, patch_from_diff, read_diff_reply
from compileloop_lsp.models.replies.dropped import refuse_dropped_logic
from compileloop_lsp.models.replies.module_format import patch_from_module
from compileloop_lsp.models.replies.refusal import RefusedReplyError, did_not_apply, invalid
from compileloop_lsp.models.settings import ModelSettings, ReplyFormat
from compileloop_lsp.models.sources import Sources
from compileloop_lsp.models.usage import SpentError, Usage
from compileloop_lsp.system.secret_origins import secrets_of

Mend = Callable[[Task, Patch], Awaitable[Patch]]

MAX_REPLY_CHARACTERS = 1_000_000
_MOST_SHRINKS = 3
_MOST_NAMED = 5
_PROGRESS_PAUSE = 0.5  # seconds


class ModelProposer:
    """For one repair, whose requests and tokens it counts."""

    def __init__(
        self,
        settings: ModelSettings,
        provider: Provider,
        language: Language,
        mend: Mend | None = None,
        find_uses: FindUses | None = None,
    ) -> None:
        self._is_replay = settings.response_file is not None
        self.name = "replay" if self._is_replay else "model"
        self._usage = Usage(settings.max_model_requests, settings.max_model_tokens)
        self._provider = provider
        self._language = language
        self._format: ReplyFormat = settings.reply_format or ("diff" if self._is_replay else "code")
        self._attempts = 1 if self._is_replay else settings.attempts
        self._seconds = settings.ai_timeout
        self._keys = known_keys(settings)
        self._secrets = Secrets()  # of the task at hand
        self._mend, self._find_uses = mend, find_uses
        self._info = ModelInfo()  # as its replies and refusals have corrected it

    @contextmanager
    def showing_usage(self, emit: Listener) -> Iterator[None]:
        """Also when the repair fails or is cancelled, since the requests are paid for all the same."""
        try:
            yield
        finally:
            if self._usage.requests and not self._is_replay:
                emit(Note(self._usage.summary))

    async def propose(self, task: Task) -> AsyncGenerator[Candidate | Miss, None]:
        """Raises ModelError when the model is unavailable."""
        self._secrets = secrets_of(task.snapshot, task.report.layout, self._keys)
        # Each note once, however many turns repeat it. The first prompt stays as it is while attempts come in.
        sources = Sources(replace(task, note=cache(task.note), attempts=tuple(task.attempts)), self._language)
        context = await gather_typed(sources, None if self._is_replay else self._find_uses)
        if not context.suspects:
            task.note("The model was not asked: the project has no code that it may change.")
            return
        if isinstance(self._provider, DescribedProvider) and not self._usage.requests:
            self._info = await self._provider.describe()
        conversation = Conversation(sources, context, self._format)
        for attempt in range(self._attempts):
            try:
                turn, reply = await self._draft(conversation, attempt)
            except OutOfRepliesError:
                return
            except SpentError as bound:
                task.note(str(bound))
                return
            proposal = await self._read(turn, reply, sources)
            yield proposal
            if reply.flaw:  # its reasoning may have used up the cap
                self._info = replace(self._info, thinking=2 * self._info.thinking)
            if task.attempts and task.attempts[-1].proposal is proposal:
                # A part of a reply is no good example.
                said = "(a reply without a whole fix)" if reply.flaw else _said(reply.text)
                conversation.answer(said, outcome(task.attempts[-1], task.report))

    async def _draft(self, conversation: Conversation, attempt: int) -> tuple[Turn, Reply]:
        """Asks until the model stops asking back."""
        while True:
            turn, reply = await self._ask(conversation, attempt)
            said = _said(reply.text)
            if reply.flaw or self._is_replay or not (names := requested_names(said)):
                return turn, reply
            if not conversation.may_look_up:
                return turn, replace(reply, flaw="the reply asks for more code again, and gives no fix")
            await asyncio.to_thread(conversation.show, said, names, self._info.window)

    async def _ask(self, conversation: Conversation, attempt: int) -> tuple[Turn, Reply]:
        """A server that refuses the prompt for its size knows the window best: ask again with less."""
        turn, shrinks = await asyncio.to_thread(conversation.next_turn, self._info.window), 0
        while True:
            request = self._request(turn, attempt, conversation.sources.task)
            try:
                reply = await self._complete(request)
            except PromptTooLongError as refusal:
                if (shrinks := shrinks + 1) > _MOST_SHRINKS:
                    raise
                window = (estimate_tokens(request.user) + request.max_tokens) * 2 // 3
                self._info = replace(self._info, window=window, longest_reply=None)
                try:
                    turn = await asyncio.to_thread(conversation.next_turn, window)
                except PromptTooLongError:
                    raise refusal from None
            else:
                self._usage.add(request, reply)
                return turn, reply

    def _request(self, turn: Turn, attempt: int, task: Task) -> Request:
        """Raises SpentError."""
        prompt, info = turn.prompt, self._info
        room = min(
            self._usage.room_after(prompt.system + turn.text), info.longest_reply or prompt.spare_tokens
        )
        if info.destination and not self._usage.requests:
            task.warn(f"Code from this project leaves this machine: it is sent to {info.destination}.")
        if (names := prompt.left_out) and not (self._is_replay or turn.turns[1:]):
            more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
            task.note(f"Not shown to the model, for lack of room: {', '.join(names[:_MOST_NAMED])}{more}.")
        again = f", attempt {attempt + 1} of {self._attempts}" if attempt else ""
        step = f"Asking {info.name}{again}"
        task.progress(step)
        return Request(
            prompt.system,
            self._secrets.in_code(turn.text),
            # The cap grows in case the last reply was cut off, and the heat so that it is not repeated.
            max_tokens=min(room, prompt.reply_tokens * (attempt + 1) + info.thinking),
            temperature=min(0.4 * attempt, 0.8),
            json_schema=DiffReply.model_json_schema() if self._format == "diff" else None,
            on_text=_Progress(task, step),
            turns=tuple(map(self._secrets.in_code, turn.turns)) if turn.turns[1:] else (),
        )

    async def _complete(self, request: Request) -> Reply:
        """A user's own provider gets the same deadline, and its failures the same care, as ours."""
        try:
            async with asyncio.timeout(self._seconds + 1):  # ours end first, and say more
                reply: object = await self._provider.complete(request)
        except CompileLoopError as error:
            if (message := self._secrets.in_code(str(error))) == str(error):
                raise
        except TimeoutError:
            message = f"The model did not finish its reply in {self._seconds:g} s."
            raise ModelError(message, remedy="Raise $setting.", setting="ai_timeout") from None
        except Exception as error:
            message = self._secrets.in_message(f"The provider failed: {type(error).__name__}: {error}")
        else:
            if isinstance(reply, Reply | str):
                return reply if isinstance(reply, Reply) else Reply(reply)
            message = f"The provider returned {type(reply).__name__}; `complete` must return a Reply."
        raise ModelError(message)

    async def _read(self, turn: Turn, reply: Reply, sources: Sources) -> Candidate | Miss:
        # Half a surrogate pair can come out of JSON, and cannot be stored.
        text = self._secrets.in_code(reply.text[:MAX_REPLY_CHARACTERS]).encode(errors="replace").decode()
        asked = self._secrets.in_code(f"{turn.prompt.system}\n\n{turn.text}\n")
        artifacts = {"prompt.txt": asked, "reply.txt": text}
        try:
            if len(reply.text) > MAX_REPLY_CHARACTERS:
                raise invalid(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
            if reply.flaw:
                raise invalid(reply.flaw)
            assignment = sources.task.assignment
            if assignment and not assignment.span:
                patch = await asyncio.to_thread(patch_from_module, text, assignment, sources)
                candidate = Candidate(patch, f"Write {assignment.path}", (), artifacts)
            elif self._format == "diff":
                answer = read_diff_reply(text)
                artifacts["raw.diff"] = answer.diff
                patch = await asyncio.to_thread(patch_from_diff, answer.diff, sources.task)
                notes = tuple(f"Assumes: {_one_line(note)}" for note in answer.assumptions[:10])
                candidate = Candidate(patch, _one_line(answer.summary), notes, artifacts)
            else:
                patch = await asyncio.to_thread(patch_from_code, text, turn.prompt.context, sources)
                candidate = Candidate(patch, _summary(patch, sources), (), artifacts)
            candidate = replace(candidate, patch=self._checked(patch, sources.task))
            if not all(map(sources.task.may_edit, patch.paths)):
                return candidate  # for the policy to refuse
            candidate = await self._with_typos_fixed(candidate, sources.task)
            # After the rules: with their fix added, a removal is no longer all that the patch does.
            if not assignment or assignment.span:
                await asyncio.to_thread(refuse_dropped_logic, candidate.patch, sources)
        except RefusedReplyError as refusal:
            return Miss(refusal.status, refusal.summary, tuple(map(printable, refusal.reasons)), artifacts)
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


class _Progress:
    def __init__(self, task: Task, step: str) -> None:
        self._task = task
        self._step = step
        self._size = 0
        self._next = 0.0

    def __call__(self, piece: str) -> None:
        self._size += len(piece)
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + _PROGRESS_PAUSE
            self._task.progress(f"{self._step}: {self._size} characters so far")


def _said(reply: str) -> str:
    """A reply as a turn of the conversation. Servers refuse an empty one."""
    return (
        without_reasoning(reply[:MAX_REPLY_CHARACTERS]).encode(errors="replace").decode().strip()
        or "(nothing)"
    )


def _summary(patch: Patch, sources: Sources) -> str:
    """From the patch, since a model's own account of its change is often untrue."""
    if assignment := sources.task.assignment:
        return f"Implement `{assignment.name}` in {assignment.path.rpartition('/')[2]}"
    told = []
    for change in patch.changes:
        outline, file = sources.language.outline(change.after), change.path.rpartition("/")[2]
        changed = (around[-1] for span in change.changed_spans if (around := outline.around(span.end)))
        names = list(dict.fromkeys(f"`{m.name}`" for m in changed if m.kind in (Kind.FUNCTION, Kind.VALUE)))
        if change.before is None:
            told.append(f"add {file}")
        else:
            told.append(f"change {', '.join(names)} in {file}" if 0 < len(names) <= 3 else f"change {file}")
    target = sources.task.target
    why = f"so that {target.test.name or target.test} passes" if target.test else f"to fix: {target.headline}"
    return _one_line(f"{told[0][0].upper()}{' and '.join(told)[1:]} {why}")


def _one_line(text: str) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= 300 else line[:299] + "…"
