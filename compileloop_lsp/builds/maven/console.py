"""Maven's console output, for what the listener cannot tell."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from compileloop_lsp.builds.javac import CompilerMessage

_MARK = re.compile(r"\[compileloop ([+-])(\d{1,9})\]$")
_TAG = re.compile(r"\[(INFO|WARNING|WARN|ERROR|FATAL|DEBUG)\] ?")
# The path is not quoted and may itself hold "[1,2]", so the position is the first that follows ".java:".
_JAVAC = re.compile(
    r"(?P<file>.+?\.java):(?:\[(?P<line>\d{1,9})(?:[,:](?P<column>-?\d{1,9}))?\])? ?(?P<message>.*)"
)
# Version 4 of the compiler plugin puts the place last, on a line of its own.
_PLACE = re.compile(r"\s+at (?P<file>.+\.java)\[(?P<line>\d{1,9})(?:,(?P<column>\d{1,9}))?\]\s*$")
_JAVAC_KIND = re.compile(r"^(error|warning): ")
_CRASH = re.compile(
    r"The system is out of resources|An (exception has occurred in the compiler|annotation processor threw)"
    r"|(Caused by: )?[a-z][\w.]+\.[\w$]+(Error|Exception)(:|$)"
)
_ADVICE = re.compile(
    r"$|COMPILATION ERROR|-> \[Help|\[Help \d+\]|To see the full stack trace|Re-run Maven|For more information about"
    r"|After correcting the problems|mvn <\w+> -rf|The build could not read|The project .* has \d+ errors?"
    r"|Some problems were encountered|Failed to execute goal .* Compilation failure"
)


@dataclass
class Console:
    text: str  # without the listener's marks
    by_step: dict[int, list[str]] = field(default_factory=dict)
    outside_steps: list[str] = field(default_factory=list)


def untagged(line: str) -> str:
    tag = _TAG.match(line)
    return line[tag.end() :] if tag else line


def split_by_step(output: str) -> Console:
    """In a parallel build a line counts for every step that was running."""
    console, kept, running = Console(""), [], set[int]()
    for line in output.split("\n"):
        mark = _MARK.search(line)
        content = line[: mark.start()] if mark else line
        if content or not mark:
            kept.append(content)
            for step in running:
                console.by_step.setdefault(step, []).append(content)
            if not running:
                console.outside_steps.append(content)
        if mark and mark[1] == "+":
            running.add(int(mark[2]))
        elif mark:
            running.discard(int(mark[2]))
    console.text = "\n".join(kept)
    return console


def compiler_messages(lines: Iterable[str]) -> list[CompilerMessage]:
    """javac's messages that name a file, from a failure's text or from tagged console lines."""
    messages: list[CompilerMessage] = []
    current = None
    for line in lines:
        tag, content = _TAG.match(line), untagged(line)
        found = None if content[:1].isspace() else _JAVAC.match(content)
        if found and not (tag and tag[1] in ("INFO", "DEBUG")):
            current = CompilerMessage(
                found["file"],
                int(found["line"]) if found["line"] else None,
                int(found["column"]) if found["column"] else None,
                _JAVAC_KIND.sub("", found["message"]),
                is_error=not tag or tag[1] == "ERROR",
            )
            messages.append(current)
        elif current and content[:1].isspace() and content.strip():
            current.text += "\n" + content.rstrip()
        else:
            current = None
    return messages


def messages_with_place_last(lines: Iterable[str]) -> Iterator[CompilerMessage]:
    """javac's errors and warnings as version 4 of the compiler plugin logs them."""
    text, level = "", ""
    for line in lines:
        tag, content = _TAG.match(line), untagged(line).rstrip()
        if (place := _PLACE.match(content)) and level in ("ERROR", "WARNING", "WARN"):
            column = int(place["column"]) if place["column"] else None
            yield CompilerMessage(place["file"], int(place["line"]), column, text, is_error=level == "ERROR")
            level = ""
        elif tag and not content[:1].isspace():
            text, level = content, tag[1]
        else:
            text += "\n" + content


def crash_notice(lines: Iterable[str]) -> list[str]:
    """What javac prints when it gives up, which the compiler plugin leaves out of its failure."""
    return list(dict.fromkeys(line for line in lines if _CRASH.match(line)))[:3]


def unexplained_errors(lines: Iterable[str], explanations: str) -> list[str]:
    """Error lines that are neither Maven's stock advice nor part of `explanations`."""
    return list(dict.fromkeys(line for line, gist in _errors(lines) if gist not in explanations))


def error_lines(lines: Iterable[str]) -> list[str]:
    return [gist for _, gist in _errors(lines)]


def _errors(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        gist = line
        while (tag := _TAG.match(gist)) and tag[1] in ("ERROR", "FATAL"):
            gist = gist[tag.end() :]
        if gist != line and not _ADVICE.match(gist.strip()):
            yield line, re.split(r" -> \[Help \d+\]| @ ", gist)[0].strip().removesuffix(":")
