"""A program in a real terminal: keys go in, and the screen comes out."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.editors.tools import end_process_tree, on_path, picture_file, wait_until


class Terminal:
    def __init__(self, name: str, socket: Path, environment: dict[str, str]) -> None:
        self._name = name
        self._tmux = [on_path("tmux"), "-u", "-f", "/dev/null", "-S", str(socket)]
        self._environment = {**environment, "LC_ALL": "C.UTF-8", "COLORTERM": "truecolor"}

    def tmux(self, *arguments: str) -> str:
        command = [*self._tmux, *arguments]
        return subprocess.run(
            command, env=self._environment, check=True, stdout=subprocess.PIPE, encoding="utf-8"
        ).stdout

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", "--", re.sub(";$", r"\\;", text))

    def command(self, line: str) -> None:
        self.type(f":{line}\r")

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def wait_for(self, pattern: str) -> None:
        wait_until(
            lambda: re.search(pattern, self.screen(), re.MULTILINE),
            lambda: f"{pattern!r} never appeared:\n{self.screen()}",
        )

    def wait_for_no(self, pattern: str) -> None:
        wait_until(
            lambda: not re.search(pattern, self.screen(), re.MULTILINE),
            lambda: f"{pattern!r} never left:\n{self.screen()}",
        )

    def picture(self, state: str) -> None:
        if file := picture_file(f"{self._name}-{state}.ansi"):
            file.write_text(self.tmux("capture-pane", "-p", "-e", "-N"), encoding="utf-8")


@contextmanager
def terminal(name: str, command: list[str], folder: Path, environment: dict[str, str]) -> Iterator[Terminal]:
    with tempfile.TemporaryDirectory() as short_folder:  # a socket's path has a length limit
        screen = Terminal(name, Path(short_folder, "tmux"), environment)
        size = ["-x", "120", "-y", "40"]
        pid = screen.tmux("new-session", "-d", "-P", "-F", "#{pid}", *size, "-c", str(folder), *command)
        try:
            screen.tmux("set-option", "remain-on-exit", "on")
            yield screen
        finally:
            end_process_tree(int(pid))
