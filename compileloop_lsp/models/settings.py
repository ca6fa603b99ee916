"""The settings that choose and limit a model."""

import re
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, field_validator, model_validator

from compileloop_lsp.core.wording import setting_name

ProviderName = Literal["ollama", "openai", "anthropic", "gemini", "groq"]
ReplyFormat = Literal["tools", "code", "diff"]
_TEXTS = ("model", "ollama_url", "openai_base_url", "api_key_env", "reply_format", "response_file")


class ModelSettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    attempts: int = Field(default=3, ge=1, le=10)  # drafts per problem
    max_model_requests: int = Field(default=40, ge=1)  # in one repair
    max_model_tokens: int = Field(default=400_000, ge=1)  # read and written in one repair
    ai_timeout: float = Field(default=300, gt=0, allow_inf_nan=False)  # seconds for one whole request
    model: str | None = None
    provider: ProviderName = "ollama"
    ollama_url: str | None = None  # None means OLLAMA_HOST, else Ollama's usual address
    openai_base_url: str | None = None  # None means the provider's own
    api_key_env: str | None = None
    api_key: SecretStr | None = None
    # None means `diff` for a response file, else the best that the model takes.
    reply_format: ReplyFormat | None = None
    response_file: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _wrap_key(cls, values: Any) -> Any:
        """A validation error carries its input, so the key is wrapped first."""
        key = values.get("api_key") if isinstance(values, dict) else None
        return values if isinstance(key, SecretStr | None) else values | {"api_key": SecretStr(str(key))}

    @field_validator(*_TEXTS, mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        """Editors send an empty string for a setting that was left alone."""
        return (value.strip() or None) if isinstance(value, str) else value

    @field_validator("attempts", "max_model_requests", "max_model_tokens", "ai_timeout", mode="before")
    @classmethod
    def _no_booleans(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("must be a number")
        return value

    @field_validator("ollama_url")
    @classmethod
    def _ollama_address(cls, value: str | None) -> str | None:
        return value and ollama_root(value)

    @field_validator("openai_base_url")
    @classmethod
    def _api_root(cls, value: str | None) -> str | None:
        return value and _checked_url(value).removesuffix("/chat/completions")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, value: str | None) -> str | None:
        if value and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return value

    @field_validator("api_key")
    @classmethod
    def _one_key(cls, value: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        key = value.get_secret_value().strip() if value else ""
        if key and info.data.get("api_key_env"):
            raise ValueError(
                f"give either {setting_name('api_key')} or {setting_name('api_key_env')}, not both"
            )
        return SecretStr(key) if key else None


def ollama_root(address: str) -> str:
    """The URL for an address as OLLAMA_HOST takes it: a URL, `host`, `host:port` or `:port`."""
    address = address.strip().strip("\"'")
    if "://" not in address:
        place, slash, path = address.partition("/")
        if place.count(":") > 1 and not place.startswith("["):
            place = f"[{place}]"
        if not re.search(r":[^:\]]*$", place):
            place += ":11434"
        address = f"http://{'127.0.0.1' if place.startswith(':') else ''}{place}{slash}{path}"
    # A server listens on "every address", but Windows cannot connect to it.
    address = re.sub(r"//0\.0\.0\.0(?=[:/]|$)", "//127.0.0.1", address).replace("//[::]", "//[::1]")
    return re.sub(r"(?<!/)/(v1|api)$", "", _checked_url(address))


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ValueError("must be a URL such as http://localhost:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError(f"must hold no password and no query; give a key with {setting_name('api_key_env')}")
    return url.rstrip("/")
