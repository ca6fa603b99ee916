"""Where a project's secrets come from: the environment, and the files from which its build takes values."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial, wraps
from html import unescape
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from compileloop_lsp.core.errors import CompileLoopError, InfrastructureError
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.secrets import signs
from compileloop_lsp.core.secrets.filter import Secrets
from compileloop_lsp.core.secrets.values import Secret
from compileloop_lsp.core.snapshot import File, Snapshot

_DOTENV = re.compile(r"(?:^|/)(?:[^/]*\.env|\.envrc|\.env\.(?!example|sample|template)[^/]+)$")
_SETTINGS = re.compile(
    r"(?:^|/)(?:(?:gradle|local|application|secret|credential)[^/]*\.(?:properties|ya?ml|toml|json)"
    r"|[^/]*settings[^/]*\.xml|pom\.xml|(?:maven|jvm)\.config|(?:pytest|tox)\.ini|pyproject\.toml|setup\.cfg)$"
)
# No filter knows every form that a secret takes in such a file.
_STORE = re.compile(
    r"(?i)(?:secret|credential|passw)[^/]*(?<!html)$|(?:^|/)\.?(?:secrets?|credentials|ssh|aws)/"
    r"|\.(?:pem|key|p8|p12|pfx|jks|jceks|keystore|asc|gpg|netrc|npmrc|pypirc|pgpass|tfvars|tfstate)$"
    r"|(?:^|/)(?:id_\w+|(?:gradle|local)\.properties|(?:[\w.]+-)?settings(?:-[\w.]+)?\.xml)$"
)
_SHORTEST_LINE = 12
_CODE = (".java", ".py", ".kt", ".groovy", ".scala")
_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*+(?:export[ ])?["']?([\w.-]++)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S+(?:[ \t]+[^\s#]\S*)*))"""
)
_ELEMENT = re.compile(r"<([\w.-]++)>([^<]++)</")
_PROPERTY = re.compile(r"(?<!\S)-[DP]([\w.-]+)=(\S+)")
# They describe the machine, the session or the CI job, in words that builds print by themselves.
_OF_THE_MACHINE = re.compile(
    r"(?i)(?:OLD)?PWD|USER(?:NAME)?|LOGNAME|HOME(?:DRIVE|PATH)?|SHELL|(?:COLOR)?TERM(?:_\w+)?|LANG(?:UAGE)?|TZ"
    r"|(?:CLASS|PYTHON|MAN|LD_LIBRARY_)?PATH(?:EXT)?|EDITOR"
    r"|(?:LC|XDG|PROCESSOR|RUNNER|CONDA)_\w+|GITHUB_(?:JOB|ACTION|WORKFLOW|REF\w*|REPOSITORY\w*)|PYTEST_CURRENT_TEST"
    r"|(?:MAVEN|GRADLE|JAVA|JAVA_TOOL|JDK_JAVA|_JAVA)_(?:OPTS|OPTIONS|ARGS)"
)

_Pairs = tuple[tuple[str, str], ...]
_Owner = TypeVar("_Owner")
_Built = TypeVar("_Built")
_Rest = ParamSpec("_Rest")


def is_kept_for_secrets(path: str) -> bool:
    """By its name. Such a file is shown to no model and no agent, not even masked."""
    return not path.endswith(_CODE) and bool(_DOTENV.search(path) or _STORE.search(path))


def secrets_of(
    snapshot: Snapshot,
    layout: Layout | None = None,
    keys: Iterable[str] = (),
    command: Iterable[str] = (),
    earlier: Snapshot | None = None,
) -> Secrets:
    """`layout` and the build's `command` tell what it passes on to the tests. `keys` are those for models.

    What the files of an `earlier` state held is secret too. A port has the secrets of its original.
    """
    modules = layout.modules if layout else ()
    if snapshot.ported_from:
        snapshot, its_layout = snapshot.ported_from
        modules += its_layout.modules
    variables, settings = list(os.environ.items()), [("api_key", key) for key in keys]
    settings += _PROPERTY.findall(" ".join(command))
    for module in modules:
        variables += module.test_setup.environment.items()
        settings += module.test_setup.system_properties.items()
        settings += _PROPERTY.findall(module.test_setup.jvm_arguments)
    for file in _users_settings():
        with suppress(OSError):
            settings += _pairs_in(File.of(file.read_bytes()))
    for path, own in (*(earlier.files.items() if earlier else ()), *snapshot.files.items()):
        with suppress(InfrastructureError):  # it is being written
            if _DOTENV.search(path):
                variables += _pairs_in(own)
            elif _SETTINGS.search(path):
                settings += _pairs_in(own)
    return _secrets(snapshot, tuple(variables), tuple(settings))


