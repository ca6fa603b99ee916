"""The version catalogue `libs`."""

import posixpath
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import newline_of, split_lines

_FILE = "gradle/libs.versions.toml"
_ALIAS = re.compile(r"(?!bundles|versions|plugins)[a-z][a-zA-Z0-9]+(-[a-z][a-zA-Z0-9]*)*")
_HEADING = re.compile(r"\s*\[\s*(\w+)\s*]")


@dataclass(frozen=True)
class Entry:
    accessor: str  # as a script names it
    version: str
    reference: str  # to a line of [versions]


@dataclass(frozen=True)
class Catalogue:
    path: str = ""
    text: str = ""

    @classmethod
    def nearest(cls, snapshot: Snapshot, folder: str) -> Self:
        """Empty if there is none."""
        parts = folder.split("/")
        paths = (posixpath.join(*parts[:length], _FILE) for length in range(len(parts), -1, -1))
        return next((cls(path, snapshot.text(path)) for path in paths if path in snapshot.files), cls())

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By `group:artifact`."""
        found: dict[str, Entry] = {}
        for alias, value in self._table("libraries").items():
            facts = value if isinstance(value, dict) else {"module": value}
            name = str(facts.get("module") or f"{facts.get('group')}:{facts.get('name')}")
            group, artifact, version = [*name.split(":"), "", ""][:3]
            stated = facts.get("version", version)
            reference = str(stated.get("ref", "")) if isinstance(stated, dict) else ""
            stated = self._table("versions").get(reference, stated)
            if re.fullmatch(r"[\w.-]+", alias, re.ASCII):
                entry = Entry(accessor(alias), stated if isinstance(stated, str) else "", reference)
                found.setdefault(f"{group}:{artifact}", entry)
        return found

    def with_library(self, new: NewDependency) -> tuple[str, str] | None:
        """The new text and the accessor, unless the artifact's name makes no alias."""
        alias = new.artifact.lower().replace(".", "-")
        taken = {accessor(name) for table in ("libraries", "versions") for name in self._table(table)}
        if not self.entries or not _ALIAS.fullmatch(alias) or accessor(alias) in taken:
            return None
        text, reference = self.text, ""
        if new.version and any(entry.reference for entry in self.entries.values()):
            reference = self._shared_reference(new)
            if not reference:
                text, reference = _with_line(text, "versions", f'{alias} = "{new.version}"'), alias
        text = _with_line(text, "libraries", f"{alias} = {self._spelled(new, reference)}")
        written = Catalogue(self.path, text).entries.get(f"{new.group}:{new.artifact}")
        return (text, written.accessor) if written and written.version == new.version else None

    def _shared_reference(self, new: NewDependency) -> str:
        """That of another library of its group with the same version."""
        kin = (entry for name, entry in self.entries.items() if name.startswith(f"{new.group}:"))
        return next((each.reference for each in kin if each.reference and each.version == new.version), "")

    def _spelled(self, new: NewDependency, reference: str) -> str:
        """In the form of the last library."""
        last, version = list(self._table("libraries").values())[-1], ""
        if reference:
            version = f', version.ref = "{reference}"'
        elif new.version and isinstance(last, str):  # a string must have a version
            return f'"{new}"'
        elif new.version:
            version = f', version = "{new.version}"'
        if isinstance(last, dict) and "group" in last:
            return f'{{ group = "{new.group}", name = "{new.artifact}"{version} }}'
        return f'{{ module = "{new.group}:{new.artifact}"{version} }}'

    @cached_property
    def _tables(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text.removeprefix("\ufeff"))
        except tomllib.TOMLDecodeError:
            return {}

    def _table(self, name: str) -> dict[str, Any]:
        table = self._tables.get(name)
        return table if isinstance(table, dict) else {}


def accessor(alias: str) -> str:
    return "libs." + re.sub(r"[-_]", ".", alias)


def _with_line(text: str, table: str, line: str) -> str:
    """At the end of the table, or in its place if the table is sorted."""
    lines, newline, inside, own = split_lines(text), newline_of(text), False, []
    for number, each in enumerate(lines):
        if heading := _HEADING.match(each.removeprefix("\ufeff")):
            inside = heading[1] == table
        if inside and each.strip() and not each.lstrip().startswith("#"):
            own.append(number)
    if not own:
        return text
    keys = [lines[number].partition("=")[0].strip() for number in own[1:]]
    is_sorted = len(keys) > 1 and keys == sorted(keys)
    after = own[sum(key < line.partition(" ")[0] for key in keys)] if is_sorted else own[-1]
    model = lines[own[-1]]
    body = lines[after].rstrip("\r\n")
    indent = model[: len(model) - len(model.lstrip())]
    lines[after] = body + newline + indent + line + lines[after][len(body) :]
    return "".join(lines)
