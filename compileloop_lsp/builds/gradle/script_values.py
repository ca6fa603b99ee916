"""Changes a version or a property where Gradle's scripts, properties or catalogue really set it."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from compileloop_lsp.builds.gradle.projects import scripts_in, without_comments
from compileloop_lsp.builds.libraries.files import is_older_java, require_plain
from compileloop_lsp.core.build_edits import (
    JavaRelease,
    LibraryVersion,
    NewValue,
    PluginVersion,
    PropertyValue,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Edit, Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span, newline_of

_PROPERTIES = "gradle.properties"
_QUOTE = """["']"""
# In each pattern, the group `value` is a value that is spelt out, and `code` an expression that gives one.
_IN_A_STRING = r"(?:(?P<code>\$\{[^{}\n]*}|\$[\w.]+)|(?P<value>\w[\w.+-]*))"
_ARGUMENT = rf"""(?:{_QUOTE}{_IN_A_STRING}{_QUOTE}|(?P<bare>[A-Za-z_][\w.]*(?:[(\[]["'][\w.-]+["'][)\]])?))"""
_LITERAL = rf"(?:{_QUOTE}|(?P<unquoted>(?=\d|true\b|false\b)))(?P<value>[^\s\"',;)\]]+)"
_NEEDS_NO_QUOTES = re.compile(r"\d+(?:\.\d+)?|true|false", re.ASCII)
_NUMBER = rf"{_QUOTE}?(?:(?P<value>\d[\d._]*)\b|(?P<code>\$\{{?[\w.]+|[a-z][\w.]*))"
_RELEASE = (
    r"(?:\b(?:source|target)Compatibility\b\s*(?:=|\()?|\brelease(?:\s*=|\.set\()|JavaLanguageVersion\.of\()\s*"
    r"(?:(?:JavaVersion\.)?(?:VERSION_|toVersion\())?" + _NUMBER
)
_CATALOGUE_VERSION = r"""(?:\{[^}\n]*?\b(?:require|strictly|prefer)\s*=\s*)?["'](?P<value>\w[\w.+-]*)["']"""
_ACCESSOR = re.compile(r"\blibs\.versions\.([\w.]+?)(?:\.get\b|$)")


class _Place(NamedTuple):
    path: str
    span: Span
    value: str
    is_code: bool = False  # it stands in a script without quotes


class ScriptValues:
    """For one edit."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        own = list(filter(_is_own, snapshot.files))
        scripts = (path for path in scripts_in(snapshot) if _is_own(path) and not path.endswith(".toml"))
        self._scripts = {path: without_comments(snapshot.text(path)) for path in scripts}
        self._catalogues = {path: snapshot.text(path) for path in own if path.endswith(".versions.toml")}
        self._properties = {
            path: snapshot.text(path) for path in own if path.rpartition("/")[2] == _PROPERTIES
        }

    def after(self, edit: NewValue) -> Mapping[str, str]:
        """The new texts. Raises PatchError."""
        match edit:
            case LibraryVersion():
                edits = self._library(edit.library, edit.version)
            case PluginVersion() if ":" in edit.plugin:  # on a script's class path
                edits = self._library(edit.plugin, edit.version)
            case PluginVersion():
                edits = _written(self._plugin(edit.plugin), edit.version)
            case PropertyValue():
                edits = self._property(edit)
            case JavaRelease():
                places = list(self._find(self._scripts, _RELEASE))
                edits = _written(
                    [p for p in places if is_older_java(p.value, edit.release)], str(edit.release)
                )
                if places and not edits:
                    return {}
        if not edits:
            raise PatchError(f"no script, property or catalogue of the project has a place for {edit}")
        return {change.path: change.after for change in Patch.from_edits(self._snapshot, set(edits)).changes}

    def version_of(self, name: str) -> str | None:
        places = self._versions(name) if ":" in name else self._plugin(name)
        return next((place.value for place in places if place.value[:1].isdigit()), None)

    def where_release_is(self, release: str) -> tuple[str, Span] | None:
        places = self._find(self._scripts, _RELEASE)
        return next(((place.path, place.span) for place in places if place.value == release), None)

    def _library(self, library: str, version: str) -> list[Edit]:
        if places := self._versions(library):
            return _written(places, version)
        # A platform gave it its version so far.
        unversioned = rf"{_QUOTE}{re.escape(library)}(?P<value>)(?={_QUOTE})"
        return _written(list(self._find(self._scripts, unversioned)), f":{version}")

    def _versions(self, library: str) -> list[_Place]:
        group, artifact = map(re.escape, library.split(":"))
        by_parts = rf"group\s*[:=]\s*{_QUOTE}{group}{_QUOTE}\s*,\s*name\s*[:=]\s*{_QUOTE}{artifact}{_QUOTE}"
        return [
            *self._find(self._scripts, rf"{_QUOTE}{group}:{artifact}:{_IN_A_STRING}(?=[:@\"'])"),
            *self._find(self._scripts, rf"{_QUOTE}{group}:{artifact}:{_QUOTE}\s*\+\s*{_ARGUMENT}"),
            *self._find(self._scripts, rf"{by_parts}\s*,\s*version\s*[:=]\s*{_ARGUMENT}"),
            *self._in_catalogue(f"{group}:{artifact}", by_parts),
        ]

    def _plugin(self, plugin: str) -> list[_Place]:
        name = re.escape(plugin)
        in_script = rf"\bid[\s(]*{_QUOTE}{name}{_QUOTE}[\s).]*version[\s(]*{_ARGUMENT}"
        return [
            *self._find(self._scripts, in_script),
            # One of Gradle's own, such as `jacoco`, has the version of its tool.
            *self._find(self._scripts, rf"\b{name}\s*(?:\{{[^{{}}]*?|\.)toolVersion\s*=?\s*{_ARGUMENT}"),
            *self._in_catalogue(name, rf"id\s*=\s*{_QUOTE}{name}{_QUOTE}"),
        ]

    def _property(self, edit: PropertyValue) -> list[Edit]:
        places = self._definitions(edit.name)
        require_plain(edit, [place.value for place in places], self._scripts.values())
        if places:
            return _written(places, edit.value)
        text = self._snapshot.text_or_empty(_PROPERTIES)
        newline = newline_of(text)
        lead = newline if text and not text.endswith(("\n", "\r")) else ""
        return [Edit(_PROPERTIES, Span(len(text), len(text)), f"{lead}{edit}{newline}")]

    def _in_catalogue(self, name: str, by_parts: str) -> Iterator[_Place]:
        entry = rf"(?m)^[^#\n]*?(?:{_QUOTE}{name}{_QUOTE}|{by_parts})[^\n]*?\bversion"
        yield from self._find(self._catalogues, rf"(?m)^[^#\n]*?{_QUOTE}{name}:(?P<value>\w[\w.+-]*){_QUOTE}")
        yield from self._find(self._catalogues, rf"{entry}\s*=\s*{_CATALOGUE_VERSION}")
        for path, text in self._catalogues.items():
            for reference in re.findall(rf"{entry}(?:\.|\s*=\s*\{{\s*)ref\s*=\s*{_QUOTE}([\w.-]+)", text):
                yield from self._catalogue_versions(reference, {path: text})

    def _catalogue_versions(self, name: str, catalogues: Mapping[str, str]) -> Iterator[_Place]:
        key = "[-_.]".join(map(re.escape, re.split(r"[-_.]", name)))
        table = r"(?ms)^\ufeff?[ \t]*\[versions](?:(?!^[ \t]*\[).)*?"
        return self._find(catalogues, rf"{table}^[ \t]*{_QUOTE}?{key}{_QUOTE}?\s*=\s*{_CATALOGUE_VERSION}")

    def _definitions(self, name: str) -> list[_Place]:
        key = re.escape(name)
        assigned = rf"(?<![\w$-]){key}{_QUOTE}?]?(?:\s*:\s*\w+)?\s*(?:=|:|by\s+extra\s*\()\s*{_LITERAL}"
        return [
            *self._find(self._scripts, assigned),
            *self._find(self._scripts, rf"\bset\(\s*{_QUOTE}{key}{_QUOTE}\s*,\s*{_LITERAL}"),
            *self._find(self._properties, rf"(?m)^\ufeff?[ \t]*{key}[ \t]*[=:][ \t]*(?P<value>[^\r\n]*\S)"),
            *self._catalogue_versions(name, self._catalogues),
        ]

    def _find(self, texts: Mapping[str, str], pattern: str) -> Iterator[_Place]:
        for path, text in texts.items():
            for found in re.finditer(pattern, text):
                groups = found.groupdict()
                if groups["value"] is not None:
                    is_code = groups.get("unquoted") is not None
                    yield _Place(path, Span(*found.span("value")), groups["value"], is_code)
                else:
                    yield from self._behind(groups.get("code") or groups["bare"])

    def _behind(self, code: str) -> list[_Place]:
        """The definitions of the variable that an expression reads."""
        if named := _ACCESSOR.search(code.rstrip("}")):
            return list(self._catalogue_versions(named[1], self._catalogues))
        quoted = re.findall(r"""["']([\w.-]+)["']""", code)
        words = [
            word for word in re.findall(r"\w+", code) if word not in ("get", "toInt", "toInteger", "toString")
        ]
        names = quoted or words
        return self._definitions(names[-1]) if names else []


def _written(places: list[_Place], value: str) -> list[Edit]:
    """Without quotes, `1+System.env.TOKEN` would be run."""
    for place in places:
        if place.is_code and not _NEEDS_NO_QUOTES.fullmatch(value):
            raise PatchError(
                f"{place.path} sets it without quotes, so it can only be a number, true or false"
            )
    return [Edit(place.path, place.span, value) for place in places]


def _is_own(path: str) -> bool:
    """Neither outside the project, nor the data of a test."""
    return not path.startswith("../") and "/resources/" not in path and "src/test/" not in path
