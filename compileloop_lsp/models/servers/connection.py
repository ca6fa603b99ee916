"""One server: deadlines, retries, and its failures in our words. No httpx error gets past here."""

import asyncio
import json
import math
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, TypeVar

import httpx

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.core.secrets.values import Secret
from compileloop_lsp.core.text import printable
from compileloop_lsp.core.wording import mention
from compileloop_lsp.models.endpoint import Endpoint
from compileloop_lsp.models.servers.fields import count_at, dig, json_or_none, list_at, text_at
from compileloop_lsp.models.servers.network import proxy_for, tls_context

_T = TypeVar("_T")
_TRIES = 4
_FIRST_PAUSE = 0.5  # seconds; it doubles
_QUICK = 10  # seconds to connect, or to answer a question about a model
_LARGEST_BODY = 8 * 1024 * 1024
_PASSING = (408, 429, 502, 503, 504, 529)
_NO_QUOTA = ("insufficient_quota", "billing_error", "credit balance")
# An error in the middle of a reply comes under status 200. Its type says what the status would have been.
_STATUS_OF_TYPE = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "server_error": 500,
    "api_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
OVERFLOW = (
    *("context length", "context_length", "context size", "context window", "maximum context"),
    *("too many tokens", "prompt is too long", "input token count", "reduce the length", "request too large"),
)


@dataclass(eq=False)
class ServerRefusalError(Exception):
    """An error in the server's own words. They may hold the key, so they leave only through `explain`."""

    status: int
    message: str = field(repr=False)
    details: str = field(default="", repr=False)  # the error's type, code and parameter
    wait: float | None = None  # seconds, as the server asks
    partial_reply: str = field(default="", repr=False)
    needs_sign_in: bool = False  # Ollama's cloud

    def __str__(self) -> str:
        return f"HTTP {self.status}"

    def says(self, *phrases: str) -> bool:
        return any(phrase in f"{self.message} {self.details}".lower() for phrase in phrases)


