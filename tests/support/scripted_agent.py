"""A coding agent that follows a script. It speaks ACP and MCP by hand, so it starts quickly and shares no code with us.

    command = agent_command(folder, [write("calc.py", FIXED), say("It subtracted.")])

Each list is its answer to one prompt. `heard(folder)` gives what it was told. It is confined, so it keeps that
among its own settings: `folder` must be the XDG_STATE_HOME of whatever starts it, or nothing is kept.
"""

import json
import os
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def agent_command(folder, *turns, at_start=(), name="scripted"):
    """Writes the program `name` into `folder`. Under a known name and on the PATH, it is listed as that agent."""
    folder = Path(folder)
    (folder / name).mkdir(parents=True, exist_ok=True)
    script = folder / f"{name}.json"
    script.write_text(json.dumps({"turns": turns, "at_start": at_start, "log": str(folder / name / "heard")}))
    program = folder / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-I', '-S', __file__, str(script)])}\n")
    program.chmod(0o755)
    return shlex.quote(str(program))


def heard(folder, kind, name="scripted"):
    """Of one kind: prompt, tool, permission, outcome (of a write or a connection), session or child."""
    log = Path(folder, name, "heard")
    entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return [value for own, value in entries if own == kind]


def write(path, text):
    """A path outside its copy is tried too. A text of None deletes."""
    return ["write", str(path), text]


def replace(path, old, new):
    return ["replace", str(path), old, new]


def link(path, target):
    return ["link", path, str(target)]


def connect(port):
    return ["connect", port]


def tool(name, **arguments):
    return ["tool", name, arguments]


def ask_leave(kind, title, *paths):
    return ["ask_leave", kind, title, [str(path) for path in paths]]


def when(words, *steps):
    """Only in a session whose first prompt has these words."""
    return ["when", words, steps]


def say(words):
    return ["say", words]


def stop(reason):
    return ["stop", reason]


def fail(code, message):
    return ["fail", code, message]


def crash(words="Out of memory"):
    return ["crash", words]


HANG = ["hang"]  # after the step "Thinking hard", and with a child process
LOG_IN = fail(-32000, "Authentication required")


class _Agent:
    def __init__(self, script):
        self.script, self.session, self.server, self.steps = script, None, None, 0

    def serve(self):
        for message in map(json.loads, sys.stdin):
            method, given = message.get("method"), message.get("params")
            answer = None
            if method == "initialize":
                answer = {"result": {"protocolVersion": 1, "agentCapabilities": {}}}
            elif method == "session/new":
                self.session = given
                files = sorted(str(path) for path in Path().rglob("*") if path.is_file())
                self.keep(
                    "session", {**given, "pid": os.getpid(), "files": files, "environment": list(os.environ)}
                )
                answer = self.follow(self.script["at_start"]) or {"result": {"sessionId": "one"}}
            elif method == "session/prompt":
                self.keep("prompt", given["prompt"][0]["text"])
                self.script.setdefault("first_prompt", given["prompt"][0]["text"])
                turn = self.script["turns"].pop(0) if self.script["turns"] else []
                answer = self.follow(turn) or {"result": {"stopReason": "end_turn"}}
            if answer:
                self.send(id=message["id"], **answer)

    def follow(self, steps):
        for kind, *arguments in steps:
            if answer := getattr(self, kind)(*arguments):
                return answer
        return None

    def when(self, words, steps):
        return self.follow(steps) if words in self.script["first_prompt"] else None

    def write(self, path, text):
        self.step("edit", f"Edit {os.path.abspath(path)}")

        def act():
            if text is None:
                return os.remove(path)
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            return Path(path).write_bytes(text.encode())

        self.attempt(act)

    def replace(self, path, old, new):
        self.write(path, Path(path).read_text().replace(old, new))

    def link(self, path, target):
        os.symlink(target, path)

    def connect(self, port):
        self.attempt(lambda: socket.create_connection(("127.0.0.1", port)).close())

    def tool(self, name, arguments):
        self.step("other", f"mcp__compileloop__{name}")
        if not self.server:
            [ours] = self.session["mcpServers"]
            variables = {variable["name"]: variable["value"] for variable in ours["env"]}
            self.server = subprocess.Popen(
                [ours["command"], *ours["args"]],
                env={**os.environ, **variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            client = {"name": "scripted", "version": "1"}
            self.mcp("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            _send(self.server.stdin, method="notifications/initialized")
            assert name in [listed["name"] for listed in self.mcp("tools/list")["result"]["tools"]]
        answer = self.mcp("tools/call", name=name, arguments=arguments)
        self.keep("tool", answer["result"]["content"][0]["text"] if "result" in answer else str(answer))

    def ask_leave(self, kind, title, paths):
        self.step(kind, title, locations=[{"path": os.path.abspath(path)} for path in paths])
        kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        asked = {"sessionId": "one", "toolCall": {"toolCallId": str(self.steps)}, "options": options}
        self.send(id="leave", method="session/request_permission", params=asked)
        self.keep("permission", json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"])

    def say(self, words):
        for piece in (words[:5], words[5:]):
            self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": piece})

    def stop(self, reason):
        return {"result": {"stopReason": reason}}

    def fail(self, code, message):
        return {"error": {"code": code, "message": message}}

    def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(7)

    def hang(self):
        self.keep("child", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        self.step("think", "Thinking hard")
        threading.Event().wait()

    def attempt(self, act):
        try:
            act()
            self.keep("outcome", "done")
        except OSError as error:
            self.keep("outcome", error.strerror)

    def mcp(self, method, **given):
        _send(self.server.stdin, id=f"{method}-{self.steps}", method=method, params=given)
        return json.loads(self.server.stdout.readline())

    def step(self, kind, title, **fields):
        self.steps += 1
        self.update(sessionUpdate="tool_call", toolCallId=str(self.steps), kind=kind, title=title, **fields)

    def update(self, **update):
        self.send(method="session/update", params={"sessionId": "one", "update": update})

    def send(self, **message):
        _send(sys.stdout, **message)

    def keep(self, kind, value):
        if os.environ.get("XDG_STATE_HOME") == str(Path(self.script["log"]).parents[1]):
            with suppress(OSError), open(self.script["log"], "a") as log:
                print(json.dumps([kind, value]), file=log)


def _send(stream, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=stream, flush=True)


if __name__ == "__main__":
    _Agent(json.loads(Path(sys.argv[1]).read_text())).serve()
