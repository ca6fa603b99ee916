"""Problems of one run of the compiler plugin. The warm compiler adds exact ranges and codes later."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from compileloop_lsp.builds.javac import UNMAPPABLE, CompilerMessage, compile_problem
from compileloop_lsp.builds.maven.console import compiler_messages, messages_with_place_last
from compileloop_lsp.builds.maven.events import ModuleFacts, PluginRun
from compileloop_lsp.builds.maven.layout import compiler_setting
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.report import Problem
from compileloop_lsp.core.text import offset_at, width

_TAB_STOP = 8


def compile_problems(
    step: PluginRun, console: list[str], facts: ModuleFacts | None, places: Places
) -> list[Problem]:
    caret = partial(_caret, forked=_is_forked(step, facts))
    messages = _messages(step, _logged(console, facts.folder if facts else ""))
    problems = (compile_problem(message, step.module, places, caret) for message in messages)
    return list(dict.fromkeys(problem for problem in problems if problem.path or problem.is_error))


def _is_forked(step: PluginRun, facts: ModuleFacts | None) -> bool:
    if not facts:
        return False
    sources = facts.test if step.kind == "testCompile" else facts.main
    return bool(sources and compiler_setting(facts, sources.compiler, "fork") == "true")


def _logged(console: list[str], folder: str) -> list[CompilerMessage]:
    logged = compiler_messages(console)
    for message in messages_with_place_last(console):  # their paths start at the module's folder
        logged.append(replace(message, file=str(Path(folder, message.file))))
    return [message for message in logged if message.line]


def _messages(step: PluginRun, logged: list[CompilerMessage]) -> list[CompilerMessage]:
    """The errors, then the warnings."""
    failure = (step.failure.detail or step.failure.message) if step.failure else ""
    errors = _errors_in(failure)
    if step.failure and not errors:
        if "-Werror" in failure:
            return [replace(message, is_error=True) for message in logged]
        # Another compiler's plugin only logs them.
        errors = [message for message in logged if message.is_error]
    others = (message for message in logged if not any(_same_place(message, error) for error in errors))
    return errors + [replace(message, is_error=False) for message in others]


def _errors_in(failure: str) -> list[CompilerMessage]:
    """They come from the exception, which no logging option can silence."""
    errors = [message for message in compiler_messages(failure.split("\n")) if message.line]
    # A byte that the encoding lacks is called an error, yet a build without other errors gets past it.
    return [error for error in errors if not UNMAPPABLE.search(error.text)] or errors


def _same_place(one: CompilerMessage, other: CompilerMessage) -> bool:
    return (one.line, one.column) == (other.line, other.column) and one.file[-12:] == other.file[-12:]


def _caret(column: int, line: str, *, forked: bool) -> int:
    """A forked javac counts from 0. In Maven's own JVM it counts from 1, and tabs run to the next stop."""
    if forked:
        return offset_at(line, column, "utf-16")
    reached = 0
    for offset, character in enumerate(line):
        if reached >= column - 1:
            return offset
        reached += _TAB_STOP - reached % _TAB_STOP if character == "\t" else width(character, "utf-16")
    return len(line)
