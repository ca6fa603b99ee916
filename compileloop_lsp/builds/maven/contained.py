"""Maven in a container: the image's own, with nothing of the host's but what the user names."""

import shutil
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.builds.mirror import inventory_of, top_of
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Files
from compileloop_lsp.system.machine import Machine


def contained(
    command: Command,
    executor: Machine,
    listener: Path,
    scratch: Path,
    log: str | None,
    settings: Path | None,
) -> Command:
    """`command` with all that a container must be given, and must give back."""
    top = top_of(command.folder)
    files = Files(
        given=(top, scratch, listener),
        # Builds generate sources, and formatters rewrite the lines that errors refer to.
        results=(scratch / "*", top / "*.java", top / "*.class", *([top / Path(log).name] if log else [])),
        journal=scratch / "events.jsonl",
        signal=scratch / "dump-stacks",
        inventory=inventory_of(command.folder),
    )
    arguments = [*command.arguments, *([] if executor.is_online else ["--offline"])]
    if settings:
        arguments += ["--global-settings", str(_copied(settings.expanduser(), scratch))]
    # Maven's official images set this variable to a folder, which older wrappers take for arguments.
    environment = {**command.environment, "MAVEN_CONFIG": ""}
    return replace(command, arguments=tuple(arguments), environment=environment, files=files)


def _copied(settings: Path, scratch: Path) -> Path:
    try:
        return shutil.copyfile(settings, scratch / "settings.xml")
    except OSError as error:
        raise InfrastructureError(
            f"Cannot copy {settings}: {error.strerror}.",
            remedy="Correct $setting.",
            setting="container_maven_settings",
        ) from error
