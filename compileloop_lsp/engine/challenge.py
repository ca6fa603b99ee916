"""What `solve` is asked to write: a description, and the tests that judge it."""

import difflib
import keyword
import os
import sys
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.encoding import decode
from compileloop_lsp.core.errors import SettingsError
from compileloop_lsp.core.paths import path_violations
from compileloop_lsp.core.snapshot import Snapshot

_BUILT_IN = Path(__file__).with_name("challenges")
_LARGEST_FILE = 1024 * 1024
_TAKEN = frozenset(
    {*sys.stdlib_module_names, "py", "pluggy", "iniconfig", "packaging", "pygments", "_pytest"}
)


@dataclass(frozen=True)
class Challenge:
    """Raises SettingsError for a field that cannot work."""

    name: str  # of the module
    description: str
    entry_point: str  # the function or class that the module must define
    tests: str  # pytest source that imports from the module

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, str) or not value.strip():
                raise SettingsError(f"A challenge's {field.name} must be a string, and not empty.")
        for title, name in (("name", self.name), ("entry_point", self.entry_point)):
            if not name.isidentifier() or keyword.iskeyword(name):
                raise SettingsError(
                    f"A challenge's {title} must be a Python name such as two_sum, not {name!r}."
                )
        is_main = layout_of(Snapshot.of({self.file: ""}), "").is_main(self.file)
        if self.name in _TAKEN or self.name.startswith("__") or not is_main or path_violations(self.file):
            raise SettingsError(
                f"Python, pytest or Windows has its own use for {self.file}.", remedy="Choose another name."
            )

    @property
    def file(self) -> str:
        return f"{self.name}.py"


def built_in_challenges() -> list[Challenge]:
    return [_read(file) for file in sorted(_BUILT_IN.glob("*.toml"))]


def load_challenge(name: str | os.PathLike[str]) -> Challenge:
    """A built-in challenge by its name, or one in a TOML file."""
    known = {challenge.name: challenge for challenge in built_in_challenges()}
    if isinstance(name, str) and name in known:
        return known[name]
    file = Path(os.path.expanduser(name))
    if file.suffix.lower() == ".toml" or os.path.isfile(file):
        return _read(file)
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Name a .toml file, or one of {', '.join(known)}."
    raise SettingsError(f"There is no challenge {name}.", remedy=hint)


def _read(file: Path) -> Challenge:
    names = [field.name for field in fields(Challenge)]
    remedy = f"A challenge file has {', '.join(names[:-1])} and {names[-1]}."
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise SettingsError(f"{file} is larger than {_LARGEST_FILE >> 20} MiB.", remedy=remedy)
        values = tomllib.loads(decode(file.read_bytes(), "latin-1")[0])
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.", remedy="Check the path.") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{file} is not valid TOML: {error}.", remedy="Put the tests between ''' marks."
        ) from error
    if values.pop("version", 1) != 1:
        raise SettingsError(
            f"{file} is not of version 1.", remedy="Correct its version, or upgrade CompileLoop."
        )
    if missing := [name for name in names if name not in values]:
        raise SettingsError(f"{file} lacks {', '.join(missing)}.", remedy=remedy)
    if unknown := sorted(values.keys() - {*names}):
        raise SettingsError(f"{file} has the unknown field {unknown[0]}.", remedy=remedy)
    try:
        return Challenge(**values)
    except SettingsError as error:
        raise SettingsError(f"{file}: {error.cause}", remedy=error.remedy) from None
