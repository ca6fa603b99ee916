"""One agent's process, from its start to its end. Whatever goes wrong with it leaves here as a ModelError."""

import asyncio
import logging
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
from acp import schema
from pydantic import ValidationError

from compileloop_lsp.core.effects import Action, Effect
from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.protocols import Command, Executor, Process
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.core.text import listed, printable, storable
from compileloop_lsp.core.wording import option
from compileloop_lsp.models.agents.known import Agent
from compileloop_lsp.models.agents.permissions import SERVER_NAME, is_ours, stays_in_copy
from compileloop_lsp.models.agents.tool_server import ToolServer
from compileloop_lsp.models.servers.fields import text_at
from compileloop_lsp.system.host import effects_of

_T = TypeVar("_T")
_PROTOCOL = 1
_LOG_IN_FIRST = -32000
_LONGEST_TURN = 12  # times the silence that is allowed
_GRACE = 2  # seconds to save its settings and leave
_KEPT = 20_000  # characters of its words, and of its errors
_LONGEST_QUOTE = 300

logging.getLogger("acp").addHandler(logging.NullHandler())  # else an odd message prints a stack trace


@dataclass(frozen=True)
class Terms:
    seconds: float  # of silence
    is_confined: bool
    guarded: Sequence[Path]  # folders that no setting opens
    secrets: Secrets
    show: Callable[[str], None]  # takes each step


@dataclass
class Turn:
    """What the agent did about one prompt."""

    words: str = ""  # since its last step
    steps: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)  # what it asked leave for, in vain
    is_cut_off: bool = False  # by a limit of its own


@asynccontextmanager
async def agent_at_work(
    agent: Agent, executor: Executor, command: Command, tools: ToolServer, terms: Terms
) -> AsyncIterator["Session"]:
    async with executor.start(command) as process:
        session = Session(agent, process, command.folder, tools, terms)
        try:
            await session.open()
            yield session
        finally:
            await session.close()