class Connection:
    def __init__(
        self,
        endpoint: Endpoint,
        seconds: float,
        *,
        retry_500: bool = True,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.endpoint = endpoint
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        if endpoint.key:
            self._headers["Authorization"] = f"Bearer {endpoint.key}"
        self._seconds = seconds
        self._passing = (*_PASSING, 500) if retry_500 else _PASSING
        self._secrets = Secrets([Secret("api_key", endpoint.key or "", is_credential=True)])

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[float]:
        """httpx times each read, and so never ends a reply that trickles. Gives the loop's time of the end."""
        end = asyncio.get_running_loop().time() + self._seconds
        try:
            async with asyncio.timeout_at(end):
                yield end
        except TimeoutError:
            late = f"did not finish its reply in {self._seconds:g} s"
            raise self.failure(late, "Raise $setting, or choose a faster model.", "ai_timeout") from None

    async def ask(
        self, url: str, body: dict[str, Any] | None = None, *, optional: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        """A quick question, tried once. An `optional` status is an empty answer. Raises ModelError."""
        seconds = min(_QUICK, self._seconds)
        try:
            async with asyncio.timeout(seconds):
                return await self._once(url, body, self.read_object)
        except ServerRefusalError as refusal:
            if refusal.status in optional:
                return {}
            raise self.explain(refusal) from None
        except TimeoutError:
            raise self._unreachable(TimeoutError(f"no answer in {seconds:g} s")) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error) from None

    async def ask_if_able(self, url: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """For what is good to know. If the server is at fault, the request for a reply will tell."""
        with suppress(ModelError):
            return await self.ask(url, body)
        return {}

    async def post(
        self, url: str, body: dict[str, Any], read: Callable[[httpx.Response], Awaitable[_T]], end: float
    ) -> _T:
        """Tries again after failures that pass. Raises ModelError or ServerRefusalError."""
        tries = 0
        while True:
            pause, tries = _FIRST_PAUSE * 2**tries, tries + 1
            try:
                return await self._once(url, body, read)
            except ServerRefusalError as refusal:
                pause = pause if refusal.wait is None else refusal.wait
                is_final = refusal.status not in self._passing or refusal.says(*_NO_QUOTA, *OVERFLOW)
                if is_final or tries == _TRIES or asyncio.get_running_loop().time() + pause >= end:
                    raise
            except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
                if tries == _TRIES:
                    raise self.failure("broke off the connection", "See its log, and try again.") from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if self.endpoint.is_local or _is_untrusted(error) or tries == _TRIES:
                    raise self._unreachable(error) from None
            await asyncio.sleep(pause)

    async def read_lines(self, response: httpx.Response) -> AsyncIterator[str]:
        """httpx's own lines also end at U+2028, which JSON may hold."""
        pending = b""
        async for chunk in response.aiter_bytes():
            *lines, pending = (pending + chunk).split(b"\n")
            for line in filter(bytes.strip, lines):
                yield line.decode(errors="replace").strip()
            if len(pending) > _LARGEST_BODY:
                raise self.not_a_model("a line without end")
        if pending.strip():
            yield pending.decode(errors="replace").strip()

    async def read_events(self, response: httpx.Response) -> AsyncIterator[dict[str, Any]]:
        """Those of a stream in which each names its own type."""
        async for line in self.read_lines(response):
            if line == "data: [DONE]":
                return
            if not line.startswith(("event:", "id:", "retry:", ":")):
                yield self.parse(line.removeprefix("data:"))

    async def read_object(self, response: httpx.Response) -> dict[str, Any]:
        return self.parse(await _body(response))

    def parse(self, text: str) -> dict[str, Any]:
        """One JSON object of an answer. An error may come under status 200, too."""
        value = json_or_none(text)
        if not isinstance(value, dict):
            raise self.not_a_model(
                "a web page" if text.lstrip().startswith("<") else "something that is not JSON"
            )
        if _error_in(value) or value.get("type") == "error":
            raise _refusal(200, text, httpx.Headers())
        return value

    def explain(self, refusal: ServerRefusalError) -> ModelError:
        """The failures that all servers have in common."""
        status, source = refusal.status, self.endpoint.key_source
        said = self.quote(refusal.message)
        if refusal.needs_sign_in:
            return self.failure("needs an account for this model (HTTP 401)", "Run `ollama signin`.")
        if status == 401 or (status in (400, 403) and refusal.says("api key", "api_key", "authoriz")):
            # Its own words are left out: they tend to quote the key.
            if not self.endpoint.key:
                return self.failure(
                    f"needs a key (HTTP {status})", "Name its variable with $setting.", "api_key_env"
                )
            return self.failure(f"refused the key (HTTP {status})", f"Check the key in {source}.")
        if refusal.says(*_NO_QUOTA):
            return self.failure(
                "says that the account's quota is spent", "Add credit, or use another provider."
            )
        if status == 429:
            when = f"in {math.ceil(refusal.wait)} s" if refusal.wait else "later"
            return self.failure(f"limits the rate of requests (HTTP 429){said}", f"Try again {when}.")
        if status == 200:
            return self.failure(f"failed while it replied{said}", "See its log, and try again.")
        if 300 <= status < 400 or status in (404, 405):
            return self.failure(f"has no such API (HTTP {status}){said}", self.endpoint.down_remedy)
        if status >= 500:
            return self.failure(f"answered HTTP {status}{said}", "Try again later.")
        return self.failure(
            f"answered HTTP {status}{said}", "Check $setting and the server's address.", "model"
        )

    def no_such_model(self, model: str, refusal: ServerRefusalError) -> ModelError:
        remedy = f"Correct $setting{mention('doctor', '; {} lists those that it has')}."
        return self.failure(f"has no model {model}{self.quote(refusal.message)}", remedy, "model")

    def quote(self, words: str) -> str:
        """A server's words, fit to follow ours."""
        if words.lstrip().startswith("<"):
            return " with a web page"
        shown = printable(" ".join(self._secrets.in_message(words[:10_000]).split()))
        return f": {shown[:300].rstrip('.')}" if shown else ""

    def failure(self, what: str, remedy: str, setting: str | None = None) -> ModelError:
        return ModelError(f"{self.endpoint.label} {what}.", remedy=remedy, setting=setting)

    def not_a_model(self, what: str) -> ModelError:
        return self.failure(
            f"answered with {what}", "Check its address, and any proxy or login page on the way."
        )

    async def _once(
        self, url: str, body: dict[str, Any] | None, read: Callable[[httpx.Response], Awaitable[_T]]
    ) -> _T:
        """Leaving closes the connection, which is what stops a server from generating."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        async with (
            self._client() as client,
            client.stream(method, url, content=content, headers=self._headers) as response,
        ):
            if not response.is_success:
                raise _refusal(response.status_code, await _body(response), response.headers)
            return await read(response)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Loading certificates is slow, so it is done once, and only if they may be needed."""
        is_plain = self.endpoint.is_local and self.endpoint.root.startswith("http:")
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else tls_context()

    def _client(self) -> httpx.AsyncClient:
        timeout = httpx.Timeout(None, connect=_QUICK)
        try:
            proxy = None if self.endpoint.is_local else proxy_for(self.endpoint.root)
            return httpx.AsyncClient(timeout=timeout, verify=self._tls, proxy=proxy, trust_env=False)
        except (ImportError, ValueError, OSError, httpx.InvalidURL):
            raise self.failure(
                "cannot be reached with this environment's proxy or certificate settings",
                "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY, SSL_CERT_FILE and REQUESTS_CA_BUNDLE; "
                "a SOCKS proxy needs `httpx[socks]`.",
            ) from None

    def _unreachable(self, error: Exception) -> ModelError:
        if _is_untrusted(error):
            return self.failure(
                f"has a certificate that this machine does not trust{self.quote(str(error))}",
                "If a company proxy inspects TLS, add its certificate to the system's store, "
                "or name a file that holds it in SSL_CERT_FILE.",
            )
        return self.failure(f"cannot be reached{self.quote(_cause(error))}", self.endpoint.down_remedy)


async def _body(response: httpx.Response) -> str:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > _LARGEST_BODY:
            break
    return data.decode(errors="replace")


def _error_in(value: Any) -> Any:
    return dig(value, "error") or dig(value, "response", "error")


def _refusal(status: int, body: str, headers: httpx.Headers) -> ServerRefusalError:
    value = json_or_none(body)
    value = dig(value, 0) or value  # Gemini wraps its error in an array
    error = _error_in(value) or value
    message = text_at(error) or text_at(error, "message") or text_at(error, "detail") or body
    details = " ".join(text_at(error, name) for name in ("type", "code", "param", "status"))
    if status == 200:
        code = count_at(error, "code")
        named = (_STATUS_OF_TYPE[word] for word in details.split() if word in _STATUS_OF_TYPE)
        status = code if 400 <= code < 600 else next(named, status)
    wait, partial_reply = _wait(headers, error), text_at(error, "failed_generation")
    return ServerRefusalError(status, message, details, wait, partial_reply, bool(dig(value, "signin_url")))


def _wait(headers: httpx.Headers, error: Any) -> float | None:
    told = [(headers.get("retry-after-ms", ""), 0.001), (headers.get("retry-after", ""), 1)]
    # Gemini sends no header.
    told += ((text_at(detail, "retryDelay").removesuffix("s"), 1) for detail in list_at(error, "details"))
    for number, scale in told:
        with suppress(ValueError):
            if math.isfinite(seconds := float(number) * scale):
                return max(seconds, 0)
    with suppress(KeyError, ValueError, TypeError):
        return max((parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _cause(error: Exception) -> str:
    if isinstance(error, httpx.ConnectTimeout):
        return f"no connection in {_QUICK} s"
    return (
        str(error).replace("All connection attempts failed", "nothing listens there")
        or "the connection failed"
    )
