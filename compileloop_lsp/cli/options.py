"""The flags that stand for settings. Each is None unless given, so that settings files still apply."""

from collections.abc import Callable
from enum import StrEnum
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder of a Maven, Gradle or pytest project.")]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Formatted = Annotated[
    Format | None,
    Option("--format", help="sarif is for code scanning, and github for annotations in Actions."),
]
Command = TypeVar("Command", bound=Callable[..., object])

# By panel of the help, and by setting: the type, the flag with its value, the commands that take it, and its help.
_ALL, _RUNS, _BUILDS = (
    "test repair verify gaps migrate mcp solve doctor",
    "test repair verify gaps migrate mcp solve",
    "test repair verify gaps migrate mcp",
)
_ASKS, _ALTERS = "repair gaps migrate solve doctor", "repair verify gaps migrate mcp"
_WRITES = "repair gaps migrate solve"
_FLAGS: dict[str, dict[str, tuple[Any, str, str, str]]] = {
    "Challenge": {
        "challenge": (str, "--challenge NAME|FILE.toml", "solve", "A built-in challenge, or your own."),
        "list_them": (bool, "--list", "solve", "Show the built-in challenges."),
        "max_iterations": (int, "--max-iterations N", "solve", "Drafts to try. Default: 5."),
        "output": (Path, "--output DIR", "solve", "Where to save it. Default: solutions."),
        "overwrite": (bool, "--overwrite", "solve", "Replace a file of the same name."),
    },
    "Change": {
        "patch": (str, "--patch FILE", "verify", "A unified diff. - is standard input."),
        "base": (str, "--base REF", "verify gaps", "Compare the working tree with this commit. Default: HEAD."),
        "file": (list[str], "--file FILE", "gaps", "All lines of this source, changed or not. Repeatable."),
        "write_tests": (bool, "--write-tests", "gaps", "Have a model or an agent write tests that close the gaps."),
        "stack_trace": (str, "--stack-trace FILE", "gaps", "Write a test that fails like this. - is standard input."),
        "test_gaps": (bool, "--test-gaps/--no-test-gaps", "verify repair", "List what tests miss (default)."),
    },
    "Migration": {
        "to": (str, "--to TARGET", "migrate", "A newer Java, such as java21, or python."),
        "from_jdk": (Path, "--from-jdk HOME", "migrate", "The JDK that builds the project now. Default: the usual."),
        "jdk": (Path, "--jdk HOME", "migrate", "The JDK that builds the result. Default: the usual."),
        "output": (Path, "--output NEW", "migrate", "The new folder for a port to Python."),
        "plan": (bool, "--plan", "migrate", "Print the stages, and run none."),
        "restart": (bool, "--restart", "migrate", "Begin again, whatever an earlier run has done."),
    },
    "Build": {
        "timeout": (float, "--timeout S", _RUNS, "Seconds for one build. Default: 300."),
        "only": (str, "--only PATTERN", "test", "One class or method, such as CartTest.total."),
        "affected": (bool, "--affected/--no-affected", "test", "Only what changes affect, in the test worker."),
        "watch": (bool, "--watch/--no-watch", "test", "Stay, and run the affected tests after each change."),
        "goal": (str, "--goal GOAL", _BUILDS, "test (default), package or verify."),
        "maven_args": (list[str], "--maven-arg ARG", _BUILDS, "An argument for Maven, such as -o. Repeatable."),
        "gradle_args": (list[str], "--gradle-arg ARG", _BUILDS, "An argument or a task for Gradle. Repeatable."),
        "toolchain": (str, "--toolchain NAME", f"{_BUILDS} doctor", "maven, gradle or pytest, if several fit."),
        "python": (str, "--python PATH", _ALL, "The interpreter or virtual environment that runs pytest."),
        "pytest_args": (list[str], "--pytest-arg ARG", _BUILDS, "An argument for pytest, such as -x. Repeatable."),
        "executor": (str, "--executor NAME", _ALL, "Where builds run: host (default), docker or podman."),
    },
    "Container": {
        "image": (str, "--image NAME", _ALL, "An image with the project's tools. Default: the build tool's own."),
        "memory": (str, "--memory SIZE", _ALL, "Such as 512m. Default: 4g."),
        "cpus": (float, "--cpus N", _ALL, "Default: 4, or all that the engine has."),
        "network": (bool, "--network/--no-network", _ALL, "Let builds use the network (default)."),
    },
    "Repair": {
        "no_builtin": (bool, "--no-builtin", "repair migrate", "Use only the model."),
        "allow_test_changes": (bool, "--allow-test-changes", "repair", "Let repairs edit tests."),
        "allow_build_changes": (bool, "--allow-build-changes", "repair", "Let repairs add a dependency."),
        "guess": (bool, "--guess", "repair", "Offer a patch that only passes, if nothing better is found."),
        "update_expectations": (bool, "--update-expectations", "repair", "My change is intended: update the tests."),
        "no_confine": (bool, "--no-confine", _ALTERS, "Let altered code reach your files and servers."),
        "allow_write": (list[str], "--allow-write PATH", _ALTERS, "Let altered code write here. Repeatable."),
        "allow_connect": (list[str], "--allow-connect HOST:PORT", _ALTERS, "Let it reach this server. Repeatable."),
        "search_timeout": (float, "--search-timeout S", "repair gaps", "Seconds for trying small edits. Default: 60."),
        "response_file": (Path, "--response-file FILE", "repair solve", "Replay a saved reply, and try nothing else."),
    },
    "Model": {
        "model": (str, "--model NAME", _ASKS, "Ask this model when built-in repair fails."),
        "agent": (str, "--agent NAME|COMMAND", _ASKS, "Ask your coding agent instead, over ACP."),
        "provider": (str, "--provider NAME", _ASKS, "ollama (default), openai, anthropic, gemini or groq."),
        "ollama_url": (str, "--ollama-url URL", _ASKS, "Default: OLLAMA_HOST, else localhost."),
        "openai_base_url": (str, "--openai-base-url URL", _ASKS, "The root of an OpenAI-compatible API."),
        "api_key_env": (str, "--api-key-env VAR", _ASKS, "The variable that holds the key."),
        "api_key": (str, "--api-key KEY", _ASKS, "The key itself. Other processes can see it."),
        "attempts": (int, "--attempts N", "repair gaps migrate", "Drafts per problem, up to 10. Default: 3."),
        "max_model_requests": (int, "--max-model-requests N", _WRITES, "For one repair. Default: 40."),
        "max_model_tokens": (int, "--max-model-tokens N", _WRITES, "For one repair. Default: 400000."),
        "ai_timeout": (float, "--ai-timeout S", _WRITES, "Seconds per request. Default: 300."),
        "reply_format": (str, "--reply-format FORMAT", "repair", "tools, code or diff. Default: the model's best."),
    },
}  # fmt: skip
FLAGS = {flag for rows in _FLAGS.values() for row in rows.values() for flag in row[1].split()[0].split("/")}


def with_flags(command: Command) -> Command:
    """Declare to typer the flags that the table lists for a command, in place of its `**flags`."""
    *parameters, _ = signature(command).parameters.values()
    for panel, flags in _FLAGS.items():
        for name, (kind, usage, commands, text) in flags.items():
            if command.__name__ in commands.split():
                flag, _space, value = usage.partition(" ")
                shown = Option(flag, metavar=value or None, rich_help_panel=panel, help=text)
                annotation = Annotated[kind | None, shown]  # type: ignore[valid-type]
                parameters.append(
                    Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                )
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return command
