"""Finds the project's own lines in Java stack traces."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten

from compileloop_lsp.builds.other_classes import OTHER_LANGUAGES
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Location
from compileloop_lsp.core.text import Lines, Span

# In other languages than Java a test's name may be a sentence.
_FRAME = re.compile(
    r"(?m)^[ \t]+at (?:[^\s/(]*/){0,2}([\w$.]+)\.(.+?)"
    r"\(([^():\n]+\.(?:java|kt|groovy|scala)):(\d{1,9})\)"
)
_CAUSE = re.compile(r"(?m)^Caused by: (?:[\w$]+\.)*")
_PACKAGE = re.compile(r"(?m)^package[ \t]+([\w.`]+)")
_OTHER_LANGUAGE_FOLDER = re.compile(r"(?<![^/])(?:kotlin|groovy|scala)/")
_MOST_FRAMES = 20
_MOST_CAUSES = 5
_LONGEST_CAUSE = 200


@dataclass(frozen=True)
class Frame:
    class_name: str
    method: str
    location: Location
    in_test: bool


class StackReader:
    def __init__(self, layout: Layout, places: Places) -> None:
        self._layout = layout
        self._places = places
        self.snapshot = places.snapshot

    def frames(self, trace: str, module: str) -> list[Frame]:
        """The frames that lie in the project, innermost first, each once."""
        frames = []
        for class_name, method, file, line in dict.fromkeys(_FRAME.findall(trace)):
            if path := self._source(class_name, file, module):
                label = f"at {class_name.rpartition('.')[2]}.{method}"
                location = Location(path, self._places.line(path, int(line)), label)
                frames.append(Frame(class_name, method, location, self._is_test(path)))
        # In a deep stack, the outermost frames name the test.
        return frames if len(frames) <= _MOST_FRAMES else frames[: _MOST_FRAMES - 5] + frames[-5:]

    def stack(self, trace: str, module: str) -> tuple[Location, ...]:
        """As `Problem.stack`. Of a long chain of causes, the deepest."""
        outermost, *causes = _CAUSE.split(trace)
        stack = [frame.location for frame in self.frames(outermost, module)]
        for cause in causes[-_MOST_CAUSES:]:
            if frames := [frame.location for frame in self.frames(cause, module)]:
                said = shorten(cause.partition("\n")[0], _LONGEST_CAUSE)
                stack += [replace(frames[0], reason=f"Caused by {said}"), *frames[1:]]
        return tuple(stack)

    def declaration(self, class_name: str, method: str, module: str) -> Location | None:
        """Where a test is declared, for a failure whose stack never enters it."""
        simple_name = class_name.rpartition(".")[2]
        if not (path := self._declaring(class_name, module)):
            return None
        text = self.snapshot.text(path)
        as_method = method and re.search(rf"\b(?:void|def|fun)\s+({re.escape(method)})\s*\(", text)
        found = as_method or re.search(rf"\bclass\s+({re.escape(simple_name.rpartition('$')[2])})\b", text)
        return Location(path, Span(*found.span(1)) if found else Lines(text).code_span(0))

    def text_of(self, class_name: str, module: str) -> str:
        """Of its source file; empty if the project has none."""
        path = self._declaring(class_name, module)
        return self.snapshot.text(path) if path else ""

    def _declaring(self, class_name: str, module: str) -> str | None:
        stem = class_name.rpartition(".")[2].partition("$")[0]
        found = (self._source(class_name, stem + suffix, module) for suffix in (".java", *OTHER_LANGUAGES))
        return next(filter(None, found), None)

    def _source(self, class_name: str, file: str, module: str) -> str | None:
        candidates = self._by_file_name.get(file, [])
        ending = "/".join(["", *class_name.split(".")[:-1], file])
        matches = [path for path in candidates if ("/" + path).endswith(ending)]
        if not matches and file.endswith(OTHER_LANGUAGES):  # these need not lie in their package's folder
            matches = [path for path in candidates if self._package_of(path) == class_name.rpartition(".")[0]]
        own = [path for path in matches if (found := self._layout.module_of(path)) and found.name == module]
        return min(own or matches, key=len, default=None)

    def _package_of(self, path: str) -> str:
        return ".".join(_PACKAGE.findall(self.snapshot.text(path))).replace("`", "")

    def _is_test(self, path: str) -> bool:
        if not self._layout.modules:
            return "test" in path.split("/")
        if not path.endswith(OTHER_LANGUAGES):
            return self._layout.is_test(path)
        # A layout has the roots of Java, and those of other languages lie beside them.
        twin = _OTHER_LANGUAGE_FOLDER.sub("java/", path, count=1)
        return any(module.test.contains(each) for module in self._layout.modules for each in (path, twin))

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        layout = self._layout
        for path in self.snapshot.files:
            if (
                not layout.modules
                or path.endswith(OTHER_LANGUAGES)
                or layout.is_main(path)
                or layout.is_test(path)
            ):
                index.setdefault(path.rpartition("/")[2], []).append(path)
        return index
