"""Starts pytest on the private copy, with the plugin that CompileLoop asks for."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

from .bytecode import renew_damaged_bytecode
from .channel import Channel
from .failures import describe
from .imports import Copy
from .reads import Reads

_OLDEST_PYTEST = 7


def main() -> int:
    channel, scratch = Channel(), sys.path.pop(0)
    job = channel.receive()
    if job["shares_our_disk"]:  # so the bytecode lies in our cache
        renew_damaged_bytecode()
    if not importlib.util.find_spec("pytest") and sys.version_info >= (3, 11):
        sys.path.append(job["spare_pytest"])
    try:
        import pytest  # before the copy is on the path, where a file could pose as it
    except (ImportError, SyntaxError):
        channel.send("unusable", reason="has no pytest")
        return 1
    if int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
        channel.send("unusable", reason=f"has pytest {pytest.__version__}, which is too old")
        return 1
    channel.send("ready", python=sys.version_info[:2])

    class Overrides:
        """Whatever the configuration says, every test runs, in this process."""

        @pytest.hookimpl(hookwrapper=True)
        def pytest_cmdline_main(self, config: Any) -> Any:
            off = {"maxfail": 0, "usepdb": False, "trace": False, "numprocesses": 0, "dist": "no", "tx": []}
            for name, value in {**off, "stepwise": False, "looponfail": False}.items():
                if hasattr(config.option, name):
                    setattr(config.option, name, value)
            yield

    from .uses import Uses  # only now that there is a pytest

    copy = Copy(job["original"])
    module, _, name = job["plugin"].partition(":")
    plugin = getattr(importlib.import_module(f".{module}", __package__), name)(channel, copy, job)
    copy.install(job["roots"], job["packages"])
    if job.get("without_pytest"):
        return int(plugin.serve())
    ours = [copy.root, scratch, job["spare_pytest"], sys.pycache_prefix or scratch]
    reads = Reads(ours) if job["shares_our_disk"] else None
    uses = Uses(copy, scratch) if job.get("observe") else None
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for the processes that tests start
    sys.argv[:] = ["pytest"]
    arguments = [
        *job["arguments"],
        *(f"--rootdir={copy.root}", f"--confcutdir={copy.root}", "--color=no"),
        *(() if job["has_config"] else ("-c", os.path.join(scratch, "pytest.ini"))),
        f"--basetemp={os.path.join(scratch, 'tmp')}",
    ]
    try:
        status = int(pytest.main(arguments, plugins=[Overrides(), *filter(None, [uses]), plugin]))
    except BaseException as error:  # such as sys.exit(0) in a module that is being imported
        channel.send("load_error", id="", error=describe(error, copy))
        status = 1
    channel.send(
        "finished",
        status=status,
        imported=copy.imported(),
        strays=copy.strays(),
        escaped=copy.children.escaped if copy.children else [],
        stamps=reads.stamps([file for _, file in copy.loaded()]) if reads else {},
        **(uses.facts() if uses else {}),
    )
    return status