class Session:
    def __init__(self, agent: Agent, process: Process, root: Path, tools: ToolServer, terms: Terms) -> None:
        self._agent, self._process, self._root, self._tools, self._terms = agent, process, root, tools, terms
        self._id = ""
        self._turn = Turn()
        # All that is known of each call. An update holds only the news.
        self._calls: dict[str, dict[str, Any]] = {}
        self._heard = time.monotonic()
        self._errors = b""
        self._reading = asyncio.create_task(self._read_errors())
        self._ended = asyncio.create_task(process.wait())
        # It is offered no files and no terminal of ours, so it needs only two of a client's methods.
        client = cast(acp.Client, self)
        self._connection = acp.connect_to_agent(client, process.stdin, process.stdout, observers=[self._hear])

    async def open(self) -> None:
        we = schema.Implementation(name="compileloop", version=version("compileloop-lsp"))
        greeting = await self._answer(self._connection.initialize(_PROTOCOL, client_info=we))
        if greeting.protocol_version != _PROTOCOL:
            what = f"speaks version {greeting.protocol_version} of the Agent Client Protocol, not {_PROTOCOL}"
            raise self._failure(what, "Update it, and CompileLoop.")
        program, *arguments = self._tools.command(self._root)
        variables = [schema.EnvVariable(name=n, value=v) for n, v in self._tools.environment.items()]
        ours = schema.McpServerStdio(name=SERVER_NAME, command=program, args=arguments, env=variables)
        session = await self._answer(self._connection.new_session(str(self._root), mcp_servers=[ours]))
        self._id = session.session_id

    async def ask(self, prompt: str) -> Turn:
        turn = self._turn = Turn()
        text = schema.TextContentBlock(type="text", text=storable(prompt))
        answer = await self._answer(self._connection.prompt(self._id, [text]))
        if answer.stop_reason == "refusal":
            raise self._failure(
                f"refused the request{self._quote(turn.words)}", "Ask another agent or a model."
            )
        turn.words = self._shown(turn.words).strip()
        turn.is_cut_off = answer.stop_reason.startswith("max_")
        async with self._tools.calling:  # it may have left without waiting for an answer
            return turn

    def refusals(self) -> list[str]:
        """A sentence on each kind of thing that the confinement has kept it from since the last call."""
        by_remedy = defaultdict[str, list[str]](list)
        for effect in dict.fromkeys(effects_of(self._process)):
            by_remedy[self._remedy_for(effect)].append(printable(str(effect)))
        return [
            f"{self._agent.title} was not allowed to {listed(refused, 3)}{remedy}."
            for remedy, refused in by_remedy.items()
        ]

    def _remedy_for(self, effect: Effect) -> str:
        is_guarded = any(map(Path(effect.target).is_relative_to, self._terms.guarded))
        if is_guarded or effect.action is Action.SIGNAL:
            return ""
        setting = "allow_connect" if effect.action is Action.CONNECT else "allow_write"
        return f"; if it needs that, add it to {option(setting)}"

    async def close(self) -> None:
        """Asks it to leave. The executor ends whatever remains."""
        try:
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_GRACE):
                    if self._id:
                        await self._connection.cancel(self._id)
                    assert self._process.stdin
                    self._process.stdin.close()
                    await self._ended
        finally:
            self._reading.cancel()
            self._ended.cancel()
            with suppress(TimeoutError, ConnectionError):
                await asyncio.wait_for(self._connection.close(), _GRACE)

    async def session_update(self, session_id: str, update: Any, **meta: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(
            update.content, schema.TextContentBlock
        ):
            self._turn.words = (self._turn.words + update.content.text)[:_KEPT]
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            if update.tool_call_id not in self._calls:
                self._turn.words = ""
            elif update.status in ("completed", "failed"):  # its title now names the result
                return
            self._tell(self._remember(update))

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **meta: Any,
    ) -> schema.RequestPermissionResponse:
        call = self._remember(tool_call)
        is_allowed = self._is_ours(call) or stays_in_copy(
            call, self._root, is_confined=self._terms.is_confined
        )
        if not is_allowed:
            self._turn.denied.append(self._step(call))
            self._terms.show(f"{self._agent.title} was not allowed: {self._turn.denied[-1]}")
        # Never "always", which the agent would write into the user's settings.
        wanted = "allow_once" if is_allowed else "reject_once"
        if chosen := next((choice for choice in options if choice.kind == wanted), None):
            selected = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
            return schema.RequestPermissionResponse(outcome=selected)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _remember(self, update: schema.ToolCallStart | schema.ToolCallUpdate) -> dict[str, Any]:
        news = update.model_dump(include={"name", "title", "kind", "locations", "content"}, exclude_none=True)
        call = self._calls[update.tool_call_id] = self._calls.get(update.tool_call_id, {}) | news
        return call

    def _tell(self, call: dict[str, Any]) -> None:
        step = self._step(call)
        if step and step != call.get("told"):
            call["told"] = step
            self._turn.steps.append(step)
            if not self._is_ours(call):  # ours tell their own steps
                self._terms.show(f"{self._agent.title}: {step}")

    def _step(self, call: dict[str, Any]) -> str:
        title, file = text_at(call, "title"), os.path.basename(text_at(call, "locations", 0, "path"))
        return self._line(title if file in title else f"{title} {file}")

    def _is_ours(self, call: dict[str, Any]) -> bool:
        return is_ours(call, [tool.name for tool in self._tools.tools])

    async def _answer(self, request: Awaitable[_T]) -> _T:
        pending = asyncio.ensure_future(request)
        try:
            await self._wait_for(pending)
            return pending.result()
        except acp.RequestError as error:
            raise self._explain(error) from None
        except ValidationError:
            raise self._failure("gave an answer that the Agent Client Protocol lacks", "Update it.") from None
        except ConnectionError:
            await asyncio.wait([self._ended, self._reading], timeout=_GRACE)
            raise self._crash() from None
        finally:
            pending.cancel()

    async def _wait_for(self, pending: asyncio.Future[Any]) -> None:
        seconds = self._terms.seconds
        started = self._heard = time.monotonic()
        while not pending.done():
            if self._ended.done():  # a child of its own may hold its output open
                if not (await asyncio.wait([pending], timeout=_GRACE))[0]:
                    raise ConnectionError
            elif self._tools.calling.locked():  # it waits for us
                self._hear()
            elif time.monotonic() - self._heard > seconds:
                raise self._stopped(f"said nothing for {seconds:g} s")
            if time.monotonic() - started > seconds * _LONGEST_TURN:
                raise self._stopped(f"did not finish in {seconds * _LONGEST_TURN:g} s")
            await asyncio.wait([pending], timeout=min(seconds / 4, 0.5))

    def _hear(self, message: object = None) -> None:
        self._heard = time.monotonic()

    async def _read_errors(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(_KEPT):
            self._errors = (self._errors + data)[-_KEPT:]

    def _explain(self, error: acp.RequestError) -> ModelError:
        details = text_at(error.data) or text_at(error.data, "details") or text_at(error.data, "message")
        said = self._quote(f"{error}: {details}" if details else str(error))
        if error.code == _LOG_IN_FIRST:
            return self._failure(
                f"wants you to log in{said}", "Start it in a terminal, log in there, and ask again."
            )
        return self._failure(f"failed{said}", "Check that it works in a terminal.")

    def _crash(self) -> ModelError:
        status = f" with status {self._ended.result()}" if self._ended.done() else ""
        last = self._shown(self._errors.decode(errors="replace")).strip()[-_LONGEST_QUOTE:]
        remedy = "Ask again." if self._id else "Check that this command starts an agent in its ACP mode."
        return self._failure(f"ended unexpectedly{status}{self._quote(last)}", remedy)

    def _stopped(self, what: str) -> ModelError:
        remedy = "Ask again, or raise $setting."
        if not self._id:
            remedy = "Check that this command starts an agent in its ACP mode, or raise $setting."
        return self._failure(f"{what}, and was stopped", remedy, "ai_timeout")

    def _failure(self, what: str, remedy: str, setting: str | None = None) -> ModelError:
        cause = " ".join([f"{self._agent.title} {what}.", *self.refusals()])
        return ModelError(cause, remedy=remedy, setting=setting)

    def _quote(self, words: str) -> str:
        return f": {line.rstrip('.')}" if (line := self._line(words)) else ""

    def _line(self, words: str) -> str:
        return printable(" ".join(self._shown(words[:_KEPT]).split()))[:_LONGEST_QUOTE]

    def _shown(self, words: str) -> str:
        """With the paths that the user knows."""
        relative = words.replace(f"{self._root}{os.sep}", "")
        return self._terms.secrets.in_message(storable(relative))