def hiding_secrets(
    build: Callable[Concatenate[_Owner, Snapshot, _Rest], Awaitable[_Built]],
) -> Callable[Concatenate[_Owner, Snapshot, _Rest], Coroutine[Any, Any, _Built]]:
    """For a method that runs a build: neither its error nor a report that it returns holds a secret."""

    @wraps(build)
    async def hiding(owner: _Owner, snapshot: Snapshot, /, *args: _Rest.args, **named: _Rest.kwargs) -> Any:
        try:
            report = await build(owner, snapshot, *args, **named)
        except CompileLoopError as error:
            mask = secrets_of(snapshot).in_message
            error.args, error.remedy = (mask(error.cause),), mask(error.remedy)  # it may quote the build too
            raise
        return await asyncio.to_thread(without_secrets, report) if isinstance(report, Report) else report

    return hiding


def without_secrets(report: Report) -> Report:
    return secrets_of(report.snapshot, report.layout, command=report.command).in_report(report)


@lru_cache(2)
def _secrets(snapshot: Snapshot, variables: _Pairs, settings: _Pairs) -> Secrets:
    found = [secret for pair in settings for secret in _of_setting(*pair)]
    found += (secret for pair in variables for secret in _of_variable(*pair))
    return Secrets(dict.fromkeys(found), dict(variables), cache(partial(_source_of, snapshot)))


def _of_setting(name: str, value: str) -> Iterator[Secret]:
    """The credentials that it is or holds."""
    value = value.strip()
    if signs.names_a_secret(name) and not value.startswith("${") and not _is_a_place(value):
        yield Secret(name, value, is_credential=True)
    for span in (*signs.named_credentials(value), *signs.carried_credentials(value)):
        yield Secret(name, value[span.start : span.end], is_credential=True)
    if re.fullmatch(r"[\w+/=-]{16,}", value) and signs.generated_parts(value) and not _is_a_place(value):
        yield Secret(name, value, is_credential=True)


def _of_variable(name: str, value: str) -> Iterator[Secret]:
    for pair in _PROPERTY.findall(value):
        yield from _of_setting(*pair)
    if _is_a_place(value) or (_OF_THE_MACHINE.fullmatch(name) and not signs.names_a_secret(name)):
        return
    yield from _of_setting(name, value)
    yield from (Secret(name, part, is_credential=True) for part in signs.generated_parts(value))
    if not signs.is_small_number(value):
        # Test frameworks indent each line of a value.
        lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_LINE)
        yield from (Secret(name, text, is_credential=False) for text in (value.strip(), *lines))


def _is_a_place(value: str) -> bool:
    """A file or a folder of this machine, which stands within the paths that a build prints."""
    return os.path.isabs(value) and os.path.exists(value)


def _users_settings() -> list[Path]:
    """The files from which Maven and Gradle take values for every project."""
    gradle_home = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    return [Path.home() / ".m2" / "settings.xml", gradle_home / "gradle.properties"]


@lru_cache(256)
def _pairs_in(file: File) -> _Pairs:
    """Names with their values, whatever the file's format. Only those that matter need come out right."""
    text = file.read().decode(errors="replace")
    assigned = [(name, "".join(spellings)) for name, *spellings in _ASSIGNMENT.findall(text)]
    elements = [(name, unescape(value)) for name, value in _ELEMENT.findall(text)]
    return (*assigned, *elements, *_PROPERTY.findall(text))


def _source_of(snapshot: Snapshot) -> str:
    texts = list(snapshot.files)
    for path, file in snapshot.files.items():
        if path.endswith(_CODE) and file.is_input:
            with suppress(InfrastructureError):
                texts.append(file.read().decode(errors="replace"))
    return "\n".join(texts)
