"""Where requests go, and with which key."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from compileloop_lsp.core.errors import ModelError
from compileloop_lsp.core.wording import option
from compileloop_lsp.models.settings import ModelSettings, ollama_root

OLLAMA_CLOUD = "Ollama's cloud"


@dataclass(frozen=True)
class Preset:
    """A hosted service. All but Anthropic speak OpenAI's protocol."""

    label: str
    root: str
    key_variable: str


PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "groq": Preset("Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
}


@dataclass(frozen=True)
class Endpoint:
    label: str  # names the server in messages
    root: str
    down_remedy: str
    key: str | None = field(default=None, repr=False)
    key_source: str = ""  # where the user put the key

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.root).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
        except ValueError:
            return host == "localhost"

    def destination(self, model: str) -> str | None:
        """Who receives a prompt, if it leaves this machine. Ollama passes some on to its own servers."""
        if not self.is_local:
            return urlsplit(self.root).hostname
        return OLLAMA_CLOUD if model.endswith((":cloud", "-cloud")) else None


def ollama_endpoint(settings: ModelSettings) -> Endpoint:
    try:
        root = settings.ollama_url or ollama_root(os.environ.get("OLLAMA_HOST", "").strip() or "localhost")
    except ValueError as error:
        raise ModelError(
            f"OLLAMA_HOST {error}.", remedy="Correct it, or give $setting.", setting="ollama_url"
        ) from None
    remedy = f"Start it with `ollama serve`, or give its address with {option('ollama_url')}."
    if settings.openai_base_url:
        remedy = (
            f"Start it with `ollama serve`, or give {option('provider', 'openai')} "
            f"so that {option('openai_base_url')} is used."
        )
    return Endpoint(f"Ollama at {root}", root, remedy, *_chosen_key(settings))


def api_endpoint(settings: ModelSettings) -> Endpoint:
    preset = PRESETS[settings.provider]
    key, source = _chosen_key(settings)
    if settings.openai_base_url not in (None, preset.root):
        root, remedy = str(settings.openai_base_url), f"Start it, or correct {option('openai_base_url')}."
        return Endpoint(f"The server at {root}", root, remedy, key, source)
    # A provider's usual variable goes to that provider alone.
    if not key:
        source = preset.key_variable
        key = header_value(os.environ.get(source), source)
    if not key:
        raise ModelError(
            f"{preset.label} needs a key.",
            remedy=f"Set {preset.key_variable}, or name a variable with $setting.",
            setting="api_key_env",
        )
    return Endpoint(preset.label, preset.root, "Check the network and any proxy settings.", key, source)


def known_keys(settings: ModelSettings) -> list[str]:
    """Every key within reach, whether or not this run uses it."""
    variables = [settings.api_key_env or "", *(preset.key_variable for preset in PRESETS.values())]
    keys = [os.environ.get(variable, "").strip() for variable in variables if variable]
    keys.append(settings.api_key.get_secret_value() if settings.api_key else "")
    return list(dict.fromkeys(filter(None, keys)))


def _chosen_key(settings: ModelSettings) -> tuple[str | None, str]:
    if settings.api_key:
        return header_value(settings.api_key.get_secret_value(), option("api_key")), option("api_key")
    if not (variable := settings.api_key_env):
        return None, ""
    if key := header_value(os.environ.get(variable), variable):
        return key, variable
    # Some keys look like names, and one may have been given here by mistake.
    name = f" ({variable})" if variable.isupper() and "_" in variable else ""
    raise ModelError(
        f"The variable that {option('api_key_env')} names{name} is not set.",
        remedy="Set it to your key.",
        setting="api_key_env",
    )


def header_value(key: str | None, source: str) -> str | None:
    """httpx quotes a header that it cannot send, so such a key must never reach it."""
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ModelError(
            f"The value of {source} holds a space or an unusual character.", remedy="Copy it again."
        )
    return key or None
