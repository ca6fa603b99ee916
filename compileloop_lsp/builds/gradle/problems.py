"""Problems from what javac printed, and from Gradle's own failures."""

import re
from dataclasses import replace

from compileloop_lsp.builds.gradle.events import TaskRun
from compileloop_lsp.builds.gradle.projects import scripts_in, without_comments
from compileloop_lsp.builds.gradle.script_values import ScriptValues
from compileloop_lsp.builds.javac import UNMAPPABLE, WRONG_RELEASE, CompilerMessage, compile_problem
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.text import Span, offset_at

_JAVAC = re.compile(r"(?P<file>\S.*?\.java):(?P<line>\d{1,9}): (?P<kind>[^:\s]+): (?P<text>.*)")
_WARNING = ("warning", "Warnung", "警告")  # javac's languages
_SCRIPT_LINE = re.compile(r"(?:file|[Ss]cript) '(.+?)' line: (\d{1,9})\s*")
_UNRESOLVED = re.compile(
    r"Could not (?:resolve|find|download) (?:all |[\w.-]+:[\w.-]+)|^Plugin \[id: .* was not found", re.M
)
_NAMED = re.compile(
    r"(?:Could not resolve|Could not find|external dependency) ([\w.-]+:[\w.-]+)|Plugin \[id: '([\w.-]+)'"
)
_LONGEST_MESSAGE = 4000


def compile_problems(task: TaskRun, module: str | None, places: Places) -> list[Problem]:
    messages = javac_messages(task.printed)
    errors = [message for message in messages if message.is_error and task.failure]
    # A byte that the encoding lacks is called an error, yet a build without other errors gets past it.
    errors = [error for error in errors if not UNMAPPABLE.search(error.text)] or errors
    are_fatal = bool(task.failure) and not errors and "-Werror" in task.printed
    warnings = [replace(message, is_error=are_fatal) for message in messages if message not in errors]
    problems = (
        compile_problem(message, module or "", places, lambda column, line: offset_at(line, column, "utf-16"))
        for message in errors + warnings
    )
    return list(dict.fromkeys(problem for problem in problems if problem.path or problem.is_error))


def javac_messages(printed: str) -> list[CompilerMessage]:
    """Each is a heading, perhaps more of its text, the source line, a caret below that, and indented details."""
    blocks: list[tuple[re.Match[str], list[str]]] = []
    for line in re.split(r"\r?\n", printed):
        if heading := _JAVAC.fullmatch(line):
            blocks.append((heading, []))
        elif blocks:
            blocks[-1][1].append(line)
    messages = []
    for heading, lines in blocks:
        caret = next((number for number, line in enumerate(lines) if number and line.strip() == "^"), None)
        text = [heading["text"]]
        for line in lines if caret is None else lines[: caret - 1] + lines[caret + 1 :]:
            if not line.startswith(" "):
                break
            text.append(line.rstrip())
        column = None if caret is None else lines[caret].index("^")
        is_error = heading["kind"] not in _WARNING
        messages.append(
            CompilerMessage(heading["file"], int(heading["line"]), column, "\n".join(text), is_error)
        )
    return messages


def failure_problem(causes: list[str], module: str | None, script: str | None, places: Places) -> Problem:
    """On the line that Gradle names, or that declares what is missing or refused, else at the top of `script`."""
    whole = "\n".join(causes)
    parts = list(dict.fromkeys(filter(None, (_SCRIPT_LINE.split(cause)[-1].strip() for cause in causes))))
    is_missing = bool(_UNRESOLVED.search(whole))
    # The innermost cause says the most, but for a dependency it is the network's.
    gist = next((part for part in parts if _NAMED.search(part)), parts[-1] if parts else "The build failed.")
    message = "\n".join([gist, *(part for part in parts if gist not in part)])[:_LONGEST_MESSAGE]
    problem = Problem(Category.DEPENDENCY if is_missing else Category.BUILD, message, module=module)
    if (line := _SCRIPT_LINE.search(whole)) and (path := places.file(line[1])):
        return replace(problem, path=path, span=places.line(path, int(line[2])))
    release = WRONG_RELEASE.search(whole)
    if release and (place := ScriptValues(places.snapshot).where_release_is(release[1])):
        return replace(problem, path=place[0], span=place[1])
    scripts = scripts_in(places.snapshot)
    if named := _NAMED.search(whole):
        name = named[1] or named[2]
        for path in sorted(scripts, key=lambda path: path != script):
            if (start := without_comments(places.snapshot.text(path)).find(name)) >= 0:
                return replace(problem, path=path, span=Span(start, start + len(name)))
    return on_script(problem, script, places)


def on_script(problem: Problem, script: str | None, places: Places) -> Problem:
    path = script or next(iter(scripts_in(places.snapshot)), None)
    return replace(problem, path=path, span=places.line(path, 1)) if path else problem
