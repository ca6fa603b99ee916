"""What a build on the JVM uses from outside its project, whichever tool runs it."""

import os
import re
from pathlib import Path

from compileloop_lsp.core.report import Report, Stamp
from compileloop_lsp.system.jdk import Jdk, find_jdk
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path
from compileloop_lsp.system.stamps import stamps_of

_ABSOLUTE_PATH = re.compile(rb'"((?:/\w|[A-Za-z]:[/\\])[^"\n]*)"')


async def jdk_in_use(executor: Machine) -> str:
    jdk = await find_jdk(executor)
    return f"{jdk.version} in {jdk.home}" + (" of the image" if jdk.image_id else "")


def jdk_files(jdk: Jdk) -> list[str | Path]:
    """Those that change with the JDK. Version managers switch it by moving a link on the way to `java`."""
    return [jdk.home / "release", on_path("java") or jdk.tool("java")]


def data_outside(report: Report, since: float) -> dict[str, Stamp]:
    """Files that tests or their settings name by an absolute path, unless this build wrote them."""
    snapshot, layout = report.snapshot, report.layout
    setups = [module.test_setup for module in layout.modules]
    named = {
        value
        for setup in setups
        for value in (*setup.system_properties.values(), *setup.environment.values())
    }
    for path in filter(layout.is_test, snapshot.files):
        named.update(map(os.fsdecode, _ABSOLUTE_PATH.findall(snapshot.files[path].read())))
    files = (path for path in named if os.path.isabs(path) and os.path.isfile(path))
    stamps = stamps_of(path for path in files if not path.startswith(("/proc/", "/sys/")))
    return {path: stamp for path, stamp in stamps.items() if stamp and stamp[0] < since * 1000}
