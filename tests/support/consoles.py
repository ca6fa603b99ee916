"""Reads a saved log of a Maven build as the product reads a console."""

import re
from pathlib import Path

from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.builds.maven.events import Events
from compileloop_lsp.builds.maven.reading import MavenRun, read_report
from compileloop_lsp.builds.output import Output
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.snapshot import Snapshot


def read_log(log: bytes, folder: Path, status: int = 1, sources: dict[str, str] | None = None) -> Report:
    """Without `sources`, an empty file stands in for each one that the log names."""
    output = Output()
    output.add(log)
    text = output.text()
    if sources is None:
        named = re.findall(r"^\[\w+\] /(\S+\.java):\[", text, re.MULTILINE)
        sources = dict.fromkeys(named, "")
        text = re.sub(r"^(\[\w+\] )/(?=\S+\.java:\[)", r"\1", text, flags=re.MULTILINE)
    snapshot = Snapshot.of({"pom.xml": "<project/>", **sources})
    return read_report(
        MavenRun(Events(Journal(folder)), folder, output=text, status=status),
        Places(snapshot, folder, folder),
    )
