"""Settings, from flags or the editor, then the project's file, then the user's."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from compileloop_lsp.builds.tool import Strings
from compileloop_lsp.core.encoding import decode
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.wording import option, setting_name
from compileloop_lsp.engine.registry import BuildSettings
from compileloop_lsp.models.settings import ModelSettings
from compileloop_lsp.system.confinement import Allowances
from compileloop_lsp.system.folders import config_folder
from compileloop_lsp.verdict.policy import Policy

PROJECT_FILE = ".compileloop.toml"
_FILE_VERSION = 1
_LEAST_MEMORY = 64 * 1024**2
_SERVER = re.compile(r"\*|[/@][^\0]+|([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?")


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


_Positive = Annotated[float, BeforeValidator(_not_a_boolean), Field(gt=0, allow_inf_nan=False)]
_Seconds = _Positive
_Count = Annotated[int, BeforeValidator(_not_a_boolean), Field(gt=0)]


class Settings(ModelSettings, BuildSettings):
    model_config = ConfigDict(frozen=True, defer_build=True)

    timeout: _Seconds | None = None
    only: Annotated[str, Field(pattern=r"^[\w*][^\x00-\x1f]*$")] | None = None  # never applies to a repair
    affected: bool | None = None  # by default, only where that makes `only` quicker
    watch: bool = False
    executor: Literal["host", "docker", "podman"] = "host"
    java_home: Path | None = None
    image: str | None = None
    memory: str = "4g"
    cpus: Annotated[_Positive, Field(ge=0.01)] | None = None
    network: bool = True
    confine: bool = True
    allow_write: Strings = ()
    allow_connect: Strings = ()
    keep_records_days: _Positive | None = None
    builtin: bool = True
    search_timeout: _Seconds = 60
    allow_test_changes: bool = False
    allow_build_changes: bool = False
    agent: Annotated[str, Field(pattern=r"^[^\x00]*\S[^\x00]*$")] | None = None  # a name, or a command line
    test_gaps: bool = True
    guess: bool = False
    update_expectations: bool = False
    max_patch_files: _Count | None = None
    max_patch_lines: _Count | None = None
    max_patch_bytes: _Count | None = None
    # Only a migration reads these.
    to: str | None = None
    from_jdk: Path | None = None
    jdk: Path | None = None
    output: Path | None = None
    plan: bool = False
    restart: bool = False
    # Only the language server reads these.
    build_mode: Literal["quick", "all", "compile", "off"] = "quick"
    tests_on_save: Literal["all", "quick", "off"] = "all"
    accept: Literal["checked", "verified"] = "checked"
    enable_python: bool = False
    check_while_typing: bool = True
    prepare_repairs: bool = True
    hide_compile_diagnostics: bool = False

    @property
    def allowances(self) -> Allowances:
        return Allowances(self.confine, self.allow_write, self.allow_connect)

    def policy(self, *, allow_test_changes: bool, allow_build_changes: bool) -> Policy:
        """With the user's limits on the size of a patch."""
        limits = self.max_patch_files, self.max_patch_lines, self.max_patch_bytes
        return Policy(allow_test_changes, *limits, allow_build_changes=allow_build_changes)

    @field_validator("to")
    @classmethod
    def _is_a_target(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"java(?:[89]|[1-9]\d)|python", value.lower(), re.ASCII):
            raise ValueError("it should be a Java from 8 on, such as java21, or python")
        return value and value.lower()

    @field_validator("java_home", "from_jdk", "jdk", "output")
    @classmethod
    def _from_here(cls, value: Path | None) -> Path | None:
        return value and Path(os.path.abspath(os.path.expanduser(value)))

    @field_validator("allow_write")
    @classmethod
    def _are_absolute(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        for path in value:
            if not os.path.isabs(os.path.expanduser(path)) or "\0" in path:
                raise ValueError(f"{path!r} should be an absolute path, or start with ~")
        return value

    @field_validator("allow_connect")
    @classmethod
    def _are_servers(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        if wrong := [server for server in value if not _SERVER.fullmatch(server)]:
            raise ValueError(
                f"{wrong[0]!r} should be a host, a host:port such as localhost:5432, or a socket's path"
            )
        return value

    @field_validator("image")
    @classmethod
    def _names_an_image(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"\w[\w.:/@-]*", value.strip(), re.ASCII):
            raise ValueError("it should name an image, such as maven:3.9-eclipse-temurin-21")
        return value and value.strip()

    @field_validator("memory", mode="before")
    @classmethod
    def _is_a_size(cls, value: object) -> str:
        if 0 < bytes_in(str(value)) < _LEAST_MEMORY:
            raise ValueError(f"it should be {_LEAST_MEMORY >> 20}m or more")
        return str(value)

    @model_validator(mode="after")
    def _isolation_needs_a_container(self) -> Self:
        """Whoever asks for isolation must not get a build on the host without a word."""
        asked = ["image", "memory", "cpus"] if "executor" not in self.model_fields_set else []
        for name in ("network", *asked) if self.executor == "host" else ():
            if getattr(self, name) != Settings.model_fields[name].default:
                raise SettingsError(
                    f"The setting {name} applies only to a container, and builds would run on this machine.",
                    remedy=f"Choose {option('executor', 'docker')} or podman, or remove the setting.",
                    setting=name,
                )
        return self


def bytes_in(size: str) -> int:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([mg])(?:i?b)?|0", size.strip().lower(), re.ASCII)
    if not found:
        raise ValueError("it should be a size such as 512m or 4g, or 0 for no limit")
    return math.ceil(float(found[1]) * 1024 ** (2 if found[2] == "m" else 3)) if found[1] else 0


# Whoever can commit to a project must not decide where its readers' code and keys go, or what may be edited.
_OPEN_TO_PROJECTS = frozenset(
    {
        *("timeout", "goal", "toolchain", "maven_args", "gradle_args", "pytest_args"),
        *("builtin", "search_timeout", "attempts", "ai_timeout", "reply_format"),
        *("max_patch_files", "max_patch_lines", "max_patch_bytes"),
        *("build_mode", "check_while_typing", "prepare_repairs", "hide_compile_diagnostics"),
        *("tests_on_save", "test_gaps"),
    }
)


def user_file() -> Path:
    return config_folder() / "config.toml"


def load_settings(root: Path | None, given: Mapping[str, Any], *, ignore_unknown: bool = False) -> Settings:
    """`given` holds flags, keyword arguments or the editor's settings, in any of their spellings."""
    layers = [(str(user_file()), _read(user_file()))]
    if root:
        own = _read(root / PROJECT_FILE)
        if barred := sorted(own.keys() - _OPEN_TO_PROJECTS):
            raise SettingsError(
                f"{root / PROJECT_FILE}: a project cannot set {', '.join(map(_spelt, barred))}.",
                remedy=f"Set it in {user_file()}, or with $setting.",
                setting=barred[0],
            )
        layers.append((str(root / PROJECT_FILE), own))
    layers.append(("", _normalised(given, "", ignore_unknown=ignore_unknown)))
    merged: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for source, values in layers:
        if values.keys() & {"api_key", "api_key_env"}:  # one choice, so the nearer layer replaces both
            merged.pop("api_key", None)
            merged.pop("api_key_env", None)
        merged |= values
        sources |= dict.fromkeys(values, source)
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise _explained(error, sources) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(decode(file.read_bytes(), "latin-1")[0])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{file} is not valid TOML: {error}.", remedy='Write lines such as goal = "verify".'
        ) from error
    if values.pop("version", _FILE_VERSION) != _FILE_VERSION:
        raise SettingsError(
            f"{file} is not of version {_FILE_VERSION}.",
            remedy="Correct its version, or upgrade CompileLoop.",
        )
    return _normalised(values, f"{file}: ", ignore_unknown=False)


def _normalised(values: Mapping[str, Any], where: str, *, ignore_unknown: bool) -> dict[str, Any]:
    normalised = {}
    for key, value in values.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()
        if value is None or value == "":
            continue
        if name in ("no_builtin", "no_network", "no_confine"):  # these are spelt as their flags are
            name, value = name.removeprefix("no_"), (not value if isinstance(value, bool) else None)
        elif name in ("maven_arg", "gradle_arg", "pytest_arg"):
            name += "s"
        if name in Settings.model_fields:
            normalised[name] = value
        elif not ignore_unknown:
            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            hint = f"Did you mean {(_spelt if where else setting_name)(close[0])}?" if close else "Remove it."
            raise SettingsError(f"{where}{key} is not a setting.", remedy=hint)
    return normalised


def _explained(error: ValidationError, sources: Mapping[str, str]) -> SettingsError:
    sentences, names = [], []
    for found in error.errors(include_input=False):
        name = str(found["loc"][0]) if found["loc"] else ""
        spelt = f"{_spelt(name)} in {sources[name]}" if sources.get(name) else setting_name(name)
        reason = found["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        sentences.append(f"The setting {spelt} is wrong: {reason.replace('tuple', 'list')}.")
        names.append(name)
    return SettingsError(" ".join(sentences), setting=names[0] or None)


def _spelt(name: str) -> str:
    return name.replace("_", "-")
